// Registers a node with the server at the given address, places a pod, and prints its node.
import { Client, node } from "@berth-scheduler/client";

const client = new Client(process.argv[2]);
await client.registerNodes([node("node", { cpu: "1" })]);
console.log((await client.place("from-node", { cpu: "1" })).node);
await client.close();
