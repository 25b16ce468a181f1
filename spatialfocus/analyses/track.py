"""`track`: how a term's center and dispersion change with time."""

from __future__ import annotations

import math
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import DEFAULT_MAX_Q, MaxQ, MinDistance
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.fit_terms import Models
lazy from spatialfocus.analyses.fitting import new_models
lazy from spatialfocus.analyses.periods import Period
lazy from spatialfocus.analyses.results import Origin, TrackResult
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.part import HOURS
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.windows import MONTH, Duration, Span, Timeline, as_times
lazy from spatialfocus.model.likelihood import Focus, constant_log_likelihood
lazy from spatialfocus.model.power_law import law_constant
lazy from spatialfocus.model.tracker import Tracker
lazy from spatialfocus.places import place_names
lazy from spatialfocus.places.geometry import line_through
lazy from spatialfocus.places.sphere import EARTH_RADIUS_KM, to_lat_lon
lazy from spatialfocus.places.tree import SIZE
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note
lazy from spatialfocus.runtime.threads import thread_map
lazy from spatialfocus.stats.chance import LEAST_LIFT
lazy from spatialfocus.stats.evidence import p_values
lazy from spatialfocus.stats.repeats import discount_hours
lazy from spatialfocus.stats.significance import q_values

MAX_WINDOWS = 50_000
# Dynamic programming costs the square of this for each window.
MESH_SIZE = 1000
# A storm may be this far from any place, and no further than half the data's own reach.
_WIDEST_WATER_KM = 500
_WINDOWS_OF_SHORT_INPUT = 8
_COLUMNS = [
    *("term", "start", "end", "lat", "lon", "place", "alpha", "C", "count", "peak_rate", "gain"),
    *("status", "smoothing", "locality"),
]


@with_options
def track(
    source: Source,
    terms: Terms,
    *,
    window: Annotated[
        str | int | None,
        Option("Such as 6h, 2d, 1w, 3mo or 1y.", "DURATION", by_default="24h, or the data's own"),
    ] = None,
    step: Annotated[
        str | int | None,
        Option("From one window to the next.", "DURATION", by_default="1h, or the data's own"),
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
    max_q: MaxQ = DEFAULT_MAX_Q,
    min_distance: MinDistance = None,
    **counting: Unpack[InputKeywords],
) -> TrackResult:
    """A row per term and window of time, with the term's focus and `locality` there.

    Windows are 24h long and 1h apart by default, or the months or years of such data. The path
    minimises the windows' negative log-likelihoods plus `smoothing`, in nats per square km, times
    each squared move. By default the data choose it; 0 fits each window alone. `status` says where
    a window has no data, too few users, or no focus that matters, and "uncertain" where its own
    counts could be chance.
    """
    asked = Duration.parse(window, "--window"), Duration.parse(step, "--step")
    names = as_terms(terms or [])
    counts = load_counts(source, names, **counting)
    view = counts.by_time()
    found, span = view.named(names or []), Span.of(counts, view)
    span.warn_of_strays(view)
    windows, overlap = _windows(span, *asked)
    models = new_models(view, min_distance, MESH_SIZE)
    fitter = models.fitter
    water = min(_WIDEST_WATER_KM / EARTH_RADIUS_KM, fitter.tree.balls[0, SIZE] / 2)
    fitter.max_gap = max(fitter.max_gap, water)
    totals = Timeline.of(view.volume, 0, fitter.rank)
    steady, tables, lines = discount_hours(found, HOURS), [], []
    for number, term in enumerate(found.terms):
        hits, fitted = (Timeline.of(one, number, fitter.rank) for one in (found, steady))
        count = np.array([hits.total(*period) for period in windows])
        enough = counts.floor.allows([hits.users(*period) for period in windows])
        columns = {"term": term, "start": as_times(windows[:, 0]), "end": as_times(windows[:, 1])}
        table = pd.DataFrame(columns | {"count": np.where(enough | (count == 0), count, np.nan)})
        if len(steps := np.flatnonzero(enough & (count > 0))):
            tracker = Tracker(fitter, totals, fitted, windows, steps, overlap)
            table = table.join(_follow(tracker, models, smoothing, max_q))
        else:
            counts.floor.say_hidden(f"no window of {term!r} is shown")
        table = table.reindex(columns=_COLUMNS)
        lacking = pd.Series(np.where(count > 0, "too few users", "no data"))
        table["status"] = table["status"].astype("str").fillna(lacking)
        table["smoothing"] = np.nan_to_num(table["smoothing"].max())
        tables.append(table)
        if len(path := table.dropna(subset="lat")) > 1:
            lines.append({"term": term, "geometry": line_through(path["lat"], path["lon"])})
    table = pd.concat(tables, ignore_index=True)
    table["place"] = pd.array(place_names(table["lat"], table["lon"], view.cells.areas), "string")
    table.attrs["shapes"] = lines
    return TrackResult.of(table, Origin(counts, names))


def _follow(
    tracker: Tracker, models: Models, smoothing: float | None, max_q: float
) -> pd.DataFrame:
    """The columns of the windows that can be shown."""
    fitter, hits, totals = tracker.fitter, tracker.hits, tracker.totals
    windows = tracker.windows[tracker.steps]
    if len(windows) == 1:
        smoothing = 0
    elif smoothing is None:
        smoothing = tracker.default_smoothing()
    foci = tracker.smoothed(smoothing) if smoothing else tracker.unsmoothed()
    fits = pd.DataFrame(foci, tracker.steps, Focus._fields)
    count, total = (np.array([one.total(*period) for period in windows]) for one in (hits, totals))
    peak = np.exp(fits["log_peak"])
    matters = (peak >= LEAST_LIFT * count / total) | (max_q == 1)
    clear = q_values(p_values(tracker.evidence(foci), fitter.looks())) <= max_q
    lat, lon = np.where(matters, to_lat_lon(foci[:, :3]), np.nan)
    periods = (
        Period(models, hits, start, end, totals.by_cell(start, end)) for start, end in windows
    )
    columns = {
        "lat": lat,
        "lon": lon,
        "alpha": fits["alpha"],
        "C": law_constant(peak, fits["alpha"], fitter.min_distance),
        "peak_rate": peak,
        "gain": np.maximum(fits["log_likelihood"] - constant_log_likelihood(count, total), 0),
        "status": np.select([~clear, matters], ["uncertain", "fitted"], "no focus"),
        "smoothing": float(smoothing),
        "locality": list(thread_map(lambda period: period.locality, periods)),
    }
    return pd.DataFrame(columns)


def _windows(
    span: Span, window: Duration | None, step: Duration | None
) -> tuple[np.ndarray, float]:
    """The first hour and the end of each window, and how many steps long a window is."""
    if step is None:
        by_months = window and window.in_months and not span.months
        step = MONTH if by_months else span.usual_step(span.resolution, MAX_WINDOWS)
    if window is None and span.hours <= span.day and not step.in_months:
        window = Duration(max(span.hours // _WINDOWS_OF_SHORT_INPUT, span.resolution))
        window = Duration(window.count - window.count % span.resolution)
    window = window or (step if step.in_months else Duration(span.day))
    span.check(window, "--window")
    span.check(step, "--step")
    if window.hours > span.hours + HOURS * 3 * window.in_months:
        note(f"the input spans {span.hours}h, which is less than a window: try a shorter --window")
        return np.array([[span.first, span.end]]), 1.0
    if (count := math.ceil((span.hours - window.hours) / step.hours) + 1) > MAX_WINDOWS:
        since, until = as_times(np.array([span.first, span.end - 1])).date
        raise InputError(
            f"from {since} to {until} there are {count:,} windows, above the limit of "
            f"{MAX_WINDOWS:,}: use a longer --step, or --since and --until"
        )
    starts = span.starts(step)
    windows = np.column_stack([starts, span.after(starts, window)])
    return windows[: np.searchsorted(windows[:, 1], span.end) + 1], window.hours / step.hours
