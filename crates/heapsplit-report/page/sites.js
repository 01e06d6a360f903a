/* global data, byId, html, formatWeight, totalWeight, functionOf, positionOf, briefName, drawSiteGraphs */

/** @typedef {{call: number, rows: Row[], cells: (string | number)[]}} Site */

(function drawSites() {
  const MAX_ROWS = 200;
  const COLUMNS = ["Function", "Line", "Contexts", "Allocated", "Wants a hint", "Hinted", "Missed"];
  const FIRST_WEIGHT = 3;

  /** @type {Map<number, Row[]>} */
  const rowsAt = new Map();
  for (const row of data.rows.filter((row) => row.path.length)) {
    const call = row.path[row.path.length - 1][0];
    if (!rowsAt.get(call)?.push(row)) rowsAt.set(call, [row]);
  }
  /** @type {Site[]} */
  const sites = [...rowsAt].map(([call, rows]) => {
    const asking = rows.filter((row) => row.type !== "not-cold");
    const [wanted, hinted] = [
      totalWeight(asking),
      totalWeight(asking.filter((row) => row.hint === row.type)),
    ];
    const inlined = data.calls[call][2];
    const name =
      inlined === null ? functionOf(call) : `${briefName(functionOf(call))} › ${data.names[inlined]}`;
    const contexts = rows.reduce((sum, row) => sum + row.count, 0);
    return {
      call,
      rows,
      cells: [name, positionOf(call), contexts, totalWeight(rows), wanted, hinted, wanted - hinted],
    };
  });

  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const [head, body] = byId("sites").children;
  let order = { column: 4, descending: true };
  /** @type {Site | undefined} */
  let chosen;

  /** @param {Site} site @returns {HTMLElement} */
  function siteRow(site) {
    const name = html("button", { type: "button", title: site.cells[0] }, String(site.cells[0]));
    const cells = site.cells.map((cell, column) =>
      column >= FIRST_WEIGHT ? formatWeight(Number(cell)) : String(cell),
    );
    const row = html(
      "tr",
      { class: site === chosen ? "chosen" : "" },
      ...[name, ...cells.slice(1)].map((cell) => html("td", {}, cell)),
    );
    row.onclick = () => {
      body.querySelector(".chosen")?.classList.remove("chosen");
      row.classList.add("chosen");
      chosen = site;
      drawSiteGraphs(site.call, site.rows);
    };
    return row;
  }

  /** @returns {void} */
  function refresh() {
    const wanted = search.value.toLowerCase();
    const found = sites.filter((site) => `${site.cells[0]} ${site.cells[1]}`.toLowerCase().includes(wanted));
    found.sort((a, b) => {
      const [left, right] = [a.cells[order.column], b.cells[order.column]];
      return (Number(left > right) - Number(left < right)) * (order.descending ? -1 : 1);
    });
    chosen ??= found[0];
    body.replaceChildren(...found.slice(0, MAX_ROWS).map(siteRow));
    byId("site-count").textContent = `${Math.min(found.length, MAX_ROWS)} of ${sites.length} sites`;
    headers.forEach((header, column) => {
      const direction = order.descending ? "descending" : "ascending";
      header.setAttribute("aria-sort", column === order.column ? direction : "none");
    });
  }

  const headers = COLUMNS.map((title, column) => {
    const button = html("button", { type: "button" }, title);
    button.onclick = () => {
      order = { column, descending: column === order.column ? !order.descending : column > 1 };
      refresh();
    };
    return html("th", { scope: "col" }, button);
  });
  head.append(html("tr", {}, ...headers));
  search.oninput = refresh;
  refresh();
  if (chosen) drawSiteGraphs(chosen.call, chosen.rows);
  else byId("site").hidden = true;
})();
