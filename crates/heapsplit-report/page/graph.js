/* exported drawSiteGraphs */
/* global byId, svg, formatWeight, weightOf, functionOf, positionOf, briefName */

/** @typedef {{call: number, copy: number, level: number, column: number, weight: number, types: Set<string>}} GraphNode */

/** @param {number} call @param {Row[]} rows @returns {void} */
function drawSiteGraphs(call, rows) {
  const [PER_TYPE, MAX_FRAMES] = [2, 40];
  /** @type {Map<string, number>} */
  const taken = new Map();
  const shown = rows.filter((row) => {
    const earlier = taken.get(row.type) ?? 0;
    taken.set(row.type, earlier + 1);
    return row.number !== null && earlier < PER_TYPE;
  });
  const total = rows.reduce((sum, row) => sum + row.count, 0);
  const cut = shown.some((row) => row.path.length > MAX_FRAMES) ? `, to ${MAX_FRAMES} frames` : "";
  byId("site-name").textContent = `${briefName(functionOf(call))} at ${positionOf(call)}`;
  byId("site-note").textContent = shown.length
    ? `The allocation is at the top, and its callers below. Showing the largest ${shown.length} of ${total} contexts${cut}: ` +
      `${shown.map((row) => row.number).join(", ")}. Pass a number to heapsplit explain for its evidence.`
    : "All its contexts are folded; heapsplit explain shows them.";
  const paths = shown.map((row) => ({ ...row, path: row.path.slice(-MAX_FRAMES).reverse() }));
  byId("before").replaceChildren(contextGraph(paths, false));
  byId("after").replaceChildren(contextGraph(paths, true));
}

/** @param {Row[]} rows their paths innermost first @param {boolean} cloned @returns {SVGElement} */
function contextGraph(rows, cloned) {
  const [WIDTH, HEIGHT, ACROSS, DOWN, LETTERS] = [182, 34, 192, 52, 28];
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  /** @type {Map<string, {from: GraphNode, to: GraphNode, types: Set<string>}>} */
  const edges = new Map();
  for (const row of rows) {
    /** @type {GraphNode | undefined} */
    let inner;
    for (const [level, [call, number]] of row.path.entries()) {
      const copy = cloned ? number : 0;
      const node = nodes.get(`${call} ${copy}`) ?? {
        call,
        copy,
        level,
        column: 0,
        weight: 0,
        types: new Set(),
      };
      nodes.set(`${call} ${copy}`, node);
      node.types.add(row.type);
      node.weight += weightOf(row);
      if (inner) {
        const key = `${call} ${copy} ${inner.call} ${inner.copy}`;
        const edge = edges.get(key) ?? { from: node, to: inner, types: new Set() };
        edges.set(key, edge);
        edge.types.add(row.type);
      }
      inner = node;
    }
  }
  /** @type {number[]} */
  const counts = [];
  const levels = [...new Set([...nodes.values()].map((node) => node.level))].sort((a, b) => a - b);
  const typesOf = (/** @type {GraphNode} */ node) => [...node.types].sort().join();
  // Nodes of one type line up on one side, so that separated paths do not cross.
  for (const node of [...nodes.values()].sort((a, b) => typesOf(a).localeCompare(typesOf(b)))) {
    node.level = levels.indexOf(node.level);
    node.column = counts[node.level] ?? 0;
    counts[node.level] = node.column + 1;
  }
  const columns = Math.max(1, ...Object.values(counts));
  const x = (/** @type {GraphNode} */ node) =>
    8 + (node.column + (columns - counts[node.level]) / 2) * ACROSS;
  const y = (/** @type {GraphNode} */ node) => 8 + node.level * DOWN;
  const tint = (/** @type {Set<string>} */ types) => (types.size > 1 ? "mixed" : [...types][0]);
  const clip = (/** @type {string} */ text) => (text.length > LETTERS ? `…${text.slice(1 - LETTERS)}` : text);

  const [width, height] = [columns * ACROSS + 8, counts.length * DOWN];
  const style = `width:100%;max-width:${width}px;min-width:${0.7 * width}px`;
  const picture = svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    style,
    role: "img",
    "aria-label": `Context graph of ${nodes.size} calls`,
  });
  for (const { from, to, types } of edges.values()) {
    const [x1, y1, x2, y2] = [x(from) + WIDTH / 2, y(from), x(to) + WIDTH / 2, y(to) + HEIGHT];
    // An edge that goes back down is recursion, and swings out to the side to be seen.
    const swing = y2 > y1 ? 0.75 * ACROSS : 0;
    picture.append(
      svg("path", {
        class: tint(types),
        d: `M${x1} ${y1}C${x1 + swing} ${y1 - 14} ${x2 + swing} ${y2 + 14} ${x2} ${y2}`,
      }),
    );
  }
  for (const node of nodes.values()) {
    const summary = `${[...node.types].join(" + ")}, ${formatWeight(node.weight)}: ${functionOf(node.call)}`;
    picture.append(
      svg(
        "g",
        { class: tint(node.types), transform: `translate(${x(node)} ${y(node)})` },
        svg("title", {}, summary),
        svg("rect", { width: WIDTH, height: HEIGHT, rx: node.level ? 9 : 0, class: node.copy ? "copy" : "" }),
        svg("text", { x: 7, y: 14 }, clip(briefName(functionOf(node.call)))),
        svg("text", { x: 7, y: 28 }, clip(`${positionOf(node.call)} · ${tint(node.types)}`)),
      ),
    );
  }
  return picture;
}
