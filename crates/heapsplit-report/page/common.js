/* exported data, byId, html, svg, formatBytes, formatShare, formatWeight, weightOf, totalWeight, functionOf, positionOf, briefName */
"use strict";

/**
 * @typedef {{contexts: number, bytes: number}} Tally
 * @typedef {{type: string, hint: string, bytes: number, number: ?number, count: number, path: [number, number][]}} Row
 * @typedef {{
 *   summary: {
 *     name: string,
 *     thresholds: ?{cold_lifetime: number, cold_density: number, cold_touched: ?number, description: string},
 *     types: {type: string, all: Tally, hinted: Tally}[],
 *     missed: (Tally & {detail: ?string})[],
 *     growth: {copies: number, instructions_before: number, instructions_added: number, lower_bound: number},
 *     health: {all: Tally, matched: Tally, cut_short: Tally},
 *     notes: string[],
 *   },
 *   causes: [string, string][],
 *   tradeoffs: {instructions_added: number, bytes_hinted: number}[],
 *   names: string[],
 *   calls: [number, number, ?number][],
 *   rows: Row[],
 *   folded: number,
 *   stepsPerDecade: number,
 *   cells: {lifetime: number, density: number, type: string, bytes: number}[],
 * }} PageData
 * @typedef {Record<string, string | number>} Attributes
 */

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

/**
 * Strings become text nodes, so no name is ever read as markup.
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {(Node | string)[]} children @returns {E}
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children @returns {HTMLElement} */
function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children @returns {SVGElement} */
function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {number} bytes @returns {string} */
function formatBytes(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** power).toFixed(1)} ${" KMGTPE"[power]}iB`;
}

/** @param {number} part @param {number} whole @returns {string} */
function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return percent >= 99.95 && percent < 100 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

/** Annotations may have no sizes. Then contexts are counted instead. */
const hasSizes = data.summary.health.all.bytes > 0;

/** @param {Tally | Row} item @returns {number} */
function weightOf(item) {
  if (hasSizes) return item.bytes;
  return "count" in item ? item.count : item.contexts;
}

/** @param {(Tally | Row)[]} items @returns {number} */
function totalWeight(items) {
  return items.reduce((sum, item) => sum + weightOf(item), 0);
}

/** @param {number} weight @returns {string} */
function formatWeight(weight) {
  return hasSizes ? formatBytes(weight) : `${weight} contexts`;
}

/** @param {number} call @returns {string} */
function functionOf(call) {
  return data.names[data.calls[call][0]];
}

/** @param {number} call @returns {string} */
function positionOf(call) {
  return data.names[data.calls[call][1]];
}

/** The last two parts of a name, without parameters or type arguments. @param {string} name @returns {string} */
function briefName(name) {
  let brief = name.replace(/^<(.*?)(?: as .*)?>::(?=[^>]*$)/, "$1::").replace("(anonymous namespace)::", "");
  for (let before = ""; before !== brief;) {
    before = brief;
    brief = brief.replace(/(::)?<[^<>]*>|\([^()]*\)( const)?/g, "");
  }
  return brief.trim().split(" ").pop()?.split("::").slice(-2).join("::") || name;
}
