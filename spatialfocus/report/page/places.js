// The map of places, and the picked place's distinctive terms.

function setUpPlaces(openTerm) {
  const places = data.places.map((place) => ({ ...place, ...located(place.at) }));
  const busiest = d3.max(places, (place) => place.total);
  const ground = dots.map((dot) => [dot, GREY]);
  const choice = d3.select("#place-choice");
  let picked;

  const map = new WorldMap("#place-map", {
    label: "Map of places, where Enter picks the one nearest to the middle",
    pick: (x, y) => pick(map.nearest(places, x, y)),
    describe(x, y) {
      const place = map.nearest(places, x, y, 16);
      return place
        ? `${place.name}\n${place.terms
            .slice(0, 3)
            .map(([term]) => quoted(term))
            .join(", ")}`
        : "";
    },
    paint() {
      drawDots(map, ground);
      const scale = clamp(map.view.k ** 0.3 * 4, 5, 12);
      const radius = (place) => Math.max(scale * (place.total / busiest) ** 0.3, 2.5);
      const edge = { color: "white", width: 0.8 };
      for (const place of places) map.disc(...map.project(place), radius(place), "#4a97c6", edge);
      map.disc(...map.project(picked), radius(picked) + 3, "#d55e00", { color: "white", width: 2 });
      map.label(town(picked.name), ...map.project(picked), { size: 14, gap: radius(picked) + 6 });
      const named = [map.project(picked)];
      for (const place of places) {
        const [x, y] = map.project(place);
        if (named.some(([x0, y0]) => Math.hypot(x - x0, y - y0) < 55)) continue;
        if (map.label(place.terms[0][0], x, y, { weight: 400, gap: radius(place) + 3 }))
          named.push([x, y]);
      }
    },
  });

  function pick(place) {
    picked = place;
    choice.property("value", place.name);
    d3.select("#place-name").text(place.name);
    d3.select("#place-verdict").text(
      `${amount(place.total)} ${WORDING.total}, from within ${summary.radius} km.`,
    );
    const rows = d3
      .select("#place-table tbody")
      .text("")
      .selectAll("tr")
      .data(place.terms)
      .join("tr");
    rows.append("td").each(function ([name]) {
      const term = termsByName.get(name);
      const cell = d3
        .select(this)
        .append(term ? "button" : "span")
        .attr("dir", "auto")
        .text(name);
      if (term) cell.attr("title", "Show its map").on("click", () => openTerm(term));
    });
    for (const [column, suffix] of [
      [1, ""],
      [2, ""],
      [3, "×"],
    ]) {
      rows
        .append("td")
        .attr("class", "number")
        .text((row) => amount(row[column]) + suffix);
    }
    map.reveal(place);
    map.redraw();
  }

  const names = places.map((place) => place.name).sort(collator.compare);
  choice.selectAll("option").data(names).join("option").attr("value", String).text(String);
  choice.on("change", () => pick(places.find((place) => place.name === choice.property("value"))));
  const legend = d3.select("#place-legend");
  addKey(legend, "#4a97c6", "a place, with its most distinctive term; larger is busier");
  addKey(legend, "#d55e00", "the picked place");
  addKey(legend, GREY, "other data");
  pick(places[0]);
}
