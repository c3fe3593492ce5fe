// Submits pods to a real server, and stops the clock when a watch has shown every one on a node.
import { parseArgs } from "node:util";
import { Client, node, PodState, pod } from "@berth-scheduler/client";
import { Server } from "../test/server.js";

const goalPerSecond = 5_000;
const podsPerCall = 1_000;
const callsAtOnce = 4;

const { values } = parseArgs({
  options: { pods: { type: "string", default: "50000" }, nodes: { type: "string", default: "5000" } },
});
const [pods, nodes] = [Number(values.pods), Number(values.nodes)];
if (![pods, nodes].every((count) => Number.isInteger(count) && count > 0)) {
  throw new Error("--pods and --nodes must be whole numbers from 1");
}

async function measure(client: Client): Promise<{ seconds: number; cpuSeconds: number }> {
  const room = { cpu: Math.ceil(pods / nodes), memory: `${2 * Math.ceil(pods / nodes)}Gi` };
  await client.registerNodes(
    Array.from({ length: nodes }, (_, i) => node(`node-${i}`, { ...room, zone: `z${i % 3}` })),
  );
  const watch = client.watch();
  for await (const _snapshot of watch) break;

  let submitted = 0;
  const submit = async () => {
    while (submitted < pods) {
      const length = Math.min(podsPerCall, pods - submitted);
      const names = Array.from({ length }, () => `pod-${submitted++}`);
      await client.submit(names.map((name) => pod(name, { cpu: "500m", memory: "1Gi", labels: { app: "bench" } })));
    }
  };
  const follow = async () => {
    const placed = new Set<string>();
    for await (const { events } of watch) {
      for (const { placement } of events) if (placement?.state === PodState.ASSIGNED) placed.add(placement.name);
      if (placed.size === pods) return;
    }
  };
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  await Promise.all([follow(), ...Array.from({ length: callsAtOnce }, submit)]);
  const { user, system } = process.cpuUsage(cpuBefore);
  return { seconds: (performance.now() - began) / 1e3, cpuSeconds: (user + system) / 1e6 };
}

const server = await new Server().start();
const client = new Client(server.address);
try {
  const { seconds, cpuSeconds } = await measure(client);
  const rate = Math.round(pods / seconds);
  console.log(`submitted and watched ${pods} pods on ${nodes} nodes in ${seconds.toFixed(2)} s: ${rate} pods/s`);
  console.log(`the client used ${Math.round((cpuSeconds / pods) * 1e6)} µs of CPU for each pod`);
  if (rate < goalPerSecond) {
    console.error(`that is below the goal of ${goalPerSecond} pods/s`);
    process.exitCode = 1;
  }
} finally {
  await client.close();
  await server.kill();
}
