import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { type BerthError, node, pod } from "@berth-scheduler/client";
import { berth, collect, connect, Inbox, scene, serve, temporaryFolder } from "./server.js";

function selfSigned(folder: string, name: string) {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-subj", `/CN=${name}`, "-keyout", key, "-out", cert], {
    stdio: "pipe",
  });
  return { cert, key };
}

test("TLS, tokens and client certificates", async (t) => {
  const folder = temporaryFolder();
  const [own, caller] = [selfSigned(folder, "berth"), selfSigned(folder, "caller")];
  const access = ["--access-file", join(folder, "access.yaml")];
  const create = ["token", "create", "ops", "--role", "admin", "--cluster", "*", ...access];
  const token = execFileSync(berth, create, { encoding: "utf8", stdio: "pipe" }).trim();
  const flags = [...access, "--tls-cert", own.cert, "--tls-key", own.key];
  const open = await serve(t, ...flags);
  const strict = await serve(t, ...flags, "--client-ca", caller.cert, "--require-client-cert");
  const call = (address: string, options: object) =>
    connect(t, address, { retryTimeMs: 0, ...options }).registerNodes(node("n1"));

  const tls = { ca: own.cert };
  assert.equal((await call(open.address, { tls, token }))[0]?.created, true);
  const fromPem = connect(t, open.address, { tls: { ca: readFileSync(own.cert, "utf8") }, token });
  assert.equal((await fromPem.mirror()).size, 0);
  await assert.rejects(call(open.address, { tls }), { code: "UNAUTHENTICATED", reason: "UNAUTHENTICATED" });
  await assert.rejects(connect(t, open.address, { tls, token: "wrong" }).mirror(), { code: "UNAUTHENTICATED" });
  await assert.rejects(call(open.address, { tls: true, token }), { code: "UNAVAILABLE", message: /self.signed/ });
  await assert.rejects(call(open.address, { token }), { code: "UNAVAILABLE" });

  assert.equal((await call(strict.address, { tls: { ...tls, ...caller }, token }))[0]?.created, true);
  await assert.rejects(call(strict.address, { tls, token }), { code: "UNAVAILABLE" });
  assert.throws(() => connect(t, strict.address, { tls: { cert: caller.cert, key: own.key } }), { field: "tls.cert" });
});

test("calls move to the address that answers, even those that are never retried", async (t) => {
  const [first, second] = await Promise.all([serve(t), serve(t)]);
  const client = connect(t, `${first.address}, ${second.address}`);
  await client.submit(pod("on-first"));
  await first.kill();
  assert.deepEqual(await collect(client.listPods()), []);
  const fresh = connect(t, [first.address, second.address], { retryTimeMs: 0 });
  assert.equal((await fresh.release("unknown"))[0]?.changed, false);

  await second.kill();
  const both = new RegExp(`cannot reach ${first.address} .* or ${second.address} `);
  const late = connect(t, [first.address, second.address], { retryTimeMs: 0 });
  await assert.rejects(late.getPod("web"), { code: "UNAVAILABLE", message: both });
});

test("a waiting place outlives the server, but a release by name is not sent again", async (t) => {
  const retries = new Inbox<BerthError>();
  const { client, server } = await scene(t, { onRetry: retries.put });
  const mirror = await client.mirror();
  const placing = client.place("big", { cpu: 32, waitMs: 60_000 });
  await mirror.wait(() => mirror.get("big"));
  await server.kill();
  assert.equal((await retries.take()).code, "UNAVAILABLE");
  await assert.rejects(client.release("big"), { code: "UNAVAILABLE" });
  await assert.rejects(client.getPod("big", { timeoutMs: 50 }), { code: "DEADLINE_EXCEEDED" });
  await server.start();
  await client.registerNodes(node("n2", { cpu: 32 }));
  assert.equal((await placing).node, "n2");
});
