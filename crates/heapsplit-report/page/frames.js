// Showing places, stacks and contexts.

import { addressOf, setting } from "page/address.js";
import { data, framesOf } from "page/data.js";
import { addressChoice, heapKey, html, link, note, size } from "page/dom.js";
import { counted, formatCount } from "page/numbers.js";

const CALLERS_SHOWN = 3;

/** @param {Place} place @returns {string} its file's name and its line */
export function positionOf(place) {
  return place.file && `${place.file.split("/").pop()}:${place.line}`;
}

/** @param {Place | null} place @returns {HTMLElement} */
export function placeName(place) {
  if (!place) return html("span", {}, "(no frames)");
  return html(
    "span",
    { class: "place", title: `${place.name}\n${place.file}` },
    html("span", { class: "function" }, place.label),
    " ",
    html("span", { class: "position" }, positionOf(place)),
  );
}

/** @param {Place[]} callers innermost first @returns {HTMLElement} */
export function callerLine(callers) {
  const names = callers.slice(0, CALLERS_SHOWN).map((it) => `← ${it.label} ${positionOf(it)}`);
  return html("div", { class: "callers" }, names.join(" "), callers.length > CALLERS_SHOWN && " …");
}

/** @param {Context} context @param {Place | null} place one of its frames @returns {Place[]} the user's own frames outside that */
export function callersOf(context, place) {
  const stack = framesOf(context).map((it) => it.place);
  // A pin's place is the profile's, which may spell its function otherwise than the module does.
  const isSame = (/** @type {Place} */ it) =>
    it === place || (place?.file && positionOf(it) === positionOf(place));
  const at = stack.findIndex(isSame);
  return at < 0 ? [] : stack.slice(at + 1).filter((it) => !it.isLibrary);
}

/** A link to a context by the user's own line, with that line's callers. @param {Context} context @returns {Content} */
export function contextName(context) {
  return [
    link(addressOf("context", { number: context.number }), placeName(context.lead)),
    callerLine(callersOf(context, context.lead)),
  ];
}

/** The heap that a context really gets. @param {Context} context @returns {Content} */
export function heapOf(context) {
  if (context.missed) return html("span", { class: "tag missed" }, `missed ${context.type}`);
  return heapKey(context.hint);
}

/** @param {Frame} frame @returns {HTMLElement} */
function frameLine({ place, copy, isInlined }) {
  return html(
    "li",
    { class: place.isLibrary ? "library" : "own" },
    placeName(place),
    isInlined && html("span", { class: "tag" }, "inlined"),
    copy > 0 && html("span", { class: "tag copy" }, `copy ${copy}`),
  );
}

/** @param {Frame} frame @returns {HTMLElement} */
function wholeLine({ place }) {
  return html(
    "li",
    {},
    place.name,
    " ",
    html("span", { class: "position" }, place.file && `${place.file}:${place.line}`),
  );
}

/** A stack, innermost first, with each run of library frames folded. @param {Context} context @returns {Content} */
export function stackOf(context) {
  const frames = framesOf(context);
  /** @type {Frame[][]} */
  const runs = [];
  const folds = (/** @type {Frame} */ frame) => frame.place.isLibrary && frame.place !== context.lead;
  for (const frame of frames) {
    const last = runs.at(-1);
    if (last && folds(last[0]) && folds(frame)) last.push(frame);
    else runs.push([frame]);
  }
  const folded = (/** @type {Frame[]} */ run) =>
    html(
      "li",
      {},
      html(
        "details",
        {},
        html("summary", {}, counted(run.length, "library frame")),
        html("ol", {}, run.map(frameLine)),
      ),
    );
  return [
    html(
      "ol",
      { id: "stack", class: "stack" },
      runs.map((run) => (folds(run[0]) ? folded(run) : frameLine(run[0]))),
    ),
    html(
      "details",
      {},
      html("summary", {}, "Whole names and paths"),
      html("ol", { id: "whole-names", class: "stack" }, frames.map(wholeLine)),
    ),
  ];
}

/** @param {Record<string, string>} others settings that change with it @returns {HTMLElement} */
export function librariesChoice(others = {}) {
  const options = [
    ["", "Folded"],
    ["shown", "Shown"],
  ];
  return addressChoice("libraries", "Library frames", options, setting("libraries") ?? "", others);
}

/** Says which contexts did not fit the page, if any. @returns {Content} */
export function leftOutNote() {
  const { contexts, bytes, depth } = data.leftOut;
  if (!contexts) return null;
  const words = note(
    `${counted(contexts, "small context")}, which allocated `,
    size(bytes),
    `, did not fit this page. The ${formatCount(depth)} largest by each size are all here. The JSON report and heapsplit explain have the rest.`,
  );
  words.id = "left-out";
  return words;
}

/** Says how much of a list did not fit the page, if any. @param {List<unknown>} list @returns {Content} */
export function cutNote({ head, length }) {
  return (
    length > head.length &&
    note(`These are the ${formatCount(head.length)} largest of ${formatCount(length)}. --json has them all.`)
  );
}
