// Registers two nodes, places a pod in one call, and then follows a job through the queue.
// docs/typescript-client.md says how to run it.
import { BerthError, Client, node, PodState, pod } from "@berth-scheduler/client";

const client = new Client(process.env.BERTH_SERVER ?? "127.0.0.1:7420");
try {
  await client.registerNodes([
    node("cpu-1", { cpu: 8, memory: "32Gi", zone: "a" }),
    node("gpu-1", { cpu: 16, memory: "64Gi", gpus: 2, zone: "b" }),
  ]);

  // One call returns the node, or throws the reason.
  const train = await client.place("train", { cpu: "500m", memory: "1Gi", gpus: 2 });
  console.log(`train runs on ${train.node}`);
  await client.confirm(train);

  try {
    await client.place("tune", { gpus: 1 });
  } catch (error) {
    if (!(error instanceof BerthError && error.reason === "NO_NODE_FITS")) throw error;
    console.log(`tune must wait: ${error.message}`);
  }

  // A submitted pod waits in the queue until there is room, and a mirror shows when that is.
  const mirror = await client.mirror();
  await client.submit(pod("tune", { gpus: 1 }));
  await client.release(train);
  const tune = await mirror.wait(() => {
    const placement = mirror.get("tune");
    return placement?.state === PodState.ASSIGNED && placement;
  });
  console.log(`tune runs on ${tune.node}, with ${tune.devices[0]?.id}`);
  await client.release(tune);
} finally {
  await client.close();
}
