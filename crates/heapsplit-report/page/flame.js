/* global data, byId, html, formatShare, formatWeight, weightOf, functionOf, positionOf, briefName */

/**
 * @typedef {{call: number, parent: ?Frame, depth: number, weight: number,
 *   byType: Map<string, number>, children: Map<number, Frame>}} Frame
 */

(function drawFlame() {
  const [ALL, FOLDED, ROW_HEIGHT, MIN_WIDTH, MAX_DEPTH] = [-1, -2, 20, 0.002, 200];
  const flame = byId("flame");

  /** @param {number} call @param {?Frame} parent @returns {Frame} */
  const newFrame = (call, parent) => ({
    call,
    parent,
    depth: parent ? parent.depth + 1 : 0,
    weight: 0,
    byType: new Map(),
    children: new Map(),
  });
  const root = newFrame(ALL, null);
  for (const row of data.rows) {
    let frame = root;
    for (const call of [ALL, ...(row.number === null ? [FOLDED] : []), ...row.path.map((step) => step[0])]) {
      if (call !== ALL) {
        const child = frame.children.get(call) ?? newFrame(call, frame);
        frame.children.set(call, child);
        frame = child;
      }
      frame.weight += weightOf(row);
      frame.byType.set(row.type, (frame.byType.get(row.type) ?? 0) + weightOf(row));
    }
  }

  /** @type {Map<Frame, HTMLElement>} */
  const buttons = new Map();
  const nameOf = (/** @type {Frame} */ frame) =>
    ({ [ALL]: "all", [FOLDED]: "small contexts" })[frame.call] ?? functionOf(frame.call);
  const childrenOf = (/** @type {Frame} */ frame) =>
    [...frame.children.values()].sort((a, b) => b.weight - a.weight);

  /** @param {Frame} frame @returns {string} */
  function describe(frame) {
    const shares = [...frame.byType].map(([type, weight]) => `${formatShare(weight, frame.weight)} ${type}`);
    return `${formatWeight(frame.weight)}, ${shares.join(", ")}: ${nameOf(frame)}${frame.call < 0 ? "" : ` at ${positionOf(frame.call)}`}`;
  }

  /** A frame of several types is split in proportion. @param {Frame} frame @returns {string} */
  function paint(frame) {
    let end = 0;
    const bands = [...frame.byType]
      .sort()
      .map(([type, weight]) => `var(--${type}) ${end}% ${(end += (100 * weight) / frame.weight)}%`);
    return `linear-gradient(to right, ${bands.join(", ")})`;
  }

  /** @param {Frame} frame @param {string} key @returns {Frame | null | undefined} */
  function neighbour(frame, key) {
    const siblings = frame.parent ? childrenOf(frame.parent) : [];
    const at = siblings.indexOf(frame);
    return {
      ArrowUp: frame.parent,
      ArrowDown: childrenOf(frame)[0],
      ArrowLeft: siblings[at - 1],
      ArrowRight: siblings[at + 1],
    }[key];
  }

  /** @param {Frame} frame @param {number} left @param {number} width @param {number} level @returns {void} */
  function addButton(frame, left, width, level) {
    const style = `left:${100 * left}%;width:${100 * width}%;top:${level * ROW_HEIGHT}px;background:${paint(frame)}`;
    const label = frame.call < 0 ? nameOf(frame) : briefName(nameOf(frame));
    const button = html(
      "button",
      { type: "button", style, tabindex: -1, "aria-label": describe(frame) },
      width > 0.025 ? label : "",
    );
    button.onclick = () => zoom(frame)?.focus();
    button.onmouseenter = button.onfocus = () => (byId("frame-detail").textContent = describe(frame));
    button.onkeydown = (event) => {
      const next = neighbour(frame, event.key);
      if (event.key.startsWith("Arrow")) event.preventDefault();
      if (event.key === "Escape") zoom(root)?.focus();
      else if (next) buttons.get(next)?.focus();
    };
    buttons.set(frame, button);
  }

  /** @param {Frame} focus @returns {HTMLElement | undefined} */
  function zoom(focus) {
    buttons.clear();
    const top = Math.max(0, focus.depth - 3);
    for (let above = focus.parent; above && above.depth >= top; above = above.parent)
      addButton(above, 0, 1, above.depth - top);
    let levels = 0;
    const pending = focus.weight ? [{ frame: focus, left: 0 }] : [];
    for (let next = pending.pop(); next; next = pending.pop()) {
      let left = next.left;
      addButton(next.frame, left, next.frame.weight / focus.weight, next.frame.depth - top);
      levels = Math.max(levels, next.frame.depth - top + 1);
      for (const child of next.frame.depth - top < MAX_DEPTH ? childrenOf(next.frame) : []) {
        if (child.weight / focus.weight >= MIN_WIDTH) pending.push({ frame: child, left });
        left += child.weight / focus.weight;
      }
    }
    flame.replaceChildren(...buttons.values());
    flame.style.height = `${levels * ROW_HEIGHT}px`;
    flame.scrollTop = 0;
    byId("frame-detail").textContent = describe(focus);
    buttons.get(focus)?.setAttribute("tabindex", "0");
    return buttons.get(focus);
  }

  byId("zoom-out").onclick = () => zoom(root);
  zoom(root);
})();
