import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { Client, type ClientOptions, node } from "@berth-scheduler/client";

export const berth = process.env.BERTH ?? "berth";

const running = new Set<ChildProcess>();
const scratch = mkdtempSync(join(tmpdir(), "berth-"));

// A test that times out is ended by a signal, and must leave no server behind.
process.once("SIGTERM", () => process.exit(1));
process.once("exit", () => {
  for (const child of running) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

export function temporaryFolder(): string {
  return mkdtempSync(join(scratch, "folder-"));
}

/** A real `berth serve` on loopback. It keeps its port and its data across restarts. */
export class Server {
  address = "127.0.0.1:0";
  #data = temporaryFolder();
  #process: ChildProcess | undefined;

  constructor(private readonly flags: string[] = []) {}

  async start(): Promise<this> {
    const flags = ["--listen", this.address, "--data-dir", this.#data, "--http-listen", "off", ...this.flags];
    const child = spawn(berth, ["serve", ...flags], { stdio: ["ignore", "ignore", "pipe"] });
    this.#process = child;
    running.add(child.once("exit", () => running.delete(child)));
    await once(child, "spawn").catch((cause) => {
      throw new Error(`cannot run ${berth}; run make build in the repository's root, or set BERTH`, { cause });
    });
    const log = [];
    for await (const line of createInterface({ input: child.stderr })) {
      log.push(line);
      const address = /127\.0\.0\.1:[1-9]\d*/.exec(line)?.[0];
      if (!address || /error|berth:/i.test(line)) continue;
      this.address = address;
      setImmediate(() => child.stderr.resume());
      return this;
    }
    throw new Error(`the server did not start:\n${log.join("\n")}`);
  }

  async kill(): Promise<void> {
    const child = this.#process;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  /** Makes the next start that of a server which has lost everything. */
  loseData(): void {
    this.#data = temporaryFolder();
  }
}

export async function serve(t: TestContext, ...flags: string[]): Promise<Server> {
  const server = new Server(flags);
  t.after(() => server.kill());
  return server.start();
}

export function connect(t: TestContext, addresses: string | string[], options?: ClientOptions): Client {
  const client = new Client(addresses, options);
  t.after(() => client.close());
  return client;
}

/** A server with the node n1, and its client. */
export async function scene(t: TestContext, options?: ClientOptions) {
  const server = await serve(t);
  const client = connect(t, server.address, options);
  await client.registerNodes(node("n1", { cpu: 8, memory: "32Gi" }));
  return { server, client };
}

export async function collect<T>(values: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const value of values) all.push(value);
  return all;
}

/** Gathers a callback's values, to be awaited one by one. */
export class Inbox<T> {
  readonly #values: T[] = [];
  #wake = () => {};

  readonly put = (value: T): void => {
    this.#values.push(value);
    this.#wake();
  };

  async take(): Promise<T> {
    if (this.#values.length === 0) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#values.shift() as T;
  }
}
