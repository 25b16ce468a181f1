// What maps are drawn on: land, towns and the spots that hold data, in Mercator's degrees.

import { data, decoded } from "../data.js";

const { ground } = data;
// So few areas are best seen all at once.
const FEW_AREAS = 120;
const TOLERANCES = [0.3, 0.06, 0];

/** @param {number} degrees */
export const radians = (degrees) => (degrees * Math.PI) / 180;
/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
/** @param {number} lat */
export const mercator = (lat) =>
  (-Math.asinh(Math.tan(radians(clamp(lat, -85, 85)))) * 180) / Math.PI;
/** @type {(lon: number, middle: number) => number} */
export const around = (lon, middle) => lon + 360 * Math.round((middle - lon) / 360);

export class Shape {
  /** @type {Map<number, Path2D>} */ #paths = new Map();

  /** @param {Rings} rings */
  constructor(rings) {
    [this.left, this.top, this.right, this.bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    this.rings = rings.map((steps) => {
      const corners = new Float64Array(steps.length);
      for (let at = 0, east = 0, north = 0; at < steps.length; at += 2) {
        east += steps[at];
        north += steps[at + 1];
        const [x, y] = [east / ground.stepsPerDegree, mercator(north / ground.stepsPerDegree)];
        corners[at] = x;
        corners[at + 1] = y;
        this.left = Math.min(this.left, x);
        this.right = Math.max(this.right, x);
        this.top = Math.min(this.top, y);
        this.bottom = Math.max(this.bottom, y);
      }
      return corners;
    });
  }

  /** Without the details that are too small to see at `scale` pixels a degree.
   * @param {number} scale */
  path(scale) {
    const tolerance = TOLERANCES.find((degrees) => scale * degrees < 1.2) ?? 0;
    const path = this.#paths.get(tolerance) ?? this.#trace(tolerance);
    this.#paths.set(tolerance, path);
    return path;
  }

  /** @param {number} tolerance */
  #trace(tolerance) {
    const path = new Path2D();
    for (const ring of this.rings) {
      path.moveTo(ring[0], ring[1]);
      for (let at = 2, last = 0; at < ring.length; at += 2) {
        const step = Math.abs(ring[at] - ring[last]) + Math.abs(ring[at + 1] - ring[last + 1]);
        if (step <= tolerance) continue;
        path.lineTo(ring[at], ring[at + 1]);
        last = at;
      }
      path.closePath();
    }
    return path;
  }
}

export const land = ground.land.map((rings) => new Shape(rings));
export const outlines = ground.spots.shape.map((rings) => rings && new Shape(rings));

export const towns = ground.towns.name.map((name, at) => ({
  name,
  lat: ground.towns.lat[at],
  lon: ground.towns.lon[at],
}));

/** @type {Spot[]} */
export const spots = ground.spots.lat.map((lat, index) => ({
  index,
  lat,
  lon: ground.spots.lon[index],
  y: mercator(lat),
  total: ground.spots.total[index],
  name: decoded(ground.spots.name, index) ?? "",
}));

export const dots = spots.filter(({ index }) => !outlines[index]);
export const areas = spots.filter(({ index }) => outlines[index]);

/** A view of some positions with room around them, or of all the data if that is little more.
 * @type {(positions: Position[], strays?: Position[]) => Box} */
export function boxAround(positions, strays = []) {
  const [west, south, east, north] = ground.box;
  const lon = (/** @type {Position} */ at) => around(at.lon, (west + east) / 2);
  const lat = (/** @type {Position} */ at) => at.lat;
  // The farthest few of the `strays` may be left out.
  const [xs, ys] = [lon, lat].map((axis) => [
    ...positions.map(axis),
    ...(strays.length ? [0.04, 0.96].map((p) => d3.quantile(strays, p, axis) ?? 0) : []),
  ]);
  if (!xs.length || (areas.length && spots.length <= FEW_AREAS)) return ground.box;
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const [low, high] = [Math.min(...ys), Math.max(...ys)];
  const least = Math.min(Math.max(12 * ground.spacing, (east - west) / 7), 14);
  const margin = Math.max(0.3 * (right - left), 0.3 * (high - low), least);
  const inside = left >= west && right <= east && low >= south && high <= north;
  const wide = right - left + 2 * margin > 0.6 * (east - west);
  if (inside && (wide || high - low + margin > 0.8 * (north - south))) return ground.box;
  return [left - margin, low - margin / 2, right + margin, high + margin / 2];
}

/** The spots that lie amid the most of these, best first, for a name to stand on its territory.
 * @param {Spot[]} some */
export function heartsOf(some) {
  const side = (ground.box[2] - ground.box[0]) / 50;
  const sample = d3.sort(some, ({ total }) => -(total ?? 1)).slice(0, 300);
  const weights = sample.map(({ total }) => (total ?? 1) ** 0.7);
  const company = (/** @type {Spot} */ one) =>
    d3.sum(sample, ({ lon, y }, at) => {
      return weights[at] / (1 + ((lon - one.lon) ** 2 + (y - one.y) ** 2) / side ** 2);
    });
  const scores = sample.map(company);
  const least = 0.5 * Math.max(...scores);
  return d3
    .sort(sample.keys(), (at) => -scores[at])
    .flatMap((at) => (scores[at] > least ? sample[at] : []));
}
