import { create, type DescMessage, isMessage, type MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, type Timestamp, timestampFromDate } from "@bufbuild/protobuf/wkt";
import { builder, checkMap } from "./build.js";
import { invalid } from "./errors.js";
import * as pb from "./gen/index.js";

const zoneLabel = "topology.kubernetes.io/zone";
const regionLabel = "topology.kubernetes.io/region";
const mostGpus = 1024;
const lossPolicies = { replace: pb.LossPolicy.REPLACE, stop: pb.LossPolicy.STOP };
const reclaims = { fairShare: pb.Reclaim.FAIR_SHARE, guarantee: pb.Reclaim.GUARANTEE, never: pb.Reclaim.NEVER };

const buildPod = builder(pb.PodSpecSchema);
const buildNode = builder(pb.NodeSpecSchema);
const buildGroup = builder(pb.GroupSpecSchema);
const buildQueue = builder(pb.QueueSpecSchema);
const buildFilter = builder(pb.PodFilterSchema);

/** A message's fields, as a plain object. */
export type Fields<Schema extends DescMessage> = Omit<
  Exclude<MessageInitShape<Schema>, { $typeName: string }>,
  "$typeName" | "$unknown"
>;

/** An amount, such as `2`, `"500m"` or `"1Gi"`. */
export type Quantity = string | number;

/** Plain values for a pod, and any other field of a `PodSpec`. */
export interface PodValues extends Omit<Fields<typeof pb.PodSpecSchema>, "name" | "requests" | "clusterRequests"> {
  cpu?: Quantity;
  memory?: Quantity;
  /** Other resources that it needs. */
  requests?: Record<string, Quantity>;
  /** Whole GPUs or, below 1, a share of one. */
  gpus?: number;
  /** Instead of `gpus`: a share of one GPU by its memory, such as `"10Gi"`. */
  gpuMemory?: Quantity;
  /** The model that its GPUs must be, or a list to choose from. */
  gpuModel?: string | string[];
  /** The zone that it must run in. */
  zone?: string;
  /** The region that it must run in. */
  region?: string;
  gracePeriodMs?: number;
  waitDeadlineMs?: number;
  expectedDurationMs?: number;
  /** What it needs that is on no node, such as licences. */
  clusterRequests?: Record<string, Quantity>;
}

/** Plain values for a node, and any other field of a `NodeSpec`. */
export interface NodeValues extends Omit<Fields<typeof pb.NodeSpecSchema>, "name" | "allocatable" | "availableUntil"> {
  cpu?: Quantity;
  memory?: Quantity;
  /** Other resources that it has. */
  allocatable?: Record<string, Quantity>;
  /** So many devices, named `gpu-0`, `gpu-1` and so on. */
  gpus?: number;
  gpuModel?: string;
  /** How much each of its GPUs has. */
  gpuMemory?: Quantity;
  zone?: string;
  region?: string;
  /** When it goes away. It gets no pod that is expected to run for longer. */
  availableUntil?: Date | Timestamp;
}

/** Plain values for a group, and any other field of a `GroupSpec`. */
export interface GroupValues extends Omit<Fields<typeof pb.GroupSpecSchema>, "name" | "onLoss"> {
  /** What it does when it falls below its minimum. */
  onLoss?: keyof typeof lossPolicies | pb.LossPolicy;
  replaceTimeoutMs?: number;
}

/** Plain values for a queue, and any other field of a `QueueSpec`. */
export interface QueueValues extends Pick<Fields<typeof pb.QueueSpecSchema>, "parent" | "weight" | "minRunTime"> {
  /** What it can always have. */
  guarantee?: Record<string, Quantity>;
  /** The most that it may hold. */
  limit?: Record<string, Quantity>;
  /** What it takes back by eviction. */
  reclaim?: keyof typeof reclaims | pb.Reclaim;
  minRunTimeMs?: number;
}

/** Picks pods. All the parts that are given must hold. */
export interface PodFilter extends Fields<typeof pb.PodFilterSchema> {
  /** Labels that they must have. */
  labels?: Record<string, string>;
}

/** Picks pods for a list, which unlike a watch can go by their states. */
export interface PodListFilter extends PodFilter {
  states?: pb.PodState[];
}

/** Picks groups. */
export interface GroupFilter {
  namespace?: string;
}

/** Picks nodes. All the parts that are given must hold. */
export interface NodeFilter extends Pick<PodFilter, "labels" | "selector"> {}

/** A placement, a spec or a reference; or a name in the namespace `default`. */
export type NamedPod = string | { namespace?: string; name: string; uid?: string };

/** A spec, a reference or a name. */
export type NamedNode = string | { name: string; uid?: string };

/** Describes a pod: `pod("web", { cpu: "500m", memory: "1Gi" })`. */
export function pod(name: string, values: PodValues = {}): pb.PodSpec {
  const { cpu, memory, requests, clusterRequests, gpus, gpuModel, gpuMemory, zone, region, ...timed } = values;
  const { gracePeriodMs, waitDeadlineMs, expectedDurationMs, ...fields } = timed;
  const wanted = gpuRequests(gpus ?? 0, gpuModel, gpuMemory);
  const spec = buildPod(fields, {
    name,
    requests: overlay("requests", requests, { cpu, memory }),
    nodeSelector: overlay("nodeSelector", fields.nodeSelector, { [zoneLabel]: zone, [regionLabel]: region }),
    clusterRequests: clusterRequests && overlay("clusterRequests", clusterRequests),
    devices: wanted.length > 0 ? [...(fields.devices ?? []), ...wanted] : undefined,
  });
  if (gracePeriodMs != null) spec.gracePeriod = duration("gracePeriodMs", gracePeriodMs);
  if (waitDeadlineMs != null) spec.waitDeadline = duration("waitDeadlineMs", waitDeadlineMs);
  if (expectedDurationMs != null) spec.expectedDuration = duration("expectedDurationMs", expectedDurationMs);
  return spec;
}

/** Describes a node: `node("n1", { cpu: 8, memory: "32Gi", zone: "a" })`. */
export function node(name: string, values: NodeValues = {}): pb.NodeSpec {
  const { cpu, memory, allocatable, gpus, gpuModel, gpuMemory, zone, region, availableUntil, ...fields } = values;
  return buildNode(fields, {
    name,
    allocatable: overlay("allocatable", allocatable, { cpu, memory }),
    labels: overlay("labels", fields.labels, { [zoneLabel]: zone, [regionLabel]: region }),
    devices: [...(fields.devices ?? []), ...gpuDevices(gpus ?? 0, gpuModel, gpuMemory)],
    availableUntil: availableUntil && timestamp("availableUntil", availableUntil),
  });
}

/** Describes a group, for its members' `group`: `group("train", { minSize: 8, requiredTopology: "rack" })`. */
export function group(name: string, values: GroupValues & { minSize: number }): pb.GroupSpec {
  const { onLoss, replaceTimeoutMs, ...fields } = values;
  const spec = buildGroup(fields, { name, onLoss: choice("onLoss", lossPolicies, onLoss) });
  if (!Array.isArray(spec.preferredTopology)) throw invalid("preferredTopology", "is not a list; give one of labels");
  if (replaceTimeoutMs != null) spec.replaceTimeout = duration("replaceTimeoutMs", replaceTimeoutMs);
  return spec;
}

/** Describes a queue: `queue("research", { guarantee: { gpu: 8 }, weight: 2 })`. */
export function queue(name: string, values: QueueValues = {}): pb.QueueSpec {
  const { guarantee, limit, reclaim, minRunTimeMs, ...fields } = values;
  const amounts = { guarantee: overlay("guarantee", guarantee), limit: overlay("limit", limit) };
  const spec = buildQueue(fields, amounts, { name, reclaim: choice("reclaim", reclaims, reclaim) });
  if (minRunTimeMs != null) spec.minRunTime = duration("minRunTimeMs", minRunTimeMs);
  return spec;
}

export function podFilter({ labels, ...fields }: PodFilter): pb.PodFilter {
  if (!labels) return buildFilter(fields);
  checkMap("labels", labels);
  const { matchLabels, matchExpressions } = fields.selector ?? {};
  const selector = { matchLabels: { ...matchLabels, ...labels }, matchExpressions };
  return buildFilter(fields, { selector });
}

export function nodeSelector({ labels, selector, ...others }: NodeFilter): pb.LabelSelector | undefined {
  refuseOthers(others, "a filter of nodes");
  return podFilter({ labels, selector }).selector;
}

export function podRef(pod: NamedPod): pb.PodRef {
  const { namespace, name, uid } = typeof pod === "string" ? ({ name: pod } as Exclude<NamedPod, string>) : pod;
  return create(pb.PodRefSchema, { namespace, name, uid });
}

export function nodeRef(node: NamedNode): pb.NodeRef {
  return create(pb.NodeRefSchema, typeof node === "string" ? { name: node } : { name: node.name, uid: node.uid });
}

/** Refuses plain values in place of a spec. Their `cpu` would be dropped, and the pod would take no room. */
export function podSpec(given: pb.PodSpec): pb.PodSpec {
  if (isMessage(given, pb.PodSpecSchema)) return given;
  throw invalid("pod", "is not a PodSpec; make one with pod(name, values)");
}

/** Refuses plain values in place of a spec, as `podSpec` does. */
export function nodeSpec(given: pb.NodeSpec): pb.NodeSpec {
  if (isMessage(given, pb.NodeSpecSchema)) return given;
  throw invalid("node", "is not a NodeSpec; make one with node(name, values)");
}

/** Throws if anything is left of an object once its known keys are taken out. */
export function refuseOthers(others: object, of: string): void {
  for (const key in others) throw invalid(key, `is not part of ${of}; check its spelling`);
}

function overlay(
  field: string,
  base: Record<string, Quantity> | undefined,
  more?: Record<string, Quantity | undefined>,
) {
  if (base != null) checkMap(field, base);
  const all: Record<string, string> = {};
  for (const part of [base, more]) {
    for (const key in part) if (part[key] != null) all[key] = text(part[key]);
  }
  return all;
}

/** Rounding keeps 0.1 + 0.2 from asking for more than 300m. */
function text(value: Quantity): string {
  return String(typeof value === "number" ? Number(value.toFixed(9)) : value);
}

function duration(field: string, ms: number) {
  if (!Number.isFinite(ms) || ms < 0) throw invalid(field, `${ms} is not a usable time; give milliseconds, from 0`);
  return durationFromMs(ms);
}

function timestamp(field: string, time: Date | Timestamp): Timestamp {
  if (time instanceof Date && !Number.isNaN(time.getTime())) return timestampFromDate(time);
  if (typeof time === "object" && "seconds" in time) return time;
  throw invalid(field, `${time} is not a usable time; give a Date`);
}

export function choice<Value extends number>(field: string, words: Record<string, Value>, given?: string | Value) {
  if (typeof given !== "string") return given;
  if (Object.hasOwn(words, given)) return words[given];
  throw invalid(field, `${JSON.stringify(given)} is not one; give ${Object.keys(words).join(" or ")}`);
}

function gpuRequests(
  gpus: number,
  model?: string | string[],
  memory?: Quantity,
): Fields<typeof pb.DeviceRequestSchema>[] {
  if (gpus === 0 && memory == null) return noGpus(model);
  const selector = model ? [{ key: "model", operator: pb.Operator.IN, values: [model].flat() }] : [];
  if (memory != null) {
    if (gpus !== 0) throw invalid("gpuMemory", "is a share of one GPU; give it or gpus, not both");
    return [{ amount: { case: "memory", value: text(memory) }, selector }];
  }
  if (isGpuCount(gpus)) return [{ amount: { case: "count", value: gpus }, selector }];
  if (gpus >= 0.001 && gpus < 1) return [{ amount: { case: "shareMilli", value: Math.round(gpus * 1000) }, selector }];
  throw invalid("gpus", `${gpus} cannot be granted; give a whole number up to ${mostGpus}, or a share such as 0.5`);
}

function gpuDevices(gpus: number, model?: string, memory?: Quantity): Fields<typeof pb.DeviceSchema>[] {
  if (gpus === 0) return noGpus(model, memory);
  if (!isGpuCount(gpus)) throw invalid("gpus", `${gpus} is not a count; give a whole number up to ${mostGpus}`);
  const attributes: Record<string, Fields<typeof pb.AttributeSchema>> = {};
  if (model) attributes.model = { value: { case: "text", value: model } };
  if (memory != null) attributes.memory = { value: { case: "quantity", value: text(memory) } };
  return Array.from({ length: gpus }, (_, index) => ({ id: `gpu-${index}`, attributes }));
}

function isGpuCount(gpus: number): boolean {
  return Number.isInteger(gpus) && gpus > 0 && gpus <= mostGpus;
}

function noGpus(model: unknown, memory?: unknown): [] {
  if (model || memory) throw invalid(model ? "gpuModel" : "gpuMemory", "has no effect without gpus; say how many");
  return [];
}
