import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, group, node, pb, pod, queue } from "@berth-scheduler/client";
import { toJson } from "@bufbuild/protobuf";

test("plain values become a pod's spec", () => {
  const values = { cpu: 0.5, memory: "1Gi", requests: { fpga: 1 }, gpus: 0.25, gpuModel: "A100", zone: "a" };
  const spec = pod("web", { ...values, nodeSelector: { disk: "ssd" }, priority: 3, gracePeriodMs: 1500 });
  assert.deepEqual(toJson(pb.PodSpecSchema, spec), {
    name: "web",
    requests: { cpu: "0.5", memory: "1Gi", fpga: "1" },
    devices: [{ shareMilli: 250, selector: [{ key: "model", operator: "OPERATOR_IN", values: ["A100"] }] }],
    nodeSelector: { disk: "ssd", "topology.kubernetes.io/zone": "a" },
    priority: 3,
    gracePeriod: "1.500s",
  });
});

test("plain values become a node's spec", () => {
  assert.deepEqual(toJson(pb.NodeSpecSchema, node("n1", { cpu: 8, gpus: 2, region: "eu", heartbeats: true })), {
    name: "n1",
    allocatable: { cpu: "8" },
    devices: [{ id: "gpu-0" }, { id: "gpu-1" }],
    labels: { "topology.kubernetes.io/region": "eu" },
    heartbeats: true,
  });
});

test("a sum is not rounded up, and null is no value", () => {
  const spec = pod("web", { cpu: 0.1 + 0.2, memory: null, zone: null, gpus: null, gracePeriodMs: null } as object);
  assert.deepEqual(toJson(pb.PodSpecSchema, spec), { name: "web", requests: { cpu: "0.3" } });
});

test("a spec can be spread into another", () => {
  const copy = pod("copy", { ...pod("web", { cpu: 1 }), gpus: 1 });
  const expected = { name: "copy", requests: { cpu: "1" }, devices: [{ count: 1 }] };
  assert.deepEqual(toJson(pb.PodSpecSchema, copy), expected);
});

test("bad input is refused by field, before anything is sent", async () => {
  const client = new Client("127.0.0.1:1");
  const cases: [string, () => unknown][] = [
    ["memroy", () => pod("web", { memroy: "1Gi" } as object)],
    ["gpus", () => pod("web", { gpus: 1.5 })],
    ["gpus", () => pod("web", { gpus: Number.NaN })],
    ["gpus", () => node("n1", { gpus: 0.5 })],
    ["gpuModel", () => pod("web", { gpuModel: "A100" })],
    ["avoidNodes", () => pod("web", { avoidNodes: "n1" } as object)],
    ["labels", () => pod("web", { labels: new Map([["app", "web"]]) } as object)],
    ["labels", () => node("n1", { labels: ["app=web"] } as object)],
    ["labels", () => client.watch({ labels: new Map([["app", "web"]]) } as object)],
    ["requests", () => pod("web", { requests: new Map([["cpu", 1]]) } as object)],
    ["pod", () => client.place({ name: "web", cpu: 1 } as never)],
    ["pod", () => client.placeAll([{ name: "web", cpu: 1 }] as never)],
    ["pod", () => client.submit({ name: "web", cpu: 1 } as never)],
    ["node", () => client.registerNodes({ name: "n1", cpu: 1 } as never)],
    ["wait", () => client.placeAll([pod("web")], { wait: 5 } as object)],
    ["gracePeriodMs", () => pod("web", { gracePeriodMs: -1 })],
    ["gpuMemory", () => pod("web", { gpus: 2, gpuMemory: "10Gi" })],
    ["gpuMemory", () => node("n1", { gpuMemory: "10Gi" })],
    ["availableUntil", () => node("n1", { availableUntil: new Date("soon") })],
    ["onLoss", () => group("job", { minSize: 1, onLoss: "constructor" as never })],
    ["preferredTopology", () => group("job", { minSize: 1, preferredTopology: "rack" as never })],
    ["minsize", () => client.placeGroup("job", pod("web"), { minsize: 1 } as object)],
    ["reclaim", () => queue("ml", { reclaim: "always" as never })],
    ["nodes", () => client.watch({ nodes: "n1" } as object)],
    ["zone", () => client.watchNodes({ zone: "a" } as object)],
    ["wait", () => client.place("web", { wait: 5 } as object)],
    ["cpu", () => client.place(pod("web"), { cpu: 1 } as object)],
    ["waitMs", () => client.place("web", { waitMs: -1 })],
    ["timeoutMs", () => client.getPod("web", { timeoutMs: Number.NaN })],
    ["intervalMs", () => client.heartbeats("n1", { intervalMs: 0 })],
    ["list", () => client.source("fleet", {} as never)],
    ["addresses", () => new Client("http://127.0.0.1:7420")],
    ["addresses", () => new Client("127.0.0.1:7420,")],
    ["addresses", () => new Client("127.0.0.1:99999")],
    ["addresses", () => new Client([])],
    ["addresses", () => new Client({ address: "127.0.0.1:1" } as never)],
    ["tsl", () => new Client("127.0.0.1:1", { tsl: true } as object)],
    ["token", () => new Client("127.0.0.1:1", { token: "two words" })],
    // A client connects on first use, so this name is never looked up.
    ["token", () => new Client("127.0.0.1:1,berth.invalid:7420", { token: "secret" })],
    ["tls.ca", () => new Client("127.0.0.1:1", { tls: { ca: "no-such-file" } })],
    ["tls.ca", () => new Client("127.0.0.1:1", { tls: { ca: Buffer.from("not PEM") } })],
    ["tls", () => new Client("127.0.0.1:1", { tls: { cert: Buffer.from("alone") } })],
  ];
  for (const [field, call] of cases) {
    await assert.rejects(async () => call(), { code: "INVALID_ARGUMENT", reason: "INVALID_FIELD", field });
  }
});
