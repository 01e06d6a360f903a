// Unpacks the report. Nothing else changes it.

/** @returns {Promise<PageData>} */
async function unpack() {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).json();
}

export const data = await unpack();
export const { summary } = data;
export const trough = summary.outlook?.estimate.trough ?? null;

/** @type {Place[]} */
export const places = data.places.map(([functionIndex, file, line, isLibrary], index) => {
  const [name, label] = data.functions[functionIndex];
  return { index, name, label, file: data.files[file], line, isLibrary };
});

/** Each call's places, innermost first. */
export const calls = data.calls.map((call) => call.map((place) => places[place]));

/** The tree of paths has its root at node 0, and every parent comes before its children. */
export const nodeCount = data.nodeCalls.length + 1;

/** @param {number} node not the root @returns {number} */
export function parentOf(node) {
  return node - data.nodeParents[node - 1];
}

/** @param {number} node not the root @returns {number} */
export function callOf(node) {
  return data.nodeCalls[node - 1];
}

/** @param {number | null} index @returns {string | null} */
function textAt(index) {
  return index === null ? null : data.texts[index];
}

/** @type {Context[]} */
export const contexts = data.rows.map(([heaps, sizes, evidence, links, words, copies]) => ({
  number: heaps[0],
  type: heaps[1],
  hint: heaps[2],
  bytes: sizes[0],
  atPeak: sizes[1],
  live: sizes[2],
  pinned: sizes[3],
  isBeyondSplitting: sizes[4],
  lifetime: evidence[0],
  density: evidence[1],
  touched: evidence[2],
  node: links[0],
  lead: links[1] === null ? null : places[links[1]],
  pin: links[2],
  reason: textAt(words[0]),
  missed:
    words[1] === null
      ? null
      : { cause: data.texts[words[1]], remedy: textAt(words[2]) ?? "", detail: textAt(words[3]) },
  copies,
}));

const hasFalls = contexts.some((it) => it.atPeak > 0);

/** The sizes that this report knows, each with its title. @type {[Measure, string][]} */
export const measures = /** @type {[Measure, string][]} */ ([
  ["atPeak", "Live at a peak"],
  ["live", hasFalls ? "Live after it" : "Live at the end"],
  ["pinned", "Pins"],
  ["bytes", "Allocated"],
]).filter(([measure]) => measure === "bytes" || contexts.some((it) => it[measure] > 0));

/** @param {string | null} name @returns {[Measure, string]} that measure, or else the first */
export function measureNamed(name) {
  return measures.find((it) => it[0] === name) ?? measures[0];
}

/** @param {Context} context @returns {Frame[]} innermost first */
export function framesOf(context) {
  const path = [];
  for (let node = context.node; node; node = parentOf(node)) path.push(calls[callOf(node)]);
  const copies = new Map(context.copies);
  return path.flatMap((call, outward) =>
    call.map((place, level) => ({
      place,
      copy: copies.get(path.length - 1 - outward) ?? 0,
      isInlined: level < call.length - 1,
    })),
  );
}
