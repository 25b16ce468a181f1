"""The report's table of terms, each with what its map and its decay curve need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.phrases import without_fragments
from spatialfocus.maps.observed import close_viewport, rings
from spatialfocus.maps.pooling import Dots
from spatialfocus.maps.viewport import Viewport
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.report.compact import box, position, rated_patches, rounded, text
from spatialfocus.runtime.progress import progress_bar

MAX_ROWS = 8000
MAX_PATCHES = 400_000
_PATCH_LIMITS = (3000, 1000, 500, 250, 125, MAX_PATCHES // MAX_ROWS)
_FOR_FREQUENT, _FOR_MENTIONED = 0.1, 0.4  # of the rows


def choose_rows(fits: pd.DataFrame, mentioned: Sequence[str], room: int) -> pd.DataFrame:
    """The rows of as many terms as there is room for, in their order.

    Room goes first to the most frequent and to the first of those `mentioned` elsewhere in the
    report, and then to the most clearly local.
    """
    term = np.cumsum(fits["center"].to_numpy() == 1) - 1
    first = fits[fits["center"] == 1]
    favored = np.zeros(len(first), bool)
    favored[np.argsort(-first["count"].to_numpy())[: int(room * _FOR_FREQUENT)]] = True
    fitted = set(first["term"])
    mentioned = [name for name in dict.fromkeys(mentioned) if name in fitted]
    favored |= first["term"].isin(mentioned[: int(room * _FOR_MENTIONED)]).to_numpy()
    order = np.argsort(~favored, kind="stable")
    return fits[np.isin(term, order[np.cumsum(np.bincount(term)[order]) <= room])]


def describe_terms(
    fits: pd.DataFrame, counts: TermCounts, dots: Dots, whole: Viewport
) -> list[dict[str, Any]]:
    """An entry for each term. `counts` has the terms of `fits` in the same order."""
    by_dot = dots.gather(counts)
    wanted = np.minimum(by_dot.term_totals / max(dots.floor.users, 1), np.diff(by_dot.starts))
    most = next(
        (limit for limit in _PATCH_LIMITS if np.minimum(wanted, limit).sum() <= MAX_PATCHES),
        _PATCH_LIMITS[-1],
    )
    edges = [*np.flatnonzero(fits["center"] == 1), len(fits)]
    records, entries = fits.to_dict("records"), []
    with progress_bar("mapping", len(counts), unit=" terms") as bar:
        for number, patches in enumerate(dots.patches(by_dot, most)):
            own = slice(edges[number], edges[number + 1])
            first, model, hits = (
                records[own.start],
                PowerLaw.of(records[own]),
                by_dot.take([number]),
            )
            placed = [row for row in records[own] if not np.isnan(row["lat"])]
            close = close_viewport(model, dots.cells, hits, whole)
            entries.append(
                {
                    "term": text(first["term"]),
                    "count": rounded(first["count"], 12 if first["count"] % 1 == 0 else 4),
                    "evidence": rounded(first["evidence"]),
                    "q": rounded(first["q_value"], 2),
                    "background": rounded(model.background),
                    "centers": _centers(placed, model, dots, hits) if placed else [],
                    "frame": close and box(close),
                    "patches": rated_patches(patches, patches.rates(dots.cells.totals).tolist()),
                }
            )
            bar.update()
    return entries


def mark_variants(entries: Sequence[dict[str, Any]], named: int) -> None:
    """Flag the pieces and extensions of a phrase that ranks higher, but not the first `named`."""
    kept = set(without_fragments([e["term"] for e in entries], [e["count"] for e in entries]))
    for number, entry in enumerate(entries):
        if number >= named and number not in kept:
            entry["variant"] = True


def _centers(
    rows: list[dict[str, Any]], model: PowerLaw, dots: Dots, hits: TermCounts
) -> list[dict[str, Any]]:
    centers = []
    for row, bands in zip(rows, rings(model, dots.cells, hits, dots.floor), strict=True):
        if len(rows) > 1 and not len(bands.counts):
            continue  # one of several centers, with too few users of its own
        columns = [bands.distance_km, bands.counts / bands.totals, *bands.intervals()]
        centers.append(
            {
                "at": position(row["lat"], row["lon"], dots.cells.cell_size),
                "place": row["place"],
                "peak": rounded(row["peak_rate"] - model.background),
                "radius": rounded(row["radius_km"], 2),
                "alpha": [rounded(row[name]) for name in ("alpha", "alpha_low", "alpha_high")],
                "rings": [list(map(rounded, ring)) for ring in np.transpose(columns).tolist()],
            }
        )
    return centers
