"""From fitted terms to the patterns that they share, each with its home and its telling terms."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.analyses.fit_terms import Models
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.phrases import without_fragments
from spatialfocus.model.clusters import group_terms

COLUMNS = ["pattern", "home", "terms", "count", "top_terms", "local_terms", "members"]
_ZONES = 400
_LISTED, _CANDIDATES = 8, 200
# A term stands out within its pattern where it has this many times the pattern's rate.
_STANDING_OUT, _LEAST_SURPRISE = 5.0, 10.0


def find_patterns(
    models: Models, fits: pd.DataFrame, counts: TermCounts
) -> tuple[pd.Series, pd.DataFrame]:
    """The pattern of each row of `fits`, and a row for each pattern, largest first.

    A row's `number` is its term's in `counts`. `members` has the places of a pattern's home.
    """
    regional = fits[(fits["center"] == 1) & (fits["lat"].notna() | fits["home_lift"].notna())]
    regional = regional.sort_values(["evidence", "term"], ascending=[False, True])
    if regional.empty:
        return pd.Series(pd.NA, fits.index, "Int64"), pd.DataFrame(columns=COLUMNS)
    counts, totals = counts.take(regional["number"].to_numpy()), models.cells.totals
    zones = models.smoother.zones(_ZONES)
    by_zone = counts.regroup(zones[counts.cells])
    shares = np.zeros((len(counts), zones.max() + 1), np.float32)
    shares[by_zone.rows, by_zone.cells] = by_zone.counts / by_zone.term_totals[by_zone.rows]
    groups, cosines = group_terms(shares, np.bincount(zones, totals) / totals.sum())
    sizes = np.bincount(groups + 1)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    rows = []
    for number, group in enumerate(order, 1):
        own = np.flatnonzero(groups == group)
        described = _describe(models, counts.take(own), shares[own], cosines[own])
        rows.append({"pattern": number} | described)
    numbers = pd.Series(groups, regional["number"]).map({g: n for n, g in enumerate(order, 1)})
    return fits["number"].map(numbers).astype("Int64"), pd.DataFrame(rows, columns=COLUMNS)


def _describe(
    models: Models, counts: TermCounts, shares: np.ndarray, cosines: np.ndarray
) -> dict[str, Any]:
    sizes = counts.term_totals
    # The commonest words of a language would otherwise decide alone, or its neighbours' words.
    scales = np.minimum(np.sqrt(np.median(sizes) / sizes), 1) * (cosines / cosines.max()) ** 8
    tempered = replace(counts, counts=counts.counts * scales[counts.rows])
    pooled = np.bincount(counts.cells, tempered.counts, len(models.cells))
    places = np.flatnonzero(pooled)
    one = TermCounts.from_entries([""], 0 * places, 0 * places, places, pooled[places])
    members = models.smoother.shapes(counts if len(counts) == 1 else one).home(0)

    usual = (sizes * scales) @ shares / (sizes @ scales) + 1e-9
    lifts = shares / usual
    surprises = np.where(lifts > _STANDING_OUT, shares * np.log(np.maximum(lifts, 1)), 0)
    # Most of such a term lies where it stands out.
    local = np.where(shares.max(axis=1) > 0.25, surprises.sum(axis=1) * sizes, 0)
    telling = np.log(sizes) * np.maximum(cosines, 0) ** 4
    return {
        "home": models.namer.name(members, pooled[members]),
        "terms": len(counts),
        "count": sizes.sum(),
        "top_terms": _listed(counts, telling, 0),
        "local_terms": _listed(counts, local, _LEAST_SURPRISE),
        "members": members,
    }


def _listed(counts: TermCounts, scores: np.ndarray, above: float) -> str:
    best = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    best = best[scores[best] > above]
    terms = [counts.terms[term] for term in best]
    kept = without_fragments(terms, counts.term_totals[best].tolist())
    return ", ".join(terms[index] for index in kept[:_LISTED])
