// Where each of several rival terms leads.

import { data, terms, termsByName } from "../data.js";
import { button, byId, changes, fill, inputById, swatch, termLink } from "../dom.js";
import { heartsOf, spots } from "../map/ground.js";
import { WorldMap } from "../map/map.js";
import { aboutSpot, DOT_NOTE, GREY, painter } from "../map/shading.js";
import { matchingTerms, suggestIn, whyNoTerm } from "../search.js";
import { ratesOf } from "../sheets.js";
import { go, state } from "../state.js";
import { Table } from "../table.js";
import { listed, percent, plural, quoted } from "../words.js";

/** @typedef {{ term: Term, color: string, rates: import("../sheets.js").Rates, led: Spot[] }} Rival */

const MOST = data.colors.terms.length;
const FEW = 7;
const everything = d3.sum(spots, ({ total }) => total);

/** @param {State} view */
const namesOf = (view) => [...new Set(view.rivals ?? data.rivals.map((rank) => terms[rank].term))];

/** The rivals at a spot, the most used first.
 * @type {(rivals: Rival[], spot: Spot) => { rival: Rival, weight: number }[]} */
const ranking = (rivals, { index }) =>
  rivals
    .map((rival) => ({ rival, weight: rival.term.count * rival.rates.ratio(index) }))
    .sort((a, b) => b.weight - a.weight);

/** @type {(rivals: Rival[]) => import("../map/map.js").Scene} */
function scene(rivals) {
  const leads = spots.map((spot) => {
    const [first, second] = ranking(rivals, spot);
    if (!first?.rival.rates.inUse(spot.index)) return undefined;
    first.rival.led.push(spot);
    return { color: first.rival.color, margin: 1 - (second?.weight ?? 0) / first.weight };
  });
  const hearts = d3
    .sort(rivals, ({ led }) => -led.length)
    .map(({ term, led }) => ({ name: term.term, own: heartsOf(led) }));
  const keys = rivals.map(({ term, color }) => ({ color, label: term.term }));
  return {
    title: "Where each term leads",
    box: data.ground.box,
    legend: {
      keys: [...keys, { color: GREY, label: "too little use to say" }],
      note: `A place has the color of the term that is most used there, paler in a close contest. ${DOT_NOTE}`,
    },
    paint: painter(
      ({ index }) => {
        const lead = leads[index];
        return lead ? d3.interpolateRgb("white", lead.color)(0.35 + 0.65 * lead.margin) : GREY;
      },
      ({ index }) => leads[index]?.margin ?? -1,
    ),
    annotate(pane) {
      const size = rivals.length > FEW || pane.rect.width < 500 ? 11 : 14;
      for (const { name, own } of hearts) {
        own.some((heart) => pane.label(name, heart, { size }));
      }
    },
    describe(spot) {
      const [first, second] = ranking(rivals, spot).map(({ rival }) => quoted(rival.term.term));
      const ahead = `${first} leads${second ? `, ahead of ${second}` : ""}`;
      return `${aboutSpot(spot)}\n${leads[spot.index] ? ahead : "Too little use to say"}`;
    },
  };
}

/** @param {Rival} rival */
const shareOf = ({ led }) =>
  Number((d3.sum(led, ({ total }) => total) / everything).toPrecision(3));

/** @type {import("../table.js").Column<Rival>[]} */
const COLUMNS = [
  {
    name: "Term",
    value: ({ term }) => term.term,
    show: ({ term, color }) => [swatch(color), termLink(term.term)],
  },
  {
    name: "Leads in",
    value: shareOf,
    show(rival) {
      const remover = button("×", () => {
        go({ rivals: namesOf(state).filter((name) => name !== rival.term.term) });
        byId("rival-status").focus({ preventScroll: true });
      });
      Object.assign(remover, { className: "remove", ariaLabel: `Remove ${rival.term.term}` });
      return [rival.led.length ? percent(shareOf(rival)) : "nowhere", remover];
    },
    number: true,
    meaning: "the share of all the data that comes from the places where the term leads.",
  },
];

/** @type {(names: string[], rivals: Rival[]) => string} */
function status(names, rivals) {
  const missing = names.filter((name) => rivals.every(({ term }) => term.term !== name));
  const why =
    rivals.length < MOST ? "this file holds no map of the rarer terms" : `${MOST} is the most`;
  const left = missing.length ? ` Left out: ${listed(missing.map(quoted))}, as ${why}.` : "";
  if (!rivals.length) return `No terms are chosen. Add two or more to see where each leads.${left}`;
  const more = rivals.length === 1 ? " Add another to compare it with." : "";
  return `${plural(rivals.length, "term")} on the map.${more}${left}`;
}

export function setUp() {
  const [map, search] = [new WorldMap(byId("sphere-map")), inputById("rival-search")];
  /** @type {Table<Rival>} */
  const table = new Table(byId("rival-table"), { first: MOST });
  suggestIn(search, {
    find: matchingTerms,
    whyNone: whyNoTerm,
    pick({ name }) {
      search.value = "";
      go({ rivals: [...new Set([...namesOf(state), name])] });
    },
  });
  byId("rival-clear").onclick = () => go({ rivals: [] });
  const isNew = changes();

  return async (/** @type {State} */ view) => {
    const names = namesOf(view);
    if (!isNew(names)) return;
    const known = names.flatMap((name) => termsByName.get(name) ?? []);
    const maps = await Promise.all(known.map((term) => ratesOf(term.map)));
    if (`${namesOf(state)}` !== `${names}`) return;
    const rivals = maps
      .flatMap((rates, at) => (rates ? { term: known[at], rates, led: [] } : []))
      .slice(0, MOST)
      .map((rival, at) => ({ ...rival, color: data.colors.terms[at] }));
    map.show(scene(rivals), true);
    table.show("Where each term leads", COLUMNS, rivals);
    fill(byId("rival-status"), status(names, rivals));
    byId("rival-clear").hidden = !names.length;
  };
}
