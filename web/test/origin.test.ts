import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, open, startSite } from "./browser.ts";
import { startSample } from "./sample.ts";

const [sample, browser, site] = await Promise.all([startSample(["demo"]), launch(), startSite()]);
after(() => Promise.all([browser.close(), sample.close(), site.close()]));

const run = sample.run("demo");
const fork = JSON.stringify({ from: "4", allTools: "reuse_result" });
const countRuns = (): number => JSON.parse(sample.retake("runs", "--json")).length;

test("another site in the same browser can neither read a run nor start a fork", async (t) => {
  const { page } = await open(t, browser, sample.link(`#/runs/${run}`));
  await page.getByText("generate_chart_option").first().waitFor();
  const before = countRuns();
  const other = await page.context().newPage();
  await other.goto(site.origin);

  const api = `${sample.origin}/api/v1/runs/${run}`;
  const read = await other.evaluate(
    async ({ api, fork, token }) => {
      const json = { "Content-Type": "application/json" };
      // Even the token is of no use to it.
      const bearer = { Authorization: `Bearer ${token}` };
      const tries = [
        fetch(api, { credentials: "include" }),
        fetch(api, { credentials: "include", mode: "no-cors" }),
        fetch(api, { headers: bearer }),
        fetch(`${api}/forks`, { method: "POST", body: fork, credentials: "include", mode: "no-cors" }),
        fetch(`${api}/forks`, { method: "POST", body: fork, credentials: "include", headers: json }),
        fetch(`${api}/forks`, { method: "POST", body: fork, headers: { ...json, ...bearer } }),
      ];
      const texts = await Promise.all(tries.map((sent) => sent.then((answer) => answer.text()).catch(() => "")));
      return texts.join("") + JSON.stringify(localStorage) + document.cookie;
    },
    { api, fork, token: sample.token },
  );
  assert.equal(read, "{}");

  await other.setContent(`<form method="post" enctype="text/plain" action="${api}/forks"><button>Send</button></form>`);
  const [posted] = await Promise.all([other.waitForResponse(`${api}/forks`), other.getByRole("button").click()]);
  assert.equal(posted.status(), 403);
  assert.equal(countRuns(), before);

  // The same request from the page's own origin shows that nothing else was wrong with it.
  await page.evaluate(
    ({ api, fork, token }) => {
      const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
      return fetch(`${api}/forks`, { method: "POST", body: fork, headers }).then((answer) => answer.text());
    },
    { api, fork, token: sample.token },
  );
  assert.equal(countRuns(), before + 1);
});

test("another site cannot frame the page", async (t) => {
  const context = await browser.newContext();
  t.after(() => context.close());
  const page = await context.newPage();
  await page.goto(site.origin);
  const refusal = page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
  await page.setContent(`<iframe src="${sample.link()}"></iframe>`);
  await refusal;
  assert.equal(await page.frameLocator("iframe").locator("#app").count(), 0);
});

test("the token leaves the address, and a browser without it is shown no run", async (t) => {
  const { page } = await open(t, browser, sample.link(`#/runs/${run}`));
  await page.getByText("generate_chart_option").first().waitFor();
  assert.ok(!page.url().includes(sample.token));
  const stranger = await open(t, browser, page.url());
  await stranger.page.getByText("retake ui", { exact: true }).waitFor();
  assert.equal(await stranger.page.getByText("generate_chart_option").count(), 0);
});
