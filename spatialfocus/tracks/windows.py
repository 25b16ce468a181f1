"""Windows of time over hourly counts."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialfocus.counting.counts import Counts
from spatialfocus.counting.matrix import TermCounts
from spatialfocus.counting.part import HOURS
from spatialfocus.errors import InputError

_HOURS_PER_UNIT = {"h": 1, "d": HOURS, "w": 7 * HOURS}


def parse_hours(duration: str | int, flag: str) -> int:
    """A duration such as "6h", "2d" or "1w" in hours. A plain number is hours."""
    match = re.fullmatch(r"(\d+) ?(h|hours?|d|days?|w|weeks?)?", str(duration).strip().lower())
    if not match or not int(match[1]):
        raise InputError(
            f"{flag} must be a whole number of hours, days or weeks, such as 6h or 2d, "
            f"not {duration!r}: counts go by the hour"
        )
    return int(match[1]) * _HOURS_PER_UNIT[(match[2] or "h")[0]]


def time_resolution(counts: Counts, hours: np.ndarray) -> int:
    """The hours between a table's steps of time, or a day for a log that has only dates."""
    spacing = int(np.gcd.reduce(np.diff(hours))) if len(hours) > 1 else 1
    if spacing % HOURS == 0 and not counts.settings.is_table:
        return HOURS
    return spacing if counts.settings.is_table else 1


def check_resolution(hours: int, resolution: int, flag: str) -> None:
    if hours % resolution:
        raise InputError(
            f"the input's times are {resolution}h apart: make {flag} a multiple of that"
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
    def of(cls, counts: TermCounts, term: int, numbers: np.ndarray) -> "Timeline":
        """One of the terms, with its cells renumbered as `numbers`."""
        own = counts.take([term])
        return cls(
            own.layers.astype(np.int64), numbers[own.cells], own.counts, own.user_bits, len(numbers)
        )

    def select(self, keep: np.ndarray) -> "Timeline":
        bits = None if self.user_bits is None else self.user_bits[keep]
        return Timeline(
            self.layers[keep], self.cells[keep], self.counts[keep], bits, self.cell_count
        )

    def by_cell(self, start: int, end: int) -> np.ndarray:
        within = self._within(start, end)
        return np.bincount(self.cells[within], self.counts[within], self.cell_count).astype(
            float, copy=False
        )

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
