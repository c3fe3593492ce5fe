import { create, toBinary } from "@bufbuild/protobuf";
import { Background } from "./background.js";
import { type Items, listOf } from "./batch.js";
import type { Channel } from "./channel.js";
import { type ItemError, invalid, messageOf, warn } from "./errors.js";
import * as pb from "./gen/index.js";
import { Reporter } from "./reports.js";
import type { Lister } from "./resync.js";
import { isBreak } from "./retry.js";
import { type CallOptions, milliseconds } from "./scope.js";
import { Backlog } from "./source-backlog.js";
import { Link, type SourceState } from "./source-link.js";
import { SourceLister } from "./source-lister.js";
import { type Fields, type NamedNode, type NamedPod, nodeRef, nodeSpec, podRef, podSpec } from "./values.js";

/** Beyond any valid item. It keeps a wrong one from ending the stream. */
const maxItemBytes = 8 << 20;

/** One write of a source, as the `item` of a `StateItem`. */
export type StateChange = NonNullable<Fields<typeof pb.StateItemSchema>["item"]>;

export interface SourceOptions {
  /** Returns all that the source has now, with every change that it has been given. Never called twice at once. */
  list: Lister;
  /** The time between resyncs. The default is to resync only on connecting. */
  intervalMs?: number;
  /** `list` knows which pods should exist, but not where they run. */
  ignorePlacements?: boolean;
  /** How many changes may be on their way before the methods wait. The default is 50,000. */
  maxUnacknowledged?: number;
  /** Hears what each resync repaired. */
  onResync?: (result: pb.ResyncResult) => void;
  /** Hears of a `ResyncError`, or what `list` threw. The default is a process warning. */
  onResyncError?: (error: unknown) => void;
  /** Hears of each change that the server refused. The default is a process warning. */
  onFailure?: (error: ItemError, item: pb.StateItem) => void;
  /** Stops the source. */
  signal?: AbortSignal;
}

/**
 * Keeps the cluster in step with one source's state. It streams changes in order, sends again those that a broken
 * connection left in doubt, and resyncs after every connect. Its methods resolve once their changes are queued.
 *
 * A change may be applied twice, so name pods and nodes with their uids. Do not alter what it has been given.
 */
export class Source extends Reporter<void> implements AsyncDisposable {
  readonly #backlog: Backlog;
  readonly #task: Background;

  /** Use `client.source`. */
  constructor(channel: Channel, name: string, options: SourceOptions) {
    super();
    const { list, maxUnacknowledged = 50_000 } = options;
    if (typeof list !== "function") throw invalid("list", "is missing; give a function that lists the source's state");
    if (!Number.isInteger(maxUnacknowledged) || maxUnacknowledged < 1) {
      throw invalid("maxUnacknowledged", `${maxUnacknowledged} is not a count; give a whole number from 1`);
    }
    const complain = (error: unknown) => warn(`source ${JSON.stringify(name)}`, error);
    this.#backlog = new Backlog(maxUnacknowledged);
    const state: SourceState = {
      name,
      backlog: this.#backlog,
      lister: new SourceLister(list, this.#backlog),
      intervalMs: milliseconds("intervalMs", options.intervalMs ?? 0),
      ignorePlacements: options.ignorePlacements ?? false,
      onResync: options.onResync ?? (() => {}),
      onResyncError: options.onResyncError ?? complain,
      onFailure: options.onFailure ?? complain,
    };
    this.#task = new Background("source", channel.scope, options.signal);
    this.#task.start(() => this.#run(channel, state));
  }

  async #run(channel: Channel, state: SourceState): Promise<never> {
    const backoff = channel.retries.backoff();
    for (;;) {
      const link = new Link(channel, state);
      const error = await link.run(this.#task.scope).catch((error: unknown) => error);
      if (!isBreak(error)) throw error;
      if (link.resynced) backoff.reset();
      await backoff.wait(this.#task.scope, error);
    }
  }

  /** Sends nodes that are new, or have changed. */
  registerNodes(nodes: Items<pb.NodeSpec>, options?: CallOptions): Promise<void> {
    return this.#sendEach(nodes, options, (node) => ({ case: "registerNode", value: nodeSpec(node) }));
  }

  /** Sends that nodes are gone. */
  removeNodes(nodes: Items<NamedNode>, options?: CallOptions): Promise<void> {
    return this.#sendEach(nodes, options, (node) => ({ case: "removeNode", value: { node: nodeRef(node) } }));
  }

  /** Sends new pods. It makes no uids, since `list` must give the same ones. */
  submit(pods: Items<pb.PodSpec>, options?: CallOptions): Promise<void> {
    return this.#sendEach(pods, options, (pod) => ({ case: "submitPod", value: podSpec(pod) }));
  }

  override report(reports: Items<Fields<typeof pb.PodReportSchema>>, options?: CallOptions): Promise<void> {
    return this.#sendEach(reports, options, (value) => ({ case: "reportPod", value }));
  }

  /** Sends that pods are gone. */
  release(pods: Items<NamedPod>, options?: CallOptions): Promise<void> {
    return this.#sendEach(pods, options, (pod) => ({ case: "releasePod", value: { pod: podRef(pod) } }));
  }

  /** Sends changes of any kind. If it gives up waiting for room, the first of them may have been queued. */
  send(changes: Items<StateChange>, options?: CallOptions): Promise<void> {
    return this.#sendEach(changes, options, (change) => change);
  }

  /** Waits until every earlier change is durable, or has been given to `onFailure`. */
  flush(options?: CallOptions): Promise<void> {
    return this.#task.scope.run(options, (scope) => this.#backlog.flush(scope));
  }

  /** Resolves, with the cause, once the source has stopped for good. It never rejects. */
  get done(): Promise<unknown> {
    return this.#task.done;
  }

  /** Stops the source. Changes that were not flushed may or may not have been applied. */
  close(): Promise<void> {
    return this.#task.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #sendEach<Item>(
    items: Items<Item>,
    options: CallOptions | undefined,
    wrap: (item: Item) => StateChange,
  ): Promise<void> {
    return this.#task.scope.run(options, (scope) => this.#backlog.add(scope, listOf(items).map(wrap).map(sendable)));
  }
}

/** One change that could not be sent would hold up all behind it for ever. */
function sendable(change: StateChange, index: number): pb.StateItem {
  const item = create(pb.StateItemSchema, { item: change });
  let bytes: number;
  try {
    bytes = toBinary(pb.StateItemSchema, item).length;
  } catch (error) {
    throw invalid(`changes[${index}]`, `cannot be encoded, so none was sent: ${messageOf(error)}`);
  }
  if (bytes <= maxItemBytes) return item;
  throw invalid(`changes[${index}]`, `takes ${bytes} bytes, so none was sent; shorten it to fit in ${maxItemBytes}`);
}
