"""The parts that counts are kept in, and the slice of them that a question is about."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spatialfocus.counts.part import Part
from spatialfocus.counts.settings import Settings
from spatialfocus.privacy import Floor
lazy from spatialfocus.places.areas import Areas


@dataclass(frozen=True)
class Selection:
    """Parts, and which of their counts are meant."""

    settings: Settings
    parts: Sequence[Part]
    # If the places are areas: all of them, in the order of their keys.
    areas: Areas | None = None
    # In Unix seconds: whole hours, or midnights of the counts' time zone.
    since: int | None = None
    until: int | None = None
    within: Sequence[Any] = ()
    # A kept column, and the values of it that are meant.
    column: str | None = None
    values: Sequence[str] | None = None
    # Places that are default points, as a part's `cells` numbers them. None before the search.
    set_aside: tuple[int, ...] | None = None
    # Terms that hold one of these are left out.
    excluded: tuple[str, ...] = ()
    words_only: bool = False
    # Whether named terms are whole queries, as a table's always are.
    whole: bool = False
    floor: Floor = field(default_factory=Floor)
    # Whatever must live as long as the parts do: the holder of their temporary folder.
    owner: Any = None

    @property
    def days(self) -> list[int]:
        """The days of the counts' time zone that have counts, as days since 1970."""
        return sorted({part.day for part in self.sliced_parts})

    def segment_values(self) -> list[str]:
        found = {
            value
            for part in self.sliced_parts
            for value in part.places()["segments"].unique().tolist()
        }
        return sorted(found if self.values is None else found & set(self.values))

    @functools.cached_property
    def sliced_parts(self) -> list[Part]:
        start = self.settings.calendar.start
        return [
            part
            for part in self.parts
            if part.column == self.column
            and (self.since is None or self.since < start(part.day + 1))
            and (self.until is None or start(part.day) < self.until)
        ]
