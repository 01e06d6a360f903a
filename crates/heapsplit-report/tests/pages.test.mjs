// Uses reports as a reader would, at a desktop's width and at a phone's.
//
// `reports.rs` in the command's tests runs this, with heapsplit on the PATH, in a folder that has:
//   split.html, split.json  a build of peaks.o from heapsplit.profile, with lifetime heaps
//   same.html, same.json    a profile whose survivors come from the call that falls, with measurements,
//                           and against heapsplit.profile
//   sketch.html             a module with markup in its names, whose context 2 misses its hint
//   v1.html                 the first release's JSON report

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { after, afterEach, before, describe, test } from "node:test";
import { assertNoProblems, browser, drawn, follow, open, sizesIn, textOf, visit } from "./browser.mjs";
import { ALIKE, BUSY_SITE, largeReport } from "./large-report.mjs";

/** @typedef {import("./browser.mjs").Page} Page */

const WIDTHS = { desktop: 1280, phone: 360 };
const readJson = (/** @type {string} */ file) => JSON.parse(readFileSync(file, "utf8"));
const numberIn = (/** @type {string} */ text) => Number(text.replaceAll(",", "").match(/\d+/)?.[0]);

// It has more contexts than a page lists.
const largeJson = largeReport({ count: 153_000, depth: 4, calls: 60 });
writeFileSync("large.json", JSON.stringify(largeJson));
execSync("heapsplit show large.json --report large.html");
const [splitJson, sameJson] = ["split.json", "same.json"].map(readJson);
const pages = [];
for (const name of ["split", "same", "sketch", "v1", "large"]) pages.push(await open(`${name}.html`));
const [split, same, sketch, v1, large] = pages;

after(() => browser.close());

/** @param {string} flags @returns {any} the summary of a build with them */
function build(flags) {
  execSync(`heapsplit cc --use heapsplit.profile --json again.json ${flags} -O2 peaks.o`, { stdio: "pipe" });
  return readJson("again.json").summary;
}

/** @param {Page} page @returns {Promise<Record<string, number>>} the bytes that the sliders promise for each type */
async function promised(page) {
  const types = await page.locator("#promise .key").allInnerTexts();
  const sizes = await sizesIn(page, "#promise td:last-child");
  return Object.fromEntries(types.map((type, at) => [type, sizes[at]]).filter((it) => it[1]));
}

/** @param {Page} page @returns {Promise<string[]>} what sticks out of the window, or is too small to read */
function unreadable(page) {
  return page.evaluate(() => {
    for (const folded of document.querySelectorAll("details")) folded.open = true;
    const isBad = (/** @type {Element} */ it) => {
      const { left, right, width, height } = it.getBoundingClientRect();
      const isTiny = it.tagName === "text" && height < 11;
      return width > 0 && (left < 0 || right > document.documentElement.clientWidth || isTiny);
    };
    // The graph scrolls inside its own box.
    const all = [...document.querySelectorAll("body *:not(#graph *)")];
    return all.filter(isBad).map((it) => it.outerHTML.slice(0, 100));
  });
}

/** @param {Page} page @returns {Promise<string[]>} what reacts to the mouse or scrolls, but takes no focus */
function mouseOnly(page) {
  return page.evaluate(() => {
    const scrolls = (/** @type {Element} */ it) => /auto|scroll/.test(getComputedStyle(it).overflowX);
    const controls = [...document.querySelectorAll("main *")].filter(
      (it) => it.onclick || scrolls(it) || it.matches("a:not(#flame a), input, select, summary"),
    );
    return controls.filter((it) => it.tabIndex < 0).map((it) => it.outerHTML.slice(0, 100));
  });
}

/** @returns {{caller: number, callee: number, isHidden: boolean}[]} each edge's lines, and whether it passes behind a box */
function edgesOnPage() {
  const boxes = [...document.querySelectorAll("#graph .box")];
  const lineOf = (/** @type {string} */ key) =>
    Number(
      boxes
        .find((it) => it.dataset.key === key)
        .querySelector(".position")
        .textContent.split(":")[1],
    );
  const areas = boxes.map((it) => [it.offsetLeft, it.offsetTop, it.offsetWidth, it.offsetHeight]);
  const isInBox = (/** @type {DOMPoint} */ { x, y }) =>
    areas.some(
      ([left, top, width, height]) => x > left && x < left + width && y > top + 2 && y < top + height - 2,
    );
  return [...document.querySelectorAll("#graph .edge")].map((edge) => ({
    caller: lineOf(edge.dataset.caller),
    callee: lineOf(edge.dataset.callee),
    isHidden: Array.from({ length: 100 }, (_, at) =>
      edge.getPointAtLength((at / 99) * edge.getTotalLength()),
    ).some(isInBox),
  }));
}

for (const [device, width] of Object.entries(WIDTHS)) {
  describe(device, () => {
    before(() => Promise.all(pages.map((page) => page.setViewportSize({ width, height: 800 }))));
    afterEach(assertNoProblems);

    test("the outcome comes first, with its cost and what was measured", async () => {
      await visit(split, "#/");
      const { outlook, growth } = splitJson.summary;
      const { before, after } = outlook.estimate.trough.resident;
      assert.equal(numberIn(await textOf(split, "#verdict")), Math.round(100 * (1 - after / before)));
      assert.deepEqual(await sizesIn(split, "#estimate"), [before, after]);
      assert.match(await textOf(split, "#estimate"), /modelled/);
      assert.equal(numberIn(await textOf(split, "#cost p")), growth.instructions_added);
      assert.deepEqual(
        await sizesIn(split, "#points td:nth-child(2)"),
        outlook.timeline.points.map((it) => it.live),
      );
      assert.equal(await split.locator("#timeline .fall").count(), 1);
      assert.equal(await split.locator("#timeline .area").count(), outlook.heaps.length);

      await visit(same, "#/");
      assert.deepEqual(
        await sizesIn(same, "#measured"),
        sameJson.comparison.builds.map((it) => it.after_peak_bytes),
      );
      assert.match(await textOf(same, "#verdict"), /^No less/);
    });

    test("what pins memory is ranked, and one call that no split can help is named", async () => {
      await visit(split, "#/pins");
      assert.deepEqual(
        await sizesIn(split, "#pins td:nth-child(2)"),
        splitJson.summary.outlook.pins.map((it) => it.pinned),
      );
      assert.match(await textOf(split, "#pins tbody tr"), /item peaks.c:28.*A split can/s);
      await visit(same, "#/pins");
      assert.match(
        await textOf(same, "#pins tbody tr"),
        /← session peaks.c:27.*Splitting cannot help.* from make peaks.c:22/s,
      );
    });

    test("two recordings show what grew and what changed heap", async () => {
      await visit(same, "#/changes");
      const [most] = sameJson.changes.contexts;
      assert.deepEqual(await sizesIn(same, "#grown tr:first-child td:nth-child(3)"), [most.after.size]);
      assert.match(await textOf(same, "#moved tbody tr"), /mid-lived.*not-cold/s);
    });

    test("a build with the sliders' flags has the promised bytes, and its lifetime heaps", async () => {
      await visit(split, "#/thresholds");
      await split.locator("#density").press(device === "phone" ? "Home" : "End");
      await split.locator("#lifetime").press("ArrowRight");
      const promise = await promised(split);
      const { types } = build(await textOf(split, "#flags"));
      assert.deepEqual(Object.fromEntries(types.map((it) => [it.type, it.all.bytes])), promise);
      assert.ok(promise["mid-lived"] > 0);
      assert.equal(types.find((it) => it.type === "mid-lived").hinted.bytes, promise["mid-lived"]);
    });

    test("after Back, the sliders agree with the totals", async () => {
      await visit(sketch, "#/thresholds");
      const state = async () => [
        await sketch.inputValue("#density"),
        await textOf(sketch, "#flags"),
        await promised(sketch),
      ];
      assert.equal((await promised(sketch)).cold, 10_000);
      await sketch.locator("#density").press("Home");
      const moved = await state();
      assert.deepEqual(moved, ["0", "--cold-lifetime 200s --cold-density 0.0005", { "not-cold": 18_000 }]);
      await follow(sketch, "#to-contexts");
      await sketch.goBack();
      await drawn(sketch);
      assert.deepEqual(await state(), moved);
    });

    test("a busy site's graph has only real calls, and no edge runs behind a box", async () => {
      await visit(large, "#/sites?sort=bytes");
      assert.ok(BUSY_SITE.endsWith(await textOf(large, "#sites .function")));
      await follow(large, "#sites a");
      await large.selectOption("#libraries", "shown");
      await drawn(large);
      const edges = await large.evaluate(edgesOnPage);
      assert.ok(edges.length > 20);
      const busy = largeJson.contexts.filter((it) => it.path.at(-1)[0] === 0);
      for (const { caller, callee, isHidden } of edges) {
        const makesCall = ({ path }) =>
          path.some(([call], at) => call + 1 === caller && path[at + 1]?.[0] + 1 === callee);
        assert.ok(busy.some(makesCall) && !isHidden, `${caller} to ${callee}`);
      }
      await visit(sketch, "#/context?number=0");
      await follow(sketch, "a[href^='#/site?']");
      assert.equal(await sketch.locator(".box.copy").count(), 0);
      await sketch.selectOption("#code", "cloned");
      await drawn(sketch);
      assert.equal(await sketch.locator(".box.copy").count(), 2);
    });

    test("a large profile's lists start with the largest, and what is left out is counted", async () => {
      assert.ok(statSync("large.html").size < 10_000_000);
      const columns = {
        atPeak: [3, (it) => it.held.at_peak],
        pinned: [5, (it) => it.held.pinned],
        bytes: [6, (it) => it.bytes],
      };
      for (const [order, [column, measure]] of Object.entries(columns)) {
        await visit(large, `#/contexts?sort=${order}`);
        const largest = Float64Array.from(largeJson.contexts, measure).sort().reverse();
        assert.deepEqual(await sizesIn(large, `#contexts td:nth-child(${column})`), [
          ...largest.slice(0, 50),
        ]);
      }
      const { all } = largeJson.summary.health;
      const [listed, leftOut] = [
        numberIn(await textOf(large, "#found")),
        numberIn(await textOf(large, "#left-out")),
      ];
      assert.ok(leftOut > 0);
      assert.equal(listed + leftOut, all.contexts);
      assert.equal((await sizesIn(large, "#found"))[0] + (await sizesIn(large, "#left-out"))[0], all.bytes);
    });

    test("contexts are found by any frame, by type and by a missed hint", async () => {
      await visit(sketch, "#/contexts");
      const found = async () => (await sizesIn(sketch, "#contexts td:last-child")).join();
      await sketch.fill("#find", "SKETCH.cc:601");
      assert.equal(await found(), "9000,5000");
      await sketch.selectOption("#type", "cold");
      assert.equal(await found(), "9000");
      await sketch.fill("#find", "");
      await sketch.selectOption("#missed", "yes");
      await sketch.reload();
      await drawn(sketch);
      assert.equal(await found(), "1000");
    });

    test("a context that missed its hint says so, with the cause and the remedy", async () => {
      await visit(sketch, "#/contexts?missed=yes");
      assert.match(await textOf(sketch, "#contexts tbody tr"), /missed cold/);
      await follow(sketch, "#contexts a");
      const words = await textOf(sketch, "main");
      assert.match(words, /Missed its hint.*Cause: same stack.*Remedy: record deeper/s);
      assert.doesNotMatch(words, /Hinted/);
      await visit(sketch, "#/context?number=0");
      assert.match(await textOf(sketch, ".banner"), /^Hinted/);
    });

    test("each point of growth against hinted bytes has its exact values and its flag", async () => {
      await visit(split, "#/hints");
      const { tradeoffs } = splitJson;
      const column = async (/** @type {number} */ at) =>
        split.locator(`#steps td:nth-child(${at})`).allInnerTexts();
      assert.deepEqual(
        (await column(2)).map(numberIn),
        tradeoffs.map((it) => it.instructions_added),
      );
      assert.deepEqual(
        (await column(3)).map(numberIn),
        tradeoffs.map((it) => it.bytes_hinted),
      );
      assert.equal(await split.locator("#tradeoff circle").count(), tradeoffs.length);
      const at = device === "phone" ? 0 : tradeoffs.length - 1;
      const { growth, types } = build((await column(1))[at]);
      assert.equal(growth.instructions_added, tradeoffs[at].instructions_added);
      assert.equal(
        types.reduce((sum, it) => sum + it.hinted.bytes, 0),
        tradeoffs[at].bytes_hinted,
      );
    });

    test("Rust frames can be told apart, and those of libraries are folded", async () => {
      await visit(large, "#/context?number=0");
      const labels = await large.locator("#stack .function").allInnerTexts();
      assert.equal(new Set(labels).size, ALIKE.length + 1, labels.join("\n"));
      assert.ok(labels.includes("shop::Table<Order>::grow"), labels.join("\n"));
      assert.deepEqual(await unreadable(large), []);

      const isLibrary = ([call]) => largeJson.calls[call].places[0].file.startsWith("library/");
      const number = largeJson.contexts.findIndex(
        (it) => it.held.pinned && it.path.filter(isLibrary).length === 1,
      );
      await visit(large, `#/context?number=${number}`);
      assert.equal(await textOf(large, "#stack summary"), "1 library frame");
      assert.equal(await large.locator("#stack .function:visible").count(), 3);
    });

    test("every view fits the window, and needs no mouse", async () => {
      for (const page of [split, same, sketch, v1]) {
        const tabs = await page.locator("nav a").evaluateAll((all) => all.map((it) => it.hash));
        for (const address of [...tabs, "#/context?number=0", "#/site?call=2", "#/context?number=x"]) {
          await visit(page, address);
          assert.deepEqual([await unreadable(page), await mouseOnly(page)], [[], []], address);
        }
      }
    });

    test("the keyboard alone goes from the tabs into the flame graph, and zooms it", async () => {
      await visit(sketch, "#/outcome");
      await sketch.focus("#to-outcome");
      const focused = () =>
        sketch.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.id);
      const press = async (/** @type {string} */ keys) => {
        for (const key of keys.split(" ")) await sketch.keyboard.press(key);
        await drawn(sketch);
      };
      await press("Tab Tab Enter");
      for (let left = 10; left && !(await focused()).startsWith("all"); left--) await press("Tab");
      await press("ArrowDown ArrowRight Enter");
      assert.match(await focused(), /^m sketch.cc:1302: 4.9 KiB, 100.0% not-cold/);
      assert.match((await sketch.getAttribute("#flame :focus", "style")) ?? "", /width:100%/);
      await press("Escape");
      assert.doesNotMatch((await sketch.getAttribute("#flame :focus", "style")) ?? "", /width:100%/);
    });

    test("names that are markup stay text", async () => {
      await visit(sketch, "#/context?number=2");
      const names = await sketch.locator("#whole-names li").first().textContent();
      assert.equal(names, '</script><!--Vec<T> </script><!--Vec<T>&amp;"\\/sketch.cc:801');
      assert.equal(await textOf(large, "#name"), largeJson.summary.name);
    });
  });
}
