import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import type { Locator } from "playwright-core";
import { launch, open } from "./browser.ts";
import { startSample } from "./sample.ts";

const [browser, sample] = await Promise.all([launch(), startSample(["bisect"])]);
after(() => Promise.all([browser.close(), sample.close()]));

test("a bisect is estimated, cancelled and resumed, and leads to a comparison", async (t) => {
  const { page, requests } = await open(t, browser, sample.link(`#/runs/${sample.run("bisect")}/bisect`));
  const button = (name: string): Locator => page.getByRole("button", { name, exact: true });
  const finding = page.getByRole("region", { name: "Finding" });
  // The check holds each fork for as long as this file exists. The estimate, which judges no fork, goes through.
  const hold = `${sample.home}-work/hold`;
  writeFileSync(hold, "");
  await page
    .getByLabel("Check", { exact: true })
    .fill(`case $RETAKE_RUN in fork-*) while test -e '${hold}'; do sleep 0.1; done;; esac; grep -q 4.2`);
  await page.getByLabel("Policy of look_up").selectOption("re_execute");
  await page.waitForResponse((response) => response.request().postData()?.includes("re_execute") ?? false);
  assert.ok(await button("Start bisect").isDisabled());
  assert.ok(!requests.some((url) => url.endsWith("/bisects/plan")), "typing must not run the check");

  await button("Estimate").click();
  await page.getByText(/About [\d,]+ tokens/).waitFor();
  await button("Start bisect").click();
  await finding.getByText("4 of at most 60 forks").waitFor();
  await button("Cancel bisect").click();
  await finding.getByText("interrupted").waitFor();
  rmSync(hold);

  await page.reload();
  await button("Resume…").click();
  await page.getByText("It goes on from the 4 forks already made").waitFor();
  await button("Start bisect").click();
  await finding.getByText(/settled|budget spent/).waitFor();
  await page
    .getByRole("img", { name: /went wrong at step 4/ })
    .getByText("Step 4", { exact: true })
    .waitFor();

  await page.getByRole("link", { name: "Compare with a passing fork" }).click();
  const call = page.getByRole("region", { name: "First call that differs" });
  assert.match(await call.innerText(), /query: "sales in 2023" "sales in 2024"/);
  await page
    .getByRole("button", { name: /equal steps/, expanded: false })
    .first()
    .waitFor();
});
