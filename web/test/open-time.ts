// Prints, as JSON, how many milliseconds each of some runs took to open. BenchmarkPage runs it.
import { laptop, launch } from "./browser.ts";
import { startSample } from "./sample.ts";

const rounds = 15;
const [sample, browser] = await Promise.all([startSample(["steps50", "steps5000"]), launch()]);

/** Runs in the page: the time from the start of navigation to the frame after the step is drawn in both columns. */
function watch(): void {
  const parts = ['[role="option"][aria-selected="true"]', '[aria-label="Selected step"] [role="tabpanel"] > *'];
  const observer = new MutationObserver(() => {
    if (!parts.every((part) => document.querySelector(part))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => console.log(`drawn ${performance.now()}`)));
  });
  observer.observe(document, { childList: true, subtree: true });
}

async function time(hash: string): Promise<number> {
  const context = await browser.newContext({ viewport: laptop });
  await context.addInitScript(watch);
  const page = await context.newPage();
  const [drawn] = await Promise.all([
    page.waitForEvent("console", (message) => message.text().startsWith("drawn ")),
    // The server must be idle before the next round.
    page.waitForResponse(/\/outline$/),
    page.goto(sample.link(hash)),
  ]);
  await context.close();
  return Number(drawn.text().split(" ")[1]);
}

try {
  const times: Record<string, number[]> = {};
  for (let round = 0; round < rounds; round++) {
    for (const steps of [50, 5000]) {
      const run = `#/runs/${sample.run(`steps${steps}`)}`;
      for (const [name, hash] of Object.entries({ open: run, last_step: `${run}/${steps - 1}` })) {
        const key = `${name}@${steps}`;
        times[key] = [...(times[key] ?? []), await time(hash)];
      }
    }
  }
  console.log(JSON.stringify(times));
} finally {
  await Promise.all([browser.close(), sample.close()]);
}
