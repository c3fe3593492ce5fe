import {
  BatchError,
  BerthError,
  Client,
  type ClientOptions,
  type GroupValues,
  group,
  ItemError,
  type Listing,
  type Mirror,
  type NodeValues,
  node,
  type PodValues,
  pb,
  pod,
  type QueueValues,
  queue,
  type Source,
} from "@berth-scheduler/client";
import { fromJson, type JsonValue, toJson } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";

interface PlainPod extends Omit<PodValues, "group"> {
  name: string;
  group?: { name: string; min_size: number };
  gpu_memory?: string;
  gpu_model?: string[];
  expected_duration?: number;
  cluster_requests?: Record<string, string>;
}

interface PlainNode extends NodeValues {
  name: string;
  gpu_memory?: string;
  gpu_model?: string;
  available_until?: number;
}

/** The arguments of every operation. Each reads its own. */
export interface Request extends Pick<ClientOptions, "cluster" | "source" | "token" | "tls"> {
  id: number;
  on: number;
  op: string;
  addresses?: string[];
  retry_time?: number;
  on_retry?: boolean;
  timeout?: number;
  wait?: number;
  interval?: number;
  name: string;
  names: string[];
  pod: PlainPod;
  pods?: PlainPod[];
  nodes?: PlainNode[];
  placement: JsonValue;
  placements: JsonValue[];
  message?: string;
  node?: string;
  cursor?: string;
  group?: string;
  queue?: string;
  queues?: (QueueValues & { name: string })[];
  min_size?: number;
  required_topology?: string;
  preferred_topology?: string[];
  on_loss?: GroupValues["onLoss"];
}

export interface Opened {
  close(): unknown;
}

interface OpenSource extends Opened {
  source: Source;
  listing: Listing;
}

interface Context<On> {
  on: On;
  open(thing: Opened): void;
  emit(event: object): void;
}

type Operations<On> = Record<string, (request: Request, context: Context<On>) => unknown>;

const ms = (seconds: number | undefined) => (seconds === undefined ? undefined : seconds * 1000);
const limit = (r: Request) => ({ timeoutMs: ms(r.timeout) });
const waiting = (r: Request) => ({ ...limit(r), waitMs: ms(r.wait) });
const podOf = (plain: PlainPod) => pod(plain.name, podValues(plain));
const podsOf = (r: Request) => (r.pods ?? []).map(podOf);
const nodesOf = (r: Request) => (r.nodes ?? []).map(nodeOf);
const placementsOf = (r: Request) => r.placements.map((each) => fromJson(pb.PlacementSchema, each));
const placementJson = (placement: pb.Placement) => toJson(pb.PlacementSchema, placement);

function podValues({
  name: _,
  group: its,
  gpu_memory,
  gpu_model,
  expected_duration,
  cluster_requests,
  ...values
}: PlainPod): PodValues {
  return {
    ...values,
    group: its && group(its.name, { minSize: its.min_size }),
    gpuMemory: gpu_memory,
    gpuModel: gpu_model,
    expectedDurationMs: ms(expected_duration),
    clusterRequests: cluster_requests,
  };
}

function nodeOf({ name, gpu_memory, gpu_model, available_until, ...values }: PlainNode) {
  const availableUntil = available_until ? new Date(available_until * 1000) : undefined;
  return node(name, { ...values, gpuMemory: gpu_memory, gpuModel: gpu_model, availableUntil });
}

export function errorJson(error: unknown) {
  if (!(error instanceof BerthError)) return { code: Code.Unknown, reason: "", field: "", message: String(error) };
  const name = error.code.replaceAll("_", "").replace("CANCELLED", "CANCELED");
  const code = Object.entries(Code).find(([key]) => key.toUpperCase() === name)?.[1];
  return {
    code,
    reason: error.reason === "UNSPECIFIED" ? "" : error.reason,
    field: error.field,
    message: error.message,
  };
}

type Result = pb.Placement | pb.PodResult | pb.NodeResult | ItemError;

async function items(write: Promise<Result[]>) {
  const results = await write.catch((error) => {
    if (error instanceof BatchError && error.cause instanceof ItemError) return error.results as Result[];
    throw error;
  });
  return results.map((result) => {
    if (result instanceof ItemError) return { error: errorJson(result) };
    if (result.$typeName === "berth.v1.NodeResult") return {};
    const placement = result.$typeName === "berth.v1.Placement" ? result : result.placement;
    return { placement: placement && placementJson(placement) };
  });
}

async function list<T>(objects: AsyncIterable<T>, entryOf: (object: T) => unknown) {
  const all = [];
  for await (const object of objects) all.push(entryOf(object));
  return all;
}

const names = (objects: AsyncIterable<pb.Pod | pb.Node>) => list(objects, ({ spec }) => spec?.name);

async function emitEach<T>(emit: Context<unknown>["emit"], values: AsyncIterable<T>, eventOf: (value: T) => object) {
  try {
    for await (const value of values) emit(eventOf(value));
  } catch (error) {
    emit({ error: errorJson(error) });
  }
}

const onAnything: Operations<Opened> = {
  connect: ({ addresses, cluster, source, token, tls, retry_time, on_retry }, { open, emit }) => {
    const onRetry = on_retry ? (error: BerthError) => emit({ failure: errorJson(error) }) : undefined;
    open(new Client(addresses, { cluster, source, token, tls, retryTimeMs: ms(retry_time), onRetry }));
  },
  close: (_, { on }) => on.close(),
};

const onClient: Operations<Client> = {
  register_nodes: (r, { on }) => items(on.registerNodes(nodesOf(r), limit(r))),
  remove_nodes: (r, { on }) => items(on.removeNodes(r.names, limit(r))),
  place: async (r, { on }) => placementJson(await on.place(r.pod.name, { ...podValues(r.pod), ...waiting(r) })),
  place_group: async (r, { on }) => {
    const topology = { requiredTopology: r.required_topology, preferredTopology: r.preferred_topology };
    const options = { minSize: r.min_size, onLoss: r.on_loss, ...topology, ...waiting(r) };
    return (await on.placeGroup(r.name, podsOf(r), options)).map(placementJson);
  },
  place_all: (r, { on }) => items(on.placeAll(podsOf(r), waiting(r))),
  place_again: async (r, { on }) => {
    const failed = fromJson(pb.PlacementSchema, r.placement);
    return placementJson(await on.placeAgain(podOf(r.pod), failed, { message: r.message, ...waiting(r) }));
  },
  submit: (r, { on }) => items(on.submit(podsOf(r), limit(r))),
  confirm: (r, { on }) => items(on.confirm(placementsOf(r), limit(r))),
  stopped: (r, { on }) => items(on.stopped(placementsOf(r), limit(r))),
  refuse: (r, { on }) => items(on.refuse(placementsOf(r), limit(r))),
  resized: (r, { on }) => items(on.resized(placementsOf(r), limit(r))),
  reject: (r, { on }) => items(on.reject(placementsOf(r), { message: r.message, ...limit(r) })),
  release: (r, { on }) => items(on.release(placementsOf(r), limit(r))),
  release_names: (r, { on }) => items(on.release(r.names, limit(r))),
  explain: async (r, { on }) => toJson(pb.ExplainPodResponseSchema, await on.explain(r.name, limit(r))),
  get_pod: async (r, { on }) => toJson(pb.PodSchema, await on.getPod(r.name, limit(r))),
  get_node: async (r, { on }) => toJson(pb.NodeSchema, await on.getNode(r.name, limit(r))),
  list_pods: (r, { on }) => names(on.listPods({ group: r.group, queue: r.queue }, limit(r))),
  list_nodes: (r, { on }) => names(on.listNodes({}, limit(r))),
  explain_group: async (r, { on }) => toJson(pb.ExplainPodResponseSchema, await on.explainGroup(r.name, limit(r))),
  list_groups: (r, { on }) => list(on.listGroups({}, limit(r)), (each) => toJson(pb.GroupSchema, each)),
  list_queues: (r, { on }) => list(on.listQueues(limit(r)), (each) => toJson(pb.QueueSchema, each)),
  set_queues: (r, { on }) =>
    on.setQueues(
      (r.queues ?? []).map(({ name, ...values }) => queue(name, values)),
      limit(r),
    ),
  remove_queues: (r, { on }) => on.removeQueues(r.names, limit(r)),
  get_cluster: async (r, { on }) => toJson(pb.GetClusterResponseSchema, await on.clusters.getCluster({}, limit(r))),

  watch: (r, { on, open, emit }) => {
    const stop = new AbortController();
    open({ close: () => stop.abort(new BerthError("CANCELLED", "the watch is closed")) });
    void emitEach(emit, on.watch({ node: r.node }, { cursor: r.cursor, signal: stop.signal }), (update) => ({
      events: update.events.map((event) => toJson(pb.PlacementEventSchema, event)),
      snapshot: update.snapshot,
      reset: update.reset ?? "",
      cursor: update.cursor,
    }));
  },
  mirror: async (r, { on, open, emit }) => {
    const mirror = await on.mirror({ node: r.node }, limit(r));
    open(mirror);
    void emitEach(emit, mirror.changes(), ({ before, after }) => ({ name: (after ?? before)?.name, gone: !after }));
  },
  source: (r, { on, open, emit }) => {
    const fail = (error: unknown) => emit({ failure: errorJson(error) });
    const opened: OpenSource = {
      listing: { nodes: nodesOf(r), pods: podsOf(r) },
      source: on.source(r.name ?? "", {
        list: () => opened.listing,
        onResync: (result) => emit({ resync: toJson(pb.ResyncResultSchema, result) }),
        onResyncError: fail,
        onFailure: fail,
      }),
      close: () => opened.source.close(),
    };
    open(opened);
    void opened.source.done.then((cause) => emit({ error: errorJson(cause) }));
  },
  heartbeats: (r, { on, open }) => open(on.heartbeats(nodesOf(r), { intervalMs: ms(r.interval), onError: () => {} })),
};

const onMirror: Operations<Mirror> = {
  mirror_wait: (r, { on }) => on.wait(() => on.get(r.name) && [...on].map(placementJson), limit(r)),
};

const onSource: Operations<OpenSource> = {
  source_list: (r, { on }) => {
    on.listing = { nodes: nodesOf(r), pods: podsOf(r) };
  },
  source_send: async (r, { on }) => {
    await on.source.registerNodes(nodesOf(r), limit(r));
    await on.source.submit(podsOf(r), limit(r));
    await on.source.flush(limit(r));
  },
};

export const operations: Operations<never> = { ...onAnything, ...onClient, ...onMirror, ...onSource };
