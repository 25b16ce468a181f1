"""A part of the counts: one day's, or those of a share of its users. See docs/formats.md.

A *slot* is a place and an hour that has rows. A term has an *entry* for each slot that it is in.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.counts import first_format
from spatialfocus.counts.entries import BY_TERM, Entries
from spatialfocus.counts.packing import Packed
from spatialfocus.counts.scratch import ContainerRef
from spatialfocus.runtime.files import COUNTS_KIND

KIND, VERSION = COUNTS_KIND, 2
HOURS = 24
MICRODEGREES = 10**6
_PLACES = ("cells", "position_sums", "segments")
_SLOTS = ("places", "hours", "totals", "searches", "total_bits")

type Arrays = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """`column` is the kept column whose values it tells apart, if any."""

    day: int
    column: str | None
    entries: int
    content: ContainerRef
    # Parts that are only for this run are not worth packing.
    is_stored: bool = False

    @property
    def is_first_format(self) -> bool:
        return self.content.version == 1

    def places(self) -> Arrays:
        return self.content.open(_PLACES).arrays

    def slots(self, whole_queries: bool) -> Arrays:
        if self.is_first_format:
            return first_format.slots(self.content.open().arrays, whole_queries)
        return self.content.open(_SLOTS).arrays

    def between(self, lowest: int, highest: int, hourly: bool) -> Entries:
        """The terms whose hashes lie in a range, with their hourly or their daily counts."""
        if self._packed:
            return self._packed.between(lowest, highest, hourly)
        return self._unpacked(hourly).between(lowest, highest)

    def find(self, hashes: np.ndarray, hourly: bool) -> Entries:
        """Those of some terms that the part has."""
        if self._packed:
            return self._packed.find(hashes, hourly)
        return self._unpacked(hourly).find(hashes)

    @functools.cached_property
    def _packed(self) -> Packed | None:
        if self.is_first_format or not self.is_stored:
            return None
        return Packed.beside(self.content.path, self.content.open(["blocks"]))

    def _unpacked(self, hourly: bool) -> Entries:
        arrays = self.content.open().arrays
        if self.is_first_format:
            return first_format.entries(arrays, hourly)
        terms, hashes, starts, slots, counts, bits = (arrays[name] for name in BY_TERM)
        return Entries(terms, hashes, starts, slots, counts[-1 if hourly else 0], bits)
