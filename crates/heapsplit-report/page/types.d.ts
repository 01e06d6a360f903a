// What `src/html` writes, and what `data.js` makes of it. Sizes are in bytes.

type Tally = { contexts: number; bytes: number };
type BeforeAndAfter = { before: number; after: number };
type Trough = { falls: number; live_at_peak: number; live: number; pinned: number; resident: BeforeAndAfter };
/** The head of a list, and the length of it all. */
type List<T> = { head: T[]; length: number };

type Point = {
  live: number;
  least_live: number;
  falls: number;
  resident: number | null;
  modelled_resident: [number, number] | null;
  modelled_heaps: number[];
};
type Timeline = { runs: number; seconds_per_point: number; points: Point[] };
type HeapTotal = { type: string; at_peak: number; live: number };

type Outlook = {
  estimate: { touched: BeforeAndAfter; trough: Trough | null };
  heaps_not_paying: string[];
  keeps_all_heaps: boolean;
  heaps?: HeapTotal[];
  timeline?: Timeline;
  samples?: number;
};

type Summary = {
  name: string;
  thresholds: {
    cold_lifetime: number;
    cold_density: number;
    cold_touched: number | null;
    description: string;
  } | null;
  types: { type: string; all: Tally; hinted: Tally }[];
  missed: (Tally & { detail: string | null })[];
  outvoted: Tally;
  growth: { copies: number; instructions_before: number; instructions_added: number; lower_bound: number };
  health: { all: Tally; matched: Tally; cut_short: Tally };
  outlook?: Outlook;
  notes: string[];
};

type WhatIf = {
  cold_lifetime: number;
  cold_density: number;
  flags: string;
  types: Record<string, Tally | undefined>;
  resident: number | null;
};

type Build = {
  name: string;
  peak_bytes: number;
  after_peak_bytes: number;
  timeline: [number, number][];
  failure: string | null;
};
type Comparison = { builds: Build[]; warnings: string[]; verdict: { summary: string; reasons: string[] } };

type Pin = { place: number; contexts: number; live: number; pinned: number; isBeyondSplitting: boolean };

type Side = { heap: string; size: number };
type Change = { context: number | null; places: number[]; before: Side | null; after: Side | null };
type Changes = {
  whole: { against: string; measure: "held" | "allocated"; totals: number[]; trough_before: Trough | null };
  grown: List<Change>;
  shrunk: List<Change>;
  moved: List<Change>;
};

/** See `Row` in `src/html/contexts.rs`. */
type Row = [
  [number, string, string],
  [number, number, number, number, boolean],
  (number | null)[],
  [number, number | null, number | null],
  (number | null)[],
  [number, number][],
];

type PageData = {
  isProfileOnly: boolean;
  summary: Summary;
  whyNoGain: string | null;
  touchesLess: boolean;
  causes: [string, string][];
  tradeoffs: [number, number, string][];
  whatIfs: WhatIf[];
  comparison: Comparison | null;
  pins: List<Pin>;
  largePins: number;
  changes: Changes | null;
  leftOut: Tally & { depth: number };
  calls: number[][];
  nodeParents: number[];
  nodeCalls: number[];
  rows: Row[];
  texts: string[];
  functions: [string, string][];
  files: string[];
  places: [number, number, number, boolean][];
};

type Place = { index: number; name: string; label: string; file: string; line: number; isLibrary: boolean };

type Context = {
  number: number;
  type: string;
  hint: string;
  bytes: number;
  atPeak: number;
  live: number;
  pinned: number;
  isBeyondSplitting: boolean;
  lifetime: number | null;
  density: number | null;
  touched: number | null;
  /** Its innermost call in the tree of paths, or 0 if it has no path. */
  node: number;
  /** The place that it is known by. */
  lead: Place | null;
  pin: number | null;
  reason: string | null;
  missed: { cause: string; remedy: string; detail: string | null } | null;
  /** The depth and the copy of each call that runs in one. */
  copies: [number, number][];
};

/** One line of a stack. */
type Frame = { place: Place; copy: number; isInlined: boolean };

/** A size of a context that lists can be sorted by. */
type Measure = "bytes" | "atPeak" | "live" | "pinned";

/** What an element can hold. Anything false is skipped. */
type Content = Node | string | false | null | undefined | Content[];
type Attributes = Record<string, string | number | boolean>;
