import { batches } from "./batch.js";
import type { Channel } from "./channel.js";
import { BerthError, ItemError } from "./errors.js";
import * as pb from "./gen/index.js";
import { ResyncError, resyncMessages, type StateMessage } from "./resync.js";
import type { Scope } from "./scope.js";
import type { Backlog } from "./source-backlog.js";
import type { SourceLister } from "./source-lister.js";

// A resync that is worth trying again is tried after a delay that doubles between these.
const firstResyncDelayMs = 250;
const longestResyncDelayMs = 60_000;

/** What a source keeps from one stream to the next. */
export interface SourceState {
  name: string;
  backlog: Backlog;
  lister: SourceLister;
  intervalMs: number;
  ignorePlacements: boolean;
  onResync(result: pb.ResyncResult): void;
  onResyncError(error: unknown): void;
  onFailure(error: ItemError, item: pb.StateItem): void;
}

/**
 * A source's life on one stream.
 *
 * A listing must never undo a change. So a resync first has all earlier changes acknowledged, and keeps later ones
 * back until its commit. Leaving those to `sinceRevision` would not do: a change that finds nothing to alter, as when
 * berth has drifted, leaves no revision for the server to go by.
 */
export class Link {
  /** A resync was answered on this stream. */
  resynced = false;
  /** The messages of changes that are not yet acknowledged, by sequence. */
  readonly #flights = new Map<bigint, pb.StateItem[]>();
  #nextSequence = 0n;
  /** How many of the backlog's changes. */
  #sent = 0;
  #latestAnswer: pb.StreamStateResponse | undefined;
  #resyncDelayMs = 0;

  constructor(
    private readonly channel: Channel,
    private readonly source: SourceState,
  ) {}

  /** Throws why the stream ended. */
  async run(scope: Scope): Promise<never> {
    const answers = this.channel.stream(scope, pb.SyncService.method.streamState, (stream) => this.#numbered(stream));
    for await (const answer of answers) this.#receive(answer);
    throw new BerthError("UNAVAILABLE", "the stream was ended");
  }

  async *#numbered(scope: Scope) {
    for await (const message of this.#messages(scope)) yield { sequence: this.#nextSequence++, message };
  }

  async *#messages(scope: Scope): AsyncGenerator<StateMessage> {
    const { name, backlog, lister } = this.source;
    yield { case: "open", value: this.channel.withDefaults(pb.OpenStreamSchema, { source: name }) };
    await this.#answer(scope);
    for (let due = 0; ; ) {
      yield* this.#changes();
      const busy = lister.busy;
      if (!busy && performance.now() >= due) {
        const delayMs = yield* this.#resync(scope);
        due = performance.now() + delayMs;
      } else {
        const woken = () => backlog.count > this.#sent || lister.busy !== busy;
        await backlog.changed.until(scope, woken, busy ? Infinity : due - performance.now());
      }
    }
  }

  *#changes(): Generator<StateMessage> {
    const unsent = this.source.backlog.after(this.#sent);
    this.#sent = this.source.backlog.count;
    for (const items of batches(unsent)) {
      this.#flights.set(this.#nextSequence, items);
      yield { case: "items", value: { items } };
    }
  }

  /** Returns the time until the next. */
  async *#resync(scope: Scope): AsyncGenerator<StateMessage, number> {
    const { lister, ignorePlacements, intervalMs } = this.source;
    // The answer to no items is a fresh revision, by which all the changes so far are durable.
    yield { case: "items", value: {} };
    const sinceRevision = (await this.#answer(scope)).revision;
    let listing: StateMessage[];
    try {
      listing = await lister.take(scope);
    } catch (error) {
      scope.signal.throwIfAborted();
      this.source.onResyncError(error);
      return this.#nextDelay();
    }
    yield* resyncMessages({ sinceRevision, ignorePlacements }, listing);
    const { resync } = await this.#answer(scope);
    if (!resync) throw new BerthError("INTERNAL", "the server answered a resync's commit without a result");
    this.resynced = true;
    if (resync.error) this.source.onResyncError(new ResyncError(resync.error, resync));
    else this.source.onResync(resync);

    // A listing that was itself at fault is not taken again at once, as it would be the same.
    const reason = resync.error?.reason;
    if (reason === pb.ErrorReason.REVISION_TOO_OLD || reason === pb.ErrorReason.LIMIT_REACHED) return this.#nextDelay();
    this.#resyncDelayMs = 0;
    return intervalMs || Infinity;
  }

  #nextDelay(): number {
    this.#resyncDelayMs = Math.min(Math.max(2 * this.#resyncDelayMs, firstResyncDelayMs), longestResyncDelayMs);
    return this.#resyncDelayMs;
  }

  /** Waits for the answer to the latest message. */
  async #answer(scope: Scope): Promise<pb.StreamStateResponse> {
    await this.source.backlog.changed.until(scope, () => this.#latestAnswer?.sequence === this.#nextSequence - 1n);
    return this.#latestAnswer as pb.StreamStateResponse;
  }

  #receive(answer: pb.StreamStateResponse): void {
    for (const { sequence, index, error } of answer.failures) {
      const item = this.#flights.get(sequence)?.[index];
      if (!item || !error) throw new BerthError("INTERNAL", "the server refused an item that it was not sent");
      this.source.onFailure(new ItemError(error), item);
    }
    for (const [sequence, items] of this.#flights) {
      if (sequence > answer.sequence) break;
      this.#flights.delete(sequence);
      this.source.backlog.acknowledge(items.length);
    }
    this.#latestAnswer = answer;
    this.source.backlog.changed.notify();
  }
}
