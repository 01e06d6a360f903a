// What other thresholds would give. The command has tried each stop of the sliders; see `src/what_if.rs`.

import { amend, setting } from "page/address.js";
import { drawAxes } from "page/chart.js";
import { contexts, data, summary, trough } from "page/data.js";
import { code, heapKey, html, nodesOf, note, section, size, source, svg, table } from "page/dom.js";
import { leftOutNote } from "page/frames.js";
import { formatBytes } from "page/numbers.js";

/** Contexts share a dot if they are this near, in powers of ten. */
const DOT_STEP = 1 / 8;

/** @typedef {{name: "lifetime" | "density", stops: number[], input: HTMLInputElement}} Slider */

/** It starts at the stop that the address has, or else at the one nearest to `own`. @param {Slider["name"]} name @param {number} own @returns {Slider} */
function slider(name, own) {
  const stops = [...new Set(data.whatIfs.map((it) => it[`cold_${name}`]))];
  const distances = stops.map((it) => Math.abs(it - (Number(setting(name) ?? own) || 0)));
  const value = distances.indexOf(Math.min(...distances));
  return {
    name,
    stops,
    input: html("input", { id: name, type: "range", min: 0, max: stops.length - 1, value }),
  };
}

/** @param {Slider} slider @returns {number} */
function valueOf({ stops, input }) {
  return stops[input.valueAsNumber];
}

/** Its values are powers of ten. @param {string} title @param {number[]} stops @returns {import("page/chart.js").Axis} */
function logAxis(title, stops) {
  const powers = stops.map((it) => Math.log10(it || 1e-6));
  const [low, high] = [Math.floor(Math.min(...powers)) - 1, Math.ceil(Math.max(...powers) + 0.3)];
  const whole = Array.from({ length: high - low + 1 }, (_, at) => low + at);
  const label = (/** @type {number} */ power) =>
    Math.abs(power) > 3 ? `1e${power}` : String(Number(`1e${power}`));
  return { title, low, high, ticks: whole.map((power) => [power, label(power)]) };
}

/** @param {Slider} lifetime @param {Slider} density @returns {{picture: SVGElement, markCold: () => void}} */
function scatter(lifetime, density) {
  const across = logAxis("mean lifetime in seconds", lifetime.stops);
  const up = logAxis("accesses per byte per second", density.stops);
  const { picture, x, y } = drawAxes("scatter", across, up);
  const on = (/** @type {typeof up} */ axis, /** @type {number} */ value) =>
    Math.min(axis.high, Math.max(axis.low, Math.log10(value)));
  /** @type {Map<string, {type: string, spot: number[], bytes: number}>} */
  const dots = new Map();
  for (const { type, lifetime, density, bytes } of contexts) {
    if (lifetime === null || density === null) continue;
    const spot = [on(across, lifetime), on(up, density)].map((it) => Math.round(it / DOT_STEP) * DOT_STEP);
    const dot = dots.get(`${type} ${spot}`) ?? { type, spot, bytes: 0 };
    dots.set(`${type} ${spot}`, dot);
    dot.bytes += bytes;
  }
  const [zone, largestFirst] = [
    svg("path", { class: "zone" }),
    [...dots.values()].sort((a, b) => b.bytes - a.bytes),
  ];
  picture.append(zone);
  for (const { type, spot, bytes } of largestFirst) {
    const r = 2 + 11 * Math.sqrt(bytes / (largestFirst[0].bytes || 1));
    picture.append(
      svg(
        "circle",
        { class: type, cx: x(spot[0]), cy: y(spot[1]), r },
        svg("title", {}, `${formatBytes(bytes)} ${type}`),
      ),
    );
  }
  const markCold = () => {
    const [left, top] = [x(on(across, valueOf(lifetime))), y(on(up, valueOf(density)))];
    zone.setAttribute("d", `M${left} ${y(up.low)}V${top}H${x(across.high)}V${y(up.low)}z`);
  };
  return { picture, markCold };
}

/** @param {WhatIf} tried @returns {Content} */
function promise({ flags, types, resident }) {
  const names = new Set([...summary.types.map((it) => it.type), ...Object.keys(types), "cold"]);
  const now = (/** @type {string} */ type) => summary.types.find((it) => it.type === type)?.all.bytes ?? 0;
  /** @type {Content[][]} */
  const rows = [...names].map((type) => [heapKey(type), size(now(type)), size(types[type]?.bytes ?? 0)]);
  if (trough && resident !== null)
    rows.push([["Resident after a peak", source("modelled")], size(trough.resident.after), size(resident)]);
  return [
    html("p", { id: "flags" }, code(flags)),
    table("promise", ["Bytes that ask for", "Now", "With these flags"], rows),
  ];
}

/** @returns {Content} */
export function thresholdsView() {
  const lifetime = slider("lifetime", summary.thresholds?.cold_lifetime ?? 0);
  const density = slider("density", summary.thresholds?.cold_density ?? 0);
  const { picture, markCold } = scatter(lifetime, density);
  const [seconds, accesses, result] = [
    html("output", {}),
    html("output", {}),
    html("div", { role: "status" }),
  ];
  const refresh = () => {
    const tried = data.whatIfs.find(
      (it) => it.cold_lifetime === valueOf(lifetime) && it.cold_density === valueOf(density),
    );
    seconds.value = lifetime.input.ariaValueText = `${valueOf(lifetime)} s`;
    accesses.value = density.input.ariaValueText = String(valueOf(density));
    result.replaceChildren(...nodesOf(tried && promise(tried)));
    markCold();
  };
  lifetime.input.oninput = density.input.oninput = () => {
    amend({ lifetime: valueOf(lifetime), density: valueOf(density) });
    refresh();
  };
  refresh();
  return [
    section(
      "What other thresholds would give",
      note(
        "Give these flags in place of any classifying ones, and keep the rest. A build may still miss some hints. ",
        summary.thresholds?.cold_touched !== null &&
          "This run judged cold by how often memory is touched. The flags select LLVM's rule instead.",
      ),
      html("label", { class: "slider" }, html("span", {}, "Cold lives at least"), lifetime.input, seconds),
      html("label", { class: "slider" }, html("span", {}, "Cold has density under"), density.input, accesses),
      result,
    ),
    section(
      "Contexts by lifetime and density",
      note(
        "Dots have their present types, and the shaded corner is within the thresholds. Values past an axis stand at its end.",
      ),
      picture,
      html(
        "p",
        { class: "legend" },
        html(
          "span",
          {},
          summary.types.map((it) => heapKey(it.type)),
        ),
      ),
      leftOutNote(),
    ),
  ];
}
