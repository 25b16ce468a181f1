// The map of the patterns.

import { data, patterns } from "../data.js";
import { ratesOf } from "../sheets.js";
import { boxAround, heartsOf, spots } from "./ground.js";
import {
  aboutSpot,
  byRate,
  DOT_NOTE,
  GREY,
  painter,
  ratioInWords,
  strongholds,
} from "./shading.js";

const { ofSpot } = data.patterns;
export const TOP_TERMS = 4;

/** @param {number} at */
export const colorOf = (at) => data.colors.terms[at % data.colors.terms.length];

/** @param {Spot} spot */
function describe(spot) {
  const pattern = patterns[ofSpot[spot.index]];
  const about = pattern && `${pattern.home}: ${pattern.top.slice(0, TOP_TERMS).join(", ")}`;
  return `${aboutSpot(spot)}\n${about ?? "No pattern stands out here"}`;
}

/** @returns {import("./map.js").Scene} */
export function allPatterns() {
  const members = d3.group(spots, ({ index }) => ofSpot[index]);
  const hearts = patterns.map((_, at) => heartsOf(members.get(at) ?? []));
  return {
    title: "The main patterns",
    box: data.ground.box,
    legend: {
      keys: [{ color: GREY, label: "no pattern stands out" }],
      note: `Each color is the pattern that stands out most there, named by its typical terms. ${DOT_NOTE}`,
    },
    paint: painter(
      ({ index }) => (ofSpot[index] < 0 ? GREY : colorOf(ofSpot[index])),
      ({ index, total }) => (ofSpot[index] < 0 ? -1 : 1 / (total ?? 1)),
    ),
    annotate(pane) {
      const narrow = pane.rect.width < 500;
      for (const [at, own] of hearts.entries()) {
        const [first = "", second] = patterns[at].top;
        const both = second && !narrow && `${first}${second}`.length < 12;
        const words = both ? `${first} · ${second}` : first;
        own.some((heart) => pane.label(words, heart, { size: narrow ? 10 : 12 }));
      }
    },
    describe,
  };
}

/** The rate of one pattern's terms together.
 * @type {(pattern: Pattern) => Promise<import("./map.js").Scene>} */
export async function onePattern({ home, map }) {
  const rates = /** @type {import("../sheets.js").Rates} */ (await ratesOf(map));
  const [{ paint, ramp }, strong] = [byRate(rates), strongholds(rates)];
  return {
    title: `The pattern of ${home}`,
    box: boxAround([], strong),
    focus: heartsOf(strong)[0],
    legend: { ramp, keys: [], note: `All the terms of this pattern together. ${DOT_NOTE}` },
    paint,
    annotate: (pane) => pane.nameTowns(),
    describe: (spot) =>
      `${aboutSpot(spot)}\nThe pattern's terms: ${ratioInWords(rates, spot.index)} their overall rate`,
  };
}
