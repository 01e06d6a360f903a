// Two recordings side by side.

import { addressOf } from "page/address.js";
import { data, places, summary, trough } from "page/data.js";
import { heapKey, html, link, note, pagedTable, section, size, source, table } from "page/dom.js";
import { callerLine, cutNote, placeName } from "page/frames.js";

const MEANINGS = {
  held: "Its size is its live bytes at a peak or after it, whichever are more.",
  allocated: "Its size is all that it allocated, since a recording does not say what was live.",
};

/** @param {number} before @param {number} after @returns {Content} */
function difference(before, after) {
  return before === after ? "–" : [after > before ? "+" : "−", size(Math.abs(after - before))];
}

/** @param {Change} change @returns {Content[]} */
function cells({ context, places: frames, before, after }) {
  const [first, ...callers] = frames.map((it) => places[it]);
  const name = placeName(first);
  const side = (/** @type {?Side} */ it) => (it ? [heapKey(it.heap), size(it.size)] : "not seen");
  return [
    [context === null ? name : link(addressOf("context", { number: context }), name), callerLine(callers)],
    side(before),
    side(after),
    difference(before?.size ?? 0, after?.size ?? 0),
  ];
}

/** @param {string} id @param {string} title @param {List<Change>} list @returns {Content} */
function changeList(id, title, list) {
  return section(
    title,
    list.length ? pagedTable(id, ["Path", "Earlier", "Now", "Change"], list.head, cells) : note("Nothing."),
    cutNote(list),
  );
}

/** @returns {Content} */
export function changesView() {
  if (!data.changes) return null;
  const { whole, grown, shrunk, moved } = data.changes;
  const row = (/** @type {Content} */ title, /** @type {number[]} */ [before, after]) => [
    title,
    size(before),
    size(after),
    difference(before, after),
  ];
  const rows = [row("All contexts", whole.totals)];
  if (whole.trough_before && trough) {
    const both = [whole.trough_before, trough];
    rows.push(
      row(
        "Live after a peak",
        both.map((it) => it.live),
      ),
      row(
        "Pinned after a peak",
        both.map((it) => it.pinned),
      ),
      row(
        ["Resident after a peak, split", source("modelled")],
        both.map((it) => it.resident.after),
      ),
    );
  }
  return [
    section(
      ["Since ", html("span", { id: "against" }, whole.against)],
      note(
        "A path is all contexts with the same frames in your own code. ",
        MEANINGS[whole.measure],
        summary.outlook?.samples ? " Small differences between samples are chance." : null,
      ),
      table("totals", ["Bytes", "Earlier", "Now", "Change"], rows),
    ),
    changeList("grown", "What grew", grown),
    changeList("moved", "What changed heap", moved),
    changeList("shrunk", "What shrank", shrunk),
  ];
}
