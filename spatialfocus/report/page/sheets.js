// Unpacking a term's map when it is first needed. See report/sheets.py for the packing.

import { data } from "./data.js";

const SPOTS = data.ground.spots.lat.length;
const FINE_STEPS = 8;

/** What a term's smoothed rate is in each spot, as a multiple of its overall rate. */
export class Rates {
  #codes;
  #sheet;

  /** @param {Uint16Array} codes @param {Sheet} sheet @param {Details} details */
  constructor(codes, sheet, { spots, counts, curves }) {
    this.#codes = codes;
    this.#sheet = sheet;
    this.counts = new Map(spots.map((spot, at) => [spot, counts[at]]));
    this.curves = curves;
    this.isFine = sheet.perDoubling >= FINE_STEPS;
  }

  /** The ends of the step that the rate lies in. Both are 0 if it is unknown.
   * @param {number} spot */
  bounds(spot) {
    const { lowest, perDoubling } = this.#sheet;
    const level = this.#codes[spot] >> 1;
    const end = (/** @type {number} */ step) => lowest * 2 ** (step / perDoubling);
    return [level > 1 ? end(level - 2) : 0, level ? end(level - 1) : 0];
  }

  /** @param {number} spot */
  ratio(spot) {
    const [low, high] = this.bounds(spot);
    return (low + high) / 2;
  }

  /** @param {number} spot */
  inUse(spot) {
    return this.#codes[spot] % 2 > 0;
  }
}

/** @param {string} packed */
function inflated(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** @param {Sheet} sheet */
async function unpack(sheet) {
  const runs = new Uint16Array(await inflated(sheet.runs).arrayBuffer());
  /** @type {Details[]} */
  const details = await inflated(sheet.details).json();
  const [codes, count] = [new Uint16Array(details.length * SPOTS), runs.length / 2];
  for (let run = 0, start = 0; run < count; start += runs[count + run++]) {
    codes.fill(runs[run], start, start + runs[count + run]);
  }
  return details.map(
    (own, at) => new Rates(codes.subarray(at * SPOTS).subarray(0, SPOTS), sheet, own),
  );
}

/** @returns {Promise<Sheet[]>} */
async function readSheets() {
  if (document.readyState === "loading") {
    await new Promise((loaded) => addEventListener("DOMContentLoaded", loaded));
  }
  return JSON.parse(document.getElementById("sheets")?.textContent ?? "");
}

/** @type {Promise<Sheet[]> | undefined} */
let sheets;
/** @type {Map<Sheet, Promise<Rates[]>>} */
const opened = new Map();

/** Map -1 is none.
 * @param {number} map */
export async function ratesOf(map) {
  sheets ??= readSheets();
  const sheet = (await sheets).findLast(({ first }) => first <= map);
  if (!sheet) return undefined;
  const maps = opened.get(sheet) ?? unpack(sheet);
  opened.set(sheet, maps);
  return (await maps)[map - sheet.first];
}
