// Making elements. Strings become text nodes, so no name is ever read as markup.

import { amended, numberSetting } from "page/address.js";
import { formatBytes, formatCount } from "page/numbers.js";

const ROWS_PER_PAGE = 50;

/** @param {Content} content @returns {(Node | string)[]} */
export function nodesOf(content) {
  if (Array.isArray(content)) return content.flatMap(nodesOf);
  return content ? [content] : [];
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Content} content @returns {E} */
function filled(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes))
    if (value !== false) element.setAttribute(name, String(value));
  element.append(...nodesOf(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Content[]} content @returns {HTMLElementTagNameMap[T]}
 */
export function html(tag, attributes, ...content) {
  return filled(document.createElement(tag), attributes, content);
}

/** @param {string} tag @param {Attributes} attributes @param {Content[]} content @returns {SVGElement} */
export function svg(tag, attributes, ...content) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @param {Content} title @param {Content[]} content @returns {HTMLElement} */
export function section(title, ...content) {
  return html("section", {}, html("h2", { tabindex: -1 }, title), content);
}

/** @param {Content[]} content @returns {HTMLElement} */
export function note(...content) {
  return html("p", { class: "quiet" }, content);
}

/** @param {string} href @param {Content[]} content @returns {HTMLElement} */
export function link(href, ...content) {
  return html("a", { href }, content);
}

/** @param {string} text @returns {HTMLElement} */
export function code(text) {
  return html("code", {}, text);
}

/** A size, which keeps its exact value for a tooltip and for scripts. @param {number} bytes @returns {HTMLElement} */
export function size(bytes) {
  return html("data", { value: bytes, title: `${formatCount(bytes)} bytes` }, formatBytes(bytes));
}

/** @param {string} type @returns {HTMLElement} a heap's name, after its colour */
export function heapKey(type) {
  return html("span", { class: `key ${type}` }, type);
}

/** @param {"measured" | "modelled" | "sampled"} kind @returns {HTMLElement} where a figure comes from */
export function source(kind) {
  return html("span", { class: `tag ${kind}` }, kind);
}

/** Each cell also has its column's title, which a narrow window shows. @param {string} id @param {string[]} titles @param {Content[][]} rows @returns {HTMLElement} */
export function table(id, titles, rows) {
  const head = titles.map((title) => html("th", { scope: "col" }, title));
  const body = rows.map((cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html("td", { "data-title": titles[column] }, cell)),
    ),
  );
  return html("table", { id }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
}

/**
 * One page of a long table, with links to its neighbours. The address has its first row under its `id`.
 * @template T
 * @param {string} id @param {string[]} titles @param {T[]} items @param {(item: T) => Content[]} cells @returns {Content}
 */
export function pagedTable(id, titles, items, cells) {
  const asked = numberSetting(id) ?? 0;
  const start = asked < items.length ? asked : 0;
  const end = Math.min(start + ROWS_PER_PAGE, items.length);
  const step = (/** @type {string} */ text, /** @type {number} */ row) =>
    html("a", { id: `${id}-${text}`, href: amended({ [id]: row || "" }) }, text);
  return [
    items.length > 0 && table(id, titles, items.slice(start, end).map(cells)),
    items.length > ROWS_PER_PAGE &&
      html(
        "p",
        { class: "bar" },
        `Rows ${formatCount(start + 1)} to ${formatCount(end)} of ${formatCount(items.length)}`,
        start > 0 && step("Previous", Math.max(0, start - ROWS_PER_PAGE)),
        end < items.length && step("Next", end),
      ),
  ];
}

/**
 * @param {string} id @param {string} title @param {string[][]} options each a value and its text
 * @param {string} chosen @param {(value: string) => void} choose @returns {HTMLElement}
 */
export function choice(id, title, options, chosen, choose) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  const select = html("select", { id }, items);
  select.onchange = () => choose(select.value);
  return html("label", {}, title, select);
}

/** A choice that goes to another address. @param {string} name its setting @param {string} title @param {string[][]} options @param {string} chosen @param {Record<string, string>} others settings that change with it @returns {HTMLElement} */
export function addressChoice(name, title, options, chosen, others = {}) {
  return choice(name, title, options, chosen, (value) =>
    location.assign(amended({ ...others, [name]: value })),
  );
}
