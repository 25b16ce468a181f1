// The two charts: a term's rate against distance, and a measure through time.

import { data } from "./data.js";
import { ACCENT, INK } from "./map/pane.js";
import { amount, percent } from "./words.js";

const [HEIGHT, TOP, RIGHT, BOTTOM, LEFT] = [210, 10, 26, 38, 56];

/**
 * @param {HTMLElement} holder
 * @param {string} description
 * @param {[d3.Axis<d3.NumberValue>, d3.Axis<d3.NumberValue>]} axes get their ranges here.
 * @param {string} across
 */
function chart(holder, description, [bottom, left], across, height = HEIGHT) {
  const width = Math.max(holder.clientWidth, 280);
  /** @type {d3.ScaleLinear<number, number>} */ (bottom.scale()).range([LEFT, width - RIGHT]);
  /** @type {d3.ScaleLinear<number, number>} */ (left.scale()).range([height - BOTTOM, TOP]);
  holder.replaceChildren();
  const svg = d3.select(holder).append("svg").attr("viewBox", [0, 0, width, height]);
  svg.attr("role", "img").attr("aria-label", description);
  const grid = left.tickSize(LEFT + RIGHT - width).tickPadding(6);
  svg.append("g").attr("transform", `translate(${LEFT},0)`).call(grid);
  svg
    .append("g")
    .attr("transform", `translate(0,${height - BOTTOM})`)
    .call(bottom);
  svg
    .append("text")
    .attr("class", "title")
    .attr("x", (LEFT + width) / 2)
    .attr("y", height - 4)
    .text(across);
  return svg;
}

/** @param {d3.ScaleLogarithmic<number, number>} scale */
function roundTicks(scale) {
  const starting = (/** @type {string} */ digits) =>
    scale.ticks().filter((tick) => digits.includes(tick.toExponential()[0]));
  const fitting = ["123456789", "125", "13", "1"].map(starting).find(({ length }) => length <= 6);
  return fitting ?? scale.ticks(4);
}

/** @type {(holder: HTMLElement, curves: Curve[]) => void} */
export function drawDecay(holder, curves) {
  const all = (/** @type {keyof Curve} */ name) => curves.flatMap((curve) => curve[name]);
  const seen = all("low").filter((_, at) => all("rate")[at] > 0);
  const top = Math.max(...all("high"), ...all("line"));
  const x = d3.scaleLog().domain([Math.min(...all("lineKm")), Math.max(...all("lineKm"))]);
  const y = d3.scaleLog().domain([Math.min(...seen, top / 8) / 1.5, top * 1.2]);
  const svg = chart(
    holder,
    "The observed rate against distance from the center, with the fitted line",
    [
      d3
        .axisBottom(x)
        .tickValues(roundTicks(x))
        .tickFormat((km) => amount(+km)),
      d3
        .axisLeft(y)
        .tickValues(roundTicks(y))
        .tickFormat((rate) => percent(+rate)),
    ],
    "Distance from the center (km)",
  );
  const plot = svg.append("svg").attr("height", HEIGHT - BOTTOM);
  for (const [center, curve] of curves.entries()) {
    const color = curves.length > 1 ? data.colors.terms[center] : ACCENT;
    const line = d3.line()(
      curve.lineKm.flatMap((km, at) => (curve.line[at] ? [[x(km), y(curve.line[at])]] : [])),
    );
    plot.append("path").attr("class", "line").attr("d", line).attr("stroke", color);
    for (const [at, rate] of curve.rate.entries()) {
      if (!rate) continue;
      const [across, ink] = [x(curve.km[at]), curves.length > 1 ? color : INK];
      const whisker = `M${across},${y(curve.low[at])}V${y(curve.high[at])}`;
      plot.append("path").attr("d", whisker).attr("stroke", ink);
      plot.append("circle").attr("cx", across).attr("cy", y(rate)).attr("r", 3).attr("fill", ink);
    }
  }
}

/** @type {(holder: HTMLElement, name: string, values: Maybe[], now: number, format: (value: number) => string) => void} */
export function drawSeries(holder, name, values, now, format) {
  const { windows } = data.time;
  const x = d3.scaleLinear().domain([0, Math.max(values.length - 1, 1)]);
  const y = d3
    .scaleLinear()
    .domain([0, Math.max(...values.map(Number)) || 1])
    .nice(3);
  const every = Math.ceil(values.length / (holder.clientWidth / 110));
  const svg = chart(
    holder,
    `${name} through time`,
    [
      d3
        .axisBottom(x)
        .tickValues(d3.range(0, values.length, every))
        .tickFormat((at) => windows[+at].short),
      d3
        .axisLeft(y)
        .ticks(3)
        .tickFormat((value) => format(+value)),
    ],
    name,
    140,
  );
  const line = d3.line().defined((_, at) => values[at] !== null);
  const points = values.map(
    (value, at) => /** @type {[number, number]} */ ([x(at), y(value ?? 0)]),
  );
  svg.append("path").attr("class", "line").attr("d", line(points)).attr("stroke", ACCENT);
  if (values[now] === null) return;
  svg
    .append("circle")
    .attr("cx", points[now][0])
    .attr("cy", points[now][1])
    .attr("r", 4.5)
    .attr("fill", INK);
}
