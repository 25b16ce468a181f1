// The dots that every map shares, and a term's rates as their colors.

const dots = data.ground.dots.map(([lat, lon, total], index) => ({
  ...located([lat, lon]),
  total,
  index,
  size: total ** 0.25,
}));
const typicalSize = d3.median(dots, (dot) => dot.size);
const busiestSize = d3.max(dots, (dot) => dot.size);
const DOT_EDGE = { color: "#3b2a1a38", width: 0.5 };

/**
 * Each dot's rate, or NaN, from runs of first dot, length and rate. A later run wins.
 * Runs that `isUsable` refuses are left out.
 */
function ratesByDot(patches, isUsable = () => true) {
  const rates = new Float64Array(dots.length).fill(NaN);
  for (let i = 0; i < patches.length; i += 3) {
    const [first, stop] = [patches[i], patches[i] + patches[i + 1]];
    if (isUsable(first, stop)) rates.fill(patches[i + 2], first, stop);
  }
  return rates;
}

/** Log colors for these patches. Small differences are not stretched to look like large ones. */
function rateColors(patches) {
  const [least = 0.01, most = 0.01] = d3.extent(patches.filter((_, i) => i % 3 === 2));
  const high = Math.min(most * Math.sqrt(Math.max((10 * least) / most, 1)), 1);
  const ramp = (t) => d3.interpolateMagma(0.97 - 0.82 * t);
  return d3.scaleSequentialLog([clamp(least, high / 300, high / 10), high], ramp).clamp(true);
}

/** Dots with their colors, in the order to draw them: the highest rate last. */
function coloredDots(rates, colors) {
  const order = d3.sort(dots, (dot) => rates[dot.index] || 0);
  return order.map((dot) => [dot, rates[dot.index] ? colors(rates[dot.index]) : GREY]);
}

function drawDots(map, colored) {
  // A typical dot is about as wide as the gap to the next.
  const typical = clamp((0.55 * data.ground.spacing * KM_PER_DEGREE) / map.kmPerPixel, 1.2, 8);
  const scale = Math.min(
    Math.max(typical, Math.min(map.view.k ** 0.3 * 1.1, 2.8)) / typicalSize,
    17 / busiestSize,
  );
  for (const [dot, color] of colored) {
    const [[x, y], radius] = [map.project(dot), Math.max(scale * dot.size, 1)];
    if (!map.sees(x, y, radius)) continue;
    if (color === GREY) map.disc(x, y, radius * 0.7, color);
    else map.disc(x, y, radius, color, radius > 2 && DOT_EDGE);
  }
}

function describeRate(map, rates, x, y) {
  const dot = map.nearest(dots, x, y, 14);
  if (!dot) return "";
  const rate = rates[dot.index];
  return rate
    ? `${percent(rate)}, pooled with its surroundings as needed`
    : `Fewer than ${summary.minUsers} users around here`;
}

/** Up to `most` round numbers between the two, evenly spread on a log scale. */
function roundNumbers([low, high], most) {
  const powers = d3.range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)) + 1);
  const choices = [[1, 2, 5], [1, 3], [1]].map((steps) =>
    d3.cross(powers, steps, (p, step) => step * 10 ** p).filter((n) => n >= low && n <= high),
  );
  const stride = Math.ceil(choices[2].length / most);
  return choices.find((all) => all.length <= most) ?? choices[2].filter((_, i) => i % stride === 0);
}

/** A color bar, then the keys given as pairs of kind and label. */
function drawRateLegend(selector, colors, keys) {
  const legend = d3.select(selector).text("");
  const x = d3.scaleLog(colors.domain(), [0, 240]);
  const svg = legend.append("svg").attr("width", 262).attr("height", 44).attr("role", "img");
  svg.attr("aria-label", `Colors from ${colors.domain().map(percent).join(" to ")}`);
  svg.append("text").attr("y", 11).text(`${WORDING.rate} with the term`);
  for (const left of d3.range(0, 240, 4)) {
    const step = svg
      .append("rect")
      .attr("x", left)
      .attr("y", 17)
      .attr("width", 5)
      .attr("height", 9);
    step.attr("fill", colors(x.invert(left + 2)));
  }
  const ticks = roundNumbers(colors.domain(), colors.domain()[0] < 1e-4 ? 4 : 5).filter(
    (rate) => x(rate) > 16,
  );
  const axis = d3.axisBottom(x).tickValues(ticks).tickFormat(percent).tickSize(3);
  svg.append("g").attr("transform", "translate(0,26)").call(axis);
  for (const key of [...keys, [GREY, "too few users"]]) addKey(legend, ...key);
  legend
    .append("p")
    .text(
      "Larger dots have more data. Neighbouring dots share one color until " +
        `at least ${summary.minUsers} users of the term stand behind it.`,
    );
}
