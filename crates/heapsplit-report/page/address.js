// The address holds all of a view's state, as in `#/contexts?sort=pinned&find=dict`. Views draw
// themselves from it, so that Back, a reload and a shared link all show the same. The slash
// keeps the browser from jumping to an element whose id is the view's name.

/** @returns {string} */
export function currentView() {
  return location.hash.replace("#/", "").split("?")[0];
}

/** @returns {URLSearchParams} */
function settings() {
  return new URLSearchParams(location.hash.split("?")[1]);
}

/** @param {string} name @returns {string | null} */
export function setting(name) {
  return settings().get(name);
}

/** @param {string} name @returns {number | null} null unless it is a whole number */
export function numberSetting(name) {
  const text = setting(name) ?? "";
  return /^\d+$/.test(text) ? Number(text) : null;
}

/** @param {string} view @param {Record<string, string | number>} values empty ones are left out @returns {string} */
export function addressOf(view, values = {}) {
  const pairs = Object.entries(values).filter((it) => it[1] !== "");
  const query = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** @param {Record<string, string | number>} values @returns {string} this view's address, with those changed */
export function amended(values) {
  return addressOf(currentView(), { ...Object.fromEntries(settings()), ...values });
}

/** Changes settings without adding to the history, or drawing again. @param {Record<string, string | number>} values @returns {void} */
export function amend(values) {
  history.replaceState(null, "", amended(values));
}
