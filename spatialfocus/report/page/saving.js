// Handing the reader a file.

import { make } from "./dom.js";

/** @type {(content: Blob, name: string, suffix: string) => void} */
export function save(content, name, suffix) {
  const stem = name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  const href = URL.createObjectURL(content);
  make("a", { href, download: `${[...stem].slice(0, 60).join("") || "report"}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run text that starts like a formula, so that gets an apostrophe.
 * @param {string | number | null} value */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^['=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

/** @type {(rows: (string | number | null)[][], name: string) => void} */
export function saveCsv(rows, name) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  // Excel reads a file as UTF-8 only after a byte-order mark.
  save(new Blob(["\ufeff", ...lines], { type: "text/csv" }), name, "csv");
}
