import { create, type DescMessage, isMessage, type MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { builder, checkMap } from "./build.js";
import { invalid } from "./errors.js";
import * as pb from "./gen/index.js";

const zoneLabel = "topology.kubernetes.io/zone";
const regionLabel = "topology.kubernetes.io/region";
const mostGpus = 1024;

const buildPod = builder(pb.PodSpecSchema);
const buildNode = builder(pb.NodeSpecSchema);
const buildFilter = builder(pb.PodFilterSchema);

/** A message's fields, as a plain object. */
export type Fields<Schema extends DescMessage> = Omit<
  Exclude<MessageInitShape<Schema>, { $typeName: string }>,
  "$typeName" | "$unknown"
>;

/** An amount, such as `2`, `"500m"` or `"1Gi"`. */
export type Quantity = string | number;

/** Plain values for a pod, and any other field of a `PodSpec`. */
export interface PodValues extends Omit<Fields<typeof pb.PodSpecSchema>, "name" | "requests"> {
  cpu?: Quantity;
  memory?: Quantity;
  /** Other resources that it needs. */
  requests?: Record<string, Quantity>;
  /** Whole GPUs or, below 1, a share of one. */
  gpus?: number;
  /** The model that its GPUs must be, or a list to choose from. */
  gpuModel?: string | string[];
  /** The zone that it must run in. */
  zone?: string;
  /** The region that it must run in. */
  region?: string;
  gracePeriodMs?: number;
  waitDeadlineMs?: number;
}

/** Plain values for a node, and any other field of a `NodeSpec`. */
export interface NodeValues extends Omit<Fields<typeof pb.NodeSpecSchema>, "name" | "allocatable"> {
  cpu?: Quantity;
  memory?: Quantity;
  /** Other resources that it has. */
  allocatable?: Record<string, Quantity>;
  /** So many devices, named `gpu-0`, `gpu-1` and so on. */
  gpus?: number;
  gpuModel?: string;
  zone?: string;
  region?: string;
}

/** Picks pods. All the parts that are given must hold. */
export interface PodFilter extends Fields<typeof pb.PodFilterSchema> {
  /** Labels that they must have. */
  labels?: Record<string, string>;
}

/** Picks nodes. All the parts that are given must hold. */
export interface NodeFilter extends Pick<PodFilter, "labels" | "selector"> {}

/** A placement, a spec or a reference; or a name in the namespace `default`. */
export type NamedPod = string | { namespace?: string; name: string; uid?: string };

/** A spec, a reference or a name. */
export type NamedNode = string | { name: string; uid?: string };

/** Describes a pod: `pod("web", { cpu: "500m", memory: "1Gi" })`. */
export function pod(name: string, values: PodValues = {}): pb.PodSpec {
  const { cpu, memory, requests, gpus, gpuModel, zone, region, gracePeriodMs, waitDeadlineMs, ...fields } = values;
  const spec = buildPod(fields, {
    name,
    requests: overlay("requests", requests, { cpu, memory }),
    nodeSelector: overlay("nodeSelector", fields.nodeSelector, { [zoneLabel]: zone, [regionLabel]: region }),
    devices: gpus != null || gpuModel ? [...(fields.devices ?? []), ...gpuRequests(gpus ?? 0, gpuModel)] : undefined,
  });
  if (gracePeriodMs != null) spec.gracePeriod = duration("gracePeriodMs", gracePeriodMs);
  if (waitDeadlineMs != null) spec.waitDeadline = duration("waitDeadlineMs", waitDeadlineMs);
  return spec;
}

/** Describes a node: `node("n1", { cpu: 8, memory: "32Gi", zone: "a" })`. */
export function node(name: string, values: NodeValues = {}): pb.NodeSpec {
  const { cpu, memory, allocatable, gpus, gpuModel, zone, region, ...fields } = values;
  return buildNode(fields, {
    name,
    allocatable: overlay("allocatable", allocatable, { cpu, memory }),
    labels: overlay("labels", fields.labels, { [zoneLabel]: zone, [regionLabel]: region }),
    devices: [...(fields.devices ?? []), ...gpuDevices(gpus ?? 0, gpuModel)],
  });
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
  more: Record<string, Quantity | undefined>,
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

function gpuRequests(gpus: number, model?: string | string[]): Fields<typeof pb.DeviceRequestSchema>[] {
  if (gpus === 0) return noGpus(model);
  const selector = model ? [{ key: "model", operator: pb.Operator.IN, values: [model].flat() }] : [];
  if (isGpuCount(gpus)) return [{ amount: { case: "count", value: gpus }, selector }];
  if (gpus >= 0.001 && gpus < 1) return [{ amount: { case: "shareMilli", value: Math.round(gpus * 1000) }, selector }];
  throw invalid("gpus", `${gpus} cannot be granted; give a whole number up to ${mostGpus}, or a share such as 0.5`);
}

function gpuDevices(gpus: number, model?: string): Fields<typeof pb.DeviceSchema>[] {
  if (gpus === 0) return noGpus(model);
  if (!isGpuCount(gpus)) throw invalid("gpus", `${gpus} is not a count; give a whole number up to ${mostGpus}`);
  const attributes = model ? { model: { value: { case: "text" as const, value: model } } } : undefined;
  return Array.from({ length: gpus }, (_, index) => ({ id: `gpu-${index}`, attributes }));
}

function isGpuCount(gpus: number): boolean {
  return Number.isInteger(gpus) && gpus > 0 && gpus <= mostGpus;
}

function noGpus(model: unknown): [] {
  if (model) throw invalid("gpuModel", "has no effect without gpus; say how many");
  return [];
}
