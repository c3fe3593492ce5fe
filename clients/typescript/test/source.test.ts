import assert from "node:assert/strict";
import { test } from "node:test";
import { type BerthError, type Listing, node, type pb, pod, ResyncError } from "@berth-scheduler/client";
import { collect, connect, Inbox, scene } from "./server.js";

const numbered = (count: number) => Array.from({ length: count }, (_, i) => pod(`p${i}`, { uid: `u${i}` }));

test("a source sends again what a break left in doubt, and resyncs after it", async (t) => {
  const { client, server } = await scene(t);
  const [resyncs, failures] = [new Inbox<pb.ResyncResult>(), new Inbox<string>()];
  const pods: pb.PodSpec[] = [];
  const source = client.source("fleet", {
    list: () => ({ nodes: [node("n2")], pods }),
    ignorePlacements: true,
    maxUnacknowledged: 100,
    onResync: resyncs.put,
    onFailure: (error, { item }) => failures.put(`${item.case} ${error.field}`),
  });
  assert.equal((await resyncs.take()).missing, 1);
  await source.submit([pod("bad", { cpu: "lots" })]);
  assert.equal(await failures.take(), "submitPod requests.cpu");
  await assert.rejects(source.submit(pod("odd", { priority: 0.5 })), { field: "changes[0]" });

  await server.kill();
  pods.push(...numbered(1_500));
  // Nothing is awaited, so only the order of the calls keeps the release behind its submit.
  const sent = [source.submit(pods), source.release("p1499"), source.flush()];
  pods.pop();
  await server.start();
  await Promise.all(sent);
  assert.equal((await resyncs.take()).redundant, 0);
  assert.equal((await collect(client.listPods())).length, 1_499);
});

test("a listing that waits for a flush is given up, and taken again", async (t) => {
  const { client } = await scene(t);
  const [lists, outcomes] = [new Inbox<AbortSignal>(), new Inbox<unknown>()];
  const unlock = new Inbox<void>();
  const lock = unlock.take();
  const pods = numbered(1);
  const list = async (signal: AbortSignal): Promise<Listing> => {
    lists.put(signal);
    await lock;
    return { pods };
  };
  const source = client.source("fleet", { list, onResync: outcomes.put, onResyncError: outcomes.put });
  const signal = await lists.take();
  await source.submit(pods);
  await source.flush();
  unlock.put();
  assert.ok(signal.aborted);
  assert.match(String(await outcomes.take()), /given up/);
  assert.equal(((await outcomes.take()) as pb.ResyncResult).unchanged, 1);
});

test("a source that is replaced stops for good, even in the middle of sending", async (t) => {
  const { client, server } = await scene(t);
  const retries: BerthError[] = [];
  const older = connect(t, server.address, { onRetry: (error) => retries.push(error) });
  const annotations = { script: "x".repeat(50_000) };
  for (let round = 0; round < 5; round++) {
    const resyncs = new Inbox<unknown>();
    const source = older.source("fleet", { list: () => ({}), maxUnacknowledged: 200, onResync: resyncs.put });
    await resyncs.take();
    const flood = async () => {
      for (;;) await source.submit(Array(50).fill(pod("web", { annotations })));
    };
    const stopped = assert.rejects(flood(), { reason: "STREAM_REPLACED" });
    await client.resync("fleet", () => ({}));
    assert.deepEqual(retries, []);
    await stopped;
    assert.equal(((await source.done) as BerthError).reason, "STREAM_REPLACED");
  }
});

test("a callback that throws stops the source with that error", async (t) => {
  const { client } = await scene(t);
  const fault = new Error("a bug");
  const onResync = () => {
    throw fault;
  };
  assert.equal(await client.source("fleet", { list: () => ({}), onResync }).done, fault);
});

test("one resync can be dry, refused or forced", async (t) => {
  const { client } = await scene(t);
  assert.equal((await client.resync("fleet", () => ({ pods: numbered(20) }), { dryRun: true })).missing, 20);
  assert.equal(
    (await client.resync("fleet", () => ({ nodes: numbered(20).map(({ name }) => node(name)) }))).missing,
    20,
  );
  const error = await client.resync("fleet", () => ({})).catch((error) => error);
  assert.ok(error instanceof ResyncError);
  assert.deepEqual([error.reason, error.result.redundant], ["TOO_MANY_REMOVALS", 20]);
  await assert.rejects(
    client.resync("fleet", () => Promise.reject(new Error("no database"))),
    /no database/,
  );
  await client.resync("fleet", () => ({}), { force: true });
  assert.equal((await collect(client.listNodes())).length, 1);
});

test("an agent's resync removes what has gone from its node, and leaves the others' specs alone", async (t) => {
  const { client } = await scene(t);
  const kept = await client.place("kept", { priority: 7 });
  await client.confirm([kept, await client.place("gone")]);
  const listed = pod("kept", { uid: kept.uid, running: { node: "n1", assignmentId: kept.assignmentId } });
  assert.equal((await client.resyncNodes("n1", () => [listed])).redundant, 1);
  const left = (await collect(client.listPods())).map(({ spec }) => [spec?.name, spec?.priority]);
  assert.deepEqual(left, [["kept", 7]]);
});

test("a listing of the wrong shape is not taken for an empty one", async (t) => {
  const { client } = await scene(t);
  await client.resync("fleet", () => ({ pods: [pod("job")] }));
  const listings = { list: [pod("job")], jobs: { jobs: [pod("job")] }, pod: { pods: [{ name: "job", cpu: 1 }] } };
  for (const [field, listing] of Object.entries(listings)) {
    await assert.rejects(
      client.resync("fleet", () => listing as never, { force: true }),
      { field },
    );
  }
  assert.equal((await client.getPod("job")).spec?.name, "job");
});
