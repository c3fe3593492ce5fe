import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { serve, temporaryFolder } from "./server.js";

const run = promisify(execFile);
const root = fileURLToPath(new URL("../..", import.meta.url));
const project = temporaryFolder();

// Lays the tarball out as `npm install` would, with the dependencies that it declares, but without a registry.
before(async () => {
  const installed = join(project, "node_modules/@berth-scheduler/client");
  mkdirSync(installed, { recursive: true });
  const { stdout } = await run("npm", ["pack", "--ignore-scripts", "--pack-destination", project], { cwd: root });
  await run("tar", ["-xzf", join(project, stdout.trim()), "-C", installed, "--strip-components=1"]);
  const { dependencies } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link);
  }
  cpSync(join(root, "../../examples/typescript"), project, { recursive: true });
});

/** Returns what a program printed. One that does not exit by itself is killed, and fails. */
async function output(file: string, address: string): Promise<string> {
  const env = { ...process.env, BERTH_SERVER: address };
  const { stdout, stderr } = await run(process.execPath, [file], { cwd: project, env, timeout: 30_000 });
  assert.equal(stderr, "");
  return stdout;
}

async function compile(file: string, options: object): Promise<void> {
  const compilerOptions = { strict: true, target: "es2022", module: "nodenext", ...options };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: [file] }));
  await run(join(root, "node_modules/.bin/tsc"), [], { cwd: project }).catch((error) => assert.fail(error.stdout));
}

test("the declarations hold in a project without Node's types", () =>
  compile("node_modules/@berth-scheduler/client/dist/index.d.ts", { types: [], skipDefaultLibCheck: true }));

test("the example compiles against the tarball, and runs", async (t) => {
  await compile("main.ts", { types: ["node"], skipLibCheck: true });
  const printed = await output("main.js", (await serve(t)).address);
  assert.match(printed, /^train runs on gpu-1\ntune must wait: 0 of 2 nodes fit.*\ntune runs on gpu-1, with gpu-\d\n$/);
});

test("a program exits once its clients are closed, whatever they were doing", async (t) => {
  const program = `
    import { Client, node } from "@berth-scheduler/client";
    const [client, cutOff] = [new Client(process.env.BERTH_SERVER), new Client("127.0.0.1:1")];
    await client.registerNodes(node("n1", { heartbeats: true }));
    const hour = 3_600_000;
    const calls = [client, cutOff].flatMap((each) => [
      each.heartbeats("n1", { intervalMs: hour, onError() {} }).done,
      each.source("fleet", { list: () => ({}), intervalMs: hour }).done,
      each.mirror().then((mirror) => mirror.wait(() => false, { timeoutMs: hour })),
      each.place("big", { uid: "mine", cpu: 99, waitMs: hour }),
    ].map((call) => call.catch((error) => error)));
    const mirror = await client.mirror();
    await mirror.wait(() => mirror.get("big"));
    await client.watch()[Symbol.asyncIterator]().next();
    await Promise.all([client.close(), cutOff.close()]);
    console.log(...new Set((await Promise.all(calls)).map((error) => error.code)));
  `;
  writeFileSync(join(project, "busy.js"), program);
  assert.equal(await output("busy.js", (await serve(t)).address), "CANCELLED\n");
});
