// Axes, and lines on them. A chart is drawn for the window's width, so its text keeps its size.

import { html, svg } from "page/dom.js";
import { formatBytes, rounded } from "page/numbers.js";

/**
 * @typedef {{title: string, low: number, high: number, ticks: [number, string][]}} Axis
 * @typedef {{picture: SVGElement, x: (value: number) => number, y: (value: number) => number}} Chart
 */

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [280, 62, 18, 24, 40];
/** A section's padding and border, on both sides. */
const SECTION_EDGES = 34;
const LEAST_WIDTH = 240;

/** @returns {number} */
function chartWidth() {
  return Math.max(LEAST_WIDTH, (document.getElementById("view")?.clientWidth ?? 0) - SECTION_EDGES);
}

/**
 * An axis from 0, with ticks at round multiples of `unit`.
 * @param {string} title @param {number} most @param {(value: number) => string} label @param {number} unit @returns {Axis}
 */
export function linearAxis(title, most, label = rounded, unit = 1) {
  const high = most || 1;
  const rough = high / unit / (chartWidth() < 500 ? 4 : 6);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const values = Array.from({ length: Math.floor(high / step) + 1 }, (_, at) => at * step);
  return { title, low: 0, high, ticks: values.map((value) => [value, label(value)]) };
}

/** @param {string} title @param {number} most @returns {Axis} */
export function bytesAxis(title, most) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, most / 2)) / 10);
  return linearAxis(title, 1.08 * most, (bytes) => formatBytes(bytes).replace(".0", ""), unit);
}

/** @param {string} id @param {Axis} across @param {Axis} up @returns {Chart} */
export function drawAxes(id, across, up) {
  const width = chartWidth();
  const [right, bottom] = [width - RIGHT, HEIGHT - BOTTOM];
  const share = (/** @type {Axis} */ axis, /** @type {number} */ value) =>
    (value - axis.low) / (axis.high - axis.low);
  const x = (/** @type {number} */ value) => LEFT + share(across, value) * (right - LEFT);
  const y = (/** @type {number} */ value) => bottom - share(up, value) * (bottom - TOP);
  const picture = svg(
    "svg",
    {
      id,
      class: "chart",
      viewBox: `0 0 ${width} ${HEIGHT}`,
      role: "img",
      "aria-label": `${up.title}, by ${across.title}`,
    },
    across.ticks.map(([value, label]) =>
      svg("text", { x: x(value), y: bottom + 16, "text-anchor": "middle" }, label),
    ),
    up.ticks.map(([value, label]) => [
      svg("line", { class: "grid", x1: LEFT, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, label),
    ]),
    svg("text", { x: (LEFT + right) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, across.title),
    svg("text", { x: 0, y: 12 }, up.title),
  );
  return { picture, x, y };
}

/** @param {Chart} chart @param {string} style its classes @param {number[][]} points @returns {void} */
export function drawLine({ picture, x, y }, style, points) {
  const pairs = points.map((point) => `${x(point[0]).toFixed(1)},${y(point[1]).toFixed(1)}`);
  picture.append(svg("polyline", { class: style, points: pairs.join(" ") }));
}

/** @param {string} style the line's classes @param {Content[]} words @returns {HTMLElement} an entry of a legend */
export function lineKey(style, ...words) {
  const sample = svg("svg", { width: 26, height: 8 }, svg("polyline", { class: style, points: "0,4 26,4" }));
  return html("span", { class: "line-key" }, sample, words);
}
