import assert from "node:assert/strict";
import { test } from "node:test";
import { defineDebugTool, mode, RefusedError, setGateResolver, withGate } from "../src/index.ts";
import { freshProcess, startGate } from "./gate.ts";

freshProcess();
const inner = defineDebugTool({ name: "inner", execute: (args: unknown, _context?: unknown) => args });
const outer = defineDebugTool({ name: "outer", execute: (args: unknown, _context?: unknown) => inner.execute(args) });

test("mode is undefined outside Retake", () => {
  freshProcess();
  assert.equal(mode(), undefined);
  freshProcess("fork");
  assert.equal(mode(), "fork");
});

test("concurrent calls keep their own gates", async (t) => {
  freshProcess();
  const gates = [await startGate(t), await startGate(t)];
  await Promise.all(gates.map((gate, number) => withGate(gate.url, () => outer.execute(number))));
  for (const [number, gate] of gates.entries()) {
    assert.deepEqual(
      gate.sent("begin").map(({ args, parent }) => [args, parent]),
      [
        [number, undefined],
        [number, "t1"],
      ],
    );
  }
});

test("a ticket is not shown to another gate", async (t) => {
  freshProcess();
  const [first, second] = [await startGate(t), await startGate(t)];
  const tool = defineDebugTool({ name: "outer", execute: () => withGate(second.url, () => inner.execute(1)) });
  await withGate(first.url, () => tool.execute({}));
  assert.deepEqual(
    second.sent("begin").map(({ parent }) => parent),
    [undefined],
  );
});

test("the resolver comes after withGate and before the environment", async (t) => {
  const [given, resolved, environment] = [await startGate(t), await startGate(t), await startGate(t)];
  freshProcess("record", environment.url);
  setGateResolver((name, args, rest) =>
    args === "unknown" ? undefined : { url: resolved.url, callId: `${name}/${rest}` },
  );
  await withGate(given.url, () => inner.execute("given"));
  await outer.execute("resolved", "context");
  await inner.execute("unknown");
  const calls = (gate: typeof given) => gate.sent("begin").map(({ args, callId }) => `${args} ${callId}`);
  assert.deepEqual(calls(given), ["given undefined"]);
  assert.deepEqual(calls(resolved), ["resolved outer/context", "resolved undefined"]);
  assert.deepEqual(calls(environment), ["unknown undefined"]);
});

test("a broken resolver or its lost gate refuses, also in a recording", async (t) => {
  const lost = await startGate(t, (_received, response) => void response.destroy());
  freshProcess("record");
  setGateResolver(() => ({ url: lost.url }));
  await assert.rejects(inner.execute(1), RefusedError);
  setGateResolver(() => assert.fail("broken"));
  await assert.rejects(inner.execute(1), { name: "RefusedError", message: /resolver failed: broken/ });
});
