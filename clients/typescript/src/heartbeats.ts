import { isMessage } from "@bufbuild/protobuf";
import { Background } from "./background.js";
import { batches, type Items, inBatches, listOf } from "./batch.js";
import type { Channel } from "./channel.js";
import { ItemError, invalid, warn } from "./errors.js";
import * as pb from "./gen/index.js";
import { milliseconds, type Scope } from "./scope.js";
import { type Fields, type NamedNode, nodeRef } from "./values.js";

const { heartbeat, registerNodes } = pb.NodeService.method;

/** However short the interval, a round gets this long to be answered. */
const leastTimeoutMs = 5_000;

/** A node's live numbers and pressures. */
export type Measurements = Omit<Fields<typeof pb.NodeHeartbeatSchema>, "node">;

export interface HeartbeatOptions {
  /** The default is 10,000. */
  intervalMs?: number;
  /** Asked before each of a node's heartbeats. */
  measure?: (node: string) => Measurements | undefined;
  /** Hears of each failure, with the node if it was one node's. The default is a process warning. */
  onError?: (error: unknown, node?: string) => void;
  /** Stops the loop. */
  signal?: AbortSignal;
}

/** A loop that says that nodes are alive. A round is never sent again, since the next has fresher news. */
export class Heartbeats implements AsyncDisposable {
  readonly #channel: Channel;
  readonly #options: HeartbeatOptions;
  readonly #task: Background;

  /** Use `client.heartbeats`. */
  constructor(channel: Channel, nodes: Items<NamedNode> | (() => Items<NamedNode>), options: HeartbeatOptions) {
    const intervalMs = milliseconds("intervalMs", options.intervalMs ?? 10_000);
    if (intervalMs === 0) throw invalid("intervalMs", "is 0; give the time between heartbeats, such as 10000");
    const fixed = typeof nodes === "function" ? [] : listOf(nodes);
    const present = typeof nodes === "function" ? () => listOf(nodes()) : () => fixed;
    this.#channel = channel;
    this.#options = options;
    this.#task = new Background("heartbeat loop", channel.scope, options.signal);
    this.#task.start(() => this.#loop(present, intervalMs));
  }

  /** Resolves, with the cause, once the loop has stopped. It never rejects. */
  get done(): Promise<unknown> {
    return this.#task.done;
  }

  close(): Promise<void> {
    return this.#task.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #loop(nodes: () => NamedNode[], intervalMs: number): Promise<void> {
    const { scope } = this.#task;
    const timeoutMs = Math.max(intervalMs, leastTimeoutMs);
    while (!scope.ended) {
      const began = performance.now();
      try {
        await scope.run({ timeoutMs }, (round) => this.#beat(round, nodes()));
      } catch (error) {
        if (!scope.ended) this.#fail(error);
      }
      await scope.sleep(Math.max(1, began + intervalMs - performance.now()));
    }
  }

  async #beat(scope: Scope, nodes: NamedNode[]): Promise<void> {
    const forgotten: pb.NodeSpec[] = [];
    for (const batch of batches(nodes)) {
      const heartbeats = batch.map(nodeRef).map((node) => ({ ...this.#options.measure?.(node.name), node }));
      const { results } = await this.#channel.call(scope, heartbeat, { heartbeats });
      for (const [index, { error }] of results.entries()) {
        const node = batch[index];
        if (error?.reason === pb.ErrorReason.NODE_NOT_FOUND && isMessage(node, pb.NodeSpecSchema)) {
          forgotten.push({ ...node, heartbeats: true });
        } else if (error) {
          this.#fail(new ItemError(error), heartbeats[index]?.node.name);
        }
      }
    }
    await inBatches(forgotten, (batch) => this.#channel.call(scope, registerNodes, { nodes: batch }));
  }

  #fail(error: unknown, node?: string): void {
    if (this.#options.onError) this.#options.onError(error, node);
    else warn(node === undefined ? "heartbeats" : `heartbeat of ${JSON.stringify(node)}`, error);
  }
}
