import { batches } from "./batch.js";
import type { Channel } from "./channel.js";
import { BerthError, ItemError, invalid } from "./errors.js";
import * as pb from "./gen/index.js";
import { type CallOptions, Condition, type Scope } from "./scope.js";
import { type Fields, nodeSpec, podSpec, refuseOthers } from "./values.js";

/** All the nodes and pods that a source has. */
export interface Listing {
  nodes?: Iterable<pb.NodeSpec>;
  /** With `running` for those that run. */
  pods?: Iterable<pb.PodSpec>;
}

/** Takes a listing. The signal is aborted if the listing is no longer wanted. */
export type Lister = (signal: AbortSignal) => Listing | Promise<Listing>;

/** Lists the pods that run on some nodes. */
export type PodLister = (signal: AbortSignal) => Iterable<pb.PodSpec> | Promise<Iterable<pb.PodSpec>>;

export interface ResyncOptions extends CallOptions, Omit<Fields<typeof pb.ResyncOptionsSchema>, "sinceRevision"> {}

/** A resync that was refused, and so changed nothing. */
export class ResyncError extends ItemError {
  override name = "ResyncError";
  /** After `TOO_MANY_REMOVALS`, it still has the drift. */
  readonly result: pb.ResyncResult;

  constructor(error: pb.ItemError, result: pb.ResyncResult) {
    super(error);
    this.result = result;
  }
}

export type StateMessage = NonNullable<Fields<typeof pb.StreamStateRequestSchema>["message"]>;

/** Copies a listing, so that the source's state may change while it is being sent. */
export async function takeListing(list: Lister, signal: AbortSignal): Promise<StateMessage[]> {
  const listing = await list(signal);
  // An array has neither part, and would pass for a source that has nothing.
  if (Symbol.iterator in listing) throw invalid("list", "returned a list; return { nodes, pods }");
  const { nodes = [], pods = [], ...others } = listing;
  refuseOthers(others, "a listing");
  const chunks = [
    ...Array.from(batches(Array.from(nodes, nodeSpec)), (batch) => ({ nodes: batch })),
    ...Array.from(batches(Array.from(pods, podSpec)), (batch) => ({ pods: batch })),
  ];
  return chunks.map((value) => ({ case: "resyncChunk", value }));
}

export function resyncMessages(
  options: Fields<typeof pb.ResyncOptionsSchema>,
  listing: StateMessage[],
): StateMessage[] {
  return [{ case: "resyncBegin", value: options }, ...listing, { case: "resyncCommit", value: {} }];
}

/** Gets a revision, and only then takes the listing. If the server is cut off it begins again. */
export function resync(channel: Channel, scope: Scope, source: string, list: Lister, options: ResyncOptions) {
  const { dryRun, force, ignorePlacements } = options;
  const open = channel.withDefaults(pb.OpenStreamSchema, { source, readOnly: dryRun });
  return channel.retries.run(scope, true, async () => {
    const answered = new Condition();
    let sinceRevision: bigint | undefined;
    async function* requests(stream: Scope) {
      yield { message: { case: "open" as const, value: open } };
      await answered.until(stream, () => sinceRevision !== undefined);
      const listing = await takeListing(list, stream.signal);
      const messages = resyncMessages({ sinceRevision, dryRun, force, ignorePlacements }, listing);
      yield* messages.map((message, index) => ({ sequence: BigInt(index + 1), message }));
      await stream.sleep(Infinity);
    }
    for await (const { revision, resync } of channel.stream(scope, pb.SyncService.method.streamState, requests)) {
      if (resync?.error) throw new ResyncError(resync.error, resync);
      if (resync) return resync;
      sinceRevision ??= revision;
      answered.notify();
    }
    throw new BerthError("UNAVAILABLE", "the stream was ended before the resync was answered");
  });
}

/** A source's listing replaces the specs of its own pods, so an agent, which knows less of them, must be another. */
const agentSource = "agents";

export async function resyncNodes(
  channel: Channel,
  scope: Scope,
  nodes: string[],
  list: PodLister,
  options: ResyncOptions,
) {
  const { dryRun, force, ignorePlacements } = options;
  const { revision: sinceRevision } = await channel.call(scope, pb.ClusterService.method.getCluster, {});
  const pods = Array.from(await scope.race(Promise.resolve(list(scope.signal))), podSpec);
  const request = channel.withDefaults(pb.ResyncNodesRequestSchema, {
    nodes,
    pods,
    options: { sinceRevision, dryRun, force, ignorePlacements },
  });
  request.source ||= agentSource;
  const { result } = await channel.call(scope, pb.SyncService.method.resyncNodes, request, true);
  if (!result) throw new BerthError("INTERNAL", "the server answered a resync without a result");
  if (result.error) throw new ResyncError(result.error, result);
  return result;
}
