"""Counts of terms by cell and time, and the ways to slice and read them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatialfocus.counts.days import HOUR
from spatialfocus.counts.selection import Selection
from spatialfocus.counts.view import View
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import warn

PERIODS = ("year", "month", "day")


@dataclass(frozen=True)
class Counts(Selection):
    """Counts that are read only as far as a question needs. Every analysis takes them."""

    def segments(self, by: str) -> Iterator[tuple[str, Counts]]:
        """A slice for each value of a kept column, or for each "year", "month" or "day"."""
        if by in PERIODS and by not in self.settings.keep:
            self.require_times(f"--by {by}")
            unit, start = by[0].upper(), self.settings.calendar.start
            for period in np.unique(np.array(self.days, "M8[D]").astype(f"M8[{unit}]")):
                days = np.array([period, period + np.timedelta64(1, unit)], "M8[D]").astype(int)  # type: ignore[call-overload]
                yield str(period), self.during(*map(start, days.tolist()))
            return
        split = self.split_by(by)
        for value in split.segment_values():
            yield value, replace(split, values=[value])

    def between(self, since_hour: int | None, until_hour: int | None) -> Counts:
        """From one hour since 1970 to before another."""
        return self.during(*(None if at is None else at * HOUR for at in (since_hour, until_hour)))

    def during(self, since: int | None, until: int | None) -> Counts:
        """The same in Unix seconds, which must be whole hours or midnights."""
        is_midnight = self.settings.calendar.is_midnight
        if any(end and end % HOUR and not is_midnight(end) for end in (since, until)):
            raise InputError("stored counts go by whole UTC hours, so --since and --until must too")
        return replace(
            self,
            since=max((end for end in (since, self.since) if end is not None), default=None),
            until=min((end for end in (until, self.until) if end is not None), default=None),
        )

    def where(self, column: str, values: Sequence[str], *, negated: bool = False) -> Counts:
        """The rows with one of some values of a kept column or, if `negated`, with none."""
        split = self.split_by(column)
        named, present = {value.casefold() for value in values}, split.segment_values()
        for value in sorted(named - set(map(str.casefold, present))):
            warn(f"--where {column}={value} matches no row")
        return replace(split, values=[v for v in present if (v.casefold() in named) != negated])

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
        """Counts by cell and UTC hour since `origin_hour`, in user-hours."""
        self.require_times("this analysis")
        self._require_users_once()
        return View(self, origin_hour=origin_hour)

    def by_segment(self, column: str) -> View:
        """Counts by cell and value of a kept column; `segment_values` names the layers."""
        self._require_whole_days()
        return View(self.split_by(column), by_segment=True)

    @functools.cached_property
    def by_cell(self) -> View:
        """Counts by cell, in user-days."""
        self._require_whole_days()
        self._require_users_once()
        return View(self)

    def _require_whole_days(self) -> None:
        ends = [end for end in (self.since, self.until) if end is not None]
        if self.settings.has_user and not all(map(self.settings.calendar.is_midnight, ends)):
            zone = self.settings.timezone or "UTC"
            raise InputError(
                f"stored counts hold each user once a day, so --since and --until must be {zone} "
                "midnights here: use whole days, or the log itself"
            )

    def _require_users_once(self) -> None:
        """Values add up only if nobody has two in a day, and then all of them make the whole."""
        if not self.settings.has_user or len(self.values or ()) < 2:
            return
        apart, together = (
            sum(part.slots(False)["totals"][0].sum(dtype=float) for part in counts.sliced_parts)
            for counts in (self, replace(self, column=None))
        )
        if apart != together:
            raise InputError(
                f"some users have two values of {self.column!r} in a day, so stored counts cannot "
                "join its values: leave one value, use the log, or count it with that --where"
            )
