"""The report's list of terms, and the maps of as many as there is room for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialfocus.analyses.decay import decays
from spatialfocus.analyses.spheres import Usage
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.maps.observed import too_rare
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.report.compact import coded, counted, degrees, rounded, text
from spatialfocus.report.ground import Ground
from spatialfocus.report.sheets import COARSE, FINE, MAPS_PER_SHEET, ROUGH, Sheets, pack
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import slices, thread_map

# The list and the maps share this many bytes, which keeps the whole file under 15 MB.
_ROOM, _ROOM_FOR_LIST, _BYTES_A_ROW = 10_800_000, 6_000_000, 90
# As terms times places: how many get a map, a coarse or a fine one, and a curve of decay.
MAX_MAPPED, _MAX_COARSE, _MAX_FINE, _MAX_WITH_CURVES = 90_000_000, 10_000_000, 1_500_000, 5_000_000
_MOST_CURVES = 1000


@dataclass(frozen=True)
class Listing:
    """`terms` has a row for each term, numbered from 0; `centers` has that number as `number`."""

    terms: pd.DataFrame
    centers: pd.DataFrame

    @classmethod
    def of(cls, fits: pd.DataFrame, named: int) -> Self:
        """From `fit`'s rows, of which the first `named` terms are sure of a place."""
        fits = pd.DataFrame(fits).reset_index(drop=True)
        first = (fits["center"] == 1).to_numpy()
        terms = fits[first].reset_index(drop=True)
        weights = np.where(terms.index < named, np.inf, terms["count"])
        texts, order = terms["term"].map(text), np.argsort(-weights, kind="stable")
        terms["bytes"] = _BYTES_A_ROW + texts.str.encode("utf-8").str.len()
        fitting = terms["bytes"].iloc[order].cumsum().sort_index() <= _ROOM_FOR_LIST
        kept = (fitting & ~texts.duplicated()).to_numpy()
        numbers = np.where(kept, np.cumsum(kept) - 1, -1)[np.cumsum(first) - 1]
        terms = terms[kept].reset_index(drop=True)
        return cls(terms, fits.assign(number=numbers)[(numbers >= 0) & fits["lat"].notna()])

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Of those that are listed."""
        found = pd.Index(self.terms["term"]).get_indexer(pd.Index(names, dtype=object))
        return found[found >= 0]

    def most_wanted(self, first: np.ndarray, places: int) -> np.ndarray:
        """The terms to map: these, and then the most used and most local."""
        terms = self.terms
        weights = terms["count"] * (1 + terms["locality"].fillna(0))
        order = np.concatenate([first, np.argsort(-weights.to_numpy(), kind="stable")])
        return pd.unique(order)[: max(MAX_MAPPED // places, MAPS_PER_SHEET)]

    def describe(self, patterns: np.ndarray, maps: np.ndarray) -> dict[str, Any]:
        terms, centers = self.terms, self.centers
        return {
            "terms": {
                "term": list(map(text, terms["term"].tolist())),
                "count": counted(terms["count"]),
                "locality": rounded(terms["locality"]),
                "home": coded(terms["home"]),
                "share": rounded(terms["home_share"]),
                "lift": rounded(terms["home_lift"]),
                "explained": rounded(terms["explained"], 2),
                "q": rounded(terms["q_value"].round(6), 2),
                "pattern": patterns.tolist(),
                "map": maps.tolist(),
            },
            "centers": {
                "term": centers["number"].tolist(),
                "lat": degrees(centers["lat"]),
                "lon": degrees(centers["lon"]),
                "place": coded(centers["place"]),
                "radius": rounded(centers["radius_km"], 2),
                "alpha": rounded(centers["alpha"].round(2)),
                "low": rounded(centers["alpha_low"].round(2)),
                "high": rounded(centers["alpha_high"].round(2)),
                "capped": centers["alpha_capped"].astype(int).tolist(),
            },
        }


def map_terms(
    listing: Listing, hits: TermCounts, wanted: np.ndarray, ground: Ground, sheets: Sheets
) -> np.ndarray:
    """Add maps of the `wanted` terms while there is room. Returns each term's map, or -1."""
    view, spots, spot_of_place = ground.view, ground.spots, ground.spot_of_place
    places, usage = len(view.cells), Usage(view)
    with_curves = wanted[: min(_MAX_WITH_CURVES // places, _MOST_CURVES)]
    centers: dict[int, list[Any]] = {}
    for row in listing.centers[listing.centers["number"].isin(with_curves)].to_dict("records"):
        centers.setdefault(row["number"], []).append(row)

    def sheet(piece: slice) -> dict[str, Any]:
        block = hits.take(wanted[piece])
        rates = ground.smoother.rates(block)
        shown = block.select(view.floor.allows(block.users) & (spot_of_place[block.cells] >= 0))
        at, counts = spot_of_place[shown.cells].tolist(), counted(shown.counts)
        details = [
            {"spots": at[start:stop], "counts": counts[start:stop], "curves": []}
            for start, stop in zip(shown.starts[:-1], shown.starts[1:], strict=True)
        ]
        for row, number in enumerate(wanted[piece].tolist()):
            if number in centers:
                details[row]["curves"] = _curves(centers[number], block.take([row]), ground)
        done = piece.start * len(spots)
        steps = FINE if done < _MAX_FINE else COARSE if done < _MAX_COARSE else ROUGH
        used = usage.of(block, rates).take(spots, axis=1)
        rates[too_rare(view, block)] = np.nan
        ratios = rates.take(spots, axis=1)
        ratios *= view.cells.totals.sum() / block.term_totals[:, None]
        return pack(ratios, steps, details, used)

    maps, pieces = np.full(len(listing.terms), -1), slices(len(wanted), MAPS_PER_SHEET)
    room = _ROOM - listing.terms["bytes"].sum()
    with progress_bar("mapping", len(wanted), unit=" terms") as bar:
        for piece, packed in zip(pieces, thread_map(sheet, pieces), strict=True):
            maps[wanted[piece]] = sheets.add(packed)
            bar.update(piece.stop - piece.start)
            if sheets.size > room:
                break
    return maps


def _curves(rows: list[Any], hits: TermCounts, ground: Ground) -> list[dict[str, Any]]:
    names = ("km", "rate", "low", "high")
    found = decays(PowerLaw.of(rows), ground.view.cells, hits, ground.view.floor)
    return [
        dict(zip(names, rounded([one.distance_km, one.rates, *one.intervals()]), strict=True))
        | dict(zip(("lineKm", "line"), rounded([one.line_km, one.line]), strict=True))
        for one in found
        if len(one.counts)
    ]
