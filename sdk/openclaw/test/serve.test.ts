import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { running, setUp } from "./scripted-host.ts";
import { token, until } from "./scripted-serve.ts";

test("the configured url wins over serve.json", async (t) => {
  const { host, serve, home } = setUp(t);
  writeFileSync(join(home, "serve.json"), "{}");
  await serve.start();
  host.load({ url: `${serve.url}/` });
  await host.begin("run", "trace");
  await until(() => serve.at("/turns/v1/begin").length);
  assert.deepEqual(host.warnings, []);
});

test("serve may start late and come back elsewhere, with one warning for each outage", async (t) => {
  const { host, serve, home } = setUp(t);
  host.load();
  await host.begin("run", "trace");
  await host.emit("run", { phase: "end" });
  assert.equal(host.warnings.length, 1);

  await serve.start(home);
  await serve.handOut({ fork: "fork-1", agent: "ops", message: "marker" });
  await until(() => serve.at("/turns/v1/done").length === 1 && serve.polls.size);
  await serve.stop();
  await until(() => host.warnings.length > 1);
  await serve.start(home);
  await serve.handOut({ fork: "fork-2", agent: "ops", message: "marker" });
  await until(() => serve.at("/turns/v1/done").length === 2);
  assert.equal(host.warnings.length, 2);
  assert.doesNotMatch(host.warnings.join(), new RegExp(token));
});

test("a damaged serve.json is named, and not quoted", async (t) => {
  const { host, home } = setUp(t);
  writeFileSync(join(home, "serve.json"), token);
  host.load();
  await until(() => host.warnings.length);
  assert.match(host.warnings.join(), /serve\.json holds no valid url/);
  assert.doesNotMatch(host.warnings.join(), new RegExp(token));
});

test("a serve that does not answer holds up no model call", async (t) => {
  const { host, serve } = await running(t);
  serve.silent.add("/turns/v1/begin");
  await host.begin("run", "trace");
  assert.deepEqual(host.warnings, [], "the hook waited for the timeout");
  await until(() => serve.at("/turns/v1/begin").length);
});

test("stopping the plugin ends its poll, with no warning", async (t) => {
  const { host, serve } = await running(t);
  await until(() => serve.polls.size);
  await host.service?.stop();
  await until(() => serve.polls.size === 0);
  assert.deepEqual(host.warnings, []);
});
