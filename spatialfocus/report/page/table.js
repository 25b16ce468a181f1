// A table that explains its columns, grows as it is read, and can be saved whole.

import { button, fill, make } from "./dom.js";
import { saveCsv } from "./saving.js";
import { amount, percent, whole } from "./words.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => string | number | null} value is what is saved and sorted by.
 * @property {(row: Row) => import("./dom.js").Child[]} [show]
 * @property {string} [meaning]
 * @property {string} [key] makes the column sortable.
 * @property {boolean} [number]
 * @property {boolean} [savedOnly]
 */

const LONGEST_STEP = 200;

/** @template Row */
export class Table {
  /** @type {Column<Row>[]} */ #columns = [];
  /** @type {Row[]} */ #rows = [];
  #name = "";
  #head = make("tr");
  #body = make("tbody");
  #meanings = make("p", { className: "meanings" });
  #more = button("", () => this.#grow(Math.min(this.#body.rows.length * 3, LONGEST_STEP)));
  #isCurrent = (/** @type {Row} */ _row) => false;

  /**
   * @param {HTMLElement} holder
   * @param {{ first?: number, onSort?: (column: Column<Row>) => void }} options
   */
  constructor(holder, { first = 10, onSort } = {}) {
    this.holder = holder;
    this.first = first;
    this.onSort = onSort;
    this.table = make("table", {}, make("thead", {}, this.#head), this.#body);
    this.#more.className = "more";
    this.scroller = make("div", { className: "scroller", tabIndex: 0 }, this.table, this.#more);
    const saver = button("Save as CSV", () => this.#save());
    fill(holder, this.scroller, make("div", { className: "footnote" }, saver, this.#meanings));
    this.scroller.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.scroller;
      if (scrollTop && scrollTop + 2 * clientHeight > scrollHeight) this.#grow(LONGEST_STEP);
    };
  }

  /**
   * @param {string} name
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  show(name, columns, rows, sort = "") {
    [this.#name, this.#columns, this.#rows] = [name, columns, rows];
    this.table.ariaLabel = name;
    this.holder.hidden = !rows.length;
    const hadFocus = this.#head.querySelector(":focus")?.textContent;
    fill(this.#head, ...this.#visible.map((column) => this.#heading(column, sort)));
    for (const sorter of this.#head.querySelectorAll("button")) {
      if (sorter.textContent === hadFocus) sorter.focus();
    }
    const explained = this.#visible.filter(({ meaning }) => meaning);
    fill(
      this.#meanings,
      ...explained.flatMap(({ name, meaning }) => [make("b", {}, name), `: ${meaning} `]),
    );
    fill(this.#body);
    this.scroller.scrollTop = 0;
    this.#grow(this.first);
  }

  /** @param {(row: Row) => boolean} isCurrent */
  mark(isCurrent) {
    this.#isCurrent = isCurrent;
    for (const [at, line] of [...this.#body.rows].entries()) {
      line.ariaCurrent = isCurrent(this.#rows[at]) ? "true" : null;
    }
  }

  get #visible() {
    return this.#columns.filter(({ savedOnly }) => !savedOnly);
  }

  /** @type {(column: Column<Row>, sort: string) => HTMLElement} */
  #heading(column, sort) {
    const { name, key, number, meaning = "" } = column;
    const order = { [`${key}`]: "ascending", [`-${key}`]: "descending" }[sort] ?? null;
    return make(
      "th",
      { scope: "col", className: number ? "number" : "", title: meaning, ariaSort: order },
      key && this.onSort ? button(name, () => this.onSort?.(column)) : name,
    );
  }

  /** @param {number} count */
  #grow(count) {
    const [shown, columns] = [this.#body.rows.length, this.#visible];
    for (const row of this.#rows.slice(shown, shown + count)) {
      const cells = columns.map(({ value, show, number }) =>
        make("td", { className: number ? "number" : "" }, ...(show?.(row) ?? [plain(value(row))])),
      );
      this.#body.append(
        make("tr", { ariaCurrent: this.#isCurrent(row) ? "true" : null }, ...cells),
      );
    }
    const left = this.#rows.length - this.#body.rows.length;
    this.#more.hidden = !left;
    this.#more.textContent = `Show more (${whole(left)} left)`;
  }

  #save() {
    const lines = this.#rows.map((row) => this.#columns.map(({ value }) => value(row)));
    saveCsv([this.#columns.map(({ name }) => name), ...lines], this.#name);
  }
}

/** @param {string | number | null} value */
const plain = (value) => (typeof value === "number" ? amount(value) : (value ?? "–"));

/** A share, as a bar and in figures.
 * @param {Maybe} share */
export function bar(share) {
  if (share === null) return ["–"];
  const mark = make("i", { className: "bar" });
  mark.style.setProperty("--share", `${100 * share}%`);
  return [mark, share < 0.1 ? `${whole(100 * share)}%` : percent(share)];
}
