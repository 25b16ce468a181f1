// The list of all terms, to search and sort, beside the one that is picked.

import { chosenPattern, data, patterns, terms, termsByName } from "../data.js";
import { byId, changes, fill, inputById, link } from "../dom.js";
import { EXACT, grader, NO_MATCH } from "../matching.js";
import { whyNoTerm } from "../search.js";
import { go, state } from "../state.js";
import { Table } from "../table.js";
import { plural, quoted } from "../words.js";
import { PLAIN, STATISTICS } from "./columns.js";
import { setUpTerm } from "./term.js";

const collator = new Intl.Collator("en");

/** Empty values go last, whichever way the column runs.
 * @type {(rows: Term[], sort: string) => Term[]} */
function sorted(rows, sort) {
  const column = [...PLAIN, ...STATISTICS].find(({ key }) => key === sort.replace(/^-/, ""));
  if (!column) return rows;
  const way = sort.startsWith("-") ? -1 : 1;
  return rows
    .map((term) => ({ term, value: column.value(term) }))
    .sort(({ value: a }, { value: b }) => {
      if (a === null || b === null) return +(a === null) - +(b === null);
      return way * (column.number ? +a - +b : collator.compare(`${a}`, `${b}`));
    })
    .map(({ term }) => term);
}

/** What was searched for comes first, however the rest are sorted.
 * @param {State} view */
function rowsOf(view) {
  const pattern = chosenPattern(view);
  if (!view.search.trim()) {
    const wanted = (/** @type {Term} */ term) => pattern < 0 || term.pattern === pattern;
    return sorted(terms.filter(wanted), view.sort);
  }
  const grade = grader(view.search);
  const found = terms.filter(({ term, home }) => grade(term) < NO_MATCH || grade(home ?? "") <= 3);
  const closeness = (/** @type {Term} */ { term }) =>
    Math.min(grade(term), view.sort ? EXACT + 1 : NO_MATCH);
  return d3.sort(sorted(found, view.sort), closeness);
}

/** @type {(view: State, count: number) => import("../dom.js").Child[]} */
function status(view, count) {
  const [search, pattern] = [view.search.trim(), patterns[chosenPattern(view)]];
  const all = link("Show all", { search: "", pattern: "" });
  if (search && !count) return [`${whyNoTerm(search)} `, all];
  if (search) return [`${plural(count, "term")} for ${quoted(search)}. `, all];
  if (pattern) return [`${plural(count, "term")} in the pattern of ${pattern.home}. `, all];
  return [plural(count, "term")];
}

export function setUp() {
  /** @type {Table<Term>} */
  const table = new Table(byId("term-table"), {
    first: innerWidth < 900 ? 20 : 60,
    onSort({ key, number }) {
      const [first, second] = number ? [`-${key}`, key] : [key, `-${key}`];
      go({ sort: state.sort === first ? second : first });
    },
  });
  const statistics = inputById("statistics");
  statistics.onchange = () => go({ statistics: statistics.checked });
  const [showTerm, isNewList, isNewTerm] = [setUpTerm(), changes(), changes()];
  let rows = terms;

  return async (/** @type {State} */ view) => {
    statistics.checked = view.statistics;
    if (isNewList(view.search, view.sort, view.pattern, view.statistics)) {
      rows = rowsOf(view);
      const more = STATISTICS.map((column) => ({ ...column, savedOnly: !view.statistics }));
      byId("terms").classList.toggle("wide-list", view.statistics);
      table.show("Terms", [...PLAIN, ...more], rows, view.sort);
      fill(byId("term-status"), ...status(view, rows.length));
    }
    const narrowed = view.search.trim() || chosenPattern(view) >= 0;
    const name = view.term || (narrowed ? rows[0]?.term : terms[data.highlights[0] ?? 0].term);
    const term = termsByName.get(name);
    table.mark((row) => row === term);
    byId("term-detail").hidden = !term;
    fill(byId("term-missing"), !term && name && whyNoTerm(name));
    if (term && isNewTerm(term.rank)) await showTerm(term);
  };
}
