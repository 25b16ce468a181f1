// The report's data, with its columns turned into rows.

/** @type {Report} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { summary } = data;

/** @type {(column: Coded, row: number) => string | null} */
export const decoded = ({ names, codes }, row) => names[codes[row]] ?? null;

/** @type {Term[]} */
export const terms = data.terms.term.map((term, rank) => {
  const { count, locality, home, share, lift, explained, q, pattern, map } = data.terms;
  return {
    rank,
    term,
    count: count[rank],
    locality: locality[rank],
    home: decoded(home, rank),
    share: share[rank],
    lift: lift[rank],
    explained: explained[rank],
    q: q[rank],
    pattern: pattern[rank],
    map: map[rank],
    centers: [],
  };
});

for (const [row, rank] of data.centers.term.entries()) {
  const { lat, lon, place, radius, alpha, low, high, capped } = data.centers;
  terms[rank].centers.push({
    lat: lat[row],
    lon: lon[row],
    place: decoded(place, row) ?? "",
    radius: radius[row],
    alpha: alpha[row],
    low: low[row],
    high: high[row],
    capped: capped[row] > 0,
  });
}

export const termsByName = new Map(terms.map((term) => [term.term, term]));
export const patterns = data.patterns.list;

/** The address numbers patterns from 1. Without one, this is -1.
 * @param {State} state */
export const chosenPattern = ({ pattern }) => (patterns[+pattern - 1] ? +pattern - 1 : -1);
