// A map's legend: on the page, and under the map in a saved image.

import { data } from "../data.js";
import { fill, make, swatch } from "../dom.js";
import { save } from "../saving.js";
import { FONT, INK } from "./pane.js";

const MARGIN = 16;
const LINE = 20;
const RAMP_WIDTH = 240;
const SIGNS = { cross: "+", ring: "○", line: "—", dot: "●" };

/** @type {(holder: HTMLElement, legend: Legend) => void} */
export function showLegend(holder, { ramp, keys, note }) {
  const entries = keys.map(({ color, label, shape }) => {
    const mark = swatch(color);
    if (shape) mark.classList.add(shape);
    return make("span", {}, mark, label);
  });
  fill(holder, ramp && rampOf(ramp), ...entries, make("p", {}, note));
}

/** @param {Ramp} ramp */
function rampOf({ title, colors, ticks }) {
  const labels = ticks.map(({ at, label }) => {
    const tick = make("span", {}, label);
    tick.style.left = `${100 * at}%`;
    return tick;
  });
  const strip = make("div", {}, ...labels);
  strip.style.backgroundImage = `linear-gradient(to right, ${colors})`;
  return make("div", { className: "ramp" }, title, strip);
}

/** @type {(map: HTMLCanvasElement, scene: { title: string, legend: Legend }) => void} */
export function saveImage(map, { title, legend: { ramp, keys, note } }) {
  const [width, height] = [map.width / 2, map.height / 2];
  const sheet = make("canvas", { width: map.width + 4 * MARGIN, height: map.height + 2400 });
  const context = /** @type {CanvasRenderingContext2D} */ (sheet.getContext("2d"));
  context.fillStyle = "white";
  context.fillRect(0, 0, sheet.width, sheet.height);
  context.setTransform(2, 0, 0, 2, 2 * MARGIN, 0);
  Object.assign(context, { fillStyle: INK, font: `650 18px ${FONT}` });
  context.fillText(title, 0, 30, width);
  context.drawImage(map, 0, 42, width, height);
  context.font = `12px ${FONT}`;
  let [x, y] = [0, 42 + height + LINE];

  /** Write on from the last text, on a new line if need be.
   * @param {string} text */
  function flow(text, color = INK, room = context.measureText(text).width) {
    if (x && x + room > width) [x, y] = [0, y + LINE];
    context.fillStyle = color;
    context.fillText(text, x, y);
    x += context.measureText(text).width;
  }

  if (ramp) {
    flow(ramp.title);
    for (const [at, color] of ramp.colors.entries()) {
      const step = RAMP_WIDTH / ramp.colors.length;
      context.fillStyle = color;
      context.fillRect(at * step, y + 6, step + 0.5, 10);
    }
    Object.assign(context, { fillStyle: INK, textAlign: "center" });
    for (const { at, label } of ramp.ticks)
      context.fillText(label, Math.max(at * RAMP_WIDTH, MARGIN), y + 30);
    context.textAlign = "start";
    [x, y] = [0, y + 30 + LINE];
  }
  for (const { color, label, shape } of keys) {
    flow(`${SIGNS[shape ?? "dot"]} `, color, context.measureText(label).width + LINE);
    flow(`${label}    `, INK, 0);
  }
  if (x) [x, y] = [0, y + LINE];
  for (const word of `${note} From: ${data.title}`.split(" ")) flow(`${word} `, "#525d69");
  const image = make("canvas", { width: sheet.width, height: 2 * (y + MARGIN) });
  image.getContext("2d")?.drawImage(sheet, 0, 0);
  image.toBlob((blob) => blob && save(blob, title, "png"));
}
