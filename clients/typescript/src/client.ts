import { isMessage } from "@bufbuild/protobuf";
import { areMany, type Items, inBatches, listOf } from "./batch.js";
import { Channel, type ClientOptions } from "./channel.js";
import { BatchError, BerthError } from "./errors.js";
import * as pb from "./gen/index.js";
import { type HeartbeatOptions, Heartbeats } from "./heartbeats.js";
import { Mirror } from "./mirror.js";
import { placeAgain, placeAll, placeGroup, submit } from "./place.js";
import { type Rejection, Reporter, rejection } from "./reports.js";
import { type Lister, type PodLister, type ResyncOptions, resync, resyncNodes } from "./resync.js";
import { type CallOptions, Scope } from "./scope.js";
import { Source, type SourceOptions } from "./source.js";
import { createStub, type Stub } from "./stub.js";
import {
  type Fields,
  type GroupFilter,
  type GroupValues,
  group,
  type NamedNode,
  type NamedPod,
  type NodeFilter,
  nodeRef,
  nodeSelector,
  nodeSpec,
  type PodFilter,
  type PodListFilter,
  type PodValues,
  pod,
  podFilter,
  podRef,
  podSpec,
  refuseOthers,
} from "./values.js";
import { Watch, type WatchOptions } from "./watch.js";

const clusterCalls = pb.ClusterService.method;
const nodeCalls = pb.NodeService.method;
const podCalls = pb.PodService.method;

export interface PlaceOptions extends CallOptions {
  /** How long a pod that fits nowhere waits for room. The default is one attempt. */
  waitMs?: number;
}

/**
 * A connection to one cluster. It connects on first use, and never alters the messages that it is given.
 *
 * A write takes one item or any number, and returns a result for each, in order. If any of a list is refused, it
 * throws a `BatchError` that has all the results. An item that is given alone throws its own `ItemError`.
 */
export class Client extends Reporter<pb.PodResult[]> implements AsyncDisposable {
  /**
   * These six have every call of the API, with the client's cluster, source and credentials. A unary call waits out
   * overload, and a read is also sent again after an outage. Nothing is batched.
   */
  readonly nodes: Stub<typeof pb.NodeService>;
  readonly pods: Stub<typeof pb.PodService>;
  readonly placements: Stub<typeof pb.PlacementService>;
  readonly clusters: Stub<typeof pb.ClusterService>;
  readonly plans: Stub<typeof pb.PlanService>;
  readonly sync: Stub<typeof pb.SyncService>;
  readonly #channel: Channel;
  /** Calls that place, which need the connection to clean up after themselves. */
  readonly #placing = new Set<Promise<unknown>>();

  /** @param addresses `HOST:PORT`; or several replicas, in a list or with commas between. */
  constructor(addresses: string | readonly string[] = "127.0.0.1:7420", options: ClientOptions = {}) {
    super();
    const { cluster, source, token, tls, retryTimeMs, onRetry, ...others } = options;
    refuseOthers(others, "a client's options");
    this.#channel = new Channel(addresses, { cluster, source, token, tls, retryTimeMs, onRetry });
    this.nodes = createStub(this.#channel, pb.NodeService);
    this.pods = createStub(this.#channel, pb.PodService);
    this.placements = createStub(this.#channel, pb.PlacementService);
    this.clusters = createStub(this.#channel, pb.ClusterService);
    this.plans = createStub(this.#channel, pb.PlanService);
    this.sync = createStub(this.#channel, pb.SyncService);
  }

  /** Returns a pod's placement, or throws why it has none. A pod that is not placed leaves nothing behind. */
  place(name: string, options?: PodValues & PlaceOptions): Promise<pb.Placement>;
  place(spec: pb.PodSpec, options?: PlaceOptions): Promise<pb.Placement>;
  async place(given: string | pb.PodSpec, options: PodValues & PlaceOptions = {}): Promise<pb.Placement> {
    const { waitMs, signal, timeoutMs, ...values } = options;
    if (typeof given !== "string") refuseOthers(values, "the options of a pod that is given as a spec");
    const spec = typeof given === "string" ? pod(given, values) : podSpec(given);
    return (await this.placeAll(spec, { waitMs, signal, timeoutMs }))[0] as pb.Placement;
  }

  /**
   * Places each pod as `place` does. If a call fails for good, its pods may have been placed all the same, so
   * those whose uids the client made are released, which can take five more seconds.
   */
  placeAll(pods: Items<pb.PodSpec>, options: PlaceOptions = {}): Promise<pb.Placement[]> {
    return this.#awaitedByClose(
      this.#write(pods, options, (scope, all) => {
        const { waitMs, signal: _signal, timeoutMs: _timeoutMs, ...others } = options;
        refuseOthers(others, "the options of placeAll");
        return placeAll(this.#channel, scope, all.map(podSpec), waitMs);
      }),
    );
  }

  /**
   * Makes pods the members of a group, sends them in one call, and returns their placements in order. By default all
   * must fit. Members beyond `minSize` wait for room too, and are left out if they get none. If the minimum finds no
   * room, or any member is refused, it throws that and releases those that it placed.
   */
  async placeGroup(
    name: string,
    pods: Items<pb.PodSpec>,
    options: GroupValues & PlaceOptions = {},
  ): Promise<pb.Placement[]> {
    const { waitMs, signal, timeoutMs, ...values } = options;
    const members = listOf(pods).map(podSpec);
    const spec = group(name, { ...values, minSize: values.minSize ?? members.length });
    return this.#awaitedByClose(
      this.#run({ signal, timeoutMs }, (scope) => placeGroup(this.#channel, scope, spec, members, waitMs)),
    );
  }

  /** Rejects a placement that did not work, and returns the next. `spec` is the one that was placed. */
  placeAgain(spec: pb.PodSpec, failed: pb.Placement, options: PlaceOptions & Rejection = {}): Promise<pb.Placement> {
    return this.#run(options, (scope) => {
      const pod = { ...podSpec(spec), uid: failed.uid };
      const item = { pod, rejectedAssignmentId: failed.assignmentId, rejection: rejection(options) };
      return placeAgain(this.#channel, scope, item, options.waitMs);
    });
  }

  /** Queues pods, whose placements then arrive on a watch. A pod without a uid is given one, unless it is running. */
  submit(pods: Items<pb.PodSpec>, options?: CallOptions): Promise<pb.PodResult[]> {
    return this.#write(pods, options, (scope, all) => submit(this.#channel, scope, all.map(podSpec)));
  }

  override report(reports: Items<Fields<typeof pb.PodReportSchema>>, options?: CallOptions): Promise<pb.PodResult[]> {
    return this.#write(reports, options, (scope, all) =>
      inBatches(all, (batch) => this.#channel.call(scope, podCalls.reportPods, { reports: batch }, true)),
    );
  }

  /** Forgets pods and frees their room. Without uids it is not retried, lest it release the name's next holder. */
  release(pods: Items<NamedPod>, options?: CallOptions): Promise<pb.PodResult[]> {
    return this.#write(pods, options, (scope, all) =>
      inBatches(all.map(podRef), (refs) => {
        const repeatable = refs.every((ref) => ref.uid);
        return this.#channel.call(scope, podCalls.releasePods, { releases: refs.map((pod) => ({ pod })) }, repeatable);
      }),
    );
  }

  /** Adds nodes, or replaces what they reported. It makes no uids: a new one would replace the node itself. */
  registerNodes(nodes: Items<pb.NodeSpec>, options?: CallOptions): Promise<pb.NodeResult[]> {
    return this.#write(nodes, options, (scope, all) =>
      inBatches(all.map(nodeSpec), (batch) =>
        this.#channel.call(scope, nodeCalls.registerNodes, { nodes: batch }, true),
      ),
    );
  }

  /** Removes nodes, whose pods become lost. As with `release`, it is retried only with uids. */
  removeNodes(nodes: Items<NamedNode>, options?: CallOptions): Promise<pb.NodeResult[]> {
    return this.#write(nodes, options, (scope, all) =>
      inBatches(all.map(nodeRef), (refs) => {
        const repeatable = refs.every((ref) => ref.uid);
        return this.#channel.call(
          scope,
          nodeCalls.removeNodes,
          { removals: refs.map((node) => ({ node })) },
          repeatable,
        );
      }),
    );
  }

  /** Says once that nodes are alive. It is not sent again after an outage: the next has fresher news. */
  heartbeat(beats: Items<Fields<typeof pb.NodeHeartbeatSchema>>, options?: CallOptions): Promise<pb.HeartbeatResult[]> {
    return this.#write(beats, options, (scope, all) =>
      inBatches(all, (batch) => this.#channel.call(scope, nodeCalls.heartbeat, { heartbeats: batch }, false)),
    );
  }

  /** Judges a pod of the cluster, or a spec that was never submitted, against every node. It changes nothing. */
  explain(pod: NamedPod | pb.PodSpec, options?: CallOptions): Promise<pb.ExplainPodResponse> {
    const subject = isMessage(pod, pb.PodSpecSchema)
      ? { case: "spec" as const, value: pod }
      : { case: "pod" as const, value: podRef(pod) };
    return this.placements.explainPod({ subject }, options);
  }

  /** Explains a group's oldest pending member. The reply's `group` says how many members would fit. */
  explainGroup(
    group: string | { namespace?: string; name: string },
    options?: CallOptions,
  ): Promise<pb.ExplainPodResponse> {
    const value = typeof group === "string" ? { name: group } : { namespace: group.namespace, name: group.name };
    return this.placements.explainPod({ subject: { case: "group", value } }, options);
  }

  /** Adds or replaces queues, all of them or none, and returns the names of those that changed. */
  setQueues(queues: Items<pb.QueueSpec>, options?: CallOptions): Promise<string[]> {
    return this.#run(options, async (scope) => {
      return (await this.#channel.call(scope, clusterCalls.setQueues, { queues: listOf(queues) }, true)).changed;
    });
  }

  /** Removes queues, all of them or none, and returns the names of those that there were. It is not retried. */
  async removeQueues(names: Items<string>, options?: CallOptions): Promise<string[]> {
    return (await this.clusters.removeQueues({ names: listOf(names) }, options)).changed;
  }

  /** Yields queues by name, each with its use, backlog and share. */
  async *listQueues(options?: CallOptions): AsyncGenerator<pb.Queue, void> {
    const read = (scope: Scope, pageToken: string) => this.#channel.call(scope, clusterCalls.listQueues, { pageToken });
    for await (const page of this.#pages(options, read)) yield* page.queues;
  }

  /** Yields groups by namespace and name. */
  async *listGroups({ namespace, ...others }: GroupFilter = {}, options?: CallOptions): AsyncGenerator<pb.Group, void> {
    refuseOthers(others, "a filter of groups");
    const read = (scope: Scope, pageToken: string) =>
      this.#channel.call(scope, podCalls.listGroups, { namespace, pageToken });
    for await (const page of this.#pages(options, read)) yield* page.groups;
  }

  /** Returns one pod, or throws `POD_NOT_FOUND`. */
  async getPod(pod: NamedPod, options?: CallOptions): Promise<pb.Pod> {
    return (await this.pods.getPod({ pod: podRef(pod) }, options)).pod as pb.Pod;
  }

  /** Returns one node, or throws `NODE_NOT_FOUND`. */
  async getNode(name: string, options?: CallOptions): Promise<pb.Node> {
    return (await this.nodes.getNode({ name }, options)).node as pb.Node;
  }

  /** Yields pods by namespace and name. Each page is read at its own revision. */
  async *listPods({ states, ...filter }: PodListFilter = {}, options?: CallOptions): AsyncGenerator<pb.Pod, void> {
    const request = { filter: podFilter(filter), states };
    const read = (scope: Scope, pageToken: string) =>
      this.#channel.call(scope, podCalls.listPods, { ...request, pageToken });
    for await (const page of this.#pages(options, read)) yield* page.pods;
  }

  /** Yields nodes by name. Each page is read at its own revision. */
  async *listNodes(filter: NodeFilter = {}, options?: CallOptions): AsyncGenerator<pb.Node, void> {
    const selector = nodeSelector(filter);
    const read = (scope: Scope, pageToken: string) =>
      this.#channel.call(scope, nodeCalls.listNodes, { selector, pageToken });
    for await (const page of this.#pages(options, read)) yield* page.nodes;
  }

  /** Follows placements: a snapshot and then changes or, with a cursor, the changes after it. */
  watch(filter: PodFilter = {}, options: WatchOptions = {}): Watch<pb.PlacementEvent> {
    const request = { filter: podFilter(filter) };
    return new Watch(this.#channel, options, (scope, cursor) =>
      this.#channel.stream(scope, pb.PlacementService.method.watchPlacements, () => [{ ...request, cursor }]),
    );
  }

  /** Follows nodes, just as `watch` follows placements. */
  watchNodes(filter: NodeFilter = {}, options: WatchOptions = {}): Watch<pb.NodeEvent> {
    const selector = nodeSelector(filter);
    return new Watch(this.#channel, options, (scope, cursor) =>
      this.#channel.stream(scope, nodeCalls.watchNodes, () => [{ selector, cursor }]),
    );
  }

  /** Returns a mirror once it has its first snapshot. `timeoutMs` bounds that wait, and `signal` its whole life. */
  async mirror(filter: PodFilter = {}, { signal, timeoutMs }: CallOptions = {}): Promise<Mirror> {
    const mirror = new Mirror(this.#channel.scope, signal, (signal) => this.watch(filter, { signal }));
    try {
      await mirror.wait(() => mirror.cursor, { timeoutMs });
      return mirror;
    } catch (error) {
      await mirror.close();
      throw error;
    }
  }

  /** Begins to keep a source in step, which ends any other stream of it. An empty name means the client's source. */
  source(name: string, options: SourceOptions): Source {
    return new Source(this.#channel, name, options);
  }

  /** Makes the cluster agree with one listing, and returns the drift. Unless dry, it ends the source's other stream. */
  resync(source: string, list: Lister, options: ResyncOptions = {}): Promise<pb.ResyncResult> {
    return this.#run(options, (scope) => resync(this.#channel, scope, source, list, options));
  }

  /**
   * Makes the cluster agree with what runs on some nodes, as their agent does when it starts, and returns the drift.
   * `list` gives every pod that runs there, each with `running`. A running pod that it leaves out is removed.
   */
  resyncNodes(nodes: Items<string>, list: PodLister, options: ResyncOptions = {}): Promise<pb.ResyncResult> {
    return this.#run(options, (scope) => resyncNodes(this.#channel, scope, listOf(nodes), list, options));
  }

  /**
   * Begins to send heartbeats for nodes that registered with `heartbeats`. A function is asked for the nodes before
   * each round. A node that is given as a spec is registered again if the cluster no longer has it.
   */
  heartbeats(nodes: Items<NamedNode> | (() => Items<NamedNode>), options: HeartbeatOptions = {}): Heartbeats {
    return new Heartbeats(this.#channel, nodes, options);
  }

  /** Ends all calls, watches, mirrors, sources and heartbeats. Nothing is left that keeps the process alive. */
  async close(): Promise<void> {
    this.#channel.scope.end(new BerthError("CANCELLED", "the client is closed"));
    await Promise.allSettled(this.#placing);
    this.#channel.disconnect();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #awaitedByClose<T>(placing: Promise<T>): Promise<T> {
    this.#placing.add(placing);
    return placing.finally(() => this.#placing.delete(placing));
  }

  #run<T>(options: CallOptions | undefined, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.#channel.scope.run(options, work);
  }

  async #write<Item, T>(
    items: Items<Item>,
    options: CallOptions | undefined,
    work: (scope: Scope, all: Item[]) => Promise<T>,
  ): Promise<T> {
    try {
      return await this.#run(options, (scope) => work(scope, listOf(items)));
    } catch (error) {
      throw error instanceof BatchError && !areMany(items) ? error.cause : error;
    }
  }

  async *#pages<Page extends { nextPageToken: string }>(
    options: CallOptions | undefined,
    read: (scope: Scope, pageToken: string) => Promise<Page>,
  ): AsyncGenerator<Page> {
    const scope = new Scope(this.#channel.scope, options);
    try {
      let token = "";
      do {
        const page = await read(scope, token);
        token = page.nextPageToken;
        yield page;
      } while (token);
    } finally {
      scope.end();
    }
  }
}
