// Draws the view that the address names.

import { addressOf, currentView } from "page/address.js";
import { contexts, data, summary } from "page/data.js";
import { html, nodesOf } from "page/dom.js";
import { changesView } from "page/views/changes.js";
import { contextView } from "page/views/context.js";
import { contextsView } from "page/views/contexts.js";
import { flameView } from "page/views/flame.js";
import { hintsView } from "page/views/hints.js";
import { outcomeView } from "page/views/outcome.js";
import { pinsView } from "page/views/pins.js";
import { siteView, sitesView } from "page/views/sites.js";
import { thresholdsView } from "page/views/thresholds.js";

/**
 * A view with a `parent` has no tab of its own.
 * @type {{name: string, title: string, draw: () => Content, parent?: string, isEmpty?: boolean}[]}
 */
const ALL_VIEWS = [
  { name: "outcome", title: "Outcome", draw: outcomeView },
  { name: "changes", title: "Changes", draw: changesView, isEmpty: !data.changes },
  { name: "pins", title: "What pins memory", draw: pinsView, isEmpty: !contexts.some((it) => it.pinned) },
  { name: "contexts", title: "Contexts", draw: contextsView },
  { name: "context", title: "Context", draw: contextView, parent: "contexts" },
  { name: "flame", title: "Flame graph", draw: flameView },
  { name: "sites", title: "Allocation sites", draw: sitesView },
  { name: "site", title: "Allocation site", draw: siteView, parent: "sites" },
  { name: "hints", title: data.isProfileOnly ? "Heaps" : "Hints and cost", draw: hintsView },
  { name: "thresholds", title: "Thresholds", draw: thresholdsView, isEmpty: !data.whatIfs.length },
];
const views = ALL_VIEWS.filter((it) => !it.isEmpty);

const [holder, tabs, name] = ["view", "views", "name"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** @returns {void} */
function draw() {
  const view = views.find((it) => it.name === currentView()) ?? views[0];
  document.title = `${view.title}: ${summary.name}`;
  for (const tab of tabs.children)
    tab.ariaCurrent = tab.id === `to-${view.parent ?? view.name}` ? "page" : null;
  const [focused, isNew] = [document.activeElement?.id, holder.dataset.view !== view.name];
  holder.replaceChildren(...nodesOf(view.draw()));
  holder.dataset.view = view.name;
  if (isNew) scrollTo(0, 0);
  // The keyboard goes on from the control that was used, or else from the top of what was drawn.
  const kept = focused && document.getElementById(focused);
  if (kept) kept.focus();
  else if (focused !== undefined && location.hash)
    holder.querySelector("h2")?.focus({ preventScroll: isNew });
  holder.dataset.address = location.hash;
}

name.textContent = summary.name;
for (const view of views.filter((it) => !it.parent))
  tabs.append(html("a", { id: `to-${view.name}`, href: addressOf(view.name) }, view.title));
addEventListener("hashchange", draw);
draw();

let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth && holder.querySelector(".chart")) draw();
  width = innerWidth;
});
