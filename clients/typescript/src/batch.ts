import { create, toBinary } from "@bufbuild/protobuf";
import { BatchError, BerthError, ItemError } from "./errors.js";
import * as pb from "./gen/index.js";

/** Well within the server's 5,000 items and 16 MiB, so that no batch holds the event loop for long. */
const batchItems = 1_000;
const batchBytes = 4 << 20;

/** What the server takes in one call, of which a group may need all. */
export const callItems = 5_000;
export const callMebibytes = 16;

/** One item, or any number. */
export type Items<Item> = Item | Iterable<Item>;

export function listOf<Item>(items: Items<Item>): Item[] {
  return areMany(items) ? [...items] : [items];
}

export function areMany<Item>(items: Items<Item>): items is Iterable<Item> {
  return typeof items === "object" && items !== null && Symbol.iterator in items;
}

/** Cuts items into runs that each fit a request. */
export function* batches<Item>(items: readonly Item[]): Generator<Item[]> {
  let start = 0;
  let bytes = 0;
  for (const [index, item] of items.entries()) {
    const size = sizeAtMost(item);
    if (index > start && (index - start === batchItems || bytes + size > batchBytes)) {
      yield items.slice(start, index);
      [start, bytes] = [index, 0];
    }
    bytes += size;
  }
  if (start < items.length) yield items.slice(start);
}

/** Whether one call can carry all the pods. */
export function fit(pods: pb.PodSpec[]): boolean {
  const room = (callMebibytes << 20) - (4 << 10);
  if (pods.length > callItems) return false;
  if (sizeAtMost(pods) <= room) return true;
  const framing = 16;
  const encoded = (pod: pb.PodSpec) => toBinary(pb.PodSpecSchema, create(pb.PodSpecSchema, pod));
  return pods.reduce((bytes, pod) => bytes + encoded(pod).length + framing, 0) <= room;
}

/** Yields the indexes of each call's pods. A group travels with its first member, if one call can carry it. */
export function* podBatches(pods: pb.PodSpec[]): Generator<number[]> {
  const ascending = (indexes: number[]) => indexes.sort((a, b) => a - b);
  let batch: number[] = [];
  let bytes = 0;
  for (const party of parties(pods)) {
    const size = sizeAtMost(pick(pods, party));
    if (batch.length > 0 && (batch.length + party.length > batchItems || bytes + size > batchBytes)) {
      yield ascending(batch);
      [batch, bytes] = [[], 0];
    }
    batch.push(...party);
    bytes += size;
  }
  if (batch.length > 0) yield ascending(batch);
}

/** Yields the indexes of each group's members, and of each pod that has no group or one too large, alone. */
function* parties(pods: pb.PodSpec[]): Generator<number[]> {
  const all = new Map<string | number, number[]>();
  for (const [index, { namespace, group }] of pods.entries()) {
    const key = group ? JSON.stringify([namespace || "default", group.name]) : index;
    const party = all.get(key);
    if (party) party.push(index);
    else all.set(key, [index]);
  }
  for (const party of all.values()) {
    if (party.length === 1 || fit(pick(pods, party))) yield party;
    else for (const index of party) yield [index];
  }
}

function* runs(items: readonly unknown[]): Generator<number[]> {
  let next = 0;
  for (const batch of batches(items)) yield batch.map(() => next++);
}

function pick<Item>(items: readonly Item[], indexes: number[]): Item[] {
  return indexes.map((index) => items[index] as Item);
}

/** Bounds a value's encoded size, at a small part of the cost of encoding it. */
export function sizeAtMost(value: unknown): number {
  const framing = 16;
  if (typeof value === "string") return framing + 3 * value.length;
  if (typeof value !== "object" || value === null) return framing;
  let size = framing;
  if (Array.isArray(value)) for (const each of value) size += sizeAtMost(each);
  else for (const key in value) size += 3 * key.length + sizeAtMost((value as Record<string, unknown>)[key]);
  return size;
}

export interface ItemResult {
  error?: pb.ItemError;
  placement?: pb.Placement;
}

/** Returns the results of one call, once it is sure that each item has its own. */
export function matched<Result>(items: unknown[], results: Result[]): Result[] {
  if (results.length === items.length) return results;
  throw new BerthError("INTERNAL", `the server gave ${results.length} results for ${items.length} items`);
}

/**
 * Sends items, and stops at the first call that fails. Unless all succeed it throws, with what is known.
 * `calls` has the indexes of each call's items.
 */
export async function inBatches<Item, Result extends ItemResult, Value = Result>(
  items: readonly Item[],
  send: (batch: Item[]) => Promise<{ results: Result[] }>,
  unwrap = (result: Result) => result as unknown as Value,
  calls: Iterable<number[]> = runs(items),
): Promise<Value[]> {
  const outcomes: (Value | ItemError)[] = [];
  try {
    for (const indexes of calls) {
      const { results } = await send(pick(items, indexes));
      for (const [at, result] of matched(indexes, results).entries()) {
        outcomes[indexes[at] as number] = result.error ? new ItemError(result.error, result.placement) : unwrap(result);
      }
    }
  } catch (error) {
    throw outcomes.length === 0 ? error : new BatchError(outcomes, items.length, error);
  }
  const refusal = outcomes.find((outcome) => outcome instanceof ItemError);
  if (refusal) throw new BatchError(outcomes, items.length, refusal);
  return outcomes as Value[];
}
