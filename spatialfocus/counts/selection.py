"""The parts that counts are kept in, and the slice of them that a question is about."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spatialfocus.counts.part import HOURS
from spatialfocus.counts.scratch import ContainerRef
from spatialfocus.counts.settings import Settings
from spatialfocus.privacy import Floor


@dataclass(frozen=True)
class Part:
    """The counts of one UTC day, or of some of its users, by the values of `column` if any."""

    day: int
    column: str | None
    entries: int
    stored: ContainerRef


@dataclass(frozen=True)
class Selection:
    """Parts, and which of their counts are meant.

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
    floor: Floor = field(default_factory=Floor)
    # Whatever must live as long as the parts do: the holder of their temporary folder.
    owner: Any = None

    @property
    def days(self) -> list[int]:
        """The UTC days that have counts, as days since 1970."""
        return sorted({part.day for part in self.sliced_parts})

    def segment_values(self) -> list[str]:
        found = {
            value
            for part in self.sliced_parts
            for value in part.stored.open().arrays["segments"].unique().tolist()
        }
        return sorted(found if self.values is None else found & set(self.values))

    @functools.cached_property
    def sliced_parts(self) -> list[Part]:
        return [
            part
            for part in self.parts
            if part.column == self.column
            and (self.since_hour is None or self.since_hour < (part.day + 1) * HOURS)
            and (self.until_hour is None or part.day * HOURS < self.until_hour)
        ]
