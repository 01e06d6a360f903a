// The calls that allocate, and the graph of one's callers.

import { addressOf, numberSetting, setting } from "page/address.js";
import { callOf, calls, contexts, data, framesOf, measureNamed, measures } from "page/data.js";
import { addressChoice, heapKey, html, link, note, pagedTable, section, size } from "page/dom.js";
import { leftOutNote, librariesChoice, placeName } from "page/frames.js";
import { drawGraph } from "page/graph.js";
import { counted, formatCount, sum } from "page/numbers.js";
import { contextTable } from "page/views/contexts.js";

const CONTEXTS_PER_TYPE = 4;
const MOST_STEPS = 12;

/** @param {number} call @returns {Place} its innermost line of the user's, or else the function that holds it */
function placeOf(call) {
  return calls[call].find((it) => !it.isLibrary) ?? calls[call][calls[call].length - 1];
}

/** @returns {Content} */
export function sitesView() {
  /** @type {Map<number, Context[]>} */
  const byCall = new Map();
  for (const context of contexts.filter((it) => it.node))
    if (!byCall.get(callOf(context.node))?.push(context)) byCall.set(callOf(context.node), [context]);
  const [measure] = measureNamed(setting("sort"));
  const sites = [...byCall].map(([call, own]) => ({ call, own, weight: sum(own, (it) => it[measure]) }));
  sites.sort((a, b) => b.weight - a.weight);
  const cells = (/** @type {typeof sites[0]} */ { call, own }) => [
    link(addressOf("site", { call }), placeName(placeOf(call))),
    [...new Set(own.map((it) => it.type))].sort().map(heapKey),
    formatCount(own.length),
    ...measures.map(([name]) => size(sum(own, (it) => it[name]))),
  ];
  return section(
    "Allocation sites",
    html("div", { class: "controls" }, addressChoice("sort", "Sort by", measures, measure, { sites: "" })),
    leftOutNote(),
    pagedTable("sites", ["Site", "Types", "Contexts", ...measures.map((it) => it[1])], sites, cells),
  );
}

/**
 * @param {Context} context @param {boolean} isCloned @param {boolean} hasLibraries
 * @returns {import("page/graph.js").Step[]} from its allocation site outward
 */
function stepsOf(context, isCloned, hasLibraries) {
  const all = framesOf(context);
  const frames = all.slice(all.findIndex((it) => it.place === placeOf(callOf(context.node))));
  const isShown = (/** @type {number} */ at) =>
    at <= 0 || hasLibraries || !frames[at].place.isLibrary || frames[at].place === context.lead;
  return frames.flatMap(({ place, copy }, at) =>
    isShown(at) ? [{ place, copy: isCloned ? copy : 0, isIndirect: !isShown(at - 1) }] : [],
  );
}

/** @returns {Content} */
export function siteView() {
  const call = numberSetting("call") ?? -1;
  const [measure, title] = measures[0];
  const own = contexts.filter((it) => it.node && callOf(it.node) === call);
  if (!own.length) return section("No such allocation site is on this page", leftOutNote());
  own.sort((a, b) => b[measure] - a[measure] || b.bytes - a.bytes);
  const types = [...new Set(own.map((it) => it.type))];
  const drawn = types.flatMap((type) => own.filter((it) => it.type === type).slice(0, CONTEXTS_PER_TYPE));

  const [code, libraries] = [setting("code") ?? "", setting("libraries") ?? ""];
  const stacks = drawn.map((it) => stepsOf(it, code === "cloned", libraries === "shown"));
  const paths = drawn.map((it, at) => ({ type: it.type, steps: stacks[at].slice(0, MOST_STEPS) }));
  const holder = html("div", { id: "graph", tabindex: 0, role: "group", "aria-label": "Graph of callers" });
  // The boxes can be measured only once this view is in the document.
  queueMicrotask(() => drawGraph(holder, paths));
  return [
    section(
      ["Callers of ", placeName(placeOf(call))],
      html(
        "div",
        { class: "controls" },
        !data.isProfileOnly &&
          addressChoice(
            "code",
            "Code",
            [
              ["", "Before cloning"],
              ["cloned", "After cloning"],
            ],
            code,
          ),
        librariesChoice(),
      ),
      note(
        `It draws ${drawn.length} of ${counted(own.length, "context")}: up to ${CONTEXTS_PER_TYPE} of each type, the largest by “${title}”`,
        stacks.some((it) => it.length > MOST_STEPS) && `, to ${MOST_STEPS} frames`,
        ". An arrow is a call, and a dashed one passes through folded frames.",
      ),
      holder,
    ),
    section(
      "Its contexts",
      html("p", {}, link(addressOf("contexts", { site: call }), "Search and sort them")),
      leftOutNote(),
      contextTable(own),
    ),
  ];
}
