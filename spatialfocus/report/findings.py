"""What the report opens on: the patterns and where each stands out, and the terms to show first."""

from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.report.compact import counted, text
from spatialfocus.report.ground import Ground
from spatialfocus.report.sheets import COARSE, MAPS_PER_SHEET, Sheets, pack
from spatialfocus.runtime.threads import slices
from spatialfocus.stats.chance import LEAST_LIFT

MAX_HIGHLIGHTS = 100
MAX_RIVALS = 40
_FEW_RIVALS = 7
_WELL_USED = 100
_MOST_A_QUERY = 1000


def list_patterns(records: list[dict[str, Any]], terms: pd.DataFrame) -> list[dict[str, Any]]:
    """From the rows of `patterns`, with their lists of terms taken apart."""
    members = terms.groupby("pattern")["term"].agg(list)

    def apart(row: dict[str, Any], column: str) -> list[str]:
        # A term may hold a comma itself.
        joined = f", {row[column]}, "
        places = ((joined.find(f", {term}, "), term) for term in members.get(row["pattern"], []))
        return [text(term) for _, term in sorted(one for one in places if one[0] >= 0)]

    return [
        {
            "home": row["home"] if pd.notna(row["home"]) else "No one home",
            "terms": row["terms"],
            "count": counted(row["count"]),
            "top": apart(row, "top_terms"),
            "local": apart(row, "local_terms"),
        }
        for row in records
    ]


def describe_patterns(
    listed: list[dict[str, Any]],
    of_term: np.ndarray,
    hits: TermCounts,
    ground: Ground,
    sheets: Sheets,
) -> dict[str, Any]:
    """With a map of each pattern's terms together, and the one that stands out in each spot."""
    totals, own = ground.view.cells.totals, hits.select(of_term[hits.rows] >= 0)
    together = TermCounts.from_entries(
        [""] * len(listed), of_term[own.rows], own.layers, own.cells, own.counts, own.user_bits
    )
    # A query may hold many of a pattern's terms, and no rate can be above 1.
    smoother = ground.smoother.with_totals(totals * _MOST_A_QUERY)
    best, highest = np.full(len(ground.spots), -1), np.zeros(len(ground.spots))
    maps: list[int] = []
    for piece in slices(len(listed), MAPS_PER_SHEET):
        block = together.take(range(len(listed))[piece])
        rates = smoother.rates(block)[:, ground.spots] * _MOST_A_QUERY
        ratios = rates * totals.sum() / np.maximum(block.term_totals, 1e-300)[:, None]
        maps += sheets.add(pack(ratios, COARSE))
        excess = rates * np.log(np.where(ratios > LEAST_LIFT, ratios, 1))
        best = np.where(excess.max(axis=0) > highest, piece.start + excess.argmax(axis=0), best)
        highest = np.maximum(highest, excess.max(axis=0))
    mapped = [one | {"map": number} for one, number in zip(listed, maps, strict=True)]
    return {"list": mapped, "ofSpot": best.tolist()}


def highlights(terms: pd.DataFrame, patterns: list[dict[str, Any]]) -> np.ndarray:
    """Very local terms that are well used, with every pattern's best before any one's second.

    Those local to a part of their pattern come before those that just share its home.
    """
    local = terms[terms["home"].notna() | terms["lat"].notna()]
    weight = local["locality"] * local["count"] / (local["count"] + _WELL_USED)
    weight *= 1 + local["term"].isin([term for one in patterns for term in one["local"]])
    local = local.loc[weight.sort_values(ascending=False, kind="stable").index]
    turn = local.groupby("pattern").cumcount().fillna(0)
    return turn.sort_values(kind="stable").index[:MAX_HIGHLIGHTS].to_numpy()


def rivals(
    terms: pd.DataFrame, named: int, typical: np.ndarray, most_local: np.ndarray
) -> np.ndarray:
    """The terms whose spheres show first: those named, a short list whole, or a few of one size."""
    if named > 1 or len(terms) <= MAX_RIVALS:
        return np.arange(named if named > 1 else len(terms))
    candidates = pd.unique(np.concatenate([typical, most_local]))[: 3 * _FEW_RIVALS]
    sizes = np.log(terms["count"][candidates])
    alike = (sizes - sizes.head(_FEW_RIVALS).median()).abs().sort_values(kind="stable").index
    return pd.unique(np.concatenate([np.arange(named), alike]))[:_FEW_RIVALS]
