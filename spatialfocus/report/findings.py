"""What the report opens on: the patterns and where each stands out, and the terms to show first."""

from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.report.compact import counted, text
from spatialfocus.report.ground import Ground
from spatialfocus.runtime.threads import slices
from spatialfocus.stats.chance import LEAST_LIFT

MAX_HIGHLIGHTS = 100
MAX_RIVALS = 40
_FEW_RIVALS = 7
_WELL_USED = 100
_PATTERNS_AT_ONCE = 64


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


def pattern_of_spots(count: int, of_term: np.ndarray, hits: TermCounts, ground: Ground) -> Any:
    """The pattern whose terms most exceed their overall rate in each spot, or -1."""
    view, own = ground.view, hits.select(of_term[hits.rows] >= 0)
    together = TermCounts.from_entries(
        [""] * count, of_term[own.rows], own.layers, own.cells, own.counts, own.user_bits
    )
    best, highest = np.full(len(view.cells), -1), np.zeros(len(view.cells))
    for piece in slices(count, _PATTERNS_AT_ONCE):
        block = together.take(range(count)[piece])
        rates = ground.smoother.rates(block)
        overall = (block.term_totals / view.cells.totals.sum())[:, None]
        excess = (rates - overall) * (rates > LEAST_LIFT * overall)
        best = np.where(excess.max(axis=0) > highest, piece.start + excess.argmax(axis=0), best)
        highest = np.maximum(highest, excess.max(axis=0))
    return best[ground.spots].tolist()


def highlights(terms: pd.DataFrame) -> np.ndarray:
    """Very local terms that are also well used, with every home's best before any one's second."""
    local = terms[terms["home"].notna() | terms["lat"].notna()]
    weight = local["locality"] * local["count"] / (local["count"] + _WELL_USED)
    local = local.loc[weight.sort_values(ascending=False, kind="stable").index]
    turn = local.groupby(local["home"].fillna(local["place"]).str.split(";").str[0]).cumcount()
    return turn.sort_values(kind="stable").index[:MAX_HIGHLIGHTS].to_numpy()


def rivals(terms: pd.DataFrame, named: int, of_term: np.ndarray) -> np.ndarray:
    """The terms whose spheres show first: those named, a short list whole, or one a pattern."""
    if named > 1 or len(terms) <= MAX_RIVALS:
        return np.arange(named if named > 1 else len(terms))
    weight = terms["count"] * terms["locality"].fillna(0)
    best = weight[of_term[weight.index] >= 0].groupby(lambda number: of_term[number]).idxmax()
    return (best.to_numpy() if len(best) > 1 else weight.nlargest(_FEW_RIVALS).index)[:_FEW_RIVALS]
