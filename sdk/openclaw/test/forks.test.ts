import assert from "node:assert/strict";
import { test } from "node:test";

import type { RunOutcome } from "../src/host.ts";
import { running } from "./scripted-host.ts";
import { until } from "./scripted-serve.ts";

const fork = { fork: "fork-1", agent: "ops", message: "marker" };

test("a fork is one turn in a new session, with no delivery", async (t) => {
  const { host, serve } = await running(t);
  const run = t.mock.method(host.runner, "run");
  await serve.handOut();
  await serve.handOut(fork);
  await until(() => serve.heard.length);
  assert.deepEqual(
    run.mock.calls.flatMap((call) => call.arguments),
    [{ sessionKey: "agent:ops:retake:fork-1", message: "marker", deliver: false }],
  );
  assert.deepEqual(serve.heard, [["/turns/v1/done", { fork: "fork-1" }]]);
});

test("a fork is done only when its turn has ended, and does not hold up the next", async (t) => {
  const { host, serve } = await running(t);
  let slow: RunOutcome = { status: "timeout" };
  host.runner.run = async ({ message }) => ({ runId: message });
  host.runner.waitForRun = async ({ runId }) => (runId === "slow" ? slow : { status: "ok" });
  await serve.handOut({ ...fork, message: "slow" });
  await serve.handOut({ ...fork, fork: "fork-2" });
  await until(() => serve.heard.length);
  slow = { status: "timeout", endedAt: 1, error: "out of time" };
  await until(() => serve.heard.length > 1);
  assert.deepEqual(serve.at("/turns/v1/done"), [{ fork: "fork-2" }, { fork: "fork-1", error: "out of time" }]);
});

test("a turn that cannot start is reported with its cause", async (t) => {
  const { host, serve } = await running(t);
  host.runner.run = () => Promise.reject(new Error("unknown agent"));
  await serve.handOut(fork);
  await until(() => serve.heard.length);
  assert.match(String(serve.at("/turns/v1/done")[0]?.error), /"ops": unknown agent/);
});
