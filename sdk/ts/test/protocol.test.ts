import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import {
  clientId,
  defineDebugTool,
  RefusedError,
  type ReplayPolicy,
  type ResultType,
  type SideEffectLevel,
  withCallId,
  withGate,
} from "../src/index.ts";
import { decode, encode } from "../src/json.ts";
import { shared } from "../src/shared.ts";
import { freshProcess, startGate, token } from "./gate.ts";

interface Tool {
  name: string;
  level: SideEffectLevel | "";
  policy: ReplayPolicy | "";
}

/** An entry of sdk/protocol-cases.json, which docs/sdk-protocol.md explains. */
interface Case {
  name: string;
  mode: string;
  gate: "environment" | "call" | "none";
  tool: Tool;
  args: unknown;
  callId?: string;
  resultType?: ResultType;
  function: { calls?: Tool; cancels?: boolean; panics?: boolean; fails?: string; returns?: unknown };
  exchanges: { route: string; request: unknown; answer?: unknown; status?: number; drop?: boolean }[];
  expect: {
    result?: unknown;
    error?: string;
    refused?: string;
    panics?: boolean;
    executions: number;
    received?: unknown;
    warnings?: number;
  };
}

const panic = { thrown: "not an Error" };
const unencodable = () => "a function";
const value = (given: unknown) => (given === "$unencodable" ? unencodable : given);

function declare({ name, level, policy }: Tool) {
  return { name, sideEffectLevel: level || undefined, defaultReplayPolicy: policy || undefined };
}

async function runCase(t: TestContext, { expect, exchanges, function: does, ...given }: Case) {
  const gate = await startGate(t, (_received, response) => {
    const next = exchanges[gate.received.length - 1];
    if (!next || next.drop) {
      response.destroy();
      return undefined;
    }
    response.statusCode = next.status ?? 200;
    return next.answer;
  });
  freshProcess(given.mode, given.gate === "environment" ? gate.url : "");
  const stderr = t.mock.method(process.stderr, "write", () => true);
  const controller = new AbortController();
  const received: unknown[] = [];

  const tool = defineDebugTool({
    ...declare(given.tool),
    resultType: given.resultType,
    async execute(args: unknown, _signal: AbortSignal) {
      received.push(args);
      await inner?.execute(args);
      if (does.cancels) controller.abort();
      if (does.panics) throw panic;
      if (does.fails !== undefined) throw new Error(does.fails);
      return value(does.returns);
    },
  });
  const inner = does.calls && defineDebugTool({ ...declare(does.calls), execute: (args: unknown) => args });
  const outcome = withGate(given.gate === "call" ? gate.url : "", () =>
    withCallId(given.callId, () => tool.execute(value(given.args), controller.signal)),
  );

  if ("result" in expect) {
    assert.deepEqual(await outcome, value(expect.result));
  } else {
    await assert.rejects(outcome, (thrown: Error) => {
      assert.equal(thrown === (panic as unknown), expect.panics ?? false);
      assert.equal(thrown instanceof RefusedError, expect.refused !== undefined);
      if (expect.refused === undefined) {
        return thrown.message === expect.error;
      }
      return thrown.message.includes(expect.refused) && !thrown.message.includes(token);
    });
  }
  await shared.announced;
  assert.equal(received.length, expect.executions);
  if ("received" in expect) {
    assert.deepEqual(received[0], expect.received);
  }
  assert.equal(stderr.mock.callCount(), expect.warnings ?? 0);
  for (const { request } of gate.received) {
    if (request.unfit) request.unfit = "$text";
  }
  const wanted = encode(exchanges.map(({ route, request }) => ({ route, request })));
  assert.deepEqual(
    gate.received,
    decode(wanted.replaceAll("$client", clientId()).replaceAll('"$pid"', String(process.pid))),
  );
}

const cases = decode(readFileSync(new URL("../../protocol-cases.json", import.meta.url), "utf8")) as Case[];
assert.ok(cases.length > 0);
for (const each of cases) {
  test(each.name, (t) => runCase(t, each));
}
