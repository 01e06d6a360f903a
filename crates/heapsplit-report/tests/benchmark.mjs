// Measures the page of a large report: `npm run bench [CONTEXTS]`, with heapsplit on the PATH.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { assertNoProblems, browser, open, textOf, visit } from "./browser.mjs";
import { largeReport } from "./large-report.mjs";

const ROUNDS = 5;
const count = Number(process.argv[2] ?? 100_000);
const folder = mkdtempSync(join(tmpdir(), "heapsplit-page-"));
const [json, file] = ["report.json", "report.html"].map((name) => join(folder, name));
writeFileSync(json, JSON.stringify(largeReport({ count, depth: 20, calls: 30_000 })));
execFileSync("heapsplit", ["show", json, "--report", file]);

/** @type {Record<string, number[]>} */
const times = {};

/**
 * Gives a control a value, and times that up to the page's new layout.
 * @param {import("./browser.mjs").Page} page @param {string} id @param {string} value @returns {Promise<number>}
 */
function timeInput(page, id, value) {
  return page.locator(`#${id}`).evaluate((control, value) => {
    const start = performance.now();
    control.value = value;
    for (const event of ["input", "change"]) control.dispatchEvent(new Event(event));
    document.body.getBoundingClientRect();
    return performance.now() - start;
  }, value);
}

/** Unlike the clock, this hardly depends on what else the machine does. @param {import("./browser.mjs").Page} page @returns {Promise<number>} */
async function cpuMilliseconds(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * metrics.find((it) => it.name === "ProcessTime").value;
}

for (let round = 0; round < ROUNDS; round++) {
  const page = await open(file);
  const now = () => page.evaluate(() => (document.body.getBoundingClientRect(), performance.now()));
  (times.open ??= []).push(await now());
  (times["CPU time to open"] ??= []).push(await cpuMilliseconds(page));
  for (const view of ["flame", "contexts"]) {
    const start = await now();
    await visit(page, `#/${view}`);
    (times[`first ${view} view`] ??= []).push((await now()) - start);
  }
  if (round === 0) console.log(await textOf(page, "#found"));
  const inputs = { sort: "bytes", find: "part42.rs", type: "cold", missed: "yes" };
  for (const [id, value] of Object.entries(inputs)) (times[id] ??= []).push(await timeInput(page, id, value));
  await page.close();
}
assertNoProblems();
console.log(`page: ${(statSync(file).size / 1e6).toFixed(1)} MB`);
for (const [name, all] of Object.entries(times))
  console.log(`${name}: ${Math.round(all.sort((a, b) => a - b)[ROUNDS >> 1])} ms`);
await browser.close();
rmSync(folder, { recursive: true });
