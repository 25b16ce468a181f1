"""`evaluate`: the focus model beside the paper's three baselines, against known centers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa

from spatialfocus.analyses.options import (
    Background,
    MinDistance,
)
from spatialfocus.counts.options import InputKeywords, Source
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings
lazy from spatialfocus.analyses.fitting import fit_blocks, new_models
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import Cells
lazy from spatialfocus.counts.terms import comparable
lazy from spatialfocus.places.sphere import distance_km, mean_position, wrap_longitude
lazy from spatialfocus.reading import ReadOptions, open_documents
lazy from spatialfocus.runtime.cluster import Workers
lazy from spatialfocus.stats.significance import binomial_log_probability

NEAR_KM = 161  # the paper's 100 miles


@with_options
def evaluate(
    source: Source,
    truth: Annotated[Any, Option("Known centers: term, lat, lon.", "CSV")],
    *,
    background: Background = False,
    min_distance: MinDistance = None,
    per_term: Annotated[bool, Option("List each term's errors.")] = False,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """How far each method's centers are from those in `truth`, a table of `term, lat, lon`.

    A term with several rows there is scored against the nearest. `within_161_km` counts terms.
    `per_term` gives each term's center and error instead of the summary.
    """
    known = _read_truth(truth)
    names = known["text"].unique().tolist()
    counts = load_counts(source, names, **counting)
    view = counts.by_cell
    found, cells = view.named(names), view.cells
    settings = FitSettings(background=background)
    fitted = fit_blocks(new_models(view, min_distance), settings, [found], Workers())
    for term in np.array(found.terms)[~view.floor.allows(found.term_users)].tolist():
        view.floor.say_hidden(f"{term!r} is not scored")
    keys = np.array(comparable(known["text"].tolist(), counts.settings))
    rows = []
    for term, key in enumerate(comparable(found.terms, counts.settings)):
        hits, homes = found.dense(term, len(cells)), known[keys == key]
        centers = {"focus": (fitted["lat"][term], fitted["lon"][term])}
        centers |= {method: baseline(cells, hits) for method, baseline in BASELINES.items()}
        for method, (lat, lon) in centers.items():
            if not view.floor.allows(found.term_users[term]):
                lat = lon = np.nan
            error = distance_km(lat, lon, homes["lat"].to_numpy(), homes["lon"].to_numpy()).min()
            rows.append((found.terms[term], method, lat, lon, error))
    errors = pd.DataFrame(rows, columns=["term", "method", "lat", "lon", "error_km"])
    if per_term:
        return errors
    summary = errors.groupby("method", sort=False)["error_km"].agg(
        median_km="median",
        mean_km="mean",
        within_161_km=lambda error: int((error <= NEAR_KM).sum()),
        terms="count",
    )
    return summary.reset_index()


def center_of_gravity(cells: Cells, hits: np.ndarray) -> tuple[float, float]:
    return mean_position(cells.lat, cells.lon, hits)


def median(cells: Cells, hits: np.ndarray) -> tuple[float, float]:
    """The median latitude and longitude, with longitudes taken round their center of gravity."""
    lon = wrap_longitude(cells.lon, around=center_of_gravity(cells, hits)[1])
    lat, lon = (np.quantile(x, 0.5, weights=hits, method="inverted_cdf") for x in (cells.lat, lon))
    return float(lat), float(wrap_longitude(lon))


def high_frequency_cell(cells: Cells, hits: np.ndarray) -> tuple[float, float]:
    """Of the cells at or above the term's overall rate, the one whose count is least likely."""
    rate = hits.sum() / cells.totals.sum()
    chance = binomial_log_probability(hits, cells.totals, rate)
    best = np.argmin(np.where(hits >= rate * cells.totals, chance, np.inf))
    return cells.lat[best], cells.lon[best]


BASELINES: dict[str, Callable[[Cells, np.ndarray], tuple[float, float]]] = {
    "center_of_gravity": center_of_gravity,
    "median": median,
    "high_frequency_cell": high_frequency_cell,
}


def _read_truth(truth: Any) -> pd.DataFrame:
    rows = open_documents(truth, ReadOptions(), located=True)
    return pa.Table.from_batches(list(rows.batches())).to_pandas()
