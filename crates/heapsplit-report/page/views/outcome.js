// What will I gain, and what does it cost?

import { addressOf } from "page/address.js";
import { data, summary, trough } from "page/data.js";
import { code, heapKey, html, link, note, section, size, source, table } from "page/dom.js";
import { counted, formatBytes, formatCount, formatSaving, formatShare, sum } from "page/numbers.js";
import { drawMeasuredRuns, drawTimeline } from "page/timeline.js";
import { pinTable } from "page/views/pins.js";

const PINS_SHOWN = 3;
const { outlook, growth } = summary;

/** @returns {string} */
function verdict() {
  if (trough && !data.whyNoGain)
    return `About ${formatSaving(trough.resident)} less resident memory after a peak`;
  return trough ? "No less resident memory after a peak" : "No estimate of the memory after a peak";
}

/** @returns {string} */
function verdictsBasis() {
  if (data.whyNoGain) return `Why: ${data.whyNoGain}.`;
  if (!outlook)
    return "An estimate needs a profile from heapsplit's recorder or sampler, and a build on heapsplit's own heaps.";
  const hints = data.isProfileOnly ? "if every hint is delivered" : "with the hints that this build delivers";
  return `This is an estimate for the recorded load, ${hints}, against the same allocator with one heap.`;
}

/** @param {string} id @param {Content} title @param {Content[]} content @returns {HTMLElement} */
function card(id, title, ...content) {
  return html("div", { id, class: "card" }, html("h3", {}, title), content);
}

/** The estimate and the measurements, on one scale. @returns {Content} */
function residentCards() {
  const builds = data.comparison?.builds ?? [];
  const most = Math.max(
    1,
    ...Object.values(trough?.resident ?? {}),
    ...builds.map((it) => it.after_peak_bytes),
  );
  const bar = (/** @type {string} */ title, /** @type {number} */ bytes, /** @type {string} */ style) =>
    html(
      "div",
      { class: "meter" },
      html("span", {}, title),
      html("b", {}, size(bytes)),
      html("i", { class: style, style: `width:${(100 * bytes) / most}%` }),
    );
  return [
    trough &&
      card(
        "estimate",
        ["Resident after a peak", source("modelled")],
        bar("One heap", trough.resident.before, "one-heap"),
        bar("Split", trough.resident.after, "split"),
      ),
    builds.length > 0 &&
      card(
        "measured",
        ["Resident after a peak", source("measured")],
        builds.map((it, at) =>
          bar(it.name + (it.failure ? " (failed)" : ""), it.after_peak_bytes, `build-${at % 4}`),
        ),
      ),
  ];
}

/** @returns {HTMLElement} */
function costCard() {
  if (data.isProfileOnly)
    return card("cost", "Cost in code", note("A build knows this: give it ", code("--report"), " too."));
  const missed = sum(summary.missed, (it) => it.contexts);
  return card(
    "cost",
    "Cost in code",
    html("strong", {}, `+${formatShare(growth.instructions_added, growth.instructions_before)}`),
    note(
      `${counted(growth.instructions_added, "instruction")} in ${counted(growth.copies, "copy", "copies")} of functions`,
    ),
    missed > 0 &&
      link(
        addressOf("contexts", { missed: "yes", sort: "bytes" }),
        `${counted(missed, "context")} missed a hint`,
      ),
  );
}

/** @returns {Content} */
function touchedCard() {
  if (!outlook || !data.touchesLess) return null;
  const { touched } = outlook.estimate;
  return card(
    "touched",
    ["Pages touched", source("modelled")],
    html("strong", {}, `−${formatSaving(touched)}`),
    note(
      `${formatBytes(touched.after)} in place of ${formatBytes(touched.before)}, in a thirtieth of the run`,
    ),
  );
}

/** Annotations may have no sizes, and then contexts are counted. @returns {Content} */
function hintedCard() {
  const asking = summary.types.filter((it) => it.type !== "not-cold");
  if (data.isProfileOnly || trough || !asking.length) return null;
  const unit = summary.health.all.bytes ? "bytes" : "contexts";
  const [hinted, all] = [sum(asking, (it) => it.hinted[unit]), sum(asking, (it) => it.all[unit])];
  return card(
    "hinted",
    "Hinted",
    html("strong", {}, formatShare(hinted, all)),
    note(
      `of the ${unit === "bytes" ? formatBytes(all) : counted(all, "context")} that asked for another heap`,
    ),
  );
}

/** @param {Outlook} outlook @returns {Content} */
function recording({ timeline, heaps = [], samples }) {
  const kind = samples ? "sampled" : "measured";
  const titles = ["Heap", ...(trough ? ["Live at a peak", "Live after it"] : ["Live at the end"])];
  const rows = heaps.map((it) => [
    heapKey(it.type),
    ...(trough ? [it.at_peak, it.live] : [it.live]).map(size),
  ]);
  return section(
    "Memory over the recording",
    trough &&
      html(
        "p",
        { id: "falls" },
        `${counted(trough.falls, "fall")}, from `,
        [size(trough.live_at_peak), " to ", size(trough.live), " live", trough.falls > 1 && " on average"],
        [". With one heap, ", size(trough.pinned), " more stays resident."],
        samples ? ` These are estimates from ${formatCount(samples)} samples.` : null,
      ),
    timeline
      ? drawTimeline(timeline, heaps, Boolean(samples))
      : note("This profile has no timeline. Record again to get one."),
    rows.length > 0 && [html("h3", {}, "By heap", source(kind)), table("heaps", titles, rows)],
  );
}

/** @param {Comparison} comparison @returns {Content} */
function measurements({ builds, verdict, warnings }) {
  const rows = builds.map((it) => [it.name, size(it.peak_bytes), size(it.after_peak_bytes)]);
  return section(
    ["What compare found", source("measured")],
    html("p", { id: "ship" }, html("b", {}, verdict.summary)),
    bullets([...verdict.reasons, ...warnings]),
    drawMeasuredRuns(builds),
    table("builds", ["Build", "Resident at the peak", "Resident after it"], rows),
  );
}

/** @param {string[]} lines @returns {HTMLElement} */
function bullets(lines) {
  return html(
    "ul",
    {},
    lines.map((line) => html("li", {}, line)),
  );
}

/** @returns {Content} */
export function outcomeView() {
  return [
    section(
      html("span", { id: "verdict" }, verdict()),
      note(verdictsBasis(), data.comparison && " The measurements are for the load that compare ran."),
      html("div", { class: "cards" }, residentCards(), hintedCard(), costCard(), touchedCard()),
    ),
    outlook && recording(outlook),
    data.largePins > 0 &&
      section(
        ["What pins the most", source(outlook?.samples ? "modelled" : "measured")],
        pinTable(data.pins.head.slice(0, Math.min(PINS_SHOWN, data.largePins))),
        html("p", {}, link(addressOf("pins"), `All that pins memory: ${counted(data.pins.length, "line")}`)),
      ),
    data.comparison && measurements(data.comparison),
    summary.notes.length > 0 && section("Notes", bullets(summary.notes)),
  ];
}
