"""Windows of time over hourly counts. Times are hours since 1970."""

import datetime
import functools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.days import HOUR, Calendar
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.part import HOURS
from spatialfocus.counts.view import View
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import warn

_HOURS_IN = {"h": 1, "d": HOURS, "w": 7 * HOURS}
_MONTHS_IN = {"m": 1, "q": 3, "y": 12}
_DURATION = re.compile(
    r"(\d{1,6}) ?(h|hours?|d|days?|w|weeks?|mo|months?|q|quarters?|y|yrs?|years?)?"
)
_MEAN_MONTH_HOURS = 730.5
_EARLIEST_ZONE = 14  # hours
# Times are stray if they hold so little, beyond a gap of so much of the others' span.
_STRAY_SHARE, _STRAY_GAP = 0.01, 0.25


@dataclass(frozen=True)
class Duration:
    """A number of hours, or of calendar months."""

    count: int
    in_months: bool = False

    @classmethod
    def parse(cls, given: str | int | datetime.timedelta | None, flag: str) -> Duration | None:
        """From "6h", "2d", "1w", "3mo" or "1y". A plain number is hours."""
        if given is None:
            return None
        if isinstance(given, datetime.timedelta):
            given = f"{given.total_seconds() / HOUR:g}"
        match = _DURATION.fullmatch(str(given).strip().lower())
        if not match or not int(match[1]):
            raise InputError(
                f"{flag} must be a whole number of hours, days, weeks, months or years, such as "
                f"6h, 2d, 3mo or 1y, not {given!r}: counts go by the hour"
            )
        unit = (match[2] or "h")[0]
        return cls(int(match[1]) * (_HOURS_IN | _MONTHS_IN)[unit], unit in _MONTHS_IN)

    @property
    def hours(self) -> float:
        """On average."""
        return self.count * _MEAN_MONTH_HOURS if self.in_months else self.count

    def __str__(self) -> str:
        if not self.in_months:
            return f"{self.count}h"
        return f"{self.count}mo" if self.count % 12 else f"{self.count // 12}y"


MONTH, YEAR = Duration(1, True), Duration(12, True)


@dataclass(frozen=True)
class Span:
    """An input's first hour and its length, and the hours between its times.

    In monthly or yearly data, `months` lie between them instead. Its months begin `early` hours
    before the calendar's, if they were written at the midnights of another zone.
    """

    first: int
    hours: int
    resolution: int
    calendar: Calendar
    months: int = 0
    early: int = 0

    @classmethod
    def of(cls, counts: Counts, hourly: View) -> Span:
        """Without any stray times, such as a wrong clock gives."""
        hours, index = np.unique(hourly.totals.layers.astype(np.int64), return_inverse=True)
        hours = hours[_usual_times(hours, np.bincount(index, hourly.totals.counts))]
        calendar, gaps = counts.settings.calendar, np.diff(hours)
        months = _months(hours + _EARLIEST_ZONE)
        by_weeks = len(gaps) > 1 and (gaps == 28 * HOURS).all()
        if len(gaps) and gaps.min() > 27 * HOURS and np.diff(months).all() and not by_weeks:
            apart = int(np.gcd.reduce(np.diff(months)))
            starts = _month_starts(np.append(months, months[-1] + apart), calendar)
            early = max(int((starts[:-1] - hours).max()), 0)
            return cls(int(starts[0]) - early, int(np.ptp(starts)), HOURS, calendar, apart, early)
        # Local midnights move by an hour when the clocks change.
        days, drift = np.divmod(hours - hours[0] + HOURS // 2, HOURS)
        drift -= HOURS // 2
        resolution = max(int(np.gcd.reduce(gaps)), 1) if counts.settings.is_table else 1
        if len(hours) > 1 and resolution < HOURS and np.ptp(drift) <= 1 and np.diff(days).all():
            return cls(int(hours[0] + drift.min()), int(days[-1] + 1) * HOURS, HOURS, calendar)
        return cls(int(hours[0]), int(hours[-1] - hours[0]) + resolution, resolution, calendar)

    @property
    def end(self) -> int:
        return self.first + self.hours

    @property
    def day(self) -> int:
        """A day, or the fewest whole steps that are as long."""
        return self.resolution * -(-HOURS // self.resolution)

    def usual_step(self, hours: int, most: int) -> Duration:
        """The input's own months, or else `hours`, or longer to stay within `most` steps."""
        steps = [Duration(self.months, True) if self.months else Duration(hours)]
        steps += [] if self.months else [Duration(self.day), MONTH]
        return next((step for step in steps if self.hours / step.hours <= most), YEAR)

    def check(self, duration: Duration, flag: str) -> None:
        if self.months:
            apart = Duration(self.months, True)
            fits = duration.in_months and not duration.count % self.months
        else:
            apart = Duration(self.resolution)
            fits = duration.in_months or not duration.count % self.resolution
        if not fits:
            raise InputError(f"the input's times are {apart} apart: make {flag} a multiple of that")

    def starts(self, step: Duration) -> np.ndarray:
        """Of every step that begins before the end. Years and quarters are the calendar's."""
        if not step.in_months:
            return np.arange(self.first, self.end, step.count)
        first, last = self._month_of(np.array([self.first, self.end - 1]))
        if self.months <= 1:
            first -= first % np.gcd(step.count, 12)
        return _month_starts(np.arange(first, last + 1, step.count), self.calendar) - self.early

    def after(self, starts: np.ndarray, duration: Duration) -> np.ndarray:
        if not duration.in_months:
            return starts + duration.count
        months = self._month_of(starts)
        begun, later, next_one = (
            _month_starts(months + more, self.calendar)
            for more in (0, duration.count, duration.count + 1)
        )
        return np.minimum(later + starts - begun, next_one - self.early)

    def _month_of(self, hours: np.ndarray) -> np.ndarray:
        days = self.calendar.day((hours + self.early + 1) * HOUR - 1)
        return _months(days * HOURS)

    def warn_of_strays(self, hourly: View) -> None:
        hours = hourly.totals.layers
        if (stray := (hours < self.first) | (hours >= self.end)).any():
            since, until = as_times(np.array([self.first, self.end - 1])).date
            warn(
                f"set aside {hourly.volume.counts[stray].sum():,.0f} of the searches: their dates "
                f"lie far from all the others, which run from {since} to {until}"
            )


def _usual_times(hours: np.ndarray, totals: np.ndarray) -> slice:
    shares = np.cumsum(totals) / totals.sum()
    first, last = np.searchsorted(shares, [_STRAY_SHARE, 1 - _STRAY_SHARE])
    if first == last:  # one time shows nothing of how far apart times usually are
        return slice(None)
    gaps = np.diff(hours)
    widest = max(
        _STRAY_GAP * (hours[last] - hours[first]), 3 * np.median(gaps[first:last]), 2 * HOURS
    )
    breaks = np.flatnonzero(gaps > widest) + 1
    return slice(
        breaks[breaks <= first].max(initial=0), breaks[breaks > last].min(initial=len(hours))
    )


def _months(hours: np.ndarray) -> np.ndarray:
    return hours.astype("M8[h]").astype("M8[M]").astype(np.int64)


def _month_starts(months: np.ndarray, calendar: Calendar) -> np.ndarray:
    days = months.astype("M8[M]").astype("M8[D]").astype(np.int64)
    return np.array([calendar.start(day) // HOUR for day in days.tolist()], np.int64)


def as_times(hours: np.ndarray) -> pd.DatetimeIndex:
    return pd.to_datetime(np.asarray(hours, np.int64) * HOUR, unit="s", utc=True)


@dataclass(frozen=True)
class Timeline:
    """One term's entries by hour, to sum over any period, with cells renumbered as `numbers`."""

    entries: TermCounts
    numbers: np.ndarray

    @classmethod
    def of(cls, counts: TermCounts, term: int, numbers: np.ndarray) -> Timeline:
        return cls(counts.take([term]), numbers)

    @functools.cached_property
    def cells(self) -> np.ndarray:
        return self.numbers[self.entries.cells]

    def select(self, keep: np.ndarray) -> Timeline:
        return Timeline(self.entries.select(keep), self.numbers)

    def by_cell(self, start: int, end: int, weights: float | np.ndarray = 1.0) -> np.ndarray:
        """Any `weights` are for the entries `within` the period."""
        within = self.within(start, end)
        sums = np.bincount(
            self.cells[within], self.entries.counts[within] * weights, len(self.numbers)
        )
        return sums.astype(float, copy=False)  # NumPy sums nothing to integers

    def by_step(self, edges: np.ndarray) -> np.ndarray:
        return np.diff(self._running[np.searchsorted(self.entries.layers, edges)])

    def period(self, start: int, end: int) -> TermCounts:
        """The term's counts in a period, by the cells' own numbers."""
        keep = np.zeros(len(self.cells), bool)
        keep[self.within(start, end)] = True
        chosen = self.entries.select(keep)
        return chosen.regroup(chosen.cells)

    def total(self, start: int, end: int) -> float:
        return float(self.entries.counts[self.within(start, end)].sum())

    def users(self, start: int, end: int) -> float:
        """A lower bound on the distinct users."""
        return self.entries.users_of(self.within(start, end))

    def within(self, start: int, end: int) -> slice:
        layers = self.entries.layers
        return slice(*np.searchsorted(layers, np.array([start, end], layers.dtype)))

    @functools.cached_property
    def _running(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.entries.counts)])
