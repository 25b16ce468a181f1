// The table of terms, and the picked term's map, curve and numbers.

const ROWS_AT_ONCE = 100;
const COLUMNS = [
  { id: "term", name: "Term", value: (term) => term.term },
  { id: "center", name: "Center", value: (term) => term.centers[0]?.place, missing: "no focus" },
  { id: "alpha", name: "α", value: (term) => term.centers[0]?.alpha[0], format: d3.format(".2f") },
  { id: "count", name: "Count", value: (term) => term.count, format: amount },
  { id: "evidence", name: "Evidence", value: (term) => term.evidence, format: amount },
];
const collator = new Intl.Collator();

/** What alpha means, in words. */
function falloff(alpha) {
  return `use falls by ${whole(100 * (1 - 2 ** -alpha))}% each time the distance doubles`;
}

function verdictOn({ centers }) {
  if (!centers.length)
    return "No focus: it gathers around no center by more than chance would explain.";
  const places = new Intl.ListFormat("en").format(centers.map((center) => center.place));
  return centers.length > 1
    ? `Centered near ${places}.`
    : `Centered near ${places}. By the model, ${falloff(centers[0].alpha[0])}.`;
}

function factsAbout(term) {
  const facts = term.centers.flatMap(({ place, at, radius, alpha: [alpha, low, high] }) => [
    [
      `Center: ${town(place)}${radius === null ? "" : `, ± ${km(radius)}`}`,
      `The model's rate peaks at ${at.join(", ")}. With 95% confidence the true center is within this distance.`,
    ],
    [
      `α: ${alpha.toFixed(2)}${low === null || high === null ? "" : ` (95% interval ${low.toFixed(2)} to ${high.toFixed(2)})`}`,
      `How local it is: ${falloff(alpha)}. At 0 a term is the same everywhere; above 1 it is very local.`,
    ],
  ]);
  return [
    ...facts,
    [
      `Count: ${amount(term.count)}`,
      `That is ${percent(term.count / summary.total)} of all the data.`,
    ],
    [
      `Evidence: ${amount(term.evidence)}`,
      "How much better a center explains the counts than one rate everywhere does. Higher is surer.",
    ],
    [
      `q-value: ${term.q < 0.001 ? "below 0.001" : term.q}`,
      `Of the terms with evidence this strong, the share expected to be flukes. A focus needs ${summary.maxQ} or less.`,
    ],
  ];
}

function drawModel(map, term) {
  for (const center of term.centers) {
    const at = located(center.at);
    if (center.radius) map.circle(at, center.radius, { color: ACCENT, width: 1.5 });
    map.cross(...map.project(at));
  }
  if (term.centers.length !== 1) return;
  const [center] = term.centers;
  const reach = Math.min(0.6 * map.width * map.kmPerPixel, 9000);
  const range = [reach, 45 * map.kmPerPixel].map((distance) => fittedRate(term, center, distance));
  for (const rate of range[0] > 1e-9 && range[0] < range[1] ? roundNumbers(range, 3) : []) {
    const radius = summary.d0 * (center.peak / (rate - term.background)) ** (1 / center.alpha[0]);
    const ring = map.circle(located(center.at), radius, {
      color: "#3d4852",
      width: 0.8,
      dashes: [4, 3],
    });
    const style = { size: 11, weight: 400, gap: 0 };
    [22, 158, 68, 112, 45, 135].some((i) => map.label(percent(rate), ...ring[i], style));
  }
}

/** The term's own frame, or else all the data: for the whole world, with the center in sight. */
function frameFor({ frame, centers }) {
  const [west, south, east, north] = data.ground.frame;
  const turned = east - west >= 360 && Math.abs(centers[0]?.at[1]) > 150;
  return frame ?? (turned ? [-30, south, 330, north] : data.ground.frame);
}

function setUpTerms() {
  const search = d3.select("#term-search");
  const variants = d3.select("#variants");
  const body = d3.select("#term-table tbody");
  let [sorting, descending, shown, picked, rates, colored] = [null, false, ROWS_AT_ONCE];

  const map = new WorldMap("#term-map", {
    label: "Map of the term's rate",
    describe: (x, y) => describeRate(map, rates, x, y),
    paint() {
      drawDots(map, colored);
      drawModel(map, picked);
      map.nameTowns();
    },
  });

  function pick(term) {
    const colors = rateColors(term.patches);
    [picked, rates] = [term, ratesByDot(term.patches)];
    colored = coloredDots(rates, colors);
    d3.select("#term-name").text(quoted(term.term));
    d3.select("#term-verdict").text(verdictOn(term));
    const keys = [
      ["cross", "center"],
      ["ring", "95% confidence"],
      ["dashed", "the model's rate"],
    ];
    drawRateLegend("#term-legend", colors, keys.slice(0, [0, 3][term.centers.length] ?? 2));
    listFacts("#term-facts", factsAbout(term));
    drawDecay(term);
    map.show(frameFor(term));
    markPicked();
  }

  // The table is one stop for the Tab key; the arrow keys move within it.
  function markPicked() {
    const rows = body.selectAll("tr").classed("picked", (term) => term === picked);
    const stop = rows.data().includes(picked) ? picked : rows.data()[0];
    rows
      .select("button")
      .attr("tabindex", (term) => (term === stop ? 0 : -1))
      .attr("aria-current", (term) => term === picked);
  }

  function compare(a, b) {
    const [first, second] = [sorting.value(a), sorting.value(b)];
    if (first === undefined || second === undefined)
      return (first === undefined) - (second === undefined);
    return (
      (sorting.format ? first - second : collator.compare(first, second)) * (descending ? -1 : 1)
    );
  }

  function list() {
    const wanted = search.property("value").trim();
    const key = (term) =>
      (term.searched ??= folded([term.term, ...term.centers.map((c) => c.place)].join("\n")));
    const terms = wanted
      ? matching(data.terms, wanted, key)
      : data.terms.filter((term) => variants.property("checked") || !term.variant);
    if (sorting) terms.sort(compare);
    const rows = body.text("").selectAll("tr").data(terms.slice(0, shown)).join("tr");
    rows
      .append("td")
      .append("button")
      .attr("dir", "auto")
      .text((term) => term.term);
    for (const { id, value, format, missing = "" } of COLUMNS.slice(1)) {
      const cells = rows.append("td").classed(id, true).classed("number", Boolean(format));
      cells.text((term) => (value(term) === undefined ? missing : (format ?? String)(value(term))));
    }
    rows.on("click", (_, term) => {
      pick(term);
      if (matchMedia("(max-width: 900px)").matches)
        document.getElementById("term-detail").scrollIntoView();
    });
    headers.attr("aria-sort", (column) =>
      column !== sorting ? null : descending ? "descending" : "ascending",
    );
    d3.select("#more-terms").attr("hidden", terms.length > shown ? null : true);
    d3.select("#term-status").text(
      terms.length
        ? `${whole(terms.length)} of the report's ${plural(data.terms.length, "term")}`
        : "No term matches. The Notes say which were left out.",
    );
    markPicked();
  }

  function relist() {
    shown = ROWS_AT_ONCE;
    list();
    body.node().closest(".scroller").scrollTop = 0;
  }

  const headers = d3.select("#term-table thead tr").selectAll("th").data(COLUMNS).join("th");
  headers.attr("scope", "col").attr("class", ({ id, format }) => (format ? `${id} number` : id));
  headers
    .append("button")
    .text((column) => column.name)
    .on("click", (_, column) => {
      [sorting, descending] = [column, column === sorting ? !descending : Boolean(column.format)];
      relist();
    });
  search.on("input", relist).on("keydown", ({ key }) => {
    if (key === "Enter") body.select("tr").node()?.click();
  });
  variants.on("change", relist);
  d3.select("#variants-label").attr(
    "hidden",
    data.terms.some((term) => term.variant) ? null : true,
  );
  d3.select("#more-terms").on("click", () => {
    shown += ROWS_AT_ONCE;
    list();
    body.selectAll("button").nodes()[shown - ROWS_AT_ONCE].focus();
  });
  body.on("keydown", (event) => {
    const row = event.target.closest("tr");
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    pick(d3.select(next).datum());
    next.querySelector("button").focus();
  });
  onResize(document.getElementById("term-detail"), () => drawDecay(picked));
  list();
  pick(body.select("tr").datum());
  return { pick };
}
