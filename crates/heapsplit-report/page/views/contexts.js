// Every context: sorted, filtered, and searched in all of its frames.

import { addressOf, amend, numberSetting, setting } from "page/address.js";
import {
  callOf,
  calls,
  contexts,
  data,
  measureNamed,
  measures,
  nodeCount,
  parentOf,
  places,
  summary,
} from "page/data.js";
import { choice, html, link, nodesOf, pagedTable, section, size } from "page/dom.js";
import { contextName, heapOf, leftOutNote, placeName } from "page/frames.js";
import { counted, formatCount, sum } from "page/numbers.js";

const BY_NAME = "name";
/** @type {Map<string, Context[]>} */
const sortedBy = new Map();
const searchTexts = places.map((it) => `${it.name} ${it.label} ${it.file}:${it.line}`.toLowerCase());

/** @returns {string} */
function chosenOrder() {
  return setting("sort") === BY_NAME ? BY_NAME : measureNamed(setting("sort"))[0];
}

/** @param {string} order @returns {Context[]} */
function sorted(order) {
  const known = sortedBy.get(order);
  if (known) return known;
  const [measure] = measureNamed(order);
  const keys = contexts.map((it) => (order === BY_NAME ? (it.lead?.label ?? "") : -it[measure]));
  const bytes = Float64Array.from(contexts, (it) => it.bytes);
  const indexes = [...keys.keys()].sort((a, b) =>
    keys[a] === keys[b] ? bytes[b] - bytes[a] : keys[a] < keys[b] ? -1 : 1,
  );
  const list = indexes.map((it) => contexts[it]);
  sortedBy.set(order, list);
  return list;
}

/** @param {string} word in lower case @returns {(context: Context) => boolean} whether any frame has it */
function mentions(word) {
  if (/^#\d+$/.test(word)) return (context) => `#${context.number}` === word;
  const inPlace = searchTexts.map((text) => text.includes(word));
  const inCall = calls.map((call) => call.some((place) => inPlace[place.index]));
  const onPath = new Uint8Array(nodeCount);
  for (let node = 1; node < nodeCount; node++)
    onPath[node] = onPath[parentOf(node)] || Number(inCall[callOf(node)]);
  return (context) => onPath[context.node] === 1;
}

/** @returns {Context[]} those that the address asks for */
function found() {
  const [type, missed] = ["type", "missed"].map(setting);
  const [pin, site] = ["pin", "site"].map(numberSetting);
  const words = (setting("find") ?? "").toLowerCase().split(/\s+/).filter(Boolean).map(mentions);
  return sorted(chosenOrder()).filter(
    (it) =>
      (!type || it.type === type) &&
      (!missed || Boolean(it.missed) === (missed === "yes")) &&
      (pin === null || it.pin === pin) &&
      (site === null || callOf(it.node) === site) &&
      words.every((isMentioned) => isMentioned(it)),
  );
}

/** @param {Context[]} list @returns {Content} */
export function contextTable(list) {
  const titles = ["Context", "Heap", ...measures.map((it) => it[1])];
  const cells = (/** @type {Context} */ it) => [
    contextName(it),
    heapOf(it),
    ...measures.map(([name]) => size(it[name])),
  ];
  return pagedTable("contexts", titles, list, cells);
}

/** Says so if a link has narrowed the list. @returns {Content} */
function scope() {
  const pin = data.pins.head[numberSetting("pin") ?? -1];
  if (!pin && numberSetting("site") === null) return null;
  const words = pin
    ? ["Only those that pin memory from ", placeName(places[pin.place])]
    : "Only those of one allocation site";
  return html("p", {}, words, ". ", link(addressOf("contexts"), "Show all"));
}

/** @returns {Content} */
export function contextsView() {
  const [count, results] = [html("p", { id: "found", class: "quiet", role: "status" }), html("div", {})];
  const refresh = () => {
    const list = found();
    const all = counted(summary.health.all.contexts, "context");
    count.replaceChildren(
      `${formatCount(list.length)} of ${all}, which allocated `,
      size(sum(list, (it) => it.bytes)),
    );
    results.replaceChildren(...nodesOf(contextTable(list)));
  };
  const change = (/** @type {string} */ name) => (/** @type {string} */ value) => {
    amend({ [name]: value, contexts: "" });
    refresh();
  };
  const search = html("input", {
    id: "find",
    type: "search",
    value: setting("find") ?? "",
    placeholder: "Any function, file:line or #number",
  });
  search.oninput = () => change("find")(search.value);
  const types = [["", "Any"], ...summary.types.map((it) => [it.type, it.type])];
  const fates = [
    ["", "Any"],
    ["yes", "Missed"],
    ["no", "Not missed"],
  ];
  refresh();
  return section(
    "Contexts",
    html(
      "div",
      { class: "controls" },
      html("label", { class: "wide" }, "Search", search),
      choice("type", "Type", types, setting("type") ?? "", change("type")),
      !data.isProfileOnly && choice("missed", "Hint", fates, setting("missed") ?? "", change("missed")),
      choice("sort", "Sort by", [...measures, [BY_NAME, "Name"]], chosenOrder(), change("sort")),
    ),
    scope(),
    count,
    leftOutNote(),
    results,
  );
}
