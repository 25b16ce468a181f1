"""Counts of terms by cell and time, and the ways to slice and read them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatialfocus.counts.part import HOURS
from spatialfocus.counts.selection import Selection
from spatialfocus.counts.view import View
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import warn


@dataclass(frozen=True)
class Counts(Selection):
    """Counts that are read only as far as a question needs. Every analysis takes them."""

    def segments(self, by: str) -> Iterator[tuple[str, Counts]]:
        """A slice for each value of a kept column, or for each UTC "month" or "day"."""
        if by in ("month", "day") and by not in self.settings.keep:
            self.require_times(f"--by {by}")
            for period in np.unique(np.array(self.days, "M8[D]").astype(f"M8[{by[0].upper()}]")):
                since, until = (
                    (period + np.arange(2).astype(f"m8[{by[0].upper()}]"))
                    .astype("M8[h]")
                    .astype(int)
                    .tolist()
                )
                yield str(period), self.between(since, until)
            return
        split = self.split_by(by)
        for value in split.segment_values():
            yield value, replace(split, values=[value])

    def between(self, since_hour: int | None, until_hour: int | None) -> Counts:
        since = [hour for hour in (since_hour, self.since_hour) if hour is not None]
        until = [hour for hour in (until_hour, self.until_hour) if hour is not None]
        return replace(
            self, since_hour=max(since, default=None), until_hour=min(until, default=None)
        )

    def where(self, column: str, values: Sequence[str]) -> Counts:
        split = self.split_by(column)
        wanted = {value.casefold() for value in values}
        matching = [value for value in split.segment_values() if value.casefold() in wanted]
        for value in sorted(wanted - set(map(str.casefold, matching))):
            warn(f"--where {column}={value} matches no row")
        if len(matching) > 1 and self.settings.has_user:
            raise InputError(
                f"stored counts hold a user once for each value of {column!r}, so cannot join "
                f"{matching[0]!r} and {matching[1]!r}: name one value, or use the log"
            )
        return replace(split, values=matching)

    def split_by(self, column: str) -> Counts:
        """The same counts, read from the parts that tell the values of a kept column apart."""
        kept = {name.casefold(): name for name in self.settings.keep}.get(column.casefold())
        if kept is None:
            raise InputError(f"these counts did not keep {column!r}: count with --keep {column}")
        if self.column not in (None, kept):
            raise InputError(
                f"stored counts tell one column apart at a time, not both {self.column!r} and "
                f"{column!r}: use the log, or count it with --where"
            )
        return replace(self, column=kept)

    def require_times(self, purpose: str) -> None:
        if not self.settings.has_time:
            raise InputError(f"{purpose} needs times, and the input has no time column")

    def by_time(self, origin_hour: int = 0) -> View:
        """Counts by cell and hour since `origin_hour`, in user-hours."""
        self.require_times("this analysis")
        return View(self, origin_hour=origin_hour)

    def by_segment(self, column: str) -> View:
        """Counts by cell and value of a kept column; `segment_values` names the layers."""
        self._require_whole_days()
        return View(self.split_by(column), by_segment=True)

    @functools.cached_property
    def by_cell(self) -> View:
        """Counts by cell, in user-days."""
        self._require_whole_days()
        return View(self)

    def _require_whole_days(self) -> None:
        partial = any(hour and hour % HOURS for hour in (self.since_hour, self.until_hour))
        if partial and self.settings.has_user:
            raise InputError(
                "stored counts hold each user once per UTC day, so --since and --until must be "
                "UTC midnights here: use whole days, or the log itself"
            )
