// One context: its fate, its figures and its stack.

import { addressOf, numberSetting } from "page/address.js";
import { callOf, contexts, data, measures, places, summary } from "page/data.js";
import { heapKey, html, link, note, section, size } from "page/dom.js";
import { leftOutNote, placeName, stackOf } from "page/frames.js";
import { rounded } from "page/numbers.js";
import { oneCallAdvice } from "page/views/pins.js";

/** @param {string} style @param {Content[]} lines @returns {HTMLElement} */
function banner(style, ...lines) {
  const paragraphs = lines.map((line) => line && html("p", {}, line));
  return html("div", { class: `banner ${style}` }, paragraphs);
}

/** @param {Context} context @returns {HTMLElement} */
function fate({ type, hint, missed, reason }) {
  const why = reason && `It ${reason}.`;
  if (missed)
    return banner(
      "missed",
      [html("b", {}, "Missed its hint."), ` It asks for the ${type} heap, and gets `, heapKey(hint)],
      [html("b", {}, "Cause: "), missed.cause, missed.detail && ` (${missed.detail})`],
      [html("b", {}, "Remedy: "), missed.remedy],
    );
  if (hint !== type)
    return banner(
      "missed",
      [html("b", {}, "Outvoted."), ` It is ${type}, and gets `, heapKey(hint)],
      "It has the same stack as far more bytes of that type. Raise --min-share to keep it out.",
    );
  if (hint === "not-cold") return banner("", [html("b", {}, "Asks for no hint. "), why]);
  return banner(hint, [html("b", {}, data.isProfileOnly ? "Would get " : "Hinted "), heapKey(hint), why]);
}

/** @param {Context} context @returns {HTMLElement} */
function figures(context) {
  const { lifetime, density, touched } = context;
  /** @type {[string, Content][]} */
  const all = [
    ...measures.map(([name, title]) => /** @type {[string, Content]} */ ([title, size(context[name])])),
    ["Mean lifetime", lifetime !== null && `${lifetime} s`],
    ["Accesses per byte per second", density !== null && String(density)],
    ["Touched in", touched !== null && `${rounded(100 * touched)}% of the run`],
  ];
  const known = all.filter((it) => it[1]);
  return html(
    "dl",
    {},
    known.map(([title, value]) => html("div", {}, html("dt", {}, title), html("dd", {}, value))),
  );
}

/** @returns {Content} */
export function contextView() {
  const number = numberSetting("number");
  const context = contexts.find((it) => it.number === number);
  if (!context) return section("No such context is on this page", leftOutNote());
  const pin = data.pins.head[context.pin ?? -1];
  return [
    section(
      [`Context ${context.number}: `, placeName(context.lead)],
      fate(context),
      context.isBeyondSplitting &&
        banner(
          "advice",
          ["It keeps ", size(context.pinned), " of free memory resident."],
          oneCallAdvice(pin ? places[pin.place] : context.lead),
        ),
      figures(context),
      note(
        summary.thresholds
          ? `The rule: ${summary.thresholds.description}.`
          : "Its type is an annotation in the module.",
      ),
    ),
    context.node > 0 &&
      section(
        "Its stack, from the allocation outward",
        stackOf(context),
        html(
          "p",
          {},
          link(addressOf("site", { call: callOf(context.node) }), "All callers of its allocation site"),
        ),
      ),
  ];
}
