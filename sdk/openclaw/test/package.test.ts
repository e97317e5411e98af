import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

test("the packed plugin needs nothing but OpenClaw", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "retake-pack-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const packed = execFileSync("npm", ["pack", "--offline", "--silent", "--pack-destination", folder], { cwd: root });
  execFileSync("tar", ["xzf", packed.toString().trim()], { cwd: folder });
  const openclaw = join(folder, "node_modules", "openclaw");
  mkdirSync(openclaw, { recursive: true });
  writeFileSync(join(openclaw, "package.json"), '{"exports": {"./plugin-sdk/diagnostic-runtime": "./trace.mjs"}}');
  writeFileSync(join(openclaw, "trace.mjs"), "export function createDiagnosticTraceContextFromActiveScope() {}");

  const { default: plugin } = await import(pathToFileURL(join(folder, "package", "dist", "index.js")).href);
  assert.equal(plugin.id, JSON.parse(readFileSync(join(folder, "package", "openclaw.plugin.json"), "utf8")).id);
});

test("the guide shows the example as the tests load it", () => {
  const guide = readFileSync(join(root, "../../docs/agents/openclaw.md"), "utf8");
  for (const name of ["index.js", "openclaw.plugin.json"]) {
    assert.ok(guide.includes(readFileSync(join(root, "example", name), "utf8")), `copy example/${name} into the guide`);
  }
});
