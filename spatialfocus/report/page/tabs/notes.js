// What the report rests on, and what it leaves out.

import { data, summary, terms } from "../data.js";
import { byId, listFacts } from "../dom.js";
import { km, MEANING, percent, plural, WORDING, whole } from "../words.js";

/** @returns {[string, string][]} */
function limits() {
  const { fitted, minUsers, minCount, undrawn, counted, byArea, places, cellSize } = summary;
  const mapped = terms.filter(({ map }) => map >= 0).length;
  const drawn = data.ground.spots.lat.length;
  const { tracks, events, windows } = data.time;
  const users = counted === "users" ? "" : " The data name no users, so each count stands for one.";
  return [
    [
      "Privacy",
      minUsers > 1
        ? `No term, count or center is shown that rests on fewer than ${minUsers} users.${users} The file holds no ids, addresses or positions of single queries.`
        : counted === "index"
          ? "The data are an index, which says nothing of single users."
          : "No least number of users was required, so a term or a count may be one person's.",
    ],
    [
      "Terms",
      `${plural(fitted, "term")} reached a count of ${whole(minCount)}. ${fitted > terms.length ? `The ${whole(terms.length)} most used are listed` : "All are listed"}, and ${mapped < terms.length ? `the ${whole(mapped)} that matter most` : "all"} have a map of their rates.`,
    ],
    [
      "Places",
      `The data lie in ${byArea ? plural(places, "area") : `${plural(places, "cell")}, squares of ${cellSize}°`}.${drawn < places ? ` The maps draw ${whole(drawn)}; the others, with ${percent(undrawn)} of the data, are too isolated or too crowded to draw, but count in every finding.` : ""}`,
    ],
    [
      "Time",
      tracks.length || events.length
        ? `The ${plural(events.length, "strongest event")} and ${plural(tracks.length, "track")} of ${plural(windows.length, "window")} are shown.`
        : `The data ${summary.period ? "are too brief or too thin to follow a term" : "have no times"}.`,
    ],
  ];
}

/** @returns {[string, string][]} */
function method() {
  return [
    [WORDING.uses, MEANING.uses],
    [
      "Rate",
      "a term's uses as a share of everything from the same place, so that a large city does not win by its size.",
    ],
    ["How common", MEANING.index],
    ["Home", MEANING.home],
    ["How local", MEANING.locality],
    ["Pattern", "a group of terms that are used in the same places, such as a language's words."],
    ["Center", `${MEANING.center} The law takes the rate as level within ${km(summary.levelKm)}.`],
    ["α (alpha)", MEANING.alpha],
    ["Explained", MEANING.explained],
    ["q-value", MEANING.q],
  ];
}

export function setUp() {
  listFacts(byId("limits"), limits());
  listFacts(byId("glossary"), method());
  return () => {};
}
