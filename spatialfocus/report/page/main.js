// The page's head: its summary, the one search, and the tabs, each set up when first opened.

import { data, summary } from "./data.js";
import { byId, fill, inputById, visit } from "./dom.js";
import { EXACT } from "./matching.js";
import { matchingPlaces, matchingTerms, suggestIn, whyNoTerm } from "./search.js";
import { adjust, go, state, watch } from "./state.js";
import * as findings from "./tabs/findings.js";
import * as notes from "./tabs/notes.js";
import * as places from "./tabs/places.js";
import * as spheres from "./tabs/spheres.js";
import * as terms from "./tabs/terms.js";
import * as time from "./tabs/time.js";
import { inAll, plural } from "./words.js";

const tabs = Object.entries({
  findings,
  terms,
  places: data.places.length > 0 && places,
  spheres: data.terms.term.length > 1 && spheres,
  time: data.time.tracks.length + data.time.events.length > 0 && time,
  notes,
}).flatMap(([name, module]) => {
  const handle = byId(`${name}-tab`);
  handle.hidden = !module;
  return module ? { name, handle, setUp: module.setUp } : [];
});
/** @type {Map<string, (state: State) => unknown>} */
const opened = new Map();

for (const [at, { name, handle }] of tabs.entries()) {
  handle.onclick = () => go({ tab: name });
  handle.onkeydown = ({ key }) => {
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[key];
    const tab = next === undefined ? undefined : tabs.at(next % tabs.length);
    tab?.handle.focus();
    tab?.handle.click();
  };
}

const search = inputById("search");
search.addEventListener("input", () => adjust({ search: search.value }));
suggestIn(search, {
  find(typed) {
    const both = [matchingTerms(typed), matchingPlaces(typed)];
    // Between a term and a place of one name, the open tab decides.
    const ordered = (state.tab === "places" ? both.toReversed() : both).flat();
    return d3.sort(ordered, ({ grade }) => Math.max(grade, EXACT));
  },
  whyNone: (typed) => `${whyNoTerm(typed)} Nor does any place that it knows.`,
  pick({ kind, name }) {
    search.blur();
    visit(
      kind === "term" ? { tab: "terms", term: name } : { tab: "places", place: name, search: "" },
    );
  },
});

const scope = [
  summary.counted !== "index" && inAll(summary.total),
  plural(summary.places, summary.byArea ? "area" : "place"),
  summary.period,
];
fill(byId("scope"), scope.filter(Boolean).join(" · "));

let pending = 0;
watch(async (view) => {
  const open = tabs.find(({ name }) => name === view.tab) ?? tabs[0];
  for (const { name, handle } of tabs) {
    byId(name).hidden = name !== open.name;
    handle.ariaSelected = String(name === open.name);
    handle.tabIndex = name === open.name ? 0 : -1;
  }
  if (search.value !== view.search) search.value = view.search;
  const render = opened.get(open.name) ?? open.setUp();
  opened.set(open.name, render);
  // Maps are unpacked in the background, and a screen reader should wait for them.
  pending++;
  document.body.ariaBusy = "true";
  await render(view);
  if (!--pending) document.body.ariaBusy = null;
});
