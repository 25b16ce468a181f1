// The decay curve, and alpha over time.

/** A center's fitted rate at a distance. */
function fittedRate(term, center, distance) {
  return center.peak * Math.max(distance / summary.d0, 1) ** -center.alpha[0] + term.background;
}

/** Empty axes that fill the element's width. Sets the ranges of the scales of the two axes. */
function newChart(selector, { height, across, up, xLabel, yLabel }) {
  const holder = d3.select(selector).text("");
  const width = holder.node().clientWidth;
  const [left, right, top, bottom] = [58, width - 22, 22, height - 38];
  across.scale().range([left, right]);
  up.scale().range([bottom, top]);
  const svg = holder.append("svg").attr("width", width).attr("height", height);
  svg.attr("role", "img").attr("aria-label", `${yLabel} against ${xLabel}`);
  svg
    .append("g")
    .attr("transform", `translate(0,${bottom})`)
    .call(across.tickSize(top - bottom).tickPadding(6));
  svg
    .append("g")
    .attr("transform", `translate(${left},0)`)
    .call(up.tickSize(left - right).tickPadding(6));
  svg.append("text").attr("y", 11).text(yLabel);
  svg
    .append("text")
    .attr("x", right)
    .attr("y", height - 4)
    .attr("text-anchor", "end")
    .text(xLabel);
  return svg;
}

function addLine(svg, path, color) {
  svg
    .append("path")
    .attr("d", path)
    .attr("fill", "none")
    .attr("stroke", color)
    .attr("stroke-width", 2);
}

function addDot(svg, x, y, radius, color) {
  return svg.append("circle").attr("cx", x).attr("cy", y).attr("r", radius).attr("fill", color);
}

function drawDecay(term) {
  // An empty ring says something only where the model expected to see the term.
  const series = term.centers.map((center) => ({
    center,
    rings: center.rings
      .map(([distance, rate, low, high]) => ({ distance, rate, low: rate ? low : high, high }))
      .filter((ring) => ring.rate || ring.high < fittedRate(term, center, ring.distance)),
  }));
  const rings = series.flatMap((one) => one.rings);
  d3.select("#decay-figure").attr("hidden", rings.length ? null : true);
  if (!rings.length) return;
  const [near, far] = d3.extent(rings, (ring) => ring.distance);
  const x = d3.scaleLog().domain([near / 2, Math.max(far, 5 * near) * 1.4]);
  const fitted = term.centers.map((center) => fittedRate(term, center, near / 2));
  const top = 1.5 * Math.max(...fitted, ...rings.map((ring) => ring.high));
  const y = d3.scaleLog().domain([Math.min(d3.min(rings, (ring) => ring.low) / 2, top / 8), top]);
  const svg = newChart("#decay", {
    height: 270,
    across: d3.axisBottom(x).tickValues(roundNumbers(x.domain(), 5)).tickFormat(amount),
    up: d3
      .axisLeft(y)
      .tickValues(roundNumbers([y.domain()[0], Math.min(top, 1)], 6))
      .tickFormat(percent),
    xLabel: "Distance from the center (km)",
    yLabel: WORDING.rate,
  });
  for (const [number, { center, rings }] of series.entries()) {
    const color = data.palette[number % data.palette.length];
    const along = d3.range(...x.range(), 2).map(x.invert);
    const line = along.map((distance) => [x(distance), y(fittedRate(term, center, distance))]);
    addLine(svg, d3.line()(line.filter(([, level]) => level <= y.range()[0])), color);
    const ink = series.length > 1 ? color : INK;
    for (const { distance, rate, low, high } of rings) {
      const shape = rate ? `V${y(low)}` : "m-4,-3h8l-4,7z";
      svg
        .append("path")
        .attr("d", `M${x(distance)},${y(high)}${shape}`)
        .attr("stroke", ink)
        .attr("fill", "white");
      if (rate)
        addDot(svg, x(distance), y(rate), 3, ink)
          .append("title")
          .text(`${percent(rate)} at ${km(distance)}`);
    }
    if (series.length > 1) {
      const name = svg
        .append("text")
        .attr("x", x.range()[1] - 4)
        .attr("y", 36 + 14 * number);
      name.attr("text-anchor", "end").style("fill", color).text(town(center.place));
    }
  }
}

function drawAlpha(track, now) {
  const middles = data.time.windows.map((ends) => new Date(1000 * d3.mean(ends)));
  const x = d3.scaleUtc().domain(data.time.span.map((seconds) => new Date(1000 * seconds)));
  const y = d3
    .scaleLinear()
    .domain([0, d3.max(track.steps, (step) => step?.alpha) || 1])
    .nice(3);
  const isMidnight = (time) => +d3.utcDay(time) === +time;
  const long = data.time.span[1] - data.time.span[0] > 200 * 86400;
  const tick = (time) => d3.utcFormat(long ? "%b %Y" : isMidnight(time) ? "%b %-d" : "%H:%M")(time);
  const svg = newChart("#alpha-chart", {
    height: 160,
    across: d3
      .axisBottom(x)
      .ticks(innerWidth < 600 ? 3 : 7)
      .tickFormat(tick),
    up: d3.axisLeft(y).ticks(3),
    xLabel: "Time (UTC)",
    yLabel: "α (higher is more local)",
  });
  const points = track.steps.map((step, i) => step && [x(middles[i]), y(step.alpha)]);
  addLine(svg, d3.line().defined(Boolean)(points), "#8d98a3");
  for (const point of points.filter(Boolean)) addDot(svg, ...point, 1.8, "#56616d");
  svg
    .append("path")
    .attr("d", `M${x(middles[now])},${y.range()[0]}V${y.range()[1]}`)
    .attr("stroke", INK);
  if (points[now]) addDot(svg, ...points[now], 5, ACCENT);
}
