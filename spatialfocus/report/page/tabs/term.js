// One term: where it belongs in words, its map, its places, and then its statistics.

import { drawDecay } from "../charts.js";
import { data, patterns, summary } from "../data.js";
import { byId, fill, isolated, link, listFacts, swatch } from "../dom.js";
import { boxAround, heartsOf, spots } from "../map/ground.js";
import { WorldMap } from "../map/map.js";
import { ACCENT } from "../map/pane.js";
import { onePattern } from "../map/patterns.js";
import {
  aboutRate,
  aboutSpot,
  byRate,
  DOT_NOTE,
  plainly,
  ratioInWords,
  strongholds,
} from "../map/shading.js";
import { ratesOf } from "../sheets.js";
import { Table } from "../table.js";
import {
  amount,
  decimals,
  km,
  MEANING,
  percent,
  quoted,
  town,
  verdict,
  WORDING,
} from "../words.js";
import { alphaOf, qOf } from "./columns.js";

/** @import { Rates } from "../sheets.js" */

// A center that explains less of the map than this would mislead as the thing to zoom in on.
const WELL_EXPLAINED = 0.5;
// A wider circle does not look like one on the map.
const WIDEST_RING_KM = 3000;

/** @type {(term: Term) => Promise<import("../map/map.js").Scene>} */
export async function termScene(term) {
  const rates = await ratesOf(term.map);
  const home = rates && (term.home || term.centers.length) ? strongholds(rates) : [];
  const marks = term.centers.map((center) => ({ ...center, name: town(center.place) }));
  const ringed = marks.filter(({ radius }) => radius && radius < WIDEST_RING_KM);
  /** @type {Key[]} */
  const keys = [];
  if (marks.length) keys.push({ shape: "cross", color: ACCENT, label: "its center" });
  if (ringed.length)
    keys.push({ shape: "ring", color: ACCENT, label: "where that could be (95%)" });
  const poor = marks.length === 1 && (term.explained ?? 1) < WELL_EXPLAINED;
  const shared = {
    title: `Where ${quoted(term.term)} is used`,
    box: boxAround(marks, home),
    focus: (poor && heartsOf(home)[0]) || marks[0] || heartsOf(home)[0],
    annotate(/** @type {import("../map/pane.js").Pane} */ pane) {
      for (const center of ringed) pane.circle(center, center.radius ?? 0);
      pane.crosses(marks);
      pane.nameTowns(marks.map(({ name }) => name));
    },
  };
  if (rates) {
    const { paint, ramp, keys: unknown } = byRate(rates);
    const note = `Where data are few, the color leans on nearby places. ${DOT_NOTE}`;
    const legend = { ramp, keys: [...unknown, ...keys], note };
    return { ...shared, paint, legend, describe: (spot) => aboutRate(rates, spot) };
  }
  const pattern = term.pattern >= 0 ? await onePattern(patterns[term.pattern]) : undefined;
  const instead = pattern ? "The color is that of its whole pattern. " : "";
  const note = `${instead}To keep this file small, this term has no map of its own; “spatialfocus map” draws one.`;
  return {
    ...shared,
    box: pattern?.box ?? shared.box,
    paint: pattern?.paint ?? plainly(),
    legend: { ramp: pattern?.legend.ramp, keys, note },
    describe: pattern?.describe ?? aboutSpot,
  };
}

/** @type {(rates: Rates) => import("../table.js").Column<Spot>[]} */
const placeColumns = (rates) => [
  {
    name: "Place",
    value: ({ name }) => name,
    meaning: summary.byArea ? "" : "a cell of the map, named by its town. A city may have several.",
  },
  { name: "Latitude", value: ({ lat }) => lat, savedOnly: true },
  { name: "Longitude", value: ({ lon }) => lon, savedOnly: true },
  {
    name: "How common",
    value: ({ index }) => Number(rates.ratio(index).toPrecision(rates.isFine ? 3 : 1)),
    show: ({ index }) => [ratioInWords(rates, index)],
    number: true,
    meaning: MEANING.index,
  },
  { name: WORDING.uses, value: ({ index }) => rates.counts.get(index) ?? null, number: true },
  {
    name: "Out of",
    value: ({ total }) => total,
    number: true,
    meaning: `everything counted there.${summary.minUsers > 1 ? ` Only places where the term has ${summary.minUsers} users are listed.` : ""}`,
  },
];

/** @type {(term: Term) => [string, string][]} */
function statistics({ count, locality, centers, explained, q }) {
  /** @type {([string, string] | false)[]} */
  const facts = [
    [`${WORDING.uses}: ${amount(count)}`, MEANING.uses],
    locality !== null && [`How local: ${percent(locality)}`, MEANING.locality],
    ...centers.flatMap((center, at) => {
      const { place, radius, low, high, capped } = center;
      const range = capped || low === null || high === null;
      const interval = range ? "" : ` (95%: ${decimals(low)} to ${decimals(high)})`;
      const number = centers.length > 1 ? ` ${at + 1}` : "";
      return /** @type {[string, string][]} */ ([
        [`Center${number}: ${place}${radius ? ` ± ${km(radius)}` : ""}`, at ? "" : MEANING.center],
        [`α: ${alphaOf(center)}${interval}`, at ? "" : MEANING.alpha],
      ]);
    }),
    explained !== null &&
      centers.length > 0 && [`Explained: ${percent(explained)}`, MEANING.explained],
    q !== null && [`q-value: ${qOf(q)}`, MEANING.q],
  ];
  return facts.filter((fact) => fact !== false);
}

export function setUpTerm() {
  const map = new WorldMap(byId("term-map"));
  /** @type {Table<Spot>} */
  const places = new Table(byId("term-places"), { first: 6 });
  /** @type {Term | undefined} */
  let latest;
  let redrawChart = () => {};
  new ResizeObserver(() => redrawChart()).observe(byId("term-map"));

  return async (/** @type {Term} */ term) => {
    latest = term;
    const pattern = patterns[term.pattern];
    fill(byId("term-name"), "“", isolated(term.term), "”");
    const fellows =
      pattern?.terms > 1 && link(pattern.home, { tab: "findings", pattern: `${term.pattern + 1}` });
    fill(byId("term-verdict"), verdict(term), ...(fellows ? [" Pattern: ", fellows, "."] : []));
    listFacts(byId("term-facts"), statistics(term));
    const [scene, rates] = await Promise.all([termScene(term), ratesOf(term.map)]);
    if (latest !== term) return;
    map.show(scene);
    const used = d3.sort(
      spots.filter(({ index }) => rates?.counts.has(index)),
      // A high rate that rests on much use comes before a higher one that rests on little.
      ({ index }) => -Math.log(rates?.ratio(index) ?? 1) * (rates?.counts.get(index) ?? 0) ** 0.25,
    );
    byId("term-where").hidden = !used.length;
    if (rates) places.show(`${term.term} by place`, placeColumns(rates), used);
    const curves = rates?.curves ?? [];
    byId("term-decay").hidden = !curves.length;
    const keys = term.centers.flatMap(({ place }, at) => [
      swatch(data.colors.terms[at]),
      `${place} `,
    ]);
    fill(byId("decay-keys"), ...(curves.length > 1 ? keys : []));
    redrawChart = () => curves.length && drawDecay(byId("decay"), curves);
    redrawChart();
  };
}
