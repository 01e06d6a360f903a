// The tiles of a flame graph. A large profile has a million, so each is made only once it is needed.

import { callOf, calls, contexts, nodeCount, parentOf, summary } from "page/data.js";

/**
 * A call has several frames if some were inlined, and none if all are folded. So a tile stands for
 * some `parts`, each a node of the tree of paths and one of its call's frames.
 * @typedef {{node: number, frame: number}} Part
 * @typedef {{id: string, place: ?Place, parent: ?Tile, depth: number, parts: Part[], weight: number,
 *   byType: number[], children?: Tile[]}} Tile
 */

export const types = summary.types.map((it) => it.type);

export class Tiles {
  /** @param {(context: Context) => number} weightOf @param {boolean} hasLibraries */
  constructor(weightOf, hasLibraries) {
    /** Each call's frames, outermost first. */
    this.frames = calls.map((call) => call.filter((it) => hasLibraries || !it.isLibrary).reverse());
    /** For each type, the weight at or below each node. */
    this.weights = types.map(() => new Float64Array(nodeCount));
    this.firstChild = new Uint32Array(nodeCount);
    this.nextSibling = new Uint32Array(nodeCount);
    for (const context of contexts)
      this.weights[types.indexOf(context.type)][context.node] += weightOf(context);
    for (let node = nodeCount - 1; node > 0; node--) {
      const parent = parentOf(node);
      for (const weights of this.weights) weights[parent] += weights[node];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
    this.root = this.#tile(null, null, [{ node: 0, frame: 0 }]);
  }

  /** @param {?Place} place @param {?Tile} parent @param {Part[]} parts @returns {Tile} */
  #tile(place, parent, parts) {
    const byType = this.weights.map((weights) => parts.reduce((sum, it) => sum + weights[it.node], 0));
    const [id, depth] = [`${parts[0].node}.${parts[0].frame}`, parent ? parent.depth + 1 : 0];
    return { id, place, parent, depth, parts, byType, weight: byType.reduce((a, b) => a + b, 0) };
  }

  /** @param {number} node @returns {Place[]} */
  #framesAt(node) {
    return node ? this.frames[callOf(node)] : [];
  }

  /** @param {Tile} tile @returns {Tile[]} the heaviest first */
  childrenOf(tile) {
    if (tile.children) return tile.children;
    /** @type {Map<Place, Part[]>} */
    const byPlace = new Map();
    const pending = tile.parts.map(({ node, frame }) => ({ node, frame: frame + 1 }));
    for (let part = pending.pop(); part; part = pending.pop()) {
      const place = this.#framesAt(part.node)[part.frame];
      if (place) {
        if (!byPlace.get(place)?.push(part)) byPlace.set(place, [part]);
        continue;
      }
      for (let node = this.firstChild[part.node]; node; node = this.nextSibling[node])
        pending.push({ node, frame: 0 });
    }
    const children = [...byPlace].map(([place, parts]) => this.#tile(place, tile, parts));
    return (tile.children = children.filter((it) => it.weight).sort((a, b) => b.weight - a.weight));
  }

  /** @param {string} id @returns {Tile} that tile, or the nearest to it that there is */
  find(id) {
    const [last, frame] = id.split(".").map(Number);
    if (!Number.isInteger(last) || last < 0 || last >= nodeCount) return this.root;
    const path = this.#framesAt(last).slice(0, frame + 1);
    for (let node = last && parentOf(last); node; node = parentOf(node))
      path.unshift(...this.#framesAt(node));
    return path.reduce(
      (tile, place) => this.childrenOf(tile).find((it) => it.place === place) ?? tile,
      this.root,
    );
  }
}
