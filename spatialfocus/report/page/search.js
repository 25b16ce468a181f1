// A search box that suggests terms and places as one types.

import { data, summary, terms } from "./data.js";
import { fill, isolated, make } from "./dom.js";
import { grader, NO_MATCH } from "./matching.js";
import { quoted, town, whereabouts, whole } from "./words.js";

/** @typedef {{ kind: "term" | "place", name: string, about: string, grade: number }} Match */

const MOST_TERMS = 6;
const MOST_PLACES = 4;

/** @type {(search: string, among?: Term[]) => Match[]} */
export function matchingTerms(search, among = terms) {
  const grade = grader(search);
  return among
    .map((term) => ({ term, grade: grade(term.term) }))
    .filter((found) => found.grade < NO_MATCH)
    .sort((a, b) => a.grade - b.grade || b.term.count - a.term.count)
    .slice(0, MOST_TERMS)
    .map(({ term, grade }) => ({ kind: "term", name: term.term, about: whereabouts(term), grade }));
}

/** @type {(search: string) => Match[]} */
export function matchingPlaces(search) {
  const grade = grader(search);
  return data.places
    .map(({ name }) => ({ name, grade: Math.min(grade(name), grade(town(name))) }))
    .filter((found) => found.grade < NO_MATCH)
    .sort((a, b) => a.grade - b.grade)
    .slice(0, MOST_PLACES)
    .map((found) => ({ kind: "place", about: "place", ...found }));
}

/** @param {string} search */
export function whyNoTerm(search) {
  const length = { word: "single words", phrase: "terms of up to three words", query: "queries" };
  const kind = ["table", "index"].includes(summary.counted) ? "terms" : length[summary.unit];
  const users = summary.minUsers > 1 ? ` and at least ${summary.minUsers} users` : "";
  const phrase = kind === length.phrase && search.trim().includes(" ");
  const once = " A phrase that says no more than one of its parts is listed as that part.";
  const capped = summary.fitted > terms.length;
  const room = ` Of ${whole(summary.fitted)} such terms, it has room for the ${whole(terms.length)} most used.`;
  return `No term matches ${quoted(search.trim())}. The report holds ${kind} with a count of ${whole(summary.minCount)} or more${users}.${capped ? room : ""}${phrase ? once : ""}`;
}

/**
 * @param {HTMLInputElement} input
 * @param {{ find: (search: string) => Match[], pick: (match: Match) => void,
 *   whyNone: (search: string) => string }} behaviour
 */
export function suggestIn(input, { find, pick, whyNone }) {
  const list = make("div", { id: `${input.id}-matches`, role: "listbox", ariaLabel: "Matches" });
  const none = make("p", { role: "status" });
  const popup = make("div", { className: "popup", hidden: true }, list, none);
  let [matches, active] = [/** @type {Match[]} */ ([]), 0];
  input.after(popup);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.setAttribute("aria-controls", list.id);

  function close() {
    popup.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  /** @param {Match} match */
  function choose(match) {
    close();
    pick(match);
  }

  function show() {
    const options = matches.map((match, at) =>
      make(
        "div",
        {
          id: `${list.id}-${at}`,
          role: "option",
          ariaSelected: String(at === active),
          onclick: () => choose(match),
        },
        isolated(match.name),
        make("small", {}, match.about),
      ),
    );
    fill(list, ...options);
    fill(none, !matches.length && whyNone(input.value));
    [popup.hidden, list.hidden] = [false, !matches.length];
    input.ariaExpanded = String(matches.length > 0);
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  function suggest() {
    if (!input.value.trim()) return close();
    [matches, active] = [find(input.value), 0];
    show();
  }

  input.addEventListener("input", suggest);
  input.addEventListener("blur", close);
  // A press on a suggestion must not take the focus, which would close the list before the click.
  popup.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    if (event.key === "Escape" && popup.hidden) return;
    event.preventDefault();
    if (event.key === "Escape") return close();
    const wasOpen = !popup.hidden;
    if (!wasOpen) suggest();
    if (popup.hidden || !matches.length) return;
    if (!step) return choose(matches[active]);
    active = (active + (wasOpen ? step : 0) + matches.length) % matches.length;
    show();
  });
}
