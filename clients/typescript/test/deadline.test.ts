import assert from "node:assert/strict";
import { once } from "node:events";
import { constants, createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { type Client, pod } from "@berth-scheduler/client";
import { collect, connect } from "./server.js";

const timeoutMs = 20;

/** Resets every call after a delay, as a real server does at its deadline. */
async function resetter(t: TestContext, delayMs: number): Promise<string> {
  const server = createServer().on("stream", (stream) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delayMs);
    stream.on("error", () => {}).close(constants.NGHTTP2_CANCEL);
  });
  t.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const calls: Record<string, (client: Client) => Promise<unknown>> = {
  "a read": (client) => client.getPod("web", { timeoutMs }),
  "a write": (client) => client.submit(pod("web"), { timeoutMs }),
  "a write that is never retried": (client) => client.release("web", { timeoutMs }),
  "a watch": (client) => collect(client.watch({}, { timeoutMs })),
  "a stub's stream": (client) => collect(client.placements.watchPlacements({}, { timeoutMs })),
};

for (const [name, call] of Object.entries(calls)) {
  test(`${name} times out even if the server's reset beats the client's timer`, async (t) => {
    const client = connect(t, await resetter(t, timeoutMs + 2), { onRetry: (error) => assert.fail(error) });
    t.mock.timers.enable({ apis: ["setTimeout"] });
    await assert.rejects(call(client), { code: "DEADLINE_EXCEEDED" });
  });
}

test("a reset before the deadline is a broken connection", async (t) => {
  const client = connect(t, await resetter(t, 0));
  await assert.rejects(client.release("web", { timeoutMs: 60_000 }), { code: "UNAVAILABLE" });
});
