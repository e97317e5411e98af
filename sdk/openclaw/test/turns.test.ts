import assert from "node:assert/strict";
import { test } from "node:test";

import { running } from "./scripted-host.ts";

const endings = [
  ["completes", { phase: "end", aborted: false }, {}],
  ["fails", { phase: "error", error: "no credit" }, { error: "no credit" }],
  ["is aborted", { phase: "error", error: "hung up", aborted: true }, { cancelled: true }],
  ["times out", { phase: "end", aborted: true, stopReason: "timeout" }, { error: "the turn timed out" }],
] as const;

for (const [name, data, outcome] of endings) {
  test(`a turn that ${name} is reported once`, async (t) => {
    const { host, serve } = await running(t);
    await host.begin("run", "trace");
    await host.emit("run", { phase: "finishing", error: "the first model failed" });
    await host.emit("run", data);
    await host.emit("run", data);
    assert.deepEqual(serve.heard, [
      ["/turns/v1/begin", { key: "trace", agent: "ops", host: "openclaw" }],
      ["/turns/v1/end", { key: "trace", ...outcome }],
    ]);
  });
}

test("a turn lasts until a subagent that shares its trace has ended", async (t) => {
  const { host, serve } = await running(t);
  await host.begin("parent", "trace");
  await host.begin("child", "trace", "agent:helper:subagent:1");
  await host.emit("parent", { phase: "end" });
  assert.deepEqual(serve.at("/turns/v1/end"), []);
  await host.emit("child", { phase: "error", error: "not the turn's error" });
  assert.deepEqual(serve.at("/turns/v1/begin"), [{ key: "trace", agent: "ops", host: "openclaw" }]);
  assert.deepEqual(serve.at("/turns/v1/end"), [{ key: "trace" }]);
});

test("an attempt that OpenClaw gives up for a new trace is ended", async (t) => {
  const { host, serve } = await running(t);
  await host.begin("run", "first");
  await host.callModel("run", "second");
  await host.emit("run", { phase: "end" });
  assert.deepEqual(
    serve.at("/turns/v1/end").map(({ key, error }) => `${key} ${error ? "failed" : "completed"}`),
    ["first failed", "second completed"],
  );
});
