import type { Channel } from "./channel.js";
import { BerthError } from "./errors.js";
import { ResetReason } from "./gen/index.js";
import { isBreak } from "./retry.js";
import { type CallOptions, Scope } from "./scope.js";

/** A whole snapshot or some whole changes. One with neither only moves the cursor on. */
export interface Update<Event> {
  /** The objects' new states, in order. */
  events: Event[];
  /** The events replace all that the watcher knew. */
  snapshot: boolean;
  /** Why a watch that had a cursor needed a snapshot. */
  reset?: Exclude<keyof typeof ResetReason, "UNSPECIFIED">;
  /** Resumes a watch with the same filter after this update. */
  cursor: string;
  /** The revision that the watcher has now seen. */
  revision: bigint;
}

export interface WatchOptions extends CallOptions {
  /** Where to go on from. Without one, the watch begins with a snapshot. */
  cursor?: string;
}

type WatchMessage<Event> = Omit<Update<Event>, "reset"> & { resetReason: ResetReason };

/**
 * Updates, for `for await`. While no server is available it keeps trying, and then resumes with no gap or repeat.
 * It is connected only during a loop, and a later loop goes on where the last one left off.
 */
export class Watch<Event> implements AsyncIterable<Update<Event>> {
  readonly #channel: Channel;
  readonly #open: (scope: Scope, cursor: string) => AsyncIterable<WatchMessage<Event>>;
  readonly #options: CallOptions;
  #cursor: string;

  /** Use `client.watch`. */
  constructor(
    channel: Channel,
    options: WatchOptions,
    open: (scope: Scope, cursor: string) => AsyncIterable<WatchMessage<Event>>,
  ) {
    this.#channel = channel;
    this.#open = open;
    this.#options = options;
    this.#cursor = options.cursor ?? "";
  }

  /** The cursor of the latest update that was yielded. */
  get cursor(): string {
    return this.#cursor;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Update<Event>, void> {
    const scope = new Scope(this.#channel.scope, this.#options);
    const backoff = this.#channel.retries.backoff();
    try {
      for (;;) {
        try {
          for await (const update of wholeUpdates(this.#open(scope, this.#cursor))) {
            this.#cursor = update.cursor;
            backoff.reset();
            yield update;
          }
        } catch (error) {
          if (!isBreak(error)) throw error;
          await backoff.wait(scope, error);
        }
      }
    } finally {
      scope.end();
    }
  }
}

/** An update that a break leaves unfinished is dropped: the next stream sends it again. */
async function* wholeUpdates<Event>(messages: AsyncIterable<WatchMessage<Event>>): AsyncGenerator<Update<Event>> {
  let parts: WatchMessage<Event>[] = [];
  for await (const message of messages) {
    parts.push(message);
    if (!message.cursor) continue;
    const reset = parts.find((part) => part.resetReason)?.resetReason;
    const update = {
      events: parts.flatMap((part) => part.events),
      snapshot: parts.some((part) => part.snapshot),
      reset: reset ? (ResetReason[reset] as Update<Event>["reset"]) : undefined,
      cursor: message.cursor,
      revision: message.revision,
    };
    parts = [];
    yield update;
  }
  // The server never ends a watch without an error, but a proxy may.
  throw new BerthError("UNAVAILABLE", "the watch was ended");
}
