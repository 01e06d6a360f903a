// A generated JSON report of a large Rust program.

/** Names that are alike in their last two parts, or in all but their type arguments. */
export const ALIKE = [
  "shop::http::Server::new",
  "shop::grpc::Server::new",
  "shop::Table<shop::Order>::grow",
  "shop::Table<shop::Customer>::grow",
  "<shop::Order as core::clone::Clone>::clone",
  "<shop::Order as shop::Deep>::clone",
  "shop::cache::fill::{{closure}}",
  "shop::index::fill::{{closure}}",
];
/** The call that allocates for most contexts. Its line is 1. */
export const BUSY_SITE = "shop::buffer::reserve";
const [SITES, TYPES] = [40, ["not-cold", "cold", "mid-lived"]];

/** @param {number} seed @returns {(limit: number) => number} whole numbers below a limit */
function generator(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}

/** Each has a line of its own, and every fifth is in the standard library. @param {number} at @returns {object} */
function call(at) {
  const isLibrary = at > SITES + ALIKE.length && at % 5 === 0;
  const plain = isLibrary
    ? `core::iter::adapters::map::Map<shop::part${at % 97}::Rows<u${at}>, F>::fold`
    : `shop::part${at % 97}::Handler${at % 1009}<alloc::string::String>::step${at}`;
  const name = at === 0 ? BUSY_SITE : (ALIKE[at - SITES] ?? plain);
  const file = isLibrary ? "library/core/src/iter/adapters/map.rs" : `src/part${at % 97}.rs`;
  return { function: null, places: [{ function: name, file, line: at + 1 }] };
}

/**
 * Each path branches off an earlier one, at any depth. Context 0 has all the names that are alike.
 * @param {{count: number, depth: number, calls: number}} shape @returns {object}
 */
export function largeReport({ count, depth, calls }) {
  const random = generator(1);
  const paths = [[...ALIKE.map((_, at) => SITES + at), 1]];
  while (paths.length < count) {
    const path = paths[random(paths.length)].slice(0, -1).slice(0, random(depth));
    while (path.length < depth - 1) path.push(SITES + random(calls - SITES));
    paths.push([...path, random(2) * random(SITES)]);
  }
  const contexts = paths.map((path, number) => {
    const [type, bytes] = [TYPES[random(3)], number ? 1 + random(2 ** (4 + random(26))) : 2 ** 31];
    const missed = type === "cold" && !random(50) ? "growth-limit" : null;
    const held = {
      at_peak: random(bytes),
      at_trough: random(bytes / 8),
      pinned: random(20) ? 0 : random(2 ** 24),
    };
    const hint = missed ? "not-cold" : type;
    return { type, hint, bytes, lifetime: random(9000) / 30, held, missed, path: path.map((it) => [it, 0]) };
  });
  const tally = (/** @type {typeof contexts} */ some) => ({
    contexts: some.length,
    bytes: some.reduce((sum, it) => sum + it.bytes, 0),
  });
  const summary = {
    name: `</title><b>"shop's"</b>`,
    types: TYPES.map((type) => ({
      type,
      all: tally(contexts.filter((it) => it.type === type)),
      hinted: tally(contexts.filter((it) => it.hint === type && type !== "not-cold")),
    })),
    missed: [{ cause: "growth-limit", ...tally(contexts.filter((it) => it.missed)) }],
    outvoted: tally([]),
    growth: { copies: 0, instructions_before: calls, instructions_added: 0, lower_bound: 0 },
    health: { all: tally(contexts), matched: tally(contexts), cut_short: tally([]) },
    notes: [],
  };
  const all = Array.from({ length: calls }, (_, at) => call(at));
  return {
    format: "heapsplit-report",
    version: 1,
    summary,
    tradeoffs: [],
    functions: [],
    calls: all,
    contexts,
  };
}
