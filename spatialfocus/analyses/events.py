"""What kind of event the scan found: the term early in it, beside the term late in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.analyses.fit_terms import Models
from spatialfocus.analyses.periods import Period
from spatialfocus.counts.windows import Timeline
from spatialfocus.model.fitter import EVIDENCE, RADIUS, as_focus
from spatialfocus.places.sphere import EARTH_RADIUS_KM, chord_to_km, to_lat_lon
from spatialfocus.stats.chance import LEAST_LIFT
from spatialfocus.stats.evidence import p_values

_ACTIVE_FRACTION = 0.04
_ACTIVE_COUNT = 3
_END_SHARE = 0.25
# Each event is asked several questions, so each must pass at this part of the level.
_STRICTER = 0.1
# Of the arcsine of the root of locality: from 0.3 to 0.21, or from 0.98 to 0.94; and in its errors.
_LEAST_SHIFT, _LEAST_DEVIATIONS = 0.1, 3.5
# A spread gains, and a retreat loses, this factor away from home.
_LEAST_CHANGE = 1.2
_PLAINLY_LOCAL = 0.2
_FASHION_HOURS = 90 * 24


@dataclass(frozen=True)
class Event:
    """A term's strongest period in the scan, in steps, and the places of its region there."""

    term: str
    hits: Timeline
    start: int
    end: int
    region: slice
    score: float
    q_value: float = 1.0


def above_lowest_rate(counts: np.ndarray, queries: np.ndarray) -> float:
    """How much of a term's count its rate in its quietest step does not account for."""
    return float(counts.sum() - (counts[queries > 0] / queries[queries > 0]).min() * queries.sum())


class Describer:
    """Tells the kinds of events in the steps between `edges`."""

    def __init__(self, models: Models, totals: Timeline, edges: np.ndarray, max_q: float) -> None:
        self._models, self._totals, self._edges, self._max_q = models, totals, edges, max_q
        hours, self._hour_of_entry = np.unique(totals.entries.layers, return_inverse=True)
        self._hours = np.append(hours, hours[-1] + 1)
        self._by_hour, self._by_step = totals.by_step(self._hours), totals.by_step(edges)

    def describe(self, event: Event) -> dict[str, Any] | None:
        """A row with times in hours, or None if the event is the same everywhere."""
        changes = (self._change(*ends) for ends in self._ends(event))
        if not (row := next(filter(None, changes), None) or self._flare(event)):
            return None
        count = round(event.hits.total(row["start"], row["end"]), 2)
        return row | {
            "term": event.term,
            "count": count,
            "score": event.score,
            "q_value": event.q_value,
        }

    def _ends(self, event: Event) -> Iterator[tuple[Period, Period]]:
        """The first and last quarter of the term's active time, and then of all its time."""
        counts, queries = event.hits.by_step(self._edges), self._by_step
        rates = counts / np.maximum(queries, 1e-300)
        during = counts[event.start : event.end].sum() / queries[event.start : event.end].sum()
        floor = rates[queries > 0].min()
        # A term that is as common at all times can still move, and is then active throughout.
        threshold = max(2 * floor, _ACTIVE_FRACTION * during) if during > 3 * floor else 0
        quiet = np.flatnonzero(((rates <= threshold) | (counts < _ACTIVE_COUNT)) & (queries > 0))
        start = int(quiet[quiet < event.start].max(initial=-1)) + 1
        end = int(quiet[quiet >= event.end].min(initial=len(rates)))
        used = np.flatnonzero(counts > 1e-9)
        active = used[(used >= start) & (used < end)]
        for first, last in dict.fromkeys(
            (int(s[0]), int(s[-1])) for s in (active, used) if len(s) > 1
        ):
            steps = last + 1 - first
            quarter = min(math.ceil(steps * _END_SHARE), steps // 2)
            yield (
                self._period(event, first, first + quarter),
                self._period(event, last + 1 - quarter, last + 1),
            )

    def _period(self, event: Event, first_step: int, end_step: int) -> Period:
        """Each hour's queries are weighted by the term's overall rate in it.

        Otherwise a broadcast that everyone searches for would seem to belong where most were awake.
        """
        start, end = self._edges[[first_step, end_step]].tolist()
        rates = event.hits.by_step(self._hours) / np.maximum(self._by_hour, 1e-300)
        weights = rates[self._hour_of_entry[self._totals.within(start, end)]]
        totals = self._totals.by_cell(start, end, weights)
        totals *= self._by_step[first_step:end_step].sum() / totals.sum()
        totals = np.maximum(totals, event.hits.by_cell(start, end))
        return Period(self._models, event.hits, start, end, totals)

    def _change(self, early: Period, late: Period) -> dict[str, Any] | None:
        if not (early.is_shown and late.is_shown):
            return None
        chance = self._models.fitter.chance
        shift = math.asin(min(early.locality, 1) ** 0.5) - math.asin(min(late.locality, 1) ** 0.5)
        doubt = math.sqrt(
            chance.unit * chance.clump * sum(1 / p.counts.sum() for p in (early, late)) / 4
        )
        local, other = (early, late) if shift > 0 else (late, early)
        away = ~local.at_home
        reaches = other.rate(away) > _LEAST_CHANGE * local.rate(away) and not away.all()
        shifted = reaches and abs(shift) > max(_LEAST_SHIFT, _LEAST_DEVIATIONS * doubt)
        # Fits cost more than homes, so they wait until a home has faded or grown.
        may_move = other.locality > min(local.locality / 2, _PLAINLY_LOCAL) and any(
            one.lift(one.at_home) > _LEAST_CHANGE * another.lift(one.at_home)
            for one, another in ((early, late), (late, early))
        )
        if not (shifted or may_move):
            return None
        before, after = self._fit(early), self._fit(late)
        row = {
            "start": early.start,
            "end": late.end,
            "locality": early.locality,
            "to_locality": late.locality,
        }
        row |= {"alpha": as_focus(before).alpha, "to_alpha": as_focus(after).alpha}
        focused = self._has_focus(early, before), self._has_focus(late, after)
        if may_move and all(focused) and self._has_moved(early, late, before, after):
            return row | {"kind": "move"} | _where(early, before) | _where(late, after, "to_")
        if not (shifted and (focused[local is late] or self._has_home(local))):
            return None
        row |= _where(late, after, "to_") if focused[1] or local is late else {}
        if local is early:
            return row | {"kind": "spread"} | _where(early, before)
        return row | {"kind": "retreat"} | _where(late, after)

    def _flare(self, event: Event) -> dict[str, Any] | None:
        peak = self._period(event, event.start, event.end)
        if not peak.is_shown or (
            peak.end - peak.start > _FASHION_HOURS and self._is_fashion(event, peak)
        ):
            return None
        if not self._has_focus(peak, fit := self._fit(peak)):
            return None
        row = {"kind": "flare", "start": peak.start, "end": peak.end, "locality": peak.locality}
        return row | {"alpha": as_focus(fit).alpha} | _where(peak, fit)

    def _is_fashion(self, event: Event, peak: Period) -> bool:
        """Whether a long rise leaves the term no more local to its region than at other times."""
        first, last = self._edges[[0, -1]].tolist()
        counts = event.hits.by_cell(first, last) - peak.counts
        totals = self._totals.by_cell(first, last) - self._totals.by_cell(peak.start, peak.end)
        if counts.sum() < 1:
            return False
        usual = (
            counts[event.region].sum()
            / counts.sum()
            / max(totals[event.region].sum() / totals.sum(), 1e-300)
        )
        return bool(peak.lift(event.region) < LEAST_LIFT * usual)

    def _fit(self, period: Period) -> np.ndarray:
        return next(self._models.fitter.with_totals([period.totals])).fit_one(period.counts)

    def _has_focus(self, period: Period, fit: np.ndarray) -> bool:
        p = p_values(fit[EVIDENCE], self._models.fitter.looks())
        return self._max_q == 1 or bool(p <= self._max_q * _STRICTER and period.matters(fit))

    def _has_home(self, period: Period) -> bool:
        return math.exp(-period.shapes.evidence[0]) <= self._max_q * _STRICTER

    def _has_moved(
        self, early: Period, late: Period, before: np.ndarray, after: np.ndarray
    ) -> bool:
        """Whether the centers lie well apart, and the balance between their surroundings tips."""
        fitter, apart = self._models.fitter, np.linalg.norm(before[:3] - after[:3])
        doubt_km = (before[RADIUS] + after[RADIUS]) * EARTH_RADIUS_KM
        if not chord_to_km(apart) > 1.5 * doubt_km + 4 * fitter.min_distance:
            return False
        chords = [
            np.linalg.norm(fitter.tree.vectors.T - fit[:3], axis=1) for fit in (before, after)
        ]
        old, new = (each <= each.min() + apart / 4 for each in chords)
        return early.rate(old) * late.rate(new) > LEAST_LIFT**2 * late.rate(old) * early.rate(new)


def _where(period: Period, fit: np.ndarray, prefix: str = "") -> dict[str, Any]:
    lat, lon = to_lat_lon(fit[:3])
    return {f"{prefix}lat": lat, f"{prefix}lon": lon, f"{prefix}home": period.home()}
