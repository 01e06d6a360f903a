// Bytes by caller, as a flame graph of the user's own frames.

import { addressOf, amended, setting } from "page/address.js";
import { measureNamed, measures, summary } from "page/data.js";
import { addressChoice, heapKey, html, link, note, section } from "page/dom.js";
import { leftOutNote, librariesChoice, positionOf } from "page/frames.js";
import { formatBytes, formatShare } from "page/numbers.js";
import { Tiles, types } from "page/tiles.js";

/** @typedef {import("page/tiles.js").Tile} Tile */

const [ROW_HEIGHT, LEAST_WIDTH, MOST_ROWS, CALLERS_KEPT] = [22, 0.004, 60, 2];
/** Annotations may have no sizes. Then contexts are counted instead. */
const hasSizes = summary.health.all.bytes > 0;

/** The latest tiles, since zooming needs the same ones again. @type {?{key: string, tiles: Tiles}} */
let latest = null;

/** @param {Tile} tile @returns {string} */
function describe({ place, weight, byType }) {
  const shares = byType.flatMap((part, type) =>
    part ? [`${formatShare(part, weight)} ${types[type]}`] : [],
  );
  const name = place ? `${place.label} ${positionOf(place)}` : "all";
  return `${name}: ${[hasSizes ? formatBytes(weight) : `${weight} contexts`, ...shares].join(", ")}`;
}

/** A tile of several types is split in proportion. @param {Tile} tile @returns {string} */
function paint({ weight, byType }) {
  let end = 0;
  const bands = byType.map(
    (part, type) => `var(--${types[type]}) ${end}% ${(end += (100 * part) / weight)}%`,
  );
  return `linear-gradient(to right, ${bands.join(", ")})`;
}

/** @param {Tiles} tiles @param {Tile} focus @returns {{tile: Tile, left: number, width: number}[]} what is drawn, as shares of the width */
function arrange(tiles, focus) {
  const arranged = [];
  for (let above = focus.parent; above && focus.depth - above.depth <= CALLERS_KEPT; above = above.parent)
    arranged.push({ tile: above, left: 0, width: 1 });
  const pending = focus.weight ? [{ tile: focus, left: 0, width: 1 }] : [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    arranged.push(next);
    let left = next.left;
    for (const tile of next.tile.depth - focus.depth < MOST_ROWS ? tiles.childrenOf(next.tile) : []) {
      const width = tile.weight / focus.weight;
      if (width >= LEAST_WIDTH) pending.push({ tile, left, width });
      left += width;
    }
  }
  return arranged;
}

/** @param {Tiles} tiles @param {Tile} tile @param {string} key @returns {Tile | null | undefined} */
function neighbour(tiles, tile, key) {
  const siblings = tile.parent ? tiles.childrenOf(tile.parent) : [];
  const at = siblings.indexOf(tile);
  return {
    ArrowUp: tile.parent,
    ArrowDown: tiles.childrenOf(tile)[0],
    ArrowLeft: siblings[at - 1],
    ArrowRight: siblings[at + 1],
  }[key];
}

/** @param {Tiles} tiles @param {Tile} focus @param {HTMLElement} detail tells of the tile that is pointed at @returns {HTMLElement} */
function drawTiles(tiles, focus, detail) {
  const [arranged, top] = [arrange(tiles, focus), Math.max(0, focus.depth - CALLERS_KEPT)];
  const links = arranged.map(({ tile, left, width }) => {
    const style = `left:${100 * left}%;width:${100 * width}%;top:${(tile.depth - top) * ROW_HEIGHT}px;background:${paint(tile)}`;
    const [id, href, tabindex] = [
      `tile-${tile.id}`,
      amended({ zoom: tile.parent ? tile.id : "" }),
      tile === focus ? 0 : -1,
    ];
    const element = html(
      "a",
      { id, href, tabindex, style, "aria-label": describe(tile) },
      html("bdi", {}, tile.place?.label ?? "all"),
    );
    element.onmouseenter = element.onfocus = () => (detail.textContent = describe(tile));
    element.onkeydown = (event) => {
      if (event.key === "Escape") location.assign(amended({ zoom: "" }));
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      document.getElementById(`tile-${neighbour(tiles, tile, event.key)?.id}`)?.focus();
    };
    return element;
  });
  const rows = arranged.reduce((most, it) => Math.max(most, it.tile.depth - top + 1), 0);
  return html(
    "div",
    { id: "flame", role: "group", "aria-label": "Flame graph", style: `height:${rows * ROW_HEIGHT}px` },
    links,
  );
}

/** @returns {Content} */
export function flameView() {
  const [[measure], libraries] = [measureNamed(setting("measure")), setting("libraries") ?? ""];
  const key = `${measure} ${libraries}`;
  const weightOf = (/** @type {Context} */ it) => (hasSizes ? it[measure] : 1);
  if (latest?.key !== key) latest = { key, tiles: new Tiles(weightOf, libraries === "shown") };
  const { tiles } = latest;
  const focus = tiles.find(setting("zoom") ?? "");
  const detail = html("p", { id: "tile-detail", role: "status" }, describe(focus));
  const { place } = focus;
  return section(
    "Flame graph",
    html(
      "div",
      { class: "controls" },
      addressChoice("measure", "Bytes", measures, measure, { zoom: "" }),
      librariesChoice({ zoom: "" }),
    ),
    note(
      `Callers are above their callees. Choose a frame to zoom in, and to see those under ${100 * LEAST_WIDTH}% wide or over ${MOST_ROWS} deep. Arrow keys move, and Escape zooms out.`,
    ),
    leftOutNote(),
    html(
      "p",
      { class: "legend" },
      html("span", {}, types.map(heapKey)),
      place && link(amended({ zoom: "" }), "Zoom out"),
      place &&
        link(
          addressOf("contexts", { find: `${place.label} ${positionOf(place)}`, sort: measure }),
          "Search for this frame",
        ),
    ),
    detail,
    drawTiles(tiles, focus, detail),
  );
}
