// Tests the built package, as a user's project has it.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startGate } from "./gate.ts";

const run = promisify(execFile);
const source = fileURLToPath(new URL("..", import.meta.url));
const project = mkdtempSync(join(tmpdir(), "retake-sdk-"));

before(async () => {
  const npm = (...args: string[]) => run("npm", [...args, "--offline", "--ignore-scripts"], { cwd: project });
  writeFileSync(join(project, "package.json"), "{}");
  const archive = (await npm("pack", source, "--silent")).stdout.trim();
  await npm("install", "--no-audit", `./${archive}`, `second-copy@file:${source}`);
});
after(() => rmSync(project, { recursive: true }));

async function node(script: string, env: Record<string, string> = {}): Promise<string> {
  const { stdout } = await run(process.execPath, ["-e", script], { cwd: project, env, timeout: 20_000 });
  return stdout.trim();
}

const defineSave = `const save = require("@retake/tool-sdk").defineDebugTool({ name: "save", execute: () => "saved" });`;

test("import and require give one module, with declarations", async () => {
  const script = `import("@retake/tool-sdk").then((sdk) => console.log(sdk.mode === require("@retake/tool-sdk").mode))`;
  assert.equal(await node(script), "true");
  assert.ok(existsSync(join(project, "node_modules/@retake/tool-sdk/dist/index.d.ts")));
});

test("two copies share their context and know each other's refusals", async (t) => {
  const gate = await startGate(t, () => ({ action: "refuse", error: "no" }));
  const script = `${defineSave}
    const host = require("second-copy");
    const report = (error) => console.log(error instanceof host.RefusedError, error.constructor === host.RefusedError);
    host.withGate(process.env.GATE, () => save.execute(1)).catch(report);
    host.setGateResolver(() => ({ url: process.env.GATE }));
    save.execute(2).catch(report);`;
  assert.equal(await node(script, { GATE: gate.url }), "true false\ntrue false");
});

test("an unanswered announcement neither keeps the process alive nor stops a call", async (t) => {
  const gate = await startGate(t, ({ route }) =>
    route === "announce" ? undefined : { action: "return", output: "reused" },
  );
  assert.equal(await node(defineSave, { RETAKE_URL: gate.url }), "");
  assert.equal(await node(`${defineSave} save.execute({}).then(console.log)`, { RETAKE_URL: gate.url }), "reused");
});

test("no HTTP proxy and no fetch is used", async (t) => {
  const [gate, proxy] = [await startGate(t), await startGate(t)];
  const env = { RETAKE_URL: gate.url, NODE_USE_ENV_PROXY: "1", HTTP_PROXY: new URL(proxy.url).origin };
  assert.equal(
    await node(`globalThis.fetch = undefined; ${defineSave} save.execute({}).then(console.log)`, env),
    "saved",
  );
  assert.deepEqual(proxy.received, []);
  assert.equal(gate.received.length, 3);
});
