// Opening a report in headless Chromium.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});

/** Whatever any page logged, threw, or tried to fetch. @type {string[]} */
const problems = [];

/** @returns {void} */
export function assertNoProblems() {
  assert.deepEqual(problems.splice(0), []);
}

/** @param {string} file @returns {Promise<Page>} once it has drawn its first view */
export async function open(file) {
  const page = await browser.newPage();
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (it) => /^(file|data|blob):/.test(it.url()) || problems.push(`fetched ${it.url()}`));
  await page.goto(pathToFileURL(file).href);
  await drawn(page);
  return page;
}

/** Waits until the page shows what its address names. @param {Page} page @returns {Promise<void>} */
export async function drawn(page) {
  await page.waitForFunction(() => document.getElementById("view")?.dataset.address === location.hash);
}

/** Draws a view anew. @param {Page} page @param {string} address @returns {Promise<void>} */
export async function visit(page, address) {
  await page.evaluate((hash) => {
    history.pushState(null, "", hash);
    dispatchEvent(new HashChangeEvent("hashchange"));
  }, address);
}

/** Presses Enter on the first such link. @param {Page} page @param {string} selector @returns {Promise<void>} */
export async function follow(page, selector) {
  await page.locator(selector).first().press("Enter");
  await drawn(page);
}

/** @param {Page} page @param {string} selector @returns {Promise<number[]>} the exact sizes in those elements */
export function sizesIn(page, selector) {
  return page.locator(`${selector} data`).evaluateAll((all) => all.map((it) => Number(it.value)));
}

/** @param {Page} page @param {string} selector @returns {Promise<string>} */
export function textOf(page, selector) {
  return page.locator(selector).first().innerText();
}
