// The heap over the recording, and the builds that `compare` measured over their runs.

import { bytesAxis, drawAxes, drawLine, lineKey, linearAxis } from "page/chart.js";
import { heapKey, html, note, size, source, svg, table } from "page/dom.js";
import { formatBytes, rounded, sum } from "page/numbers.js";

/** @typedef {{title: string, style: string, kind: "measured" | "modelled" | "sampled", value: (point: Point) => ?number}} Series */

const TIME_UNITS = /** @type {const} */ ([
  ["hours", 3600],
  ["minutes", 60],
  ["seconds", 1],
]);

/** @param {number} seconds @returns {import("page/chart.js").Axis} */
function timeAxis(seconds) {
  const [title, unit] = TIME_UNITS.find((it) => seconds >= 5 * it[1]) ?? TIME_UNITS[2];
  return linearAxis(title, seconds, (value) => rounded(value / unit), unit);
}

/** @param {Point[]} points @param {boolean} isSampled @returns {Series[]} those that have values */
function seriesOf(points, isSampled) {
  const kind = isSampled ? "sampled" : "measured";
  /** @type {Series[]} */
  const all = [
    { title: "live", style: "live", kind, value: (it) => it.live },
    { title: "least live", style: "least", kind, value: (it) => it.least_live },
    {
      title: "resident, on its own allocator",
      style: "resident",
      kind: "measured",
      value: (it) => it.resident,
    },
    {
      title: "resident, one heap",
      style: "one-heap",
      kind: "modelled",
      value: (it) => it.modelled_resident?.[0] ?? null,
    },
    {
      title: "resident, split",
      style: "split",
      kind: "modelled",
      value: (it) => it.modelled_resident?.[1] ?? null,
    },
  ];
  return all.filter((series) => points.some((point) => series.value(point) !== null));
}

/** @param {Timeline} timeline @param {HeapTotal[]} heaps @param {boolean} isSampled @returns {Content} */
export function drawTimeline({ runs, seconds_per_point: step, points }, heaps, isSampled) {
  const series = seriesOf(points, isSampled);
  const highest = Math.max(...series.flatMap((it) => points.map((point) => it.value(point) ?? 0)));
  const chart = drawAxes("timeline", timeAxis(step * points.length), bytesAxis("bytes", highest));
  const { picture, x, y } = chart;
  const timeOf = (/** @type {number} */ at) => (at + 0.5) * step;

  // Each heap's area reaches down to 0, and those below it are drawn over it.
  for (const [index, heap] of [...heaps.entries()].reverse()) {
    const top = points.map((it, at) => [timeOf(at), sum(it.modelled_heaps.slice(0, index + 1), Number)]);
    drawLine(chart, `area ${heap.type}`, [[timeOf(0), 0], ...top, [timeOf(points.length - 1), 0]]);
  }
  for (const { style, value } of series.toReversed()) {
    const known = points.flatMap((point, at) =>
      value(point) === null ? [] : [[timeOf(at), value(point) ?? 0]],
    );
    drawLine(chart, `line ${style}`, known);
  }
  for (const [at, point] of points.entries()) {
    const values = series.map(
      (it) => it.value(point) !== null && `\n${it.title}: ${formatBytes(it.value(point) ?? 0)}`,
    );
    const column = { x: x(at * step), y: 0, width: x(step) - x(0), height: y(0) };
    picture.append(
      svg("rect", { class: "column", ...column }, svg("title", {}, `${rounded(at * step)} s`, values)),
    );
    if (point.falls) picture.append(svg("path", { class: "fall", d: `M${x(timeOf(at))} ${y(0)}l-5 -9h10z` }));
  }

  const rows = points.map((point, at) => [
    rounded(at * step),
    ...series.map((it) => it.value(point) !== null && size(it.value(point) ?? 0)),
    ...point.modelled_heaps.map(size),
    String(point.falls),
  ]);
  const titles = [
    "Seconds",
    ...series.map((it) => `${it.title} (${it.kind})`),
    ...heaps.map((it) => `${it.type} (modelled)`),
    "Falls",
  ];
  return [
    picture,
    html(
      "p",
      { class: "legend" },
      series.map((it) => lineKey(`line ${it.style}`, it.title, source(it.kind))),
      points.some((it) => it.falls) && html("span", {}, "▼ a fall"),
      html(
        "span",
        {},
        heaps.map((it) => heapKey(it.type)),
        source("modelled"),
      ),
    ),
    note(
      `Each point has the most and the least of ${rounded(step)} s. `,
      !isSampled && "Times are those of the recording build, which runs slower. ",
      runs > 1 && `Of the profile's ${runs} runs, this is the one that allocated the most.`,
    ),
    html("details", {}, html("summary", {}, "The points as a table"), table("points", titles, rows)),
  ];
}

/** @param {Build[]} builds @returns {Content} */
export function drawMeasuredRuns(builds) {
  const samples = builds.flatMap((it) => it.timeline);
  const most = (/** @type {number} */ part) => samples.reduce((high, it) => Math.max(high, it[part]), 0);
  const chart = drawAxes("runs", timeAxis(most(0)), bytesAxis("resident bytes", most(1)));
  const styleOf = (/** @type {number} */ index) => `line build-${index % 4}`;
  builds.forEach((build, index) => drawLine(chart, styleOf(index), build.timeline));
  const keys = builds.map((build, index) => lineKey(styleOf(index), build.name));
  return [chart.picture, html("p", { class: "legend" }, keys)];
}
