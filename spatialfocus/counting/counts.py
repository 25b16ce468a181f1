"""Counts of terms by cell and time, and the ways to slice and read them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialfocus.counting.part import HOURS
from spatialfocus.counting.scratch import Held
from spatialfocus.counting.settings import Settings
from spatialfocus.counting.view import View
from spatialfocus.errors import InputError
from spatialfocus.progress import warn


@dataclass(frozen=True)
class Part:
    """The counts of one UTC day, or of some of its users, by the values of `column` if any."""

    day: int
    column: str | None
    entries: int
    held: Held


@dataclass(frozen=True)
class Counts:
    """Counts that are read only as far as a question needs. Every analysis takes them as input.

    The fields after `parts` describe a slice: hours since 1970, areas to be within, the values
    of a kept column, and for counts of phrases a view of their single words.
    """

    settings: Settings
    parts: Sequence[Part]
    since_hour: int | None = None
    until_hour: int | None = None
    areas: Sequence[Any] = ()
    column: str | None = None
    values: Sequence[str] | None = None
    words_only: bool = False
    # Whether named terms are whole queries, as a table's always are.
    whole: bool = False
    # Whatever must live as long as the parts do: the holder of their temporary folder.
    owner: Any = None

    @property
    def days(self) -> list[int]:
        """The UTC days that have counts, as days since 1970."""
        return sorted({part.day for part in self.sliced_parts})

    def segments(self, by: str) -> Iterator[tuple[str, "Counts"]]:
        """A slice for each value of a kept column, or for each UTC "month" or "day"."""
        if by in ("month", "day") and by not in self.settings.keep:
            self.require_times(f"--by {by}")
            for period in np.unique(np.array(self.days, "M8[D]").astype(f"M8[{by[0].upper()}]")):
                since, until = np.array([period, period + 1]).astype("M8[h]").astype(int).tolist()
                yield str(period), self.between(since, until)
            return
        split = self.split_by(by)
        for value in split.segment_values():
            yield value, replace(split, values=[value])

    def between(self, since_hour: int | None, until_hour: int | None) -> "Counts":
        since = [hour for hour in (since_hour, self.since_hour) if hour is not None]
        until = [hour for hour in (until_hour, self.until_hour) if hour is not None]
        return replace(
            self, since_hour=max(since, default=None), until_hour=min(until, default=None)
        )

    def where(self, column: str, values: Sequence[str]) -> "Counts":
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

    def split_by(self, column: str) -> "Counts":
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

    def segment_values(self) -> list[str]:
        found = {
            value
            for part in self.sliced_parts
            for value in part.held.open().arrays["segments"].unique().tolist()
        }
        return sorted(found if self.values is None else found & set(self.values))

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

    @functools.cached_property
    def sliced_parts(self) -> list[Part]:
        return [
            part
            for part in self.parts
            if part.column == self.column
            and (self.since_hour is None or self.since_hour < (part.day + 1) * HOURS)
            and (self.until_hour is None or part.day * HOURS < self.until_hour)
        ]
