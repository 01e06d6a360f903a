// The graph of some stacks' calls. dagre places the boxes, and finds room for the edges.

import { Graph, layout } from "@dagrejs/dagre";
import { html, svg } from "page/dom.js";
import { placeName } from "page/frames.js";

/**
 * A frame that is drawn. It is `isIndirect` if frames are folded between it and the one before.
 * @typedef {{place: Place, copy: number, isIndirect: boolean}} Step
 * @typedef {{type: string, steps: Step[]}} Path innermost first
 * @typedef {{step: Step, types: Set<string>, callsItself: boolean}} Box
 * @typedef {{caller: string, callee: string, isIndirect: boolean, types: Set<string>}} Edge
 * @typedef {{x: number, y: number}} Spot
 * @typedef {Spot & {width: number, height: number}} Placed
 */

const SPACING = { nodesep: 16, edgesep: 14, ranksep: 44, marginx: 12, marginy: 12 };

/** @param {Path[]} paths @returns {{boxes: Map<string, Box>, edges: Map<string, Edge>}} */
function merge(paths) {
  const [boxes, edges] = [new Map(), new Map()];
  const keyOf = (/** @type {Step} */ step) => `${step.place.index}.${step.copy}`;
  for (const { type, steps } of paths) {
    for (const [at, step] of steps.entries()) {
      const caller = keyOf(step);
      const box = boxes.get(caller) ?? { step, types: new Set(), callsItself: false };
      boxes.set(caller, box);
      box.types.add(type);
      if (at === 0) continue;
      const callee = keyOf(steps[at - 1]);
      if (callee === caller) {
        box.callsItself = true;
        continue;
      }
      const key = `${caller} ${callee} ${step.isIndirect}`;
      const edge = edges.get(key) ?? { caller, callee, isIndirect: step.isIndirect, types: new Set() };
      edges.set(key, edge);
      edge.types.add(type);
    }
  }
  return { boxes, edges };
}

/** @param {Set<string>} types @returns {string} */
function tintOf(types) {
  return types.size > 1 ? "mixed" : [...types][0];
}

/** @param {string} key @param {Box} box @returns {HTMLElement} */
function drawBox(key, { step, types, callsItself }) {
  const facts = [[...types].sort().join(" + "), step.copy && `copy ${step.copy}`, callsItself && "recursive"];
  return html(
    "div",
    { class: `box ${tintOf(types)}${step.copy ? " copy" : ""}`, "data-key": key },
    placeName(step.place),
    html("div", {}, facts.filter(Boolean).join(" · ")),
  );
}

/**
 * dagre's straight lines can cut the corners of neighbouring boxes. So an edge crosses each row of
 * boxes upright, in the slot that dagre kept for it, and bends only between rows.
 * @param {Placed} from @param {Placed} to @param {Spot[]} route
 * @param {Map<number, number>} rows each row's middle, and its height @returns {string}
 */
function pathAlong(from, to, route, rows) {
  const direction = Math.sign(to.y - from.y);
  const side = (/** @type {Spot} */ spot, /** @type {number} */ sign) =>
    spot.y + (sign * direction * (rows.get(spot.y) ?? 0)) / 2;
  const crossed = route.slice(1, -1).filter((it) => rows.has(it.y));
  let [last, path] = [/** @type {Spot} */ (from), `M${from.x} ${from.y + (direction * from.height) / 2}`];
  for (const next of [...crossed, to]) {
    const [start, end] = [side(last, 1), side(next, -1)];
    const middle = (start + end) / 2;
    path += `V${start}C${last.x} ${middle} ${next.x} ${middle} ${next.x} ${end - direction * 7}`;
    last = next;
  }
  return `${path}V${to.y - (direction * to.height) / 2}`;
}

/** `holder` must be in the document, so that the boxes can be measured. @param {HTMLElement} holder @param {Path[]} paths @returns {void} */
export function drawGraph(holder, paths) {
  const { boxes, edges } = merge(paths);
  const elements = new Map([...boxes].map(([key, box]) => [key, drawBox(key, box)]));
  const canvas = html("div", { class: "canvas" }, [...elements.values()]);
  holder.replaceChildren(canvas);

  const graph = new Graph({ multigraph: true }).setGraph({ ...SPACING, rankdir: "BT" });
  for (const [key, it] of elements) graph.setNode(key, { width: it.offsetWidth, height: it.offsetHeight });
  for (const [key, it] of edges) graph.setEdge(it.caller, it.callee, {}, key);
  layout(graph);

  const rows = new Map();
  for (const [key, element] of elements) {
    const { x, y, width, height } = graph.node(key);
    rows.set(y, Math.max(height, rows.get(y) ?? 0));
    Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
  }
  const lines = [...edges].map(([key, { caller, callee, isIndirect, types }]) =>
    svg("path", {
      class: `edge ${tintOf(types)}${isIndirect ? " indirect" : ""}`,
      d: pathAlong(graph.node(caller), graph.node(callee), graph.edge(caller, callee, key).points, rows),
      "data-caller": caller,
      "data-callee": callee,
    }),
  );
  const tip = {
    id: "tip",
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 4,
    markerHeight: 4,
    orient: "auto",
  };
  const { width, height } = graph.graph();
  canvas.prepend(
    svg("svg", { width, height }, svg("marker", tip, svg("path", { d: "M0 0L8 4L0 8z" })), lines),
  );
  canvas.style.width = `${width}px`;
  const [allocation] = elements.values();
  holder.scrollLeft = allocation.offsetLeft + (allocation.offsetWidth - holder.clientWidth) / 2;
}
