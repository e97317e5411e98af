import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { launch, open } from "./browser.ts";
import { startSample } from "./sample.ts";

const [sample, browser] = await Promise.all([startSample(["steps50", "coding", "bisect"]), launch()]);
after(() => Promise.all([browser.close(), sample.close()]));

async function showsStep(page: Page, step: number): Promise<void> {
  await page.getByRole("heading", { level: 2, name: new RegExp(`^Step ${step}\\b`) }).waitFor();
  await page.getByRole("option", { selected: true, name: new RegExp(`^${step}\\b`) }).waitFor();
}

const places: Record<string, (run: string, hash: string) => string> = {
  "the page": (_run, hash) => sample.link(hash),
  "an export": (run, hash) => sample.exported(run) + hash,
};

for (const [place, link] of Object.entries(places)) {
  test(`keys step through a run in ${place}`, async (t) => {
    const run = sample.run("steps50");
    const { page } = await open(t, browser, link(run, `#/runs/${run}`));
    await showsStep(page, 0);
    const presses = { j: 1, ArrowDown: 2, k: 1, PageDown: 21, End: 49, ArrowRight: 49, Home: 0, ArrowUp: 0, G: 49 };
    for (const [key, step] of Object.entries(presses)) {
      await page.keyboard.press(key);
      await showsStep(page, step);
    }
    await page.reload();
    await showsStep(page, 49);
    await page.getByRole("tabpanel").getByText("I have read them all.").waitFor();
  });

  test(`every checkpoint has a link in ${place}`, async (t) => {
    const run = sample.run("coding");
    const { checkpoints } = JSON.parse(sample.retake("inspect", run, "--json"));
    const base = link(run, "");
    const { page } = await open(t, browser, base);
    for (const { id, step } of checkpoints) {
      await page.evaluate((hash) => location.assign(hash), `#/runs/${run}/${id}`);
      await page.getByRole("region", { name: "Selected step" }).getByText(id, { exact: true }).waitFor();
      await showsStep(page, step);
    }
    await page.evaluate((hash) => location.assign(hash), `#/runs/${run}/tool:Nothing`);
    await page.getByText(/(no call of tool|unknown checkpoint) ".*Nothing"/).waitFor();
  });

  test(`scripts, terminal output, diffs and images are shown in ${place}`, async (t) => {
    const run = sample.run("coding");
    const { page } = await open(t, browser, link(run, `#/runs/${run}/1`));
    const panel = page.getByRole("tabpanel");
    await panel.getByText("await Promise.all").first().waitFor();
    await page.getByRole("option", { name: /^6 / }).click();
    const colourOf = (text: string): Promise<string> =>
      panel.getByText(text, { exact: true }).evaluate((element) => getComputedStyle(element).color);
    assert.notEqual(await colourOf("180"), await colourOf("190"));
    await page.getByRole("option", { name: /^10 / }).click();
    await panel.getByText("TODO: 折扣按百分比计算").waitFor();
    await page.getByRole("option", { name: /^13 / }).click();
    await page.getByRole("tab", { name: "Conversation" }).click();
    const width = await panel
      .getByRole("img", { name: "From the recording" })
      .last()
      .evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth));
    assert.equal(width, 240);
    assert.equal(await page.getByRole("button", { name: "Fork from here" }).count(), place === "the page" ? 1 : 0);
  });
}

test("no view is wider than a narrow screen", async (t) => {
  const [coding, bisect] = [sample.run("coding"), sample.run("bisect")];
  const { page } = await open(t, browser, sample.link(), { viewport: { width: 420, height: 800 } });
  for (const [hash, text] of Object.entries({
    "#/runs": "analyst",
    [`#/runs/${coding}/8`]: "Fork from here",
    [`#/runs/${bisect}/bisect`]: "went wrong at step 4",
    [`#/compare/${coding}/${bisect}`]: "FindFiles",
    "#/settings/general/tools": "config.json",
  })) {
    await page.evaluate((hash) => location.assign(hash), hash);
    await page.getByText(text).filter({ visible: true }).first().waitFor();
    const overflow = await page.evaluate(() =>
      Math.max(...[...document.querySelectorAll("html, main")].map((box) => box.scrollWidth - box.clientWidth)),
    );
    assert.equal(overflow, 0, hash);
  }
});

test("the page saves the export that the command writes", async (t) => {
  const run = sample.run("coding");
  const { page } = await open(t, browser, sample.link(`#/runs/${run}`));
  await page.getByRole("button", { name: "Export" }).click();
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Save as Web page" }).click(),
  ]);
  assert.equal(saved.suggestedFilename(), `${run}.html`);
  assert.ok(readFileSync(await saved.path()).equals(readFileSync(new URL(sample.exported(run)))));
});
