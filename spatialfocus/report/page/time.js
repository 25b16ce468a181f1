// The time slider: one term's track and rates, and the events under way.

const PLAY_MILLISECONDS = 12000;

function describeEvent({ kind, place, toPlace, span }) {
  const what = { flare: "flares up near", move: "moves from", spread: "spreads from" }[kind];
  const when = utc(span.some((end) => end % 86400) ? "%b %-d, %H:%M" : "%b %-d");
  return ` ${what} ${town(place)}${toPlace ? ` to ${town(toPlace)}` : ""}, starting ${when(span[0])}`;
}

function setUpTime() {
  const { windows, tracks, events, span } = data.time;
  const slider = d3.select("#slider").attr("max", windows.length - 1);
  const choice = d3.select("#track-choice");
  const along = d3.scaleLinear(span, [0, 100]);
  const isUnderWay = (event) => event.span[0] < windows[now][1] && windows[now][0] < event.span[1];
  let [now, track, colors, rates, colored, timer] = [0];

  const map = new WorldMap("#time-map", {
    label: "Map of the followed term in the chosen window",
    describe: (x, y) => describeRate(map, rates, x, y),
    paint() {
      drawDots(map, colored);
      const path = (steps) => steps.filter(Boolean).map((step) => map.project(located(step.at)));
      map.line(path(track.steps), { color: ACCENT, width: 1, dashes: [2, 3] });
      map.line(path(track.steps.slice(0, now + 1)), { color: ACCENT, width: 2.5, halo: true });
      for (const at of path([track.steps[now]])) {
        for (const edge of [
          { color: "white", width: 5 },
          { color: ACCENT, width: 3 },
        ]) {
          map.disc(...at, 9, "transparent", edge);
        }
        map.label(track.term, ...at, { size: 13, gap: 14, color: ACCENT });
      }
      for (const event of events.filter((one) => one.term !== track.term && isUnderWay(one))) {
        const [x, y] = map.project(located(event.at));
        const diamond = [
          [x - 3, y],
          [x, y - 3],
          [x + 3, y],
          [x, y + 3],
          [x - 3, y],
          [x, y - 3],
        ];
        map.line(diamond, { color: INK, width: 4, halo: true });
        map.label(event.term, x, y);
      }
      map.nameTowns();
    },
  });

  function moveTo(index) {
    now = index;
    const [step, [start, end]] = [track.steps[now], windows[now]];
    const when = `${utc("%b %-d, %Y, %H:%M")(start)} to ${utc("%b %-d, %H:%M")(end)} UTC`;
    slider.property("value", now).attr("aria-valuetext", when);
    d3.select("#window").text(when);
    d3.select("#track-verdict").text(
      step
        ? `Centered near ${step.place}, with α ${step.alpha.toFixed(2)}, from a count of about ${amount(step.count)}.`
        : `Fewer than ${summary.minUsers} users had this term in this window.`,
    );
    rates = ratesByDot(step?.patches ?? []);
    colored = coloredDots(rates, colors);
    d3.select("#events").style("--now", `${along((start + end) / 2)}%`);
    rows.classed("now", isUnderWay);
    drawAlpha(track, now);
    map.redraw();
  }

  function follow(index) {
    track = tracks[index];
    choice.property("value", index);
    colors = rateColors(track.steps.flatMap((step) => step?.patches ?? []));
    const keys = [
      ["ring", "center"],
      ["line", "its path so far"],
    ];
    const others = events.some((event) => event.term !== track.term);
    drawRateLegend(
      "#time-legend",
      colors,
      others ? [...keys, ["diamond", "where another event began"]] : keys,
    );
    moveTo(track.steps[now] ? now : d3.maxIndex(track.steps, (step) => step?.count));
  }

  function play(playing) {
    clearInterval(timer);
    d3.select("#play")
      .text(playing ? "Pause" : "Play")
      .on("click", () => play(!playing));
    if (!playing) return;
    if (now === windows.length - 1) moveTo(0);
    const advance = () => (now + 1 < windows.length ? moveTo(now + 1) : play(false));
    timer = setInterval(advance, Math.min(PLAY_MILLISECONDS / windows.length, 900));
  }

  const rows = d3.select("#events").selectAll("li").data(events).join("li").append("button");
  rows
    .append("b")
    .append("bdi")
    .text((event) => event.term);
  rows.append("span").text(describeEvent);
  rows
    .append("span")
    .attr("class", "bar")
    .append("i")
    .style("left", (event) => `${along(event.span[0])}%`)
    .style("width", (event) => `${along(event.span[1]) - along(event.span[0])}%`);
  rows.on("click", (_, event) => {
    const own = tracks.findIndex((one) => one.term === event.term);
    if (own >= 0) follow(own);
    moveTo(d3.minIndex(windows, (ends) => Math.abs(d3.mean(ends) - d3.mean(event.span))));
    map.reveal(located(event.at));
    map.canvas.node().scrollIntoView({ block: "nearest" });
  });
  if (!events.length) d3.select("#events").append("li").append("p").text("No event was found.");
  choice
    .selectAll("option")
    .data(tracks)
    .join("option")
    .attr("value", (_, i) => i)
    .text((one) => one.term);
  choice.on("change", () => follow(+choice.property("value")));
  slider.on("input", () => {
    play(false);
    moveTo(+slider.property("value"));
  });
  onResize(document.getElementById("alpha-chart"), () => drawAlpha(track, now));
  play(false);
  follow(0);
}
