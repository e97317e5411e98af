import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, open } from "./browser.ts";
import { startSample } from "./sample.ts";

const [sample, browser] = await Promise.all([startSample(["steps5000"]), launch()]);
after(() => Promise.all([browser.close(), sample.close()]));

const link = sample.link(`#/runs/${sample.run("steps5000")}`);

test("a long run shows its first step before its outline, and fetches only the pages in sight", async (t) => {
  const { page, requests } = await open(t, browser, link);
  await page.getByRole("slider").waitFor();
  const order = (ending: string): number => requests.findIndex((url) => url.endsWith(ending));
  assert.ok(order("/checkpoints/0") >= 0 && order("/checkpoints/0") < order("/outline"));

  await page.keyboard.press("End");
  await page.getByRole("option", { name: "I have read them all.", selected: true }).waitFor();
  assert.ok((await page.getByRole("option").count()) < 60);
  const pages = requests.flatMap((url) => new URL(url).searchParams.get("from") ?? []);
  assert.deepEqual(pages, ["0", "4950"]);
});

test("a click on the plot goes to that step, and brings its row into sight", async (t) => {
  const { page } = await open(t, browser, link);
  await page.getByRole("slider").click();
  await page.getByRole("heading", { name: /^Step 2[45]\d\d / }).waitFor();
  const row = await page.getByRole("option", { selected: true }).boundingBox();
  const list = await page.getByRole("listbox", { name: "Steps" }).boundingBox();
  assert.ok(row && list && row.y > list.y && row.y + row.height < list.y + list.height);
});
