"""Counts whose vocabulary is read once, for all the analyses of a report."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Self

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.view import View


class _RememberingView(View):
    def __init__(self, counts: Counts) -> None:
        self._vocabularies: dict[float, list[TermCounts]] = {}
        super().__init__(counts)

    def vocabulary(self, min_count: float) -> Iterator[TermCounts]:
        if min_count not in self._vocabularies:
            self._vocabularies[min_count] = list(super().vocabulary(min_count))
        return iter(self._vocabularies[min_count])


@dataclass(frozen=True)
class ReadOnce(Counts):
    """Every copy shares the one view by cell, so these counts must not be sliced."""

    shared: View = field(kw_only=True)

    @classmethod
    def of(cls, counts: Counts) -> Self:
        return cls(
            **{f.name: getattr(counts, f.name) for f in fields(counts)},
            shared=_RememberingView(counts),
        )

    @property
    def by_cell(self) -> View:
        return self.shared
