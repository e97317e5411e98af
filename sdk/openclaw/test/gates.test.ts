import assert from "node:assert/strict";
import { test } from "node:test";

import { defineDebugTool, RefusedError } from "../../ts/src/index.ts";
import { running, setUp } from "./scripted-host.ts";
import { until } from "./scripted-serve.ts";

const forkSession = "agent:ops:retake:fork-1";

const define = () =>
  defineDebugTool({ name: "save", sideEffectLevel: "write", defaultReplayPolicy: "mock_result", execute: () => "ran" });

test("equal calls each ask their own turn's gate, whenever their tool was defined", async (t) => {
  const { host, serve, home } = setUp(t);
  await serve.start(home);
  const early = define();
  host.load();
  const late = define();
  await host.begin("a", "live");
  await host.begin("b", "fork", forkSession);
  await host.begin("c", "earlier");
  // By the end of a turn, the plugin has heard from serve.
  await host.emit("c", { phase: "end" });
  await Promise.all([host.traces.run("live", early.execute, {}), host.traces.run("fork", late.execute, {})]);
  for (const key of ["live", "fork"]) {
    assert.deepEqual(
      serve.at(`/k/${key}/gate/v1/begin`).map(({ tool }) => tool),
      [{ name: "save", level: "write", policy: "mock_result" }],
    );
  }
});

test("once serve is gone, a live turn's tool runs and a fork's is refused", async (t) => {
  const { host, serve } = await running(t);
  await host.begin("a", "live");
  await host.begin("b", "fork", forkSession);
  await host.begin("c", "fork", "agent:ops:subagent:1");
  await host.emit("b", { phase: "end" });
  await until(() => serve.heard.length === 2 && serve.polls.size);
  await serve.stop();
  await until(() => host.warnings.length);
  assert.equal(await host.traces.run("live", define().execute, {}), "ran");
  await assert.rejects(host.traces.run("fork", define().execute, {}), RefusedError);
});

test("a fork's session is refused its tools even if serve never answered", async (t) => {
  const { host } = setUp(t);
  host.load();
  await host.begin("run", "fork", forkSession);
  await assert.rejects(host.traces.run("fork", define().execute, {}), RefusedError);
});

test("a call outside any turn just runs, unless it could be a fork's whose hooks did not fire", async (t) => {
  const { host, serve } = await running(t);
  assert.equal(await define().execute({}), "ran");
  assert.deepEqual(serve.heard, []);

  const wait = t.mock.method(host.runner, "waitForRun", () => new Promise(() => {}));
  await serve.handOut({ fork: "fork-1", agent: "ops", message: "marker" });
  await until(() => wait.mock.callCount());
  await define().execute({});
  assert.equal(serve.at("/gate/v1/begin").length, 1);
});

test("under retake record, the plugin leaves the gate to RETAKE_URL", async (t) => {
  const { host, serve, home } = setUp(t);
  await serve.start(home);
  process.env.RETAKE_URL = `${serve.url}/recorder`;
  host.load();
  await host.begin("run", "trace");
  await host.traces.run("trace", define().execute, {});
  await host.emit("run", { phase: "end" });
  assert.equal(host.service, undefined);
  assert.deepEqual(
    serve.heard.map(([path]) => path),
    ["/recorder/gate/v1/announce", "/recorder/gate/v1/begin", "/recorder/gate/v1/end"],
  );
});

test("with the variables that serve prints, tools are announced and turns still get their own gates", async (t) => {
  const { host, serve, home } = setUp(t);
  await serve.start(home);
  process.env.RETAKE_URL = serve.url;
  host.load();
  await host.begin("earlier", "earlier");
  await host.emit("earlier", { phase: "end" });
  await host.begin("run", "fork", forkSession);
  await host.traces.run("fork", define().execute, {});
  assert.equal(serve.at("/gate/v1/announce").length, 1);
  assert.equal(serve.at("/k/fork/gate/v1/begin").length, 1);
});
