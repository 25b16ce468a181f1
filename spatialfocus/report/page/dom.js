// Making and finding elements. Users' text only ever reaches the page as text nodes.

import { addressOf, go } from "./state.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/** @type {(element: Element, ...children: Child[]) => void} */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** Isolated, so that right-to-left text does not reorder what is around it.
 * @param {string} text */
export const isolated = (text) => make("bdi", {}, text);

/** @type {(label: string, onclick: () => void) => HTMLButtonElement} */
export const button = (label, onclick) => make("button", { type: "button", onclick }, label);

/** @type {(items: Child[], separator: string) => Child[]} */
export const joined = (items, separator) =>
  items.flatMap((item, at) => (at ? [separator, item] : [item]));

/** @param {string} color */
export function swatch(color) {
  const mark = make("i", { className: "key" });
  mark.style.setProperty("--color", color);
  return mark;
}

/** @type {(list: Element, pairs: [string, string][]) => void} */
export function listFacts(list, pairs) {
  const entry = (/** @type {[string, string]} */ [name, meaning]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, meaning));
  fill(list, ...pairs.map(entry));
}

/** Go to a view and bring its result on screen, where on a phone it would often not be.
 * @param {Partial<State>} change */
export function visit(change) {
  go(change);
  const result = document.querySelector("[role=tabpanel]:not([hidden]) .result");
  if (!(result instanceof HTMLElement)) return;
  const { top } = result.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) result.scrollIntoView();
  // The link that was followed may have gone with its tab.
  if (!document.activeElement?.closest("[role=tabpanel]:not([hidden])")) {
    result.focus({ preventScroll: true });
  }
}

/** @type {(text: string, change: Partial<State>) => HTMLAnchorElement} */
export function link(text, change) {
  const onclick = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(change);
  };
  return make("a", { href: addressOf(change), onclick }, isolated(text));
}

/** @param {string} term */
export const termLink = (term) => link(term, { tab: "terms", term });

/** A function that says whether its arguments differ from those of its last call. */
export function changes() {
  let last = "";
  return (/** @type {unknown[]} */ ...values) => {
    const before = last;
    last = JSON.stringify(values);
    return last !== before;
  };
}
