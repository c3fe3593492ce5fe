// The driver for ../behaviours, whose README has the protocol. It judges nothing and retries nothing.
import { createInterface } from "node:readline";
import { BerthError, Client } from "@berth-scheduler/client";
import { errorJson, type Opened, operations, type Request } from "./operations.js";

const opened = new Map<number, Opened>();

function write(line: object): void {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

async function serve(request: Request): Promise<void> {
  const { id, op } = request;
  try {
    const operation = operations[op];
    if (!operation) throw new BerthError("UNIMPLEMENTED", `the driver has no operation ${op}`);
    const result = await operation(request, {
      on: opened.get(request.on) as never,
      open: (thing) => void opened.set(id, thing),
      emit: (event) => write({ id, event }),
    });
    write({ id, result: result ?? null });
  } catch (error) {
    write({ id, error: errorJson(error) });
  }
}

for await (const line of createInterface({ input: process.stdin })) void serve(JSON.parse(line));
for (const thing of opened.values()) if (thing instanceof Client) await thing.close();
