import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, open } from "./browser.ts";
import { startSample } from "./sample.ts";

const [sample, browser] = await Promise.all([startSample([]), launch()]);
after(() => Promise.all([browser.close(), sample.close()]));

test("an empty home says how to record, and shows the first run without a reload", async (t) => {
  const { page } = await open(t, browser, sample.link());
  await page.getByRole("heading", { name: "Record your first run" }).waitFor();
  await page.getByText("retake record -- python agent.py").waitFor();
  const [run] = /run-[0-9a-f]+/.exec(sample.retake("demo")) ?? [];
  await page.locator(`a[href="#/runs/${run}"]`).first().click();
  await page.getByRole("option", { name: "execute_bigquery" }).first().waitFor();
});

test("the code mode is changed, and the rest of the file stays as it was written", async (t) => {
  const config = (): string => readFileSync(join(sample.home, "config.json"), "utf8");
  const before = config();
  assert.match(before, /\/\/ Scripts and direct calls/);
  const { page } = await open(t, browser, sample.link());
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("radio", { name: / off / }).check();
  assert.equal(config(), before);
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("Saved. It holds").waitFor();
  assert.equal(config(), before.replace('"Mode": "on"', '"Mode": "off"'));
  assert.match(sample.retake("config", "show"), /Tools\.CodeMode\.Mode\W+off/);
  await page.reload();
  assert.ok(await page.getByRole("radio", { name: / off / }).isChecked());
});
