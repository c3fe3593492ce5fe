import assert from "node:assert/strict";
import { test } from "node:test";
import { type Change, node, PodState, pod } from "@berth-scheduler/client";
import { Inbox, scene } from "./server.js";

async function first<T>(values: AsyncIterable<T>, wanted: (value: T) => unknown = () => true): Promise<T> {
  for await (const value of values) if (wanted(value)) return value;
  throw new Error("the loop ended");
}

test("a snapshot of many messages is one update, and a later loop goes on from it", async (t) => {
  const { client, server } = await scene(t);
  const values = { labels: { app: "web" }, annotations: { script: "x".repeat(100_000) } };
  await client.placeAll([pod("other"), ...Array.from({ length: 30 }, (_, i) => pod(`p${i}`, values))]);
  const watch = client.watch({ labels: { app: "web" } });
  const snapshot = await first(watch);
  assert.deepEqual([snapshot.snapshot, snapshot.events.length, snapshot.cursor], [true, 30, watch.cursor]);

  await client.release("p7");
  await server.kill();
  const resumed = first(watch, (update) => update.events.length);
  await server.start();
  const { events, reset } = await resumed;
  assert.deepEqual([events.map((event) => event.placement?.name), reset], [["p7"], undefined]);
  assert.equal((await first(client.watchNodes())).events[0]?.node?.spec?.name, "n1");
  await assert.rejects(first(client.watch({}, { cursor: "nonsense" })), { code: "INVALID_ARGUMENT" });
});

test("a mirror says what a reset changed", async (t) => {
  const { client, server } = await scene(t);
  await client.placeAll([pod("gone"), pod("renewed")]);
  const mirror = await client.mirror();
  const cursor = mirror.cursor;
  const changes = mirror.changes();
  const take = async (count: number) => {
    const taken: Change[] = [];
    while (taken.length < count) taken.push((await changes.next()).value as Change);
    return taken.map(({ before, after }) => `${before?.name} > ${after?.name}`).sort();
  };
  assert.deepEqual(await take(2), ["undefined > gone", "undefined > renewed"]);

  await server.kill();
  server.loseData();
  await server.start();
  await client.submit(pod("renewed", { uid: "second" }));
  await mirror.wait(() => mirror.get({ name: "renewed", uid: "second" }));
  assert.deepEqual(await take(3), ["gone > undefined", "renewed > undefined", "undefined > renewed"]);
  assert.equal((await first(client.watch({}, { cursor }))).reset, "OTHER_LOG");
  await mirror.close();
  await assert.rejects(changes.next(), { code: "CANCELLED" });
});

test("a slow reader of a mirror hears each pod's net change", async (t) => {
  const { client } = await scene(t);
  const old = await client.place("old");
  const mirror = await client.mirror();
  const changes = mirror.changes();
  await changes.next();
  await client.release(await client.place("brief"));
  await client.confirm(old);
  await client.release(old);
  await client.confirm(await client.place("new"));
  await mirror.wait(() => mirror.get("new")?.state === PodState.RUNNING);

  const [left, came] = [(await changes.next()).value, (await changes.next()).value];
  assert.deepEqual([left?.before?.state, left?.after, left?.removal], [PodState.ASSIGNED, undefined, "RELEASED"]);
  assert.deepEqual([came?.before, came?.after?.state], [undefined, PodState.RUNNING]);
  await assert.rejects(
    mirror.wait(() => false, { timeoutMs: 1 }),
    { code: "DEADLINE_EXCEEDED" },
  );
});

test("heartbeats carry a status, register a forgotten spec again, and tell of a forgotten name", async (t) => {
  const { client } = await scene(t);
  const failures = new Inbox<string>();
  client.heartbeats([node("n2", { heartbeats: true }), "ghost"], {
    intervalMs: 10,
    measure: () => ({ numbers: { load: 0.5 } }),
    onError: (error, name) => failures.put(`${name}: ${error}`),
  });
  assert.match(await failures.take(), /^ghost: ItemError/);
  await failures.take();
  assert.deepEqual((await client.getNode("n2")).liveNumbers, { load: 0.5 });
});

test("one heartbeat is taken, or refused", async (t) => {
  const { client } = await scene(t);
  await client.registerNodes(node("n2", { heartbeats: true }));
  await client.heartbeat({ node: { name: "n2" }, numbers: { load: 0.25 } });
  assert.deepEqual((await client.getNode("n2")).liveNumbers, { load: 0.25 });
  await assert.rejects(client.heartbeat({ node: { name: "ghost" } }), { reason: "NODE_NOT_FOUND" });
});
