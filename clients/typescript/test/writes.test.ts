import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { BatchError, type BerthError, ItemError, node, PodState, type pb, pod } from "@berth-scheduler/client";
import { collect, connect, Inbox, scene } from "./server.js";

test("place returns the node or throws the reason, and never alters the spec", async (t) => {
  const { client } = await scene(t);
  const spec = pod("web", { cpu: 6 });
  const placement = await client.place(spec);
  assert.deepEqual([placement.node, placement.uid.length, spec.uid], ["n1", 36, ""]);
  await assert.rejects(client.place("big", { cpu: 6 }), { name: "ItemError", reason: "NO_NODE_FITS", message: /cpu/ });
  await assert.rejects(client.place("odd", { memory: "2GB" }), { field: "requests.memory" });
  await assert.rejects(client.place("odd", { priority: 0.5 }), { code: "INVALID_ARGUMENT", message: /priority/ });
  assert.equal((await client.explain(pod("big", { cpu: 6 }))).feasibleNodes, 0);
  assert.equal((await client.explain(placement)).chosenNode, "n1");

  await client.registerNodes(node("n2", { cpu: 8 }));
  assert.equal((await client.placeAgain(spec, placement, { message: "no image" })).node, "n2");
  await assert.rejects(client.confirm(placement), { name: "ItemError", reason: "STALE_ASSIGNMENT" });
});

test("a refused item loses no other's result, across batches", async (t) => {
  const { client } = await scene(t);
  const pods = Array.from({ length: 5_100 }, (_, i) => pod(`p${i}`, { cpu: i === 5_050 ? "lots" : 0 }));
  const error = await client.submit(pods).catch((error) => error);
  assert.ok(error instanceof BatchError);
  assert.match(error.message, /^1 of 5100 items were refused, first item 5050: requests.cpu: /);
  assert.deepEqual(error.errors, [error.results[5_050]]);
  assert.equal(error.results[5_099].placement.name, "p5099");
  assert.equal((await collect(client.listPods())).length, 5_099);
});

test("batches are cut by size too", async (t) => {
  const { client } = await scene(t);
  const annotations = { script: "x".repeat(120_000) };
  const results = await client.submit(Array.from({ length: 150 }, (_, i) => pod(`p${i}`, { annotations })));
  assert.equal(results.filter((result) => result.created).length, 150);
});

test("a write that fails midway keeps the results before it", async (t) => {
  const { client } = await scene(t);
  const pods = Array.from({ length: 1_001 }, (_, i) => pod(`p${i}`, { priority: i === 1_000 ? 0.5 : 0 }));
  const error = await client.submit(pods).catch((error) => error);
  assert.ok(error instanceof BatchError && !(error.cause instanceof ItemError));
  assert.deepEqual([error.code, error.results.length, error.errors], ["INVALID_ARGUMENT", 1_000, []]);
});

test("an aborted place throws the signal's reason, and releases what it had placed", async (t) => {
  const { client } = await scene(t);
  const mirror = await client.mirror();
  const stop = new AbortController();
  const placing = client.placeAll([pod("fits"), pod("waits", { cpu: 99 })], { waitMs: 60_000, signal: stop.signal });
  await mirror.wait(() => mirror.get("fits")?.node);
  stop.abort(new Error("changed my mind"));
  await assert.rejects(placing, (error) => error === stop.signal.reason);
  assert.deepEqual(await collect(client.listPods()), []);
});

test("closing the client releases what an unfinished place had placed", async (t) => {
  const { client, server } = await scene(t);
  const other = connect(t, server.address);
  const mirror = await client.mirror();
  const placing = other.placeAll([pod("fits"), pod("waits", { cpu: 99 })], { waitMs: 60_000 });
  await mirror.wait(() => mirror.get("fits")?.node);
  await Promise.all([other.close(), assert.rejects(placing, { code: "CANCELLED" })]);
  assert.deepEqual(await collect(client.listPods()), []);
  await assert.rejects(other.getPod("fits"), { code: "CANCELLED", message: "the client is closed" });
});

test("evictions and resizes are answered from their placements", async (t) => {
  const { client } = await scene(t);
  const mirror = await client.mirror();
  await client.submit(pod("web", { cpu: 1 }));
  const seen = (test: (placement: pb.Placement) => unknown) => mirror.wait(() => [...mirror].find(test));
  await client.confirm(await seen((each) => each.node));
  await client.pods.updatePods({ updates: [{ pod: { name: "web" }, setRequests: { cpu: "2" } }] });
  assert.equal((await client.resized(await seen((each) => each.resize)))[0]?.placement?.resize, undefined);
  await client.nodes.drainNodes({ nodes: [{ name: "n1" }], force: true });
  const [refused] = await client.refuse(await seen((each) => each.eviction));
  assert.equal(refused?.placement?.state, PodState.RUNNING);
  await client.stopped(refused.placement);
  assert.equal((await collect(client.listPods({ states: [PodState.PENDING] }))).length, 1);
});

test("overload is waited out, and calls leave no listener on their signal", async (t) => {
  const retries = new Inbox<BerthError>();
  const { client } = await scene(t, { onRetry: retries.put });
  const { signal } = new AbortController();
  await client.clusters.updateCluster({ settings: { maxItemsPerSecond: 1 } }, { signal });
  await client.submit(Array.from({ length: 500 }, (_, i) => pod(`p${i}`)));
  const releasing = client.release("p0", { signal });
  const refusal = await retries.take();
  assert.deepEqual([refusal.reason, refusal.retryAfterMs > 0], ["OVERLOADED", true]);
  await client.clusters.updateCluster({ settings: { maxItemsPerSecond: 0 } });
  assert.equal((await releasing)[0]?.changed, true);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("stubs of every kind have the client's cluster and source", async (t) => {
  const { client, server } = await scene(t);
  const staging = connect(t, server.address, { cluster: "staging", source: "fleet" });
  await assert.rejects(staging.getPod("web"), { code: "NOT_FOUND", reason: "CLUSTER_NOT_FOUND" });
  await staging.clusters.restoreCluster(
    (await collect(client.clusters.backupCluster({}))).map(({ data }) => ({ data })),
  );
  assert.equal((await staging.place("web")).node, "n1");
  assert.equal((await staging.getPod("web")).source, "fleet");
  await assert.rejects(staging.pods.listPods({ pageSize: -1 }), { field: "page_size" });
  const answers = await collect(staging.sync.streamState([{ message: { case: "open", value: {} } }]));
  assert.equal(answers[0]?.revision, (await staging.clusters.getCluster({})).revision);
  assert.deepEqual(await collect(client.listPods()), []);
});

test("a pod is confirmed as ready unless it is said not to be", async (t) => {
  const { client } = await scene(t);
  const placement = await client.place("web");
  await client.confirm(placement, { ready: false });
  assert.equal((await client.getPod("web")).placement?.notReady, true);
  await client.confirm(placement);
  assert.equal((await client.getPod("web")).placement?.notReady, false);
});
