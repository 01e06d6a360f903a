// Drives a report in headless Chromium as a user would, and compares its figures with the JSON's.
//
//   node drive-page.mjs REPORT.html REPORT.json [SCREENSHOT.png [light|dark]]
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {{contexts: number, bytes: number}} Tally */

const [pagePath, jsonPath, screenshot, scheme] = process.argv.slice(2);
/** @type {{types: {type: string, all: Tally, hinted: Tally}[], missed: Tally[], thresholds: {cold_touched: ?number}, growth: Record<string, number>}} */
const summary = JSON.parse(readFileSync(jsonPath, "utf8")).summary;

/** @param {string} text such as "8.8 KiB" @param {number} bytes @returns {void} */
function assertBytes(text, bytes) {
  const [, number, prefix] = /([\d.]+) ([KMG]?)i?B/.exec(text) ?? [];
  const unit = 1024 ** ["", "K", "M", "G"].indexOf(prefix);
  assert.ok(Math.abs(Number(number) * unit - bytes) <= 0.051 * unit, `${text} is not ${bytes} bytes`);
}

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({
  viewport: { width: 1280, height: 900 },
  colorScheme: scheme === "dark" ? "dark" : "light",
});
/** @type {string[]} */
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => problems.push(message.text()));
page.on(
  "request",
  (request) => request.url().startsWith("file:") || problems.push(`fetched ${request.url()}`),
);
const started = performance.now();
await page.goto(pathToFileURL(pagePath).href);
console.log(`opened in ${Math.round(performance.now() - started)} ms`);
if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
const text = (/** @type {string} */ selector) => page.locator(selector).first().innerText();
const count = (/** @type {string} */ selector) => page.locator(selector).count();
assert.deepEqual(problems, []);

const cold = summary.types.find((total) => total.type === "cold");
assert.ok(cold);
assertBytes(
  await text("#hinted .quiet"),
  summary.types.reduce((sum, total) => sum + total.hinted.bytes, 0),
);
const [copies, added, bound] = ((await text("#growth .quiet")).replaceAll(",", "").match(/\d+/g) ?? []).map(
  Number,
);
assert.deepEqual(
  [copies, added, bound],
  ["copies", "instructions_added", "lower_bound"].map((key) => summary.growth[key]),
);
for (const [row, total] of summary.types.entries())
  assertBytes(await text(`#types tr:nth-child(${row + 2}) td:nth-child(3)`), total.all.bytes);
for (const [row, miss] of summary.missed.entries())
  assertBytes(await text(`#missed tr:nth-child(${row + 2}) td:nth-child(3)`), miss.bytes);

if (summary.thresholds.cold_touched === null) assertBytes(await text("#what-if b"), cold.all.bytes);
await page.locator("#lifetime").press("End");
assertBytes(await text("#what-if b"), 0);
assert.equal(await count("#tradeoff .curve"), 1);

const whole = await text("#frame-detail");
const frame = page.locator("#flame button").nth(1);
const label = await frame.getAttribute("aria-label");
await frame.click();
assert.equal(await page.locator("#flame :focus").getAttribute("aria-label"), label);
assert.match((await page.locator("#flame :focus").getAttribute("style")) ?? "", /width:100%/);
await page.keyboard.press("ArrowUp");
assert.equal(await page.locator("#flame :focus").getAttribute("aria-label"), whole);
await page.keyboard.press("Escape");

assert.equal(await count("#before rect.copy"), 0);
assert.ok((await count("#after rect.copy")) > 0);
await page.getByRole("button", { name: "Missed" }).press("Enter");
const name = await text("#sites tbody button");
await page.locator("#sites tbody button").first().press("Enter");
assert.ok((await text("#site-name")).endsWith(await text("#sites .chosen td:nth-child(2)")));
await page.fill("#search", name);
assert.equal(await text("#sites tbody button"), name);
await page.fill("#search", "no such site");
assert.equal(await count("#sites tbody tr"), 0);

assert.deepEqual(problems, []);
console.log(`site: ${name}\n${await text("#folded")}`);
await browser.close();
