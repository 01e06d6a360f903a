// What asks for each heap, what was missed, and what less code would buy.

import { addressOf } from "page/address.js";
import { bytesAxis, drawAxes, drawLine, linearAxis } from "page/chart.js";
import { data, summary } from "page/data.js";
import { code, heapKey, html, link, note, pagedTable, section, size, source, svg, table } from "page/dom.js";
import { counted, formatBytes, formatCount, formatShare } from "page/numbers.js";

const { health, growth, outlook } = summary;

/** By bytes, or by contexts where annotations have no sizes. @param {Tally} part @param {Tally} whole @returns {string} */
function shareOf(part, whole) {
  return whole.bytes ? formatShare(part.bytes, whole.bytes) : formatShare(part.contexts, whole.contexts);
}

/** @returns {Content} */
function types() {
  const titles = ["Type", "Contexts", "Allocated", "Share", ...(data.isProfileOnly ? [] : ["Hinted"])];
  const rows = summary.types.map(({ type, all, hinted }) => [
    link(addressOf("contexts", { type }), heapKey(type)),
    formatCount(all.contexts),
    size(all.bytes),
    shareOf(all, health.all),
    ...(data.isProfileOnly ? [] : [type === "not-cold" ? "–" : shareOf(hinted, all)]),
  ]);
  const fate = outlook?.keeps_all_heaps ? "but is kept" : "and is left out";
  return section(
    "What asks for each heap",
    note(
      summary.thresholds
        ? `The rule: ${summary.thresholds.description}.`
        : "The types are the module's annotations.",
    ),
    table("types", titles, rows),
    outlook?.heaps_not_paying.map((heap) => note(`A ${heap} heap would not pay, ${fate} (see --heaps).`)),
  );
}

/** @returns {Content} */
function misses() {
  const rows = summary.missed.map((miss, at) => [
    [data.causes[at][0], miss.detail && ` (${miss.detail})`, note(`Remedy: ${data.causes[at][1]}`)],
    formatCount(miss.contexts),
    size(miss.bytes),
  ]);
  return section(
    "What missed its hint",
    note(
      `${shareOf(health.matched, health.all)} of the profile matches the program`,
      health.cut_short.contexts > 0 && `, ${shareOf(health.cut_short, health.all)} only in its inner frames`,
      ".",
      summary.outvoted.contexts > 0 &&
        ` ${counted(summary.outvoted.contexts, "context")} got another type's hint under --min-share.`,
    ),
    rows.length
      ? [
          table("misses", ["Cause", "Contexts", "Allocated"], rows),
          html("p", {}, link(addressOf("contexts", { missed: "yes", sort: "bytes" }), "List them")),
        ]
      : html("p", {}, "Nothing was missed."),
  );
}

/** @param {PageData["tradeoffs"]} steps @returns {Content} */
function tradeoffs(steps) {
  const [mostAdded, mostHinted] = steps[steps.length - 1];
  const chart = drawAxes(
    "tradeoff",
    linearAxis("instructions added", mostAdded, formatCount),
    bytesAxis("bytes hinted", mostHinted),
  );
  drawLine(
    chart,
    "line split",
    steps.flatMap(([added, hinted], at) => [
      [added, steps[at - 1]?.[1] ?? 0],
      [added, hinted],
    ]),
  );
  for (const [added, hinted, flag] of steps) {
    const words = `${flag}: ${counted(added, "instruction")}, ${counted(hinted, "byte")} hinted`;
    chart.picture.append(
      svg(
        "circle",
        { class: "step", cx: chart.x(added), cy: chart.y(hinted), r: 4 },
        svg("title", {}, words),
      ),
    );
  }
  const cells = (/** @type {typeof steps[0]} */ [added, hinted, flag]) => [
    code(flag),
    formatCount(added),
    formatCount(hinted),
    `${formatBytes(hinted)}, ${formatShare(hinted, mostHinted)}`,
  ];
  return [
    html("h3", {}, "Bytes hinted against growth", source("modelled")),
    note(
      "The last point is this build. The others are estimates, since a build with a lower limit plans anew.",
    ),
    chart.picture,
    pagedTable("steps", ["Flag", "Instructions added", "Bytes hinted", "That is"], steps, cells),
  ];
}

/** @returns {Content} */
function cost() {
  const [added, hinted] = data.tradeoffs.at(-1) ?? [0, 0];
  return section(
    "Cost in code",
    html(
      "p",
      { id: "growth" },
      `${counted(growth.copies, "copy", "copies")} of functions, with ${counted(growth.instructions_added, "instruction")} on top of ${formatCount(growth.instructions_before)}. `,
      `The lower bound is ${formatCount(growth.lower_bound)}.`,
    ),
    added > 0 && hinted > 0 && tradeoffs(data.tradeoffs),
  );
}

/** @returns {Content} */
export function hintsView() {
  return [types(), !data.isProfileOnly && [misses(), cost()]];
}
