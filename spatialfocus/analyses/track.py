"""`track`: how a term's center and dispersion change with time."""

from __future__ import annotations

import math
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    MinDistance,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.fitting import new_fitter
lazy from spatialfocus.analyses.results import Origin, TrackResult
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.part import HOURS
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.windows import Span, Timeline, as_times, parse_hours
lazy from spatialfocus.model.likelihood import Focus, constant_log_likelihood
lazy from spatialfocus.model.power_law import law_constant
lazy from spatialfocus.model.tracker import Tracker
lazy from spatialfocus.places import nearest_names
lazy from spatialfocus.places.geometry import line_through
lazy from spatialfocus.places.sphere import to_lat_lon
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note
lazy from spatialfocus.stats.evidence import p_values
lazy from spatialfocus.stats.repeats import discount_hours

MAX_WINDOWS = 50_000
# Dynamic programming costs the square of this for each window.
MESH_SIZE = 1000


@with_options
def track(
    source: Source,
    terms: Terms,
    *,
    window: Annotated[
        str | int | None, Option("Such as 6h, 2d or 1w.", "DURATION", by_default="24h")
    ] = None,
    step: Annotated[
        str | int | None, Option("From one window to the next.", "DURATION", by_default="1h")
    ] = None,
    smoothing: Annotated[
        float | None,
        Option(
            "Nats per square km that the center moves; 0 for none.",
            "X",
            by_default="from the data",
            within=(0, math.inf),
        ),
    ] = None,
    min_distance: MinDistance = None,
    **counting: Unpack[InputKeywords],
) -> TrackResult:
    """A row per term and window of time (24h by default, in steps of 1h), with the focus there.

    The path minimises the windows' negative log-likelihoods plus `smoothing`, in nats per square
    km, times each squared move. By default the data choose it; 0 fits each window alone. A window
    without the term, or with too few users, has no focus and says so in `status`; so does
    one that is "uncertain", whose own counts could be chance.
    """
    window_hours = None if window is None else parse_hours(window, "--window")
    step_hours = None if step is None else parse_hours(step, "--step")
    names = as_terms(terms or [])
    counts = load_counts(source, names, **counting)
    view = counts.by_time()
    found = view.named(names or [])
    starts, window_hours, step_hours = _windows(Span.of(counts, view), window_hours, step_hours)
    fitter = new_fitter(view, min_distance, MESH_SIZE)
    totals = Timeline.of(view.totals, 0, fitter.rank)
    steady, tables, lines = discount_hours(found, HOURS), [], []
    for number, term in enumerate(found.terms):
        hits, fitted = (Timeline.of(one, number, fitter.rank) for one in (found, steady))
        count = np.array([hits.total(start, start + window_hours) for start in starts])
        enough = counts.floor.allows([hits.users(start, start + window_hours) for start in starts])
        shown = enough & (count > 0)
        if not shown.any():
            counts.floor.say_hidden(f"no window of {term!r} is shown")
        foci = np.full((len(starts), len(Focus._fields)), np.nan)
        used = smoothing
        if shown.any():
            tracker = Tracker(fitter, totals, fitted, starts[shown], window_hours, step_hours)
            used = 0 if shown.sum() == 1 else tracker.default_smoothing() if used is None else used
            foci[shown] = tracker.smoothed(used) if used else tracker.unsmoothed()
        fits = pd.DataFrame(foci, columns=Focus._fields)
        lat, lon = to_lat_lon(foci[:, :3])
        total = np.array([totals.total(start, start + window_hours) for start in starts])
        used_count = np.array([fitted.total(start, start + window_hours) for start in starts])
        constant = constant_log_likelihood(used_count, np.maximum(total, 1e-300))
        gain = np.maximum(fits["log_likelihood"].to_numpy() - constant, 0)
        clear = p_values(gain, fitter.looks()) <= DEFAULT_MAX_Q
        status = np.select(
            [clear, shown, count > 0], ["fitted", "uncertain", "too few users"], "no data"
        )
        columns = {
            "term": term,
            "start": as_times(starts),
            "end": as_times(starts + window_hours),
            "lat": lat,
            "lon": lon,
            "place": pd.array(nearest_names(lat, lon), "string"),
            "alpha": fits["alpha"],
            "C": law_constant(np.exp(fits["log_peak"]), fits["alpha"], fitter.min_distance),
            "count": np.where(enough | (count == 0), count, np.nan),
            "peak_rate": np.exp(fits["log_peak"]),
            "gain": gain,
            "status": status,
            "smoothing": float(used or 0),
        }
        tables.append(pd.DataFrame(columns))
        if shown.sum() > 1:
            lines.append({"term": term, "geometry": line_through(lat[shown], lon[shown])})
    table = pd.concat(tables, ignore_index=True)
    table.attrs["shapes"] = lines
    return TrackResult.of(table, Origin(counts, names))


def _windows(span: Span, window: int | None, step: int | None) -> tuple[np.ndarray, int, int]:
    """The first hour of each window, the windows' length and their step."""
    window, step = window or span.day, step or span.resolution
    span.check(window, "--window")
    span.check(step, "--step")
    if window > span.hours:
        note(f"the input spans {span.hours}h, which is less than a window: try a shorter --window")
        window = span.hours
    count = min(math.ceil((span.hours - window) / step), (span.hours - 1) // step) + 1
    if count > MAX_WINDOWS:
        since, until = as_times(np.array([span.first, span.first + span.hours - 1])).date
        raise InputError(
            f"from {since} to {until} there are {count:,} windows, above the limit of "
            f"{MAX_WINDOWS:,}: use a longer --step, or --since and --until"
        )
    return span.first + step * np.arange(count), window, step
