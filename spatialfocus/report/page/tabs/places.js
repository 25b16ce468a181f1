// One place, and the terms that it uses far more than everywhere else does.

import { data, summary, termsByName } from "../data.js";
import { byId, changes, fill, link, termLink, visit } from "../dom.js";
import { boxAround } from "../map/ground.js";
import { WorldMap } from "../map/map.js";
import { ACCENT } from "../map/pane.js";
import { aboutSpot, DOT_NOTE, painter } from "../map/shading.js";
import { Table } from "../table.js";
import { amount, inAll, km, quoted, times, town, WORDING } from "../words.js";

/** @import { Column } from "../table.js" */

const PALE = "#dfe3e7";
const TELLING = "#e69f00";
const telling = data.places.filter(({ terms }) => terms.length);
const bySpot = new Map(data.places.map((place) => [place.spot, place]));

/** @type {Column<PlaceTerm>[]} */
const TERM_COLUMNS = [
  {
    name: "Term",
    value: ([term]) => term,
    show: ([term]) => [termsByName.has(term) ? termLink(term) : term],
  },
  { name: WORDING.uses, value: ([, count]) => count, number: true },
  {
    name: "Expected",
    value: ([, , expected]) => expected,
    number: true,
    meaning: "if the term were as common here as it is overall.",
  },
  {
    name: "How common",
    value: ([, , , lift]) => lift,
    show: ([, , , lift]) => [times(lift)],
    number: true,
    meaning: "the one over the other. The terms that are least likely to be chance come first.",
  },
];

/** @type {Column<Place>[]} */
const PLACE_COLUMNS = [
  {
    name: "Place",
    value: ({ name }) => name,
    show: ({ name }) => [link(name, { tab: "places", place: name })],
  },
  {
    name: "Stands out for",
    value: ({ terms }) => terms.map(([term]) => term).join(", "),
    show: ({ terms }) => [
      terms
        .slice(0, 3)
        .map(([term]) => `\u2068${term}\u2069`)
        .join(", "),
    ],
    meaning: "the terms that it uses most clearly more than other places do.",
  },
];

/** @param {Place} place */
function inWords({ name, within, total, terms }) {
  const radius = km(summary.radiusKm);
  const small =
    data.places.length > summary.mostPlaces &&
    `it is not among the ${amount(summary.mostPlaces)} busiest places`;
  const shared = !summary.byArea && "its data go with a town nearby";
  const reasons = ["none stands out beyond chance", shared, small].filter((one) => one !== false);
  const why = reasons.join(", or ");
  const none = terms.length ? "" : ` No terms are listed: ${why}.`;
  if (summary.counted === "index") return none;
  const few = `fewer than ${summary.minUsers} users`;
  if (summary.byArea) return `${total === null ? `It has ${few}` : inAll(total)}.${none}`;
  if (within === null) {
    const little = summary.minUsers > 1 ? few : "nothing";
    return `The data have ${little} within ${radius} of ${town(name)}, so there is nothing to show.`;
  }
  const own =
    total !== null && total !== within
      ? ` Its terms are those of the ${amount(total)} that go with ${town(name)} rather than with another town.`
      : "";
  return `${inAll(within)} within ${radius}.${none || own}`;
}

/** @type {(place: Place | undefined) => import("../map/map.js").Scene} */
function scene(place) {
  const hasTerms = (/** @type {Spot} */ { index }) => !!bySpot.get(index)?.terms.length;
  const colorOf = (/** @type {Spot} */ spot) => {
    if (!summary.byArea) return PALE;
    return spot.index === place?.spot ? ACCENT : hasTerms(spot) ? "#f6dba0" : PALE;
  };
  const shade = painter(colorOf, (spot) => +hasTerms(spot));
  const at = (/** @type {Spot} */ spot) =>
    summary.byArea ? bySpot.get(spot.index) : nearestPlace(spot);
  /** @type {Key[]} */
  const keys = [
    { color: summary.byArea ? "#f6dba0" : TELLING, label: "has terms that stand out" },
    { color: PALE, label: "other places with data" },
    summary.byArea
      ? { color: ACCENT, label: "the picked place" }
      : { color: ACCENT, shape: "ring", label: `${km(summary.radiusKm)} around the picked place` },
  ];
  return {
    title: place?.name ?? "Places",
    box: boxAround(place ? [place] : []),
    focus: place,
    legend: { keys, note: `Pick a place on the map, in the list or by the search. ${DOT_NOTE}` },
    paint(pane) {
      shade(pane);
      for (const one of summary.byArea ? [] : telling) {
        const [x, y] = pane.project(one);
        pane.disc(x, y, 4, TELLING, { color: "white", width: 1 });
      }
    },
    annotate(pane) {
      if (place && !summary.byArea) pane.circle(place, summary.radiusKm);
      if (place) pane.crosses([{ ...place, name: town(place.name) }]);
      pane.nameTowns(place && [town(place.name)]);
    },
    describe(spot) {
      const { name, terms = [] } = at(spot) ?? {};
      const top = terms.slice(0, 3).map(([term]) => quoted(term));
      return top.length ? `${name}\n${top.join(", ")}` : aboutSpot(spot);
    },
    pick(spot) {
      const picked = at(spot);
      if (picked) visit({ place: picked.name });
    },
  };
}

/** Only if it is close by: no place may silently stand in for another.
 * @param {Spot} spot */
function nearestPlace(spot) {
  const gap = (/** @type {Place} */ { lat, lon }) =>
    6371 * d3.geoDistance([lon, lat], [spot.lon, spot.lat]);
  const near = data.places.filter((place) => gap(place) <= summary.radiusKm);
  return d3.least(near, (place) => gap(place) + (place.terms.length ? 0 : summary.radiusKm));
}

export function setUp() {
  const map = new WorldMap(byId("place-map"));
  /** @type {Table<PlaceTerm>} */
  const terms = new Table(byId("place-terms"));
  /** @type {Table<Place>} */
  const list = new Table(byId("place-table"), { first: innerWidth < 900 ? 15 : 60 });
  list.show("Places", PLACE_COLUMNS, telling);
  const isNew = changes();

  return (/** @type {State} */ state) => {
    if (!isNew(state.place)) return;
    const wanted = state.place || data.places[0].name;
    const place = data.places.find(({ name }) => name === wanted);
    fill(byId("place-name"), wanted);
    fill(byId("place-verdict"), place ? inWords(place) : "This report has no such place.");
    terms.show(`Terms of ${wanted}`, TERM_COLUMNS, place?.terms ?? []);
    list.mark((row) => row === place);
    map.show(scene(place));
  };
}
