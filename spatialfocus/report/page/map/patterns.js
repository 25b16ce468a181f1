// The map of the patterns.

import { data, patterns } from "../data.js";
import { boxAround, heartOf, spots } from "./ground.js";
import { aboutSpot, DOT_NOTE, GREY, painter } from "./shading.js";

const { ofSpot } = data.patterns;
export const TOP_TERMS = 4;

/** @param {number} at */
export const colorOf = (at) => data.colors.terms[at % data.colors.terms.length];

/** All the patterns, or with `chosen` from 0 up, that one alone.
 * @type {(chosen: number) => import("./map.js").Scene} */
export function patternScene(chosen) {
  const shown = (/** @type {Spot} */ { index }) =>
    ofSpot[index] >= 0 && (chosen < 0 || ofSpot[index] === chosen);
  const members = d3.group(spots.filter(shown), ({ index }) => ofSpot[index]);
  const hearts = d3
    .sort(members.keys())
    .map((at) => ({ at, heart: heartOf(members.get(at) ?? []) }));
  return {
    title: chosen < 0 ? "The main patterns" : `The pattern of ${patterns[chosen].home}`,
    box: chosen < 0 ? data.ground.box : boxAround([], members.get(chosen)),
    focus: chosen < 0 ? undefined : hearts[0]?.heart,
    legend: {
      keys: [{ color: GREY, label: chosen < 0 ? "no pattern stands out" : "outside this pattern" }],
      note: `A place has the color of the pattern that stands out most there, and the words are its typical terms. ${DOT_NOTE}`,
    },
    paint: painter(
      (spot) => (shown(spot) ? colorOf(ofSpot[spot.index]) : GREY),
      (spot) => (shown(spot) ? 1 / (spot.total ?? 1) : -1),
    ),
    annotate(pane) {
      const style = { size: pane.rect.width < 500 ? 10 : 12, gaps: [0, 5] };
      for (const { at, heart } of hearts) {
        const [first = "", second] = patterns[at].top;
        const both = second && `${first}${second}`.length < 16;
        if (heart) pane.label(both ? `${first} · ${second}` : first, heart, style);
      }
      if (chosen >= 0) pane.nameTowns();
    },
    describe(spot) {
      const pattern = patterns[ofSpot[spot.index]];
      const about = pattern && `${pattern.home}: ${pattern.top.slice(0, TOP_TERMS).join(", ")}`;
      return `${aboutSpot(spot)}\n${about ?? "No pattern stands out here"}`;
    },
  };
}
