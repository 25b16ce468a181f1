// The opening view: the patterns on a map, the most local terms, and any events.

import { chosenPattern, data, patterns, summary, terms } from "../data.js";
import { byId, changes, fill, joined, link, make, swatch, termLink, visit } from "../dom.js";
import { WorldMap } from "../map/map.js";
import { allPatterns, colorOf, onePattern, TOP_TERMS } from "../map/patterns.js";
import { state } from "../state.js";
import { Table } from "../table.js";
import { plural, quoted, verdict, WORDING, whole } from "../words.js";
import { EVENTS, PLAIN } from "./columns.js";
import { termScene } from "./term.js";

const { ofSpot } = data.patterns;
const hasPatterns = patterns.length > 0 && terms.length > 1;

function headline() {
  const { fitted, regional } = summary;
  if (terms.length === 1) return [quoted(terms[0].term), verdict(terms[0])];
  if (!regional) {
    return ["No term belongs to a place", "All are spread as evenly as chance would leave them."];
  }
  const share =
    regional < fitted ? `${whole(regional)} of ${whole(fitted)}` : `All ${whole(fitted)}`;
  const grouped = `Terms that are used in the same places go together, in ${plural(patterns.length, "pattern")}. `;
  return [
    `${share} terms ${regional > 1 ? "belong" : "belongs"} to a place`,
    `${patterns.length ? grouped : ""}Pick any term to see its own map.`,
  ];
}

/** @type {import("../table.js").Column<number>[]} */
const PATTERN_COLUMNS = [
  {
    name: "Pattern",
    value: (at) => patterns[at].home,
    show: (at) => [
      swatch(colorOf(at)),
      make("b", {}, link(patterns[at].home, { tab: "findings", pattern: `${at + 1}` })),
      make("small", {}, ...joined(patterns[at].top.slice(0, TOP_TERMS).map(termLink), " · ")),
      patterns[at].local.length > 0 &&
        make(
          "small",
          {},
          "Local: ",
          ...joined(patterns[at].local.slice(0, 3).map(termLink), " · "),
        ),
    ],
    meaning: "where its terms are at home, the most typical of them, and any local to a part.",
  },
  { name: "Local terms", value: (at) => patterns[at].local.join(", "), savedOnly: true },
  { name: "Typical terms", value: (at) => patterns[at].top.join(", "), savedOnly: true },
  {
    name: "Terms",
    value: (at) => patterns[at].terms,
    show: (at) => [
      link(whole(patterns[at].terms), { tab: "terms", pattern: `${at + 1}`, term: "", search: "" }),
    ],
    number: true,
    meaning: "how many it has.",
  },
  { name: WORDING.uses, value: (at) => patterns[at].count, savedOnly: true },
];

export function setUp() {
  const [title, lead] = headline();
  fill(byId("headline"), title);
  const map = new WorldMap(byId("pattern-map"));
  /** @type {Table<number>} */
  const list = new Table(byId("pattern-table"), { first: innerWidth < 900 ? 6 : 60 });
  list.show("Patterns", PATTERN_COLUMNS, hasPatterns ? [...patterns.keys()] : []);
  const highlights = data.highlights.map((rank) => terms[rank]);
  new Table(byId("highlight-table")).show("The most local terms", PLAIN, highlights);
  new Table(byId("finding-events")).show("Events", EVENTS, data.time.events);
  fill(
    byId("all-terms"),
    link(`All ${plural(terms.length, "term")}`, { tab: "terms", pattern: "" }),
  );
  byId("highlights").hidden = !highlights.length || terms.length === 1;
  byId("happenings").hidden = !data.time.events.length;
  const isNew = changes();

  return async (/** @type {State} */ view) => {
    const chosen = chosenPattern(view);
    if (!isNew(chosen)) return;
    fill(
      byId("lead"),
      chosen < 0 ? lead : `The map shows the pattern of ${patterns[chosen].home}.`,
    );
    fill(byId("pattern-status"), chosen >= 0 && link("Show all patterns", { pattern: "" }));
    list.mark((at) => at === chosen);
    if (!hasPatterns) {
      const scene = await termScene(highlights[0] ?? terms[0]);
      if (terms.length > 1) byId("lead").append(` The map: ${scene.title}.`);
      return map.show(scene);
    }
    const pick = (/** @type {Spot} */ { index }) =>
      ofSpot[index] >= 0 && visit({ pattern: `${ofSpot[index] + 1}` });
    const scene = chosen < 0 ? { ...allPatterns(), pick } : await onePattern(patterns[chosen]);
    if (chosen === chosenPattern(state)) map.show(scene);
  };
}
