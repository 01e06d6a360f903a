/* global data, byId, html, svg, formatBytes, formatShare */

/** @typedef {{title: string, low: number, high: number, ticks: [number, string][]}} Axis */

/**
 * Draws a pair of axes, and returns the picture and the scales.
 * @param {string} id @param {Axis} across @param {Axis} up
 * @returns {{picture: SVGElement, x: (value: number) => number, y: (value: number) => number}}
 */
function drawAxes(id, across, up) {
  const [width, height, left, right, top, bottom] = [580, 290, 72, 560, 14, 250];
  const x = (/** @type {number} */ value) =>
    left + ((value - across.low) / (across.high - across.low)) * (right - left);
  const y = (/** @type {number} */ value) =>
    bottom - ((value - up.low) / (up.high - up.low)) * (bottom - top);
  const picture = svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": `${up.title} against ${across.title}`,
  });
  for (const [value, label] of across.ticks) {
    picture.append(svg("line", { class: "grid", x1: x(value), x2: x(value), y1: top, y2: bottom }));
    picture.append(svg("text", { x: x(value), y: bottom + 16, "text-anchor": "middle" }, label));
  }
  for (const [value, label] of up.ticks) {
    picture.append(svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }));
    picture.append(svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label));
  }
  picture.append(
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, across.title),
  );
  picture.append(
    svg(
      "text",
      { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" },
      up.title,
    ),
  );
  byId(id).append(picture);
  return { picture, x, y };
}

(function drawThresholds() {
  const { thresholds, health } = data.summary;
  if (!thresholds || !data.cells.length) {
    byId("scatter").append(
      html("p", { class: "quiet" }, "This needs a profile with lifetimes and access counts."),
    );
    byId("sliders").hidden = true;
    return;
  }
  if (thresholds.cold_touched !== null) {
    const note =
      "This run judged cold by how often memory is touched. The dashed line is the other rule, which these flags select.";
    byId("sliders").append(html("p", { class: "quiet" }, note));
  }
  const perDecade = data.stepsPerDecade;
  const valueAt = (/** @type {number} */ threshold, /** @type {number} */ step) =>
    Number((threshold * 10 ** (step / perDecade)).toPrecision(3));

  /** Zero lies far off a log scale, so the axis stops four decades down. @param {string} title @param {number} threshold @param {number[]} steps @returns {Axis} */
  function logAxis(title, threshold, steps) {
    const low =
      Math.max(
        -4 * perDecade,
        steps.reduce((a, b) => Math.min(a, b), -perDecade),
      ) - 2;
    const high = steps.reduce((a, b) => Math.max(a, b), perDecade) + 3;
    /** @type {[number, string][]} */
    const ticks = [];
    for (let power = -12; power <= 12; power++) {
      const step = (power - Math.log10(threshold)) * perDecade;
      if (step >= low && step <= high)
        ticks.push([step, Math.abs(power) > 3 ? `1e${power}` : String(Number(`1e${power}`))]);
    }
    return { title, low, high, ticks };
  }
  const across = logAxis(
    "mean lifetime in seconds",
    thresholds.cold_lifetime,
    data.cells.map((cell) => cell.lifetime),
  );
  const up = logAxis(
    "accesses per byte per second",
    thresholds.cold_density,
    data.cells.map((cell) => cell.density),
  );
  const { picture, x, y } = drawAxes("scatter", across, up);
  const zone = svg("rect", { class: "zone" });
  picture.append(zone, svg("path", { class: "limit", d: `M${x(0)} ${y(up.low)}V${y(0)}H${x(across.high)}` }));
  const cells = [...data.cells].sort((a, b) => b.bytes - a.bytes);
  for (const cell of cells) {
    const [cx, cy] = [
      x(Math.max(cell.lifetime, across.low + 1) + 0.5),
      y(Math.max(cell.density, up.low + 1) + 0.5),
    ];
    const r = 2 + 11 * Math.sqrt(cell.bytes / (cells[0].bytes || 1));
    picture.append(
      svg(
        "circle",
        { class: cell.type, cx, cy, r },
        svg("title", {}, `${formatBytes(cell.bytes)} ${cell.type}`),
      ),
    );
  }

  const [lifetime, density] = ["lifetime", "density"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
  const update = () => {
    const [minLifetime, maxDensity] = [lifetime.valueAsNumber, density.valueAsNumber];
    const cold = cells
      .filter((cell) => cell.lifetime >= minLifetime && cell.density < maxDensity)
      .reduce((sum, cell) => sum + cell.bytes, 0);
    const box = {
      x: x(minLifetime),
      y: y(maxDensity),
      width: x(across.high) - x(minLifetime),
      height: y(up.low) - y(maxDensity),
    };
    for (const [name, value] of Object.entries(box)) zone.setAttribute(name, String(value));
    const [seconds, accesses] = [
      valueAt(thresholds.cold_lifetime, minLifetime),
      valueAt(thresholds.cold_density, maxDensity),
    ];
    byId("lifetime-value").textContent = `${seconds} s`;
    byId("density-value").textContent = String(accesses);
    const flags = html("code", {}, `--cold-lifetime ${seconds}s --cold-density ${accesses}`);
    byId("what-if").replaceChildren(
      html("b", {}, formatBytes(cold)),
      ` (${formatShare(cold, health.all.bytes)}) would be cold with `,
      flags,
    );
  };
  Object.assign(lifetime, { min: across.low + 2, max: across.high, value: 0, oninput: update });
  Object.assign(density, { min: up.low + 2, max: up.high, value: 0, oninput: update });
  update();
})();

(function drawTradeoff() {
  const full = data.tradeoffs[data.tradeoffs.length - 1];
  const before = data.summary.growth.instructions_before;
  if (!full?.bytes_hinted || !full.instructions_added) {
    byId("tradeoff-advice").textContent = full?.instructions_added
      ? "This needs the contexts' sizes."
      : "No code was added, so there is nothing to trade.";
    return;
  }
  /** @param {string} title @param {number} high @param {(value: number) => string} label @returns {Axis} */
  const axis = (title, high, label) => ({
    title,
    low: 0,
    high,
    ticks: [0, 1, 2, 3, 4].map((step) => [(high * step) / 4, label((high * step) / 4)]),
  });
  const across = axis("code growth", full.instructions_added, (added) => formatShare(added, before));
  const { picture, x, y } = drawAxes(
    "tradeoff",
    across,
    axis("bytes hinted", full.bytes_hinted, formatBytes),
  );
  const steps = data.tradeoffs.map((step) => `H${x(step.instructions_added)}V${y(step.bytes_hinted)}`);
  picture.append(svg("path", { class: "curve", d: `M${x(0)} ${y(0)}${steps.join("")}` }));
  const knee = data.tradeoffs.find((step) => step.bytes_hinted >= 0.95 * full.bytes_hinted) ?? full;
  picture.append(
    svg("circle", { class: "cold", cx: x(knee.instructions_added), cy: y(knee.bytes_hinted), r: 5 }),
  );
  const flag = html("code", {}, `--max-growth ${Math.ceil((1000 * knee.instructions_added) / before) / 10}%`);
  byId("tradeoff-advice").append(
    flag,
    ` would keep about ${formatShare(knee.bytes_hinted, full.bytes_hinted)} of these bytes. The curve is an estimate.`,
  );
})();
