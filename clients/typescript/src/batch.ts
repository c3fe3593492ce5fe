import { BatchError, BerthError, ItemError } from "./errors.js";
import type * as pb from "./gen/index.js";

/** Well within the server's 5,000 items and 16 MiB, so that no batch holds the event loop for long. */
const batchItems = 1_000;
const batchBytes = 4 << 20;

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

/** Sends items in order, and stops at the first call that fails. Unless all succeed it throws, with what is known. */
export async function inBatches<Item, Result extends ItemResult, Value = Result>(
  items: readonly Item[],
  send: (batch: Item[]) => Promise<{ results: Result[] }>,
  unwrap = (result: Result) => result as unknown as Value,
): Promise<Value[]> {
  const outcomes: (Value | ItemError)[] = [];
  try {
    for (const batch of batches(items)) {
      for (const result of matched(batch, (await send(batch)).results)) {
        outcomes.push(result.error ? new ItemError(result.error, result.placement) : unwrap(result));
      }
    }
  } catch (error) {
    throw outcomes.length === 0 ? error : new BatchError(outcomes, items.length, error);
  }
  const refusal = outcomes.find((outcome) => outcome instanceof ItemError);
  if (refusal) throw new BatchError(outcomes, items.length, refusal);
  return outcomes as Value[];
}
