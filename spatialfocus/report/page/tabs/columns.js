// The columns that tables of terms and of events share.

import { link, termLink } from "../dom.js";
import { bar } from "../table.js";
import { decimals, happening, MEANING, percent, WORDING, whereabouts } from "../words.js";

/** @import { Column } from "../table.js" */

/** @type {Column<Term>[]} */
export const PLAIN = [
  { key: "term", name: "Term", value: ({ term }) => term, show: ({ term }) => [termLink(term)] },
  { key: "home", name: "Home", value: whereabouts, meaning: MEANING.home },
  {
    key: "locality",
    name: "How local",
    value: ({ locality }) => locality,
    show: ({ locality }) => bar(locality),
    number: true,
    meaning: MEANING.locality,
  },
  {
    key: "count",
    name: WORDING.uses,
    value: ({ count }) => count,
    number: true,
    meaning: MEANING.uses,
  },
  { name: "Share of uses at home", value: ({ share }) => share, savedOnly: true },
  { name: "Rate at home over rate elsewhere", value: ({ lift }) => lift, savedOnly: true },
];

/** @param {Center} center */
export const alphaOf = ({ alpha, capped }) =>
  capped ? "at the cap" : alpha === null ? "–" : decimals(alpha);
/** @param {Maybe} q */
export const qOf = (q) => (q === null ? "–" : q < 0.001 ? "< 0.001" : d3.format(".2~r")(q));

/** @type {Column<Term>[]} */
export const STATISTICS = [
  {
    key: "center",
    name: "Center",
    value: ({ centers }) => centers.map(({ place }) => place).join("; ") || null,
    meaning: MEANING.center,
  },
  {
    key: "alpha",
    name: "α",
    value: ({ centers }) => centers[0]?.alpha ?? null,
    show: ({ centers }) => [centers.map(alphaOf).join("; ") || "–"],
    number: true,
    meaning: MEANING.alpha,
  },
  {
    key: "explained",
    name: "Explained",
    value: ({ explained }) => explained,
    show: ({ explained }) => [explained === null ? "–" : percent(explained)],
    number: true,
    meaning: MEANING.explained,
  },
  {
    key: "q",
    name: "q-value",
    value: ({ q }) => q,
    show: ({ q }) => [qOf(q)],
    number: true,
    meaning: MEANING.q,
  },
];

/** @type {Column<TermEvent>[]} */
export const EVENTS = [
  {
    name: "Term",
    value: ({ term }) => term,
    show: ({ term }) => [link(term, { tab: "time", follow: term, time: "" })],
  },
  {
    name: "What happened",
    value: happening,
    meaning:
      "a change in where a term was used, beyond chance, strongest first. A rise that is the same everywhere is not listed.",
  },
  { name: "When", value: ({ when }) => when },
  { name: WORDING.uses, value: ({ count }) => count, savedOnly: true },
];
