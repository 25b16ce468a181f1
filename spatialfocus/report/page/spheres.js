// Spheres of influence, for any terms of the table.

const SAFE_COLORS = 7;
// Below this part of its own overall rate, a term is too faint to be said to lead.
const FAINT = 0.1;

/** A rate that was pooled over a wide area is too vague to claim any part of it. */
function isCompact(first, stop) {
  const [west, , east] = data.ground.frame;
  const run = dots.slice(first, stop);
  const side = (axis) => d3.max(run, (dot) => dot[axis]) - d3.min(run, (dot) => dot[axis]);
  return Math.max(side("lat"), side("lon")) < Math.min((east - west) / 4, 30);
}

/** The named terms; or all of a short list; or clearly local ones that lie well apart. */
function firstRivals() {
  if (summary.named > 1) return data.terms.slice(0, summary.named);
  const local = data.terms.filter((term) => term.centers.length && !term.variant);
  if (data.terms.length <= data.palette.length) return local;
  const [west, , east] = data.ground.frame;
  const where = (term) => term.centers[0].at.toReversed();
  const apart = (a, b) => d3.geoDistance(where(a), where(b)) > radians(east - west) / 16;
  const rivals = [];
  for (const term of local) {
    if (rivals.length < SAFE_COLORS && rivals.every((rival) => apart(rival, term)))
      rivals.push(term);
  }
  return rivals;
}

function setUpSpheres() {
  const search = d3.select("#sphere-search");
  let [rivals, leads, colored] = [[], [], []];

  const map = new WorldMap("#sphere-map", {
    label: "Map of spheres of influence",
    describe(x, y) {
      const dot = map.nearest(dots, x, y, 14);
      if (!dot) return "";
      const ranked = d3.sort(
        rivals.filter(({ rates }) => rates[dot.index]),
        ({ rates }) => -rates[dot.index],
      );
      return ranked
        .slice(0, 4)
        .map(({ term, rates }) => `${quoted(term.term)} ${percent(rates[dot.index])}`)
        .join("\n");
    },
    paint() {
      drawDots(map, colored);
      const size = rivals.length > SAFE_COLORS ? 11 : 14;
      for (const { term } of rivals.filter((rival) => rival.term.centers.length)) {
        const at = map.project(located(term.centers[0].at));
        [0, 6, 14].some((gap) => map.label(term.term, ...at, { size, gap }));
      }
      if (rivals.length <= SAFE_COLORS) map.nameTowns();
    },
  });

  function add(term) {
    const color = data.palette.find((one) => rivals.every((rival) => rival.color !== one));
    const [rates, closeRates] = [ratesByDot(term.patches), ratesByDot(term.patches, isCompact)];
    if (color) rivals.push({ term, color, rates, closeRates });
  }

  /** The leader at a dot, and its share of the votes: as in `spheres`, a rate squared. */
  function leadAt({ index }) {
    const rival = d3.greatest(rivals, ({ rates }) => rates[index] || 0);
    if (!(rival?.closeRates[index] >= (FAINT * rival?.term.count) / summary.total)) return null;
    return {
      rival,
      share: rival.rates[index] ** 2 / d3.sum(rivals, ({ rates }) => rates[index] ** 2),
    };
  }

  function update() {
    leads = dots.map(leadAt);
    const colorOf = (lead) =>
      lead ? d3.interpolateRgb("white", lead.rival.color)(0.25 + 0.75 * lead.share) : GREY;
    colored = d3
      .sort(dots, (dot) => leads[dot.index]?.share ?? 0)
      .map((dot) => [dot, colorOf(leads[dot.index])]);
    const won = d3.rollup(
      dots,
      (some) => d3.sum(some, (dot) => dot.total),
      (dot) => leads[dot.index]?.rival,
    );
    const rows = d3.select("#sphere-table tbody").text("").selectAll("tr").data(rivals).join("tr");
    rows.append("td").each(function ({ term, color }) {
      addKey(d3.select(this), color, term.term);
    });
    rows
      .append("td")
      .attr("class", "number")
      .text((rival) => percent((won.get(rival) ?? 0) / summary.total));
    const removers = rows
      .append("td")
      .attr("class", "number")
      .append("button")
      .attr("class", "remove");
    removers.text("×").attr("aria-label", ({ term }) => `Remove ${term.term}`);
    removers.on("click", (_, gone) => keep(rivals.filter((rival) => rival !== gone)));
    suggest();
    map.redraw();
  }

  function keep(remaining) {
    rivals = remaining;
    update();
    map.canvas.node().focus({ preventScroll: true });
  }

  function suggest() {
    const [wanted, full] = [search.property("value").trim(), rivals.length === data.palette.length];
    const others = data.terms.filter((term) => rivals.every((rival) => rival.term !== term));
    const found =
      wanted && !full ? matching(others, wanted, (term) => term.folded).slice(0, 8) : [];
    d3.select("#sphere-matches")
      .selectAll("button")
      .data(found)
      .join("button")
      .attr("dir", "auto")
      .text((term) => term.term)
      .on("click", (_, term) => {
        add(term);
        search.property("value", "").node().focus();
        update();
      });
    const remark = full
      ? ", which is the most"
      : wanted && !found.length
        ? "; no other matches"
        : "";
    d3.select("#sphere-status").text(`${plural(rivals.length, "term")} on the map${remark}`);
  }

  search.on("input", suggest).on("keydown", ({ key }) => {
    if (key === "Enter") document.querySelector("#sphere-matches button")?.click();
  });
  d3.select("#sphere-clear").on("click", () => keep([]));
  const legend = d3.select("#sphere-legend");
  addKey(legend, GREY, "too rare here to compare");
  legend
    .append("span")
    .text(
      "A pale dot is a close contest. Larger dots have more data. Each name stands at its term's center.",
    );
  firstRivals().forEach(add);
  update();
}
