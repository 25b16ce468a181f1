// Drawing on one rectangle of a canvas: the main map, or an inset.

import { data } from "../data.js";
import { km } from "../words.js";
import {
  areas,
  around,
  clamp,
  dots,
  land,
  mercator,
  outlines,
  radians,
  spots,
  towns,
} from "./ground.js";

/** @import { Shape } from "./ground.js" */
/** @typedef {{ lon: number, y: number, scale: number }} Camera `scale` is pixels a degree. */
/** @typedef {{ color: string, width: number }} Stroke */

export const INK = "#1c2530";
export const ACCENT = "#005f96";
export const FONT = 'system-ui, "Segoe UI", "Noto Sans", sans-serif';
const KM_PER_DEGREE = 111.195;
const REGIONAL_DEGREES = 150;
const MOST_WITH_EDGES = 400;
const SIDES = [1, 0, 2, 3, 0.5, 1.5, 2.5, 3.5].map((quarter) => [
  Math.round(Math.sin((quarter * Math.PI) / 2)),
  -Math.round(Math.cos((quarter * Math.PI) / 2)),
]);
const typicalTotal = d3.median(dots, ({ total }) => total ?? 1) ?? 1;
const sizes = spots.map(({ total }) => clamp(((total ?? 1) / typicalTotal) ** 0.2, 0.7, 2.3));

/** @type {(box: Box, width: number, height: number) => Camera} */
export function fitting([west, south, east, north], width, height) {
  const [top, bottom] = [mercator(north), mercator(south)];
  const scale = Math.max(Math.min(width / (east - west), height / (bottom - top)), width / 360);
  return { lon: (west + east) / 2, y: (top + bottom) / 2, scale };
}

export class Pane {
  /** What labels must keep off, as left, top, right and bottom.
   * @type {number[][]} */
  taken = [];

  /** @param {CanvasRenderingContext2D} context @param {DOMRect} rect @param {Camera} camera */
  constructor(context, rect, camera) {
    this.context = context;
    this.rect = rect;
    this.camera = camera;
    this.middle = [rect.x + rect.width / 2, rect.y + rect.height / 2];
    this.isRegional = rect.width / camera.scale < REGIONAL_DEGREES;
  }

  /** @param {Position & { y?: number }} position @returns {[number, number]} */
  project({ lat, lon, y = mercator(lat) }) {
    const { camera, middle } = this;
    const east = around(lon, camera.lon) - camera.lon;
    return [middle[0] + camera.scale * east, middle[1] + camera.scale * (y - camera.y)];
  }

  /** @param {number} x @param {number} y */
  sees(x, y, margin = 0) {
    const { left, top, right, bottom } = this.rect;
    return x >= left - margin && x <= right + margin && y >= top - margin && y <= bottom + margin;
  }

  /** @template {Position} One
   * @param {One[]} positions @param {number} x @param {number} y @param {number} reach */
  nearest(positions, x, y, reach) {
    const gap = (/** @type {One} */ one) => {
      const at = this.project(one);
      return Math.hypot(at[0] - x, at[1] - y);
    };
    const best = d3.least(positions, gap);
    return best && gap(best) <= reach ? best : undefined;
  }

  /** @param {number} x @param {number} y */
  spotAt(x, y) {
    const { camera, middle, context } = this;
    const lon = around(camera.lon + (x - middle[0]) / camera.scale, 0);
    const level = camera.y + (y - middle[1]) / camera.scale;
    const holds = (/** @type {Shape | null} */ shape) =>
      shape &&
      shape.top <= level &&
      level <= shape.bottom &&
      context.isPointInPath(shape.path(camera.scale), lon, level, "evenodd");
    return this.nearest(dots, x, y, 12) ?? areas.find(({ index }) => holds(outlines[index]));
  }

  /** Clip to the pane, and draw sea and land, then whatever `paint` does.
   * @param {(pane: Pane) => void} paint */
  draw(paint) {
    const { context, rect } = this;
    context.save();
    context.beginPath();
    context.rect(rect.x, rect.y, rect.width, rect.height);
    context.clip();
    context.fillStyle = "#e9eff5";
    context.fill();
    this.shapes(land, () => "#fdfdfb", { color: "#aab3bd", width: 0.6 });
    paint(this);
    context.restore();
  }

  /**
   * @param {(Shape | null)[]} shapes
   * @param {(at: number) => string | undefined} colorOf
   * @param {Stroke} [edge] is otherwise of the shape's own color, which hides the seams.
   */
  shapes(shapes, colorOf, edge) {
    const { context, camera, rect, middle } = this;
    const [wide, tall] = [rect.width / 2 / camera.scale, rect.height / 2 / camera.scale];
    for (let turn = around(0, camera.lon - wide); turn - 180 < camera.lon + wide; turn += 360) {
      const lon = camera.lon - turn;
      context.save();
      context.translate(middle[0], middle[1]);
      context.scale(camera.scale, camera.scale);
      context.translate(-lon, -camera.y);
      context.lineWidth = (edge?.width ?? 0.6) / camera.scale;
      for (const [at, shape] of shapes.entries()) {
        if (!shape || shape.left > lon + wide || shape.right < lon - wide) continue;
        if (shape.top > camera.y + tall || shape.bottom < camera.y - tall) continue;
        const [path, color] = [shape.path(camera.scale), colorOf(at)];
        context.fillStyle = color ?? "transparent";
        context.strokeStyle = edge?.color ?? context.fillStyle;
        if (color) context.fill(path, "evenodd");
        context.stroke(path);
      }
      context.restore();
    }
  }

  /** Color every spot. Later dots of `order` cover earlier ones.
   * @param {string[]} colors @param {Spot[]} order */
  shade(colors, order) {
    if (areas.length) {
      const edge = { color: "#39434e70", width: 0.6 };
      const few = areas.length <= MOST_WITH_EDGES;
      this.shapes(outlines, (at) => colors[at], few ? edge : undefined);
      if (!few) this.shapes(land, () => undefined, edge);
    }
    const least = this.rect.width < 500 ? 1 : 1.4;
    const gap = data.ground.spacing * this.camera.scale;
    const [usual, most] = [clamp(0.6 * gap, least, 7), Math.max(0.7 * gap, 5)];
    const edge = gap > 2.2 ? { color: "#39434e38", width: 0.5 } : undefined;
    for (const dot of order) {
      const [x, y] = this.project(dot);
      const radius = Math.min(usual * sizes[dot.index], most);
      if (this.sees(x, y, 16)) this.disc(x, y, radius, colors[dot.index], edge);
    }
  }

  /** @type {(x: number, y: number, radius: number, color: string, edge?: Stroke) => void} */
  disc(x, y, radius, color, edge) {
    const { context } = this;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fillStyle = color;
    context.fill();
    if (edge) this.#stroke(edge);
  }

  /** A line with a white rim, broken where it leaves one side of the world for the other.
   * @param {number[][]} points @param {Stroke} stroke */
  line(points, stroke) {
    this.context.beginPath();
    for (const [at, [x, y]] of points.entries()) {
      const jumps = at > 0 && Math.abs(x - points[at - 1][0]) > 180 * this.camera.scale;
      this.context[jumps ? "moveTo" : "lineTo"](x, y);
    }
    this.#stroke({ color: "#ffffffd0", width: stroke.width + 2 });
    this.#stroke(stroke);
  }

  /** @param {Position} middle @param {number} radiusKm */
  circle({ lat, lon }, radiusKm) {
    const circle = d3.geoCircle().center([lon, lat]);
    const [ring] = circle.radius(radiusKm / KM_PER_DEGREE).precision(3)().coordinates;
    const points = ring.map(([lon, lat]) => this.project({ lat, lon }));
    this.line(points, { color: ACCENT, width: 1.3 });
  }

  /** Crosses, each with its name.
   * @param {(Position & { name: string })[]} marks */
  crosses(marks) {
    for (const [x, y] of marks.map((mark) => this.project(mark))) {
      const arms = [-7, 7, 0, 0, 0].map((right, at) => [x + right, y + [0, 0, 0, -7, 7][at]]);
      this.line(arms, { color: ACCENT, width: 2.5 });
      this.taken.push([x - 7, y - 7, x + 7, y + 7]);
    }
    for (const mark of marks) this.label(mark.name, mark, { size: 13, gaps: [10, 18, 30] });
  }

  /** Write at the first of the `gaps` from a position where there is room. Says if there was.
   * @param {string} text @param {Position} position */
  label(text, position, { size = 12, weight = 650, color = INK, gaps = [0] } = {}) {
    const [x, y] = this.project(position);
    if (!this.sees(x, y)) return false;
    const short = [...text].length > 30 ? `${[...text].slice(0, 29).join("")}…` : text;
    this.context.font = `${weight} ${size}px ${FONT}`;
    const [wide, tall] = [this.context.measureText(short).width / 2, size * 0.62];
    for (const gap of gaps) {
      for (const [right, down] of gap ? SIDES : [[0, 0]]) {
        const [across, level] = [x + right * (gap + wide), y + down * (gap + tall)];
        const box = [across - wide, level - tall, across + wide, level + tall];
        const covered = this.taken.some(
          ([l, t, r, b]) => box[0] < r && l < box[2] && box[1] < b && t < box[3],
        );
        if (covered || !this.sees(box[0], box[1]) || !this.sees(box[2], box[3])) continue;
        this.write(short, across, level, color);
        this.taken.push([box[0] - 3, box[1], box[2] + 3, box[3]]);
        return true;
      }
    }
    return false;
  }

  /** @param {string} text @param {number} x @param {number} y */
  write(text, x, y, color = INK) {
    Object.assign(this.context, { strokeStyle: "#ffffffe8", lineWidth: 3.2, fillStyle: color });
    Object.assign(this.context, { textAlign: "center", textBaseline: "middle" });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  /** The largest towns that lie well apart, but for those named `already`.
   * @param {string[]} already */
  nameTowns(already = []) {
    if (!this.isRegional) return;
    const [named, style] = [/** @type {number[][]} */ ([]), { size: 11, weight: 400 }];
    const inView = towns.filter((town) => this.sees(...this.project(town)));
    for (const town of inView.slice(0, this.rect.width / 20)) {
      if (named.length > this.rect.width / 70) return;
      const [x, y] = this.project(town);
      if (named.some(([x0, y0]) => Math.hypot(x - x0, y - y0) < 60)) continue;
      if (already.includes(town.name)) named.push([x, y]);
      else if (this.label(town.name, town, { ...style, gaps: [4, 12] })) {
        this.disc(x, y, 2, INK, { color: "white", width: 0.8 });
        named.push([x, y]);
      }
    }
  }

  scaleBar() {
    if (!this.isRegional) return;
    const { camera, rect } = this;
    const kmPerPixel = KM_PER_DEGREE / Math.cosh(radians(camera.y)) / camera.scale;
    const length = d3.tickStep(0, 60 * kmPerPixel, 1);
    const [right, y] = [rect.right - 16, rect.bottom - 10];
    const left = right - length / kmPerPixel;
    const corners = [left, left, right, right].map((x, at) => [x, at % 3 ? y : y - 4]);
    this.line(corners, { color: INK, width: 1 });
    this.context.font = `11px ${FONT}`;
    this.write(km(length), (left + right) / 2, y - 11);
  }

  /** @param {Stroke} stroke */
  #stroke({ color, width }) {
    this.context.strokeStyle = color;
    this.context.lineWidth = width;
    this.context.stroke();
  }
}
