"""`fit`: where each term belongs, and how local it is (Backstrom et al. 2008)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_MIN_COUNT,
    Background,
    Centers,
    MaxQ,
    MinCount,
    MinDistance,
)
from spatialfocus.counts.options import Cluster, InputKeywords, Source, Terms
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings, fit_block
lazy from spatialfocus.analyses.results import FitResult, Origin
lazy from spatialfocus.counts.counts import PERIODS, Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import Cells, TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.units import EmptySlice
lazy from spatialfocus.model.centers import MAX_CENTERS
lazy from spatialfocus.model.coarse import MESH_SIZE
lazy from spatialfocus.model.fitter import Fitter
lazy from spatialfocus.model.likelihood import MAX_ALPHA
lazy from spatialfocus.places import nearest_names
lazy from spatialfocus.runtime.cluster import Workers, open_workers
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note, progress_bar, warn
lazy from spatialfocus.runtime.threads import slices
lazy from spatialfocus.stats.significance import q_values

_FEW_CELLS = 30
_FULL_RATE = 0.999
# Pieces of work of about a quarter of a second, as terms times cells.
_PIECE_SIZE = 2_000_000
_COLUMNS = [
    *("term", "center", "lat", "lon", "place", "alpha", "C", "peak_rate", "background", "count"),
    *("share", "log_likelihood", "gain", "evidence", "q_value", "radius_km", "alpha_low"),
    *("alpha_high", "alpha_capped", "discounted", "min_distance_km"),
]


@with_options
def fit(
    source: Source,
    terms: Terms = None,
    *,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    centers: Centers = 1,
    background: Background = False,
    min_distance: MinDistance = None,
    max_q: MaxQ = DEFAULT_MAX_Q,
    by: Annotated[
        str | None,
        Option("Fit each value of a column, or each period, apart.", "COLUMN|year|month|day"),
    ] = None,
    seed: Annotated[
        int, Option("Of the restarts for several centers.", "S", within=(0, math.inf))
    ] = 0,
    shareable: bool = False,
    cluster: Cluster = None,
    **counting: Unpack[InputKeywords],
) -> FitResult:
    """Fit the center and dispersion of named terms, or of all terms with `min_count` occurrences.

    Returns a row per term and center: named terms in their order, and otherwise the most clearly
    local first. A term whose `q_value` is above `max_q` has no focus, and so no position. `by`
    fits each value of a column, or each period, apart. `shareable` hides even a named
    term's center if under five users are near it.

    >>> import pandas as pd
    >>> log = pd.DataFrame({
    ...     "lat": [42.36, 40.71, 41.88, 34.05] * 2, "lon": [-71.06, -74.01, -87.63, -118.24] * 2,
    ...     "query": ["red sox"] * 4 + ["weather"] * 4, "count": [900, 40, 9, 3] + [5000] * 4})
    >>> fit(log, "red sox", max_q=1)["place"].tolist()
    ['Boston, MA, US']
    """
    names, count = as_terms(terms), _center_count(centers, background)
    settings = FitSettings(
        count, background, max_q > 0.5, seed, named=bool(names) and not shareable
    )
    if by is not None and by not in PERIODS:
        counting["keep"] = [*counting.get("keep", ()), by]
    with open_workers(cluster) as workers:
        counts = load_counts(source, names, **counting)
        if by is None:
            view = counts.by_cell
            fitter = new_fitter(view.cells, min_distance)
            blocks = view.blocks(names, min_count)
            table = fit_blocks(fitter, settings, blocks, workers, by_evidence=names is None)
        else:
            table = _fit_segments(counts, by, names, min_count, min_distance, settings, workers)
    if table.empty:
        warn(f"no term has {min_count:g} occurrences and {MIN_USERS} users: lower --min-count")
    table = finish(table, max_q)
    if names and len(full := table[table["lat"].notna() & (table["peak_rate"] > _FULL_RATE)]):
        note(
            f"the model gives {full['term'].iloc[0]} every query at its center: if it is level "
            "across a whole city, a larger --min-distance fits better"
        )
    unused = ["background"] * (not background) + ["share"] * (settings.centers == 1)
    unused += ["discounted"] * (not counts.settings.has_user)
    table = table.drop(columns=unused)
    if by is None:
        return FitResult.of(table, Origin(counts, names))
    return FitResult.of(table.rename(columns={"segment": _segment_column(by)}))


def new_fitter(cells: Cells, min_distance: float | None, mesh_size: int = MESH_SIZE) -> Fitter:
    """A fitter, with a word to the user on what it will be able to see."""
    fitter = Fitter(cells, min_distance, mesh_size)
    note(f"{len(cells):,} occupied cells; minimum distance {fitter.min_distance:g} km")
    if len(cells) < _FEW_CELLS:
        note(f"so few cells show little: try a --cell-size below {cells.cell_size:g} degrees")
    return fitter


def fit_blocks(
    fitter: Fitter,
    settings: FitSettings,
    blocks: Iterable[TermCounts],
    workers: Workers,
    by_evidence: bool = False,
) -> pd.DataFrame:
    """The rows of `fit_block` for all the blocks' terms."""
    size = max(
        1, _PIECE_SIZE // max(len(fitter.totals), 4000) // (1 if settings.centers == 1 else 50)
    )
    frames = []
    with progress_bar("fitting", unit=" terms") as bar:

        def pieces() -> Iterator[TermCounts]:
            for block in blocks:
                for piece in slices(len(block), size):
                    yield block.take(np.arange(len(block))[piece])

        for frame in workers.map(fit_block, pieces(), fitter, settings):
            frames.append(frame)
            bar.update(int((frame["center"] == 1).sum()))
    if not frames:
        return pd.DataFrame(columns=[*_COLUMNS, "p_value", "too_few"], dtype=float)
    table = pd.concat(frames, ignore_index=True).assign(min_distance_km=fitter.min_distance)
    if by_evidence:
        table = table.sort_values(["evidence", "term", "center"], ascending=[False, True, True])
    return table


def finish(table: pd.DataFrame, max_q: float) -> pd.DataFrame:
    """Add q-values and place names, and blank the centers that the data do not support."""
    table = table.reset_index(drop=True)
    first = (table["center"] == 1).to_numpy()
    table["q_value"] = q_values(table["p_value"].to_numpy()[first])[np.cumsum(first) - 1]
    unfocused = (table["q_value"] > max_q) | (table["alpha"] == 0) | table["too_few"].astype(bool)
    table.loc[unfocused, ["lat", "lon", "radius_km", "alpha_low", "alpha_high"]] = np.nan
    table["place"] = pd.array(
        nearest_names(table["lat"].to_numpy(), table["lon"].to_numpy()), "string"
    )
    table["alpha_capped"] = table["alpha"] >= MAX_ALPHA
    table = table.astype({"term": str, "center": int})
    return table[["segment"] * ("segment" in table) + _COLUMNS]


def _fit_segments(
    counts: Counts,
    by: str,
    names: list[str] | None,
    min_count: float,
    min_distance: float | None,
    settings: FitSettings,
    workers: Workers,
) -> pd.DataFrame:
    # One d0 for all, or their alphas could not be compared.
    min_distance = new_fitter(counts.by_cell.cells, min_distance).min_distance
    if names is not None:
        counts.by_cell.named(names)  # reports the terms that are nowhere
    tables = []
    for segment, sliced in counts.segments(by):
        try:
            view = sliced.by_cell
        except EmptySlice:
            continue
        blocks: Iterable[TermCounts]
        if names is None:
            blocks = view.vocabulary(min_count)
        else:
            found = view.lookup(names)
            blocks = [found.take(np.flatnonzero(found.term_totals))]
        if view.totals.term_users[0] < MIN_USERS:
            continue  # its very name could be a user's
        table = fit_blocks(
            Fitter(view.cells, min_distance), settings, blocks, workers, names is None
        )
        tables.append(table.assign(segment=segment))
    if not tables:
        raise InputError(f"no value of {by!r} has {MIN_USERS} users: choose a coarser column")
    table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    # A term's segments go together, for comparison.
    return table.iloc[np.argsort(pd.factorize(table["term"])[0], kind="stable")]


def _segment_column(by: str) -> str:
    return f"by_{by}" if by in _COLUMNS else by


def _center_count(centers: int | str, background: bool) -> int | None:
    if str(centers) != "1" and background:
        raise InputError("--background is for one center: with several, a wide one plays its part")
    if str(centers).lower() == "auto":
        return None
    if not (str(centers).isdecimal() and 1 <= int(centers) <= MAX_CENTERS):
        raise InputError(f"--centers must be auto or from 1 to {MAX_CENTERS}, not {centers}")
    return int(centers)
