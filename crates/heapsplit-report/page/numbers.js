// Numbers as people read them, in the same forms as the command's own.

/** Rust rounds a tie to the even digit. */
const ONE_DECIMAL = new Intl.NumberFormat("en", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  roundingMode: "halfEven",
  useGrouping: false,
});

/** @param {number} bytes @returns {string} */
export function formatBytes(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${ONE_DECIMAL.format(bytes / 1024 ** power)} ${" KMGTPE"[power]}iB`;
}

/** It never rounds to all or nothing. @param {number} part @param {number} whole @returns {string} */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return percent >= 99.95 && percent < 100 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

/** @param {BeforeAndAfter} change @returns {string} */
export function formatSaving({ before, after }) {
  return `${Math.round((100 * (before - after)) / before)}%`;
}

/** @param {number} count @returns {string} */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/** @param {number} count @param {string} one @param {string} many @returns {string} */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** @param {number} value @returns {string} to three significant digits */
export function rounded(value) {
  return String(Number(value.toPrecision(3)));
}

/** @template T @param {T[]} items @param {(item: T) => number} value @returns {number} */
export function sum(items, value) {
  return items.reduce((total, item) => total + value(item), 0);
}
