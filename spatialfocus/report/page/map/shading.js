// Coloring the spots: by a term's rate, or by the group that each belongs to.

import { data, summary } from "../data.js";
import { amount, inAll, times, WORDING } from "../words.js";
import { areas, clamp, dots, spots } from "./ground.js";

/** @import { Rates } from "../sheets.js" */
/** @import { Pane } from "./pane.js" */

export const GREY = "#cdd3d9";
export const DOT_NOTE = dots.length > areas.length ? "Larger dots have more data." : "";
const UNKNOWN = { color: "#f1f2f5", label: "too little use to say" };
const along = d3.piecewise(d3.interpolateRgb, data.colors.index);

/** Dots of higher `rank` lie on top.
 * @type {(colorOf: (spot: Spot) => string, rank: (spot: Spot) => number) => (pane: Pane) => void} */
export function painter(colorOf, rank) {
  const [colors, order] = [spots.map(colorOf), d3.sort(dots, rank)];
  return (pane) => pane.shade(colors, order);
}

export const plainly = () =>
  painter(
    () => GREY,
    () => 0,
  );

/** @param {Rates} rates */
export const highestOf = (rates) => d3.max(spots, ({ index }) => rates.ratio(index)) ?? 1;

/** A sample of the spots where a term is well above its overall rate, each as often as its uses.
 * @param {Rates} rates */
export function strongholds(rates) {
  const least = Math.max(1.5, Math.sqrt(highestOf(rates)));
  const strong = spots.filter(({ index }) => rates.ratio(index) > least);
  const running = d3.cumsum(strong, ({ index, total }) => rates.ratio(index) * (total ?? 1));
  const shares = strong.length ? d3.range(0.0025, 1, 0.005) : [];
  return shares.map((share) => strong[d3.bisect(running, share * running[strong.length - 1])]);
}

/** A term's map and its legend, on a scale up to `highest` times the overall rate.
 * @param {Rates} rates */
export function byRate(rates, highest = highestOf(rates)) {
  const high = clamp(highest, 2, 100);
  const low = Math.max(1 / high, 0.25);
  const place = d3.scaleLog([low, 1, high], [0, data.colors.overallAt, 1]).clamp(true);
  const above = high < 5 ? [1.5, 2, 3, 4] : high < 25 ? [2, 5, 10, 20] : [3, 10, 30, 100];
  const ticks = [low < 0.3 ? 0.25 : 0.5, 1, ...above].filter((tick) => tick <= high);
  const ratio = (/** @type {Spot} */ { index }) => rates.ratio(index);
  return {
    paint: painter((spot) => (ratio(spot) ? along(place(ratio(spot))) : UNKNOWN.color), ratio),
    keys: spots.every(ratio) ? [] : [UNKNOWN],
    ramp: {
      title: "How common, against its overall rate",
      colors: d3.quantize(along, 49),
      ticks: ticks.map((tick) => ({ at: place(tick), label: times(tick) })),
    },
  };
}

/** No more exact than the page holds it.
 * @type {(rates: Rates, spot: number) => string} */
export function ratioInWords(rates, spot) {
  const [low, high] = rates.bounds(spot);
  if (!high) return "an unknown multiple of";
  if (!low) return `under ${times(high)}`;
  return rates.isFine ? times(rates.ratio(spot)) : `${times(low)} to ${times(high)}`;
}

/** @param {Spot} spot */
export function aboutSpot({ name, total }) {
  if (summary.counted === "index") return name;
  return `${name}\n${total === null ? `Fewer than ${summary.minUsers} users in all` : inAll(total)}`;
}

/** @type {(rates: Rates, spot: Spot) => string} */
export function aboutRate(rates, spot) {
  const count = rates.counts.get(spot.index);
  const few = summary.minUsers > 1 ? "Few people, or none, used this term here" : "Not used here";
  const uses = count === undefined ? few : `${WORDING.uses} of this term: ${amount(count)}`;
  const rate = `${ratioInWords(rates, spot.index)} its overall rate`;
  return [
    aboutSpot(spot),
    summary.counted !== "index" && uses,
    rates.ratio(spot.index) > 0 && `Estimate: ${rate}`,
  ]
    .filter(Boolean)
    .join("\n");
}
