import { randomUUID } from "node:crypto";
import { create } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { callItems, callMebibytes, fit, inBatches, matched, podBatches } from "./batch.js";
import type { Channel } from "./channel.js";
import { BerthError, ItemError, invalid, messageOf } from "./errors.js";
import * as pb from "./gen/index.js";
import { milliseconds, Scope } from "./scope.js";
import { podRef } from "./values.js";

const { submitPods, placePods, releasePods, getPod } = pb.PodService.method;

/** Bounds the release after a failed place, which outlives the caller's signal. */
const abandonMs = 5_000;

interface PodToPlace {
  pod: pb.PodSpec;
  rejectedAssignmentId?: bigint;
  rejection?: pb.Rejection;
}

export function submit(channel: Channel, scope: Scope, pods: pb.PodSpec[]): Promise<pb.PodResult[]> {
  const identified = pods.map(withUid);
  const send = async (batch: pb.PodSpec[]) => {
    const { results } = await channel.call(scope, submitPods, { pods: batch }, true);
    return { results: await complete(channel, scope, batch, results) };
  };
  return inBatches(identified, send, (result) => result, podBatches(identified));
}

export function placeAll(channel: Channel, scope: Scope, pods: pb.PodSpec[], waitMs = 0): Promise<pb.Placement[]> {
  const until = performance.now() + milliseconds("waitMs", waitMs);
  const [identified, given] = [pods.map(withUid), uidsOf(pods)];
  const send = async (batch: pb.PodSpec[]) => ({ results: await placeOrAbandon(channel, scope, batch, given, until) });
  return inBatches(identified, send, placementOf, podBatches(identified));
}

export async function placeGroup(
  channel: Channel,
  scope: Scope,
  group: pb.GroupSpec,
  pods: pb.PodSpec[],
  waitMs = 0,
): Promise<pb.Placement[]> {
  const until = performance.now() + milliseconds("waitMs", waitMs);
  const [members, given] = [membersOf(group, pods), uidsOf(pods)];
  const results = await placeOrAbandon(channel, scope, members, given, until);
  const placed = results.filter((result) => !result.error);
  // A member that is at fault explains why the others found no room.
  const fault = results.find(({ error }) => error && error.reason !== pb.ErrorReason.NO_NODE_FITS);
  const cause = fault ?? (placed.length < group.minSize ? results.find(({ error }) => error) : undefined);
  if (!cause?.error) return placed.map(placementOf);
  const added = members.filter(({ uid }, at) => !results[at]?.error && (results[at]?.created || !given.has(uid)));
  const refusal = new ItemError(cause.error, cause.placement);
  throw added.length === 0 ? refusal : await abandon(channel, added, refusal);
}

/** Returns copies of pods that have the group and uids, if one call can place them. */
function membersOf(group: pb.GroupSpec, pods: pb.PodSpec[]): pb.PodSpec[] {
  const refusal = (fault: string) => invalid("pods", `group ${JSON.stringify(group.name)} ${fault}`);
  if (pods.length === 0) throw refusal("has no members; give at least one pod");
  if (new Set(pods.map((pod) => pod.namespace || "default")).size > 1) {
    throw refusal("has members in several namespaces; give them all the same");
  }
  const members = pods.map((pod) => withUid({ ...create(pb.PodSpecSchema, pod), group }));
  if (fit(members)) return members;
  const limits = `${callItems} pods and ${callMebibytes} MiB`;
  throw refusal(`is too large for one call, which takes ${limits}; submit its members and watch them instead`);
}

function uidsOf(pods: pb.PodSpec[]): Set<string> {
  return new Set(pods.map((pod) => pod.uid));
}

/** Places pods in one call. If that fails, it releases those whose uids the caller did not give. */
async function placeOrAbandon(channel: Channel, scope: Scope, pods: pb.PodSpec[], given: Set<string>, until: number) {
  try {
    const items = pods.map((pod) => ({ pod }));
    return await placeBatch(channel, scope, items, until);
  } catch (error) {
    const unknownToCaller = pods.filter((pod) => !given.has(pod.uid));
    if (unknownToCaller.length === 0 || wasRefusedWhole(error)) throw error;
    throw await abandon(channel, unknownToCaller, error);
  }
}

export async function placeAgain(channel: Channel, scope: Scope, item: PodToPlace, waitMs = 0): Promise<pb.Placement> {
  const results = await placeBatch(channel, scope, [item], performance.now() + milliseconds("waitMs", waitMs));
  return placementOf(results[0]);
}

async function placeBatch(channel: Channel, scope: Scope, items: PodToPlace[], until: number) {
  const request = () => ({ items, wait: durationFromMs(Math.max(0, Math.ceil(until - performance.now()))) });
  const { results } = await channel.call(scope, placePods, request, true);
  // The caller gave a pod, as to `submit`, and never saw the item around it.
  for (const { error } of results) if (error) error.field = error.field.replace(/^pod\./, "");
  const pods = items.map((item) => item.pod);
  return complete(channel, scope, pods, results);
}

function placementOf(result: pb.PodResult | undefined): pb.Placement {
  if (result?.error) throw new ItemError(result.error, result.placement);
  if (!result?.placement) throw new BerthError("INTERNAL", "the server gave neither a placement nor an error");
  return result.placement;
}

/** Returns a copy of a new pod with a uid, and any other pod as it is. */
function withUid(pod: pb.PodSpec): pb.PodSpec {
  return pod.uid || pod.running ? pod : { ...create(pb.PodSpecSchema, pod), uid: randomUUID() };
}

/** Whether the server turned a call down before it looked at any pod. */
function wasRefusedWhole(error: unknown): boolean {
  const codes = ["INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "PERMISSION_DENIED"];
  return error instanceof BerthError && codes.includes(error.code);
}

/**
 * Releases pods that nobody will hear of, and returns the error to throw. The server remembers their uids, so a
 * call that is still on its way cannot place them afterwards.
 */
async function abandon(channel: Channel, pods: pb.PodSpec[], cause: unknown): Promise<unknown> {
  const releases = pods.map((pod) => ({ pod: podRef(pod) }));
  try {
    await new Scope().run({ timeoutMs: abandonMs }, (scope) => channel.call(scope, releasePods, { releases }, true));
    return cause;
  } catch {
    const { code, reason } = cause instanceof BerthError ? cause : new BerthError("CANCELLED", "");
    const message = `${messageOf(cause)}; the pods could not be released either, and may hold room until released by name`;
    return new BerthError(code, message, { reason, cause });
  }
}

/** Fills in the placements that the server abridged to fit a reply in one message. */
async function complete(channel: Channel, scope: Scope, pods: pb.PodSpec[], results: pb.PodResult[]) {
  matched(pods, results);
  for (const [index, pod] of pods.entries()) {
    const { placement, error } = results[index] ?? {};
    if (!placement || error || (placement.name && placement.ports.length === (pod.ports?.length ?? 0))) continue;
    Object.assign(placement, { namespace: pod.namespace || "default", name: pod.name, uid: pod.uid });
    const now = await presentPlacement(channel, scope, pod);
    if (!now) continue;
    Object.assign(placement, { uid: now.uid, ports: now.ports });
    if (now.assignmentId === placement.assignmentId) placement.devices = now.devices;
  }
  return results;
}

async function presentPlacement(channel: Channel, scope: Scope, pod: pb.PodSpec) {
  try {
    return (await channel.call(scope, getPod, { pod: podRef(pod) })).pod?.placement;
  } catch (error) {
    const released = error instanceof BerthError && ["POD_NOT_FOUND", "UID_MISMATCH"].includes(error.reason);
    if (released) return undefined;
    throw error;
  }
}
