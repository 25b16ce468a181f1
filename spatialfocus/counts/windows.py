"""Windows of time over hourly counts."""

import datetime
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.part import HOURS
from spatialfocus.counts.view import View
from spatialfocus.runtime.errors import InputError

_HOURS_PER_UNIT = {"h": 1, "d": HOURS, "w": 7 * HOURS}


def parse_hours(duration: str | int | datetime.timedelta, flag: str) -> int:
    """A duration such as "6h", "2d" or "1w" in hours. A plain number is hours."""
    if isinstance(duration, datetime.timedelta):
        duration = f"{duration.total_seconds() / 3600:g}"
    match = re.fullmatch(r"(\d{1,6}) ?(h|hours?|d|days?|w|weeks?)?", str(duration).strip().lower())
    if not match or not int(match[1]):
        raise InputError(
            f"{flag} must be a whole number of hours, days or weeks, such as 6h or 2d, "
            f"not {duration!r}: counts go by the hour"
        )
    return int(match[1]) * _HOURS_PER_UNIT[(match[2] or "h")[0]]


@dataclass(frozen=True)
class Span:
    """An input's first hour and its length, and the hours between its steps of time."""

    first: int
    hours: int
    resolution: int

    @classmethod
    def of(cls, counts: Counts, hourly: View) -> Span:
        hours = np.unique(hourly.totals.layers).astype(np.int64)
        # Local midnights move by an hour when the clocks change.
        days, drift = np.divmod(hours - hours[0] + HOURS // 2, HOURS)
        drift -= HOURS // 2
        resolution = max(int(np.gcd.reduce(np.diff(hours))), 1) if counts.settings.is_table else 1
        if len(hours) > 1 and resolution < HOURS and np.ptp(drift) <= 1 and np.diff(days).all():
            return cls(int(hours[0] + drift.min()), int(days[-1] + 1) * HOURS, HOURS)
        return cls(int(hours[0]), int(hours[-1] - hours[0]) + resolution, resolution)

    @property
    def day(self) -> int:
        """A day, or the fewest whole steps that are as long."""
        return self.resolution * -(-HOURS // self.resolution)

    def check(self, hours: int, flag: str) -> None:
        if hours % self.resolution:
            raise InputError(
                f"the input's times are {self.resolution}h apart: make {flag} a multiple of that"
            )


def as_times(hours: np.ndarray) -> pd.DatetimeIndex:
    return pd.to_datetime(np.asarray(hours, np.int64) * 3600, unit="s", utc=True)


@dataclass(frozen=True)
class Timeline:
    """One term's entries by layer of time, to be summed over any range of layers."""

    layers: np.ndarray
    cells: np.ndarray
    counts: np.ndarray
    user_bits: np.ndarray | None
    cell_count: int

    @classmethod
    def of(cls, counts: TermCounts, term: int, numbers: np.ndarray) -> Timeline:
        """One of the terms, with its cells renumbered as `numbers`."""
        own = counts.take([term])
        return cls(
            own.layers.astype(np.int64), numbers[own.cells], own.counts, own.user_bits, len(numbers)
        )

    def select(self, keep: np.ndarray) -> Timeline:
        bits = None if self.user_bits is None else self.user_bits[keep]
        return Timeline(
            self.layers[keep], self.cells[keep], self.counts[keep], bits, self.cell_count
        )

    def by_cell(self, start: int, end: int) -> np.ndarray:
        within = self._within(start, end)
        sums = np.bincount(self.cells[within], self.counts[within], self.cell_count)
        return sums.astype(float, copy=False)  # NumPy sums nothing to integers

    def coarser(self, layers_each: int) -> Timeline:
        return replace(self, layers=self.layers // layers_each)

    def weighted_by_cell(self, start: int, weights: np.ndarray) -> np.ndarray:
        """Like `by_cell`, with a weight for each layer from `start` on."""
        within = self._within(start, start + len(weights))
        weighted = self.counts[within] * weights[self.layers[within] - start]
        return np.bincount(self.cells[within], weighted, self.cell_count)

    def by_layer(self, count: int) -> np.ndarray:
        return np.bincount(self.layers, self.counts, count)

    def total(self, start: int, end: int) -> float:
        return float(self.counts[self._within(start, end)].sum())

    def users(self, start: int, end: int) -> float:
        """A lower bound on the distinct users."""
        if self.user_bits is None:
            return self.total(start, end)
        return int(np.bitwise_or.reduce(self.user_bits[self._within(start, end)])).bit_count()

    def _within(self, start: int, end: int) -> slice:
        return slice(*np.searchsorted(self.layers, [start, end]))
