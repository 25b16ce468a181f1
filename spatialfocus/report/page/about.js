// The summary of the data, and the notes.

function showSummary() {
  const figures = [
    [`${whole(summary.total)} ${WORDING.total}`, WORDING.each],
    [plural(summary.cells, "cell"), `squares of ${summary.cellSize}° that hold data`],
    [plural(summary.fitted, "term"), `with a count of ${whole(summary.minCount)} or more`],
    [`${whole(summary.focused)} with a focus`, "used most around one place"],
  ];
  if (data.time) {
    const [first, last] = [data.time.span[0], data.time.span[1] - 1].map(utc("%b %-d, %Y"));
    const hours = (data.time.span[1] - data.time.span[0]) / 3600;
    const length = hours < 48 ? plural(hours, "hour") : plural(hours / 24, "day");
    figures.push([length, first === last ? `on ${first}` : `${first} to ${last}`]);
  }
  const items = d3.select("#summary").selectAll("div").data(figures).join("div");
  items.append("dt").text(([figure]) => figure);
  items.append("dd").text(([, meaning]) => meaning);
}

function leftOut() {
  const { fitted, minUsers, minCount, unmapped, most } = summary;
  const user =
    summary.counted === "users" ? "" : " The data name no users, so each count stands for one.";
  const notes = [
    `Anything with fewer than ${minUsers} users: no term is named, and none is shown in a place or window of time, with fewer.${user} The file holds no user ids, IP addresses or single queries' positions.`,
    `Terms with a count below ${whole(minCount)} were not fitted.`,
    fitted > data.terms.length &&
      `To keep the file small, the table holds ${whole(data.terms.length)} of the ${whole(fitted)} fitted terms: the most clearly local, the most frequent, and many that the places or events name. The command “spatialfocus fit” lists them all.`,
    `The maps pool the ${plural(summary.cells, "cell")} into ${plural(dots.length, "dot")}.` +
      (unmapped
        ? ` ${percent(unmapped)} of the data lies too far from other users to be drawn, but counts in the fits.`
        : ""),
    data.places.length
      ? `Places: of the busiest (${whole(most.places)} at most), ${whole(data.places.length)} have distinctive terms; at most ${most.placeTerms} are listed for each.`
      : "Places: no town has a term that stands out beyond chance, so there is no list of places.",
    data.time?.tracks.length
      ? `Time: at most the ${most.events} strongest events are listed, and at most ${most.tracks} terms are followed, in ${plural(data.time.windows.length, "window")}.`
      : `Time: the data ${data.time ? "are too brief or too thin to follow a term" : "have no times"}, so there are no tracks or events.`,
  ];
  return notes.filter(Boolean);
}

function setUpAbout() {
  const unit = { word: "One word", phrase: "One to three words in a row", query: "A whole query" };
  d3.select("#left-out").selectAll("li").data(leftOut()).join("li").text(String);
  listFacts("#glossary", [
    [
      "Term",
      summary.counted === "table"
        ? "As the table of counts names it."
        : `${unit[summary.unit]}, in lower case.`,
    ],
    [
      "Count",
      `How often a term was used; ${summary.counted === "table" ? "as the table gives it" : WORDING.each}.`,
    ],
    [
      "Rate",
      "A term's count as a share of everything from the same place, so that a large city does not win just by its size.",
    ],
    [
      "The model",
      `The rate is highest within ${km(summary.d0)} of a center, and beyond that falls as distance to the power −α. The center and α are those that make the counts most likely. Where no data lie near the center, its position is less sure than the place name suggests: see its circle.`,
    ],
    [
      "α (alpha)",
      "How local a term is. At 0 it is the same everywhere. At 1 its rate halves each time the distance doubles, and at 2 it falls to a quarter.",
    ],
    [
      "Evidence",
      "The log of how much more likely the counts are with a center than with one rate everywhere, after allowing for places that differ for other reasons. The table starts in this order, after any terms that its author named.",
    ],
    [
      "q-value",
      `With many terms, some look local by luck. Of the terms with a q-value of ${summary.maxQ} or less, no more than about ${percent(summary.maxQ)} should be such flukes.`,
    ],
    [
      "Pieces of phrases",
      "Terms such as “sox” beside “red sox” say the same thing twice. The table hides them until you search, or ask for them.",
    ],
  ]);
}
