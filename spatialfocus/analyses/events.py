"""What kind of event the scan found: the focus early in it, beside the focus late in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.counts.windows import Timeline
from spatialfocus.model.fitter import ALPHA_HIGH, ALPHA_LOW, EVIDENCE, RADIUS, Fitter, as_focus
from spatialfocus.places.sphere import EARTH_RADIUS_KM, chord_to_km, to_lat_lon
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.stats.evidence import p_values

_ACTIVE_FRACTION = 0.04
_ACTIVE_COUNT = 3
_END_SHARE = 0.25
# A spread loses at least this much of its alpha.
_SPREAD_RATIO = 0.75


@dataclass(frozen=True)
class Event:
    """A term's strongest period in the scan, in steps; its `hits` are by hour."""

    term: str
    hits: Timeline
    start: int
    end: int
    score: float
    q_value: float = 1.0


def above_lowest_rate(counts: np.ndarray, queries: np.ndarray) -> float:
    """How much of a term's count its rate in its quietest step does not account for."""
    return float(counts.sum() - (counts[queries > 0] / queries[queries > 0]).min() * queries.sum())


def describe_events(
    fitter: Fitter, totals: Timeline, events: list[Event], step: int, steps: int, max_q: float
) -> list[dict[str, Any]]:
    """A row for each event that has a focus, with times in hours, as `totals` are."""
    queries = totals.by_layer(step * steps)
    by_step = queries.reshape(steps, step).sum(axis=1)
    periods = [step * np.array(_periods(event, step, by_step)) for event in events]
    exposed = [
        _exposure(event.hits, totals, queries, *period)
        for event, each in zip(events, periods, strict=True)
        for period in each
    ]
    fitters, looks, rows = fitter.with_totals(exposed), fitter.looks(), []
    for event, each in zip(events, periods, strict=True):
        peak, early, late = fits = [next(fitters).fit_one(event.hits.by_cell(*one)) for one in each]
        focused = [
            p_values(fit[EVIDENCE], looks) <= max_q / 10 and event.hits.users(*period) >= MIN_USERS
            for fit, period in zip(fits, each, strict=True)
        ]
        kind = _change(early, late, fitter.min_distance, bool(focused[2])) if focused[1] else None
        if kind and event.hits.users(*each[2]) >= MIN_USERS:
            start, end = each[1][0], each[2][1]
            row = _place(early, "") | (_place(late, "to_") if focused[2] else {})
            row["to_alpha"] = as_focus(late).alpha
        elif focused[0]:
            kind, (start, end), row = "flare", each[0], _place(peak, "")
        else:
            continue
        when = {"start": start, "end": end, "count": round(event.hits.total(start, end), 2)}
        named = {"term": event.term, "kind": kind, "score": event.score, "q_value": event.q_value}
        rows.append(named | when | row)
    return rows


def _exposure(
    hits: Timeline, totals: Timeline, queries: np.ndarray, start: int, end: int
) -> np.ndarray:
    """Each cell's queries, with each hour weighted by the term's overall rate in it.

    Otherwise a broadcast that everyone searches for would seem to belong where most were awake.
    """
    counts = hits.by_layer(len(queries))[start:end]
    rates = counts / np.maximum(queries[start:end], 1e-300)
    weighted = totals.weighted_by_cell(start, rates / np.average(rates, weights=counts))
    return np.maximum(weighted, hits.by_cell(start, end))


def _periods(event: Event, step: int, queries: np.ndarray) -> list[tuple[int, int]]:
    """The scan's period, and the first and last quarter of the term's whole active time."""
    counts = event.hits.coarser(step).by_layer(len(queries))
    rates = counts / np.maximum(queries, 1e-300)
    during = counts[event.start : event.end].sum() / queries[event.start : event.end].sum()
    floor = rates[queries > 0].min()
    # A term that is as common at all times can still move, and is then active throughout.
    threshold = max(2 * floor, _ACTIVE_FRACTION * during) if during > 3 * floor else 0
    quiet = np.flatnonzero((rates <= threshold) | (counts < _ACTIVE_COUNT))
    start = int(quiet[quiet < event.start].max(initial=-1)) + 1
    end = int(quiet[quiet >= event.end].min(initial=len(rates)))
    busy = np.flatnonzero(counts[start:end]) + start
    start, end = int(busy[0]), int(busy[-1]) + 1
    quarter = max(round((end - start) * _END_SHARE), 1)
    return [(event.start, event.end), (start, start + quarter), (end - quarter, end)]


def _change(
    early: np.ndarray, late: np.ndarray, min_distance: float, late_focused: bool
) -> str | None:
    moved_km = chord_to_km(np.linalg.norm(early[:3] - late[:3]))
    doubt_km = (early[RADIUS] + late[RADIUS]) * EARTH_RADIUS_KM
    if late_focused and moved_km > 1.5 * doubt_km + 4 * min_distance:
        return "move"
    flatter = as_focus(late).alpha < _SPREAD_RATIO * as_focus(early).alpha
    return "spread" if flatter and late[ALPHA_HIGH] < early[ALPHA_LOW] else None


def _place(fit: np.ndarray, prefix: str) -> dict[str, Any]:
    lat, lon = to_lat_lon(fit[:3])
    return {f"{prefix}lat": lat, f"{prefix}lon": lon, f"{prefix}alpha": as_focus(fit).alpha}
