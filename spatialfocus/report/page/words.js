// How numbers and findings are put into words.

import { summary } from "./data.js";

export const WORDING = {
  rows: { total: "queries", uses: "Uses", rate: "Share of queries" },
  users: { total: "queries", uses: "Uses", rate: "Share of queries" },
  table: { total: "in total", uses: "Count", rate: "Share of the total" },
  index: { total: "in weight", uses: "Weight", rate: "Share of the weight" },
}[summary.counted];

export const whole = d3.format(",.0f");
export const decimals = d3.format(".2f");
const twoDigits = d3.format(",.2~r");

/** @param {number} value */
export const amount = (value) => (value >= 10 ? whole(value) : twoDigits(value));
/** @param {number} share */
export const percent = (share) => `${amount(100 * share)}%`;
/** @param {number} distance */
export const km = (distance) => `${amount(distance)} km`;
/** @param {number} ratio */
export const times = (ratio) => `${twoDigits(ratio)}×`;
/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number} total */
export const inAll = (total) => `${amount(total)} ${WORDING.total}`;
/** @param {string} place */
export const town = (place) => place.split(",")[0];
/** The isolates keep right-to-left text from reordering the sentence around it.
 * @param {string} term */
export const quoted = (term) => `“\u2068${term}\u2069”`;
/** @param {string[]} items */
export const listed = (items) => new Intl.ListFormat("en").format(items);

/** Where a term belongs, in a few words.
 * @param {Term} term */
export function whereabouts({ home, centers }) {
  if (centers.length > 1) return centers.map(({ place }) => town(place)).join("; ");
  return home ?? (centers.length ? `around ${centers[0].place}` : "no clear home");
}

/** @param {Term} term */
export function verdict({ home, share, lift, centers }) {
  const near = listed(centers.map(({ place }) => place));
  const several = centers.length > 1 ? ` It has ${centers.length} centers: ${near}.` : "";
  if (home && share !== null && lift !== null) {
    const often = lift >= 1000 ? "over 1,000" : twoDigits(lift);
    return `Its home is ${home}. There it is ${often} times as common as elsewhere, and ${percent(share)} of its uses fall there.${several}`;
  }
  if (centers.length) return `It is most common around ${near}, and fades with distance.`;
  return "No place uses it clearly more than others, beyond what chance would give.";
}

/** What happened, to follow the term's name.
 * @param {TermEvent} event */
export function happening({ kind, stops, homes }) {
  const [from, to] = [stops[0]?.place ?? homes[0], stops.at(-1)?.place ?? homes[1]];
  if (kind === "spread") return `spread out from ${homes[0] ?? from ?? "its home"}`;
  if (kind === "retreat") return `retreated to ${homes[1] ?? to ?? "a home"}`;
  if (!from) return kind === "move" ? "moved" : "flared up";
  if (kind === "move") return from === to ? `moved near ${to}` : `moved from ${from} to ${to}`;
  return `flared up around ${from}`;
}

export const MEANING = {
  home: "where a term is clearly more common than elsewhere, largest part first.",
  locality:
    "the share of its uses that would have to move for it to be spread like everything else. 0% is the same everywhere; near 100% is all in one place.",
  uses: {
    rows: "how many queries have the term.",
    users: "how often the term was used, counting a user once for a place and day.",
    table: "as the table gives it.",
    index: "the index, weighted by population. It is no count of searches.",
  }[summary.counted],
  center: "the point from which the term fades with distance, by the best-fitting power law.",
  alpha:
    "how fast it fades. At 0 it does not; at 1 it halves each time the distance doubles. “At the cap” is a drop too sharp to measure.",
  explained: "how much of the term's map that power law describes. If little, go by the home.",
  q: `of the terms with this q-value or less, about this share look local by luck. Above ${summary.maxQ}, no home or center is given.`,
  index:
    "the term's rate there over its rate overall, steadied by nearby places where data are few.",
};
