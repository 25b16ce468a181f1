// The tabs. Each part is set up when it is first opened.

const parts = new Map([
  ["terms", setUpTerms],
  ["places", data.places.length > 0 && (() => setUpPlaces(openTerm))],
  ["spheres", data.terms.length > 1 && setUpSpheres],
  ["time", data.time?.tracks.length > 0 && setUpTime],
  ["about", setUpAbout],
]);
const opened = new Map();
const tabs = d3
  .selectAll("[role=tab]")
  .datum((_, i, nodes) => nodes[i].getAttribute("aria-controls"));
const available = tabs.data().filter((id) => parts.get(id));

function openPart(id) {
  tabs.attr("aria-selected", (one) => one === id).attr("tabindex", (one) => (one === id ? 0 : -1));
  for (const panel of document.querySelectorAll("[role=tabpanel]")) panel.hidden = panel.id !== id;
  if (!opened.has(id)) opened.set(id, parts.get(id)());
  return tabs.filter((one) => one === id).node();
}

function openTerm(term) {
  openPart("terms").focus();
  opened.get("terms").pick(term);
  document.getElementById("term-name").scrollIntoView({ block: "nearest" });
}

tabs
  .attr("hidden", (id) => (available.includes(id) ? null : true))
  .on("click", (_, id) => openPart(id))
  .on("keydown", ({ key }, id) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) openPart(available.at((available.indexOf(id) + step) % available.length)).focus();
  });
showSummary();
openPart("terms");
