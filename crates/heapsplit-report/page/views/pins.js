// What holds my memory, and what do I change?

import { addressOf } from "page/address.js";
import { contexts, data, places, summary } from "page/data.js";
import { html, link, note, pagedTable, section, size, source } from "page/dom.js";
import { callerLine, callersOf, contextName, cutNote, heapOf, leftOutNote, placeName } from "page/frames.js";
import { counted } from "page/numbers.js";

const pinning = contexts.filter((it) => it.pinned).sort((a, b) => b.pinned - a.pinned);

/** @param {number} pin @returns {Content} those of its largest context */
function pinsCallers(pin) {
  const largest = pinning.find((it) => it.pin === pin);
  return largest && callerLine(callersOf(largest, places[data.pins.head[pin].place]));
}

/** @param {Place | null} place @returns {Content} */
export function oneCallAdvice(place) {
  return [
    html("b", {}, "Splitting cannot help."),
    [" What stays and what goes both come from ", placeName(place), "."],
    " Allocate the two by different calls, or copy what stays once the rest has gone.",
  ];
}

/** @param {Pin} pin @param {boolean} isLarge @returns {Content} */
function advice(pin, isLarge) {
  const contexts = counted(pin.contexts, "context");
  if (!pin.isBeyondSplitting)
    return `${contexts} whose blocks stay. A split can keep them off the pages of what falls.`;
  return isLarge
    ? oneCallAdvice(places[pin.place])
    : `What is left of ${contexts} after a fall. No split frees this, but it is little.`;
}

/** @param {Pin[]} pins the head of the report's @returns {Content} */
export function pinTable(pins) {
  const cells = (/** @type {[number, Pin]} */ [index, pin]) => [
    [
      link(addressOf("contexts", { pin: index, sort: "pinned" }), placeName(places[pin.place])),
      pinsCallers(index),
      html("div", { class: "advice" }, advice(pin, index < data.largePins)),
    ],
    size(pin.pinned),
    size(pin.live),
  ];
  return pagedTable("pins", ["Line", "Keeps resident", "Own bytes"], [...pins.entries()], cells);
}

/** @returns {Content} */
export function pinsView() {
  const cells = (/** @type {Context} */ it) => [contextName(it), heapOf(it), size(it.pinned), size(it.live)];
  return [
    section(
      ["What pins memory", source(summary.outlook?.samples ? "modelled" : "measured")],
      note(
        "An allocator gives back only whole pages. After a peak, each block that survives keeps the free space on its page resident. These are the free bytes kept in the mean fall, with one heap.",
      ),
      pinTable(data.pins.head),
      cutNote(data.pins),
    ),
    section(
      "By context",
      pagedTable("pinning", ["Context", "Heap", "Keeps resident", "Own bytes"], pinning, cells),
      leftOutNote(),
    ),
  ];
}
