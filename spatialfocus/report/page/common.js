// The report's data, and the wording and formats that all its parts share.
// Users' text only ever reaches the page through text nodes and the canvas.

const data = JSON.parse(document.getElementById("data").textContent);
const summary = data.summary;
const termsByName = new Map(data.terms.toReversed().map((term) => [term.term, term]));

const INK = "#1f2933";
const ACCENT = "#00639c";
const GREY = "#c9ced4";

const WORDING = {
  rows: { total: "queries", rate: "Share of queries", each: "each query counts once" },
  users: {
    total: "user-days",
    rate: "Share of users",
    each: "a user counts once per place and day",
  },
  table: { total: "in total", rate: "Share of the total", each: "the sum of the table's totals" },
}[summary.counted];

const whole = d3.format(",.0f");
const twoDigits = d3.format(",.2~r");
const amount = (value) => (value >= 10 ? whole(value) : twoDigits(value));
const percent = (rate) => `${twoDigits(100 * rate)}%`;
const km = (distance) => `${amount(distance)} km`;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const utc = (pattern) => (seconds) => d3.utcFormat(pattern)(new Date(1000 * seconds));
const town = (place) => place.split(",")[0];
// The isolates keep right-to-left text from reordering the sentence around it.
const quoted = (term) => `“\u2068${term}\u2069”`;

/** Text without its case and Latin accents, for searching. */
function folded(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .trim();
}

/** The terms whose `key` holds the search. One that is the search itself comes first. */
function matching(terms, search, key) {
  const wanted = folded(search);
  const found = terms.filter((term) => key(term).includes(wanted));
  return d3.sort(found, (term) => term.folded !== wanted);
}

for (const [rank, term] of data.terms.entries()) {
  Object.assign(term, { rank, folded: folded(term.term) });
}

/** Fill a description list with pairs of texts. */
function listFacts(selector, pairs) {
  const list = d3.select(selector).text("");
  for (const [name, meaning] of pairs) {
    list.append("dt").text(name);
    list.append("dd").text(meaning);
  }
}

/** A legend's entry. `kind` is a class of the style sheet, or a color. */
function addKey(legend, kind, label) {
  const entry = legend.append("span");
  const key = entry.append("i").attr("class", "key");
  if (kind.startsWith("#")) key.style("background", kind);
  else key.classed(kind, true);
  entry.append("span").text(label);
}

/** Call `draw` whenever the element is visible at a new width. */
function onResize(element, draw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(draw);
  }).observe(element);
}
