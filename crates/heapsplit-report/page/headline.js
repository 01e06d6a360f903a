/* global data, byId, html, formatShare, formatWeight, weightOf, totalWeight */

(function drawHeadline() {
  const { name, thresholds, types, missed, growth, health, notes } = data.summary;
  document.title = `heapsplit: ${name}`;
  byId("name").textContent = name;
  byId("rule").textContent = thresholds?.description ?? "Planned from the module's annotations.";

  const asking = types.filter((total) => total.type !== "not-cold");
  const wanted = totalWeight(asking.map((total) => total.all));
  const hinted = totalWeight(asking.map((total) => total.hinted));
  const kind =
    asking.length > 1 ? "Classed" : (asking[0]?.type ?? "cold").replace(/^./, (first) => first.toUpperCase());
  const all = weightOf(health.all);
  const count = (/** @type {number} */ number) => number.toLocaleString("en");
  const cutShort = health.cut_short.contexts
    ? `; ${formatShare(weightOf(health.cut_short), all)} only in inner frames`
    : "";
  const cards = [
    [
      "wanted",
      `${kind} memory`,
      formatWeight(wanted),
      `${formatShare(wanted, all)} of ${formatWeight(all)} allocated`,
    ],
    [
      "hinted",
      "Hinted",
      formatShare(hinted, wanted),
      `${formatWeight(hinted)}; ${formatWeight(wanted - hinted)} missed`,
    ],
    [
      "growth",
      "Code growth",
      formatShare(growth.instructions_added, growth.instructions_before),
      `${count(growth.copies)} copies, +${count(growth.instructions_added)} instructions; lower bound +${count(growth.lower_bound)}`,
    ],
    [
      "matched",
      "Profile matched",
      formatShare(weightOf(health.matched), all),
      `${count(health.matched.contexts)} of ${count(health.all.contexts)} contexts${cutShort}`,
    ],
  ];
  for (const [id, label, figure, detail] of cards) {
    byId("cards").append(
      html(
        "div",
        { class: "card", id },
        label,
        html("strong", {}, figure),
        html("span", { class: "quiet" }, detail),
      ),
    );
  }

  const row = (/** @type {string} */ tag, /** @type {(Node | string)[]} */ cells) =>
    html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const key = (/** @type {string} */ type) => html("span", { class: `key ${type}` }, type);
  byId("types").append(row("th", ["Type", "Contexts", "Allocated", "Share", "Hinted"]));
  for (const total of types) {
    const weight = weightOf(total.all);
    const share = total.type === "not-cold" ? "–" : formatShare(weightOf(total.hinted), weight);
    byId("types").append(
      row("td", [
        key(total.type),
        count(total.all.contexts),
        formatWeight(weight),
        formatShare(weight, all),
        share,
      ]),
    );
    byId("legend").append(key(total.type));
  }

  byId("missed").append(
    missed.length
      ? row("th", ["Cause and remedy", "Contexts", "Allocated"])
      : row("td", ["Nothing was missed."]),
  );
  missed.forEach((miss, index) => {
    const [cause, remedy] = data.causes[index];
    const words = html(
      "div",
      {},
      miss.detail ? `${cause} (${miss.detail})` : cause,
      html("div", { class: "quiet" }, remedy),
    );
    byId("missed").append(row("td", [words, count(miss.contexts), formatWeight(weightOf(miss))]));
  });
  byId("notes").append(...notes.map((note) => html("li", {}, note)));
  if (data.folded)
    byId("folded").textContent =
      `${count(data.folded)} small contexts are folded together by allocation site.`;
})();
