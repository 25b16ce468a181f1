"""What the analyses work on: the occupied cells, and sparse counts of terms in them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialfocus.places.sphere import to_vectors
lazy from spatialfocus.places.areas import Areas


@dataclass(frozen=True)
class Cells:
    """Occupied cells, each at the mean position of its rows, with its volume as `totals`."""

    ids: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    totals: np.ndarray
    cell_size: float
    areas: Areas | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        return to_vectors(self.lat, self.lon)


@dataclass(frozen=True)
class TermCounts:
    """Term `t` has the entries `starts[t]:starts[t + 1]`, sorted by layer and then by cell.

    A layer is a step of time or a segment; plain counts have the one layer 0. `user_bits` are as
    in `Tally`, and are None where every row is a user of its own. In them, signed-out rows at one
    position are one user. In `visitor_bits` each is another; they are None if no row is signed out.
    """

    terms: list[str]
    starts: np.ndarray
    layers: np.ndarray
    cells: np.ndarray
    counts: np.ndarray
    user_bits: np.ndarray | None
    visitor_bits: np.ndarray | None = None

    @classmethod
    def from_entries(
        cls,
        terms: list[str],
        rows: np.ndarray,
        layers: np.ndarray,
        cells: np.ndarray,
        counts: np.ndarray,
        user_bits: np.ndarray | None = None,
        visitor_bits: np.ndarray | None = None,
    ) -> TermCounts:
        """Add up entries in any order, where `rows` number their terms."""
        lowest = int(layers.min()) if len(layers) else 0
        layer_count, cell_count = (
            int(layers.max(initial=0)) - lowest + 1,
            int(cells.max(initial=0)) + 1,
        )
        keys = (rows.astype(np.int64) * layer_count + (layers - lowest)) * cell_count + cells
        order = np.argsort(keys, kind="stable")
        first = np.flatnonzero(np.diff(keys[order], prepend=-1))
        kept = order[first]
        return cls(
            terms,
            np.searchsorted(rows[kept], np.arange(len(terms) + 1)),
            layers[kept].astype(np.int32),
            cells[kept].astype(np.int32),
            np.add.reduceat(counts[order].astype(float), first),
            *(
                None if bits is None else np.bitwise_or.reduceat(bits[order], first)
                for bits in (user_bits, visitor_bits)
            ),
        )

    @classmethod
    def join(cls, pieces: Sequence[TermCounts]) -> TermCounts:
        """The terms of several blocks of one view, in order."""
        lengths = np.concatenate([[0], *(np.diff(piece.starts) for piece in pieces)])
        columns: list[Any] = [
            None if same[0] is None else np.concatenate(same)
            for same in zip(*(piece._columns for piece in pieces), strict=True)
        ]
        return cls([term for piece in pieces for term in piece.terms], np.cumsum(lengths), *columns)

    def __len__(self) -> int:
        return len(self.terms)

    @functools.cached_property
    def rows(self) -> np.ndarray:
        """The term of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @property
    def term_totals(self) -> np.ndarray:
        return np.bincount(self.rows, self.counts, len(self))

    @property
    def users(self) -> np.ndarray:
        """A lower bound on the distinct users behind each entry."""
        return self.counts if self.user_bits is None else np.bitwise_count(self.user_bits)

    @property
    def term_users(self) -> np.ndarray:
        """A lower bound on the distinct users of each term."""
        return self.users_by(self.rows, len(self))

    @property
    def visitors(self) -> np.ndarray:
        """Like `users`, but each signed-out row may be another person. It is not for the floor."""
        return self.users if self.visitor_bits is None else np.bitwise_count(self.visitor_bits)

    @property
    def has_users(self) -> bool:
        return self.user_bits is not None

    def users_by(self, groups: np.ndarray, count: int) -> np.ndarray:
        """A lower bound on the users of each group of one term's entries. Group -1 is left out."""
        if self.user_bits is None:
            return np.bincount(groups + 1, self.counts, count + 1)[1:]
        bits = np.zeros(count + 1, self.user_bits.dtype)
        np.bitwise_or.at(bits, groups, self.user_bits)
        return np.bitwise_count(bits[:-1])

    def users_of(self, entries: slice | np.ndarray) -> float:
        """A lower bound on the users of some of one term's entries together."""
        if self.user_bits is None:
            return float(self.counts[entries].sum())
        return int(np.bitwise_or.reduce(self.user_bits[entries])).bit_count()

    def dense(self, term: int, cell_count: int) -> np.ndarray:
        """One term's count in every cell."""
        own = slice(self.starts[term], self.starts[term + 1])
        return np.bincount(self.cells[own], self.counts[own], cell_count)

    def take(self, terms: Sequence[int] | np.ndarray) -> TermCounts:
        """These terms, by number, in this order."""
        chosen = np.asarray(terms, np.int64)
        lengths = np.diff(self.starts)[chosen]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], lengths)
        return self._with_entries([self.terms[term] for term in chosen], starts, entries)

    def select(self, keep: np.ndarray) -> TermCounts:
        """Only the entries where `keep` is true."""
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return self._with_entries(self.terms, kept_before[self.starts], keep)

    def regroup(self, cells: np.ndarray | int, layers: np.ndarray | int = 0) -> TermCounts:
        """Add up entries under new cells and layers, given by entry. Cell -1 drops an entry."""
        cells, layers, _ = np.broadcast_arrays(cells, layers, self.counts)
        kept = replace(self, cells=cells, layers=layers).select(cells >= 0)
        return self.from_entries(self.terms, kept.rows, *kept._columns)

    @property
    def _columns(self) -> list[Any]:
        return [self.layers, self.cells, self.counts, self.user_bits, self.visitor_bits]

    def _with_entries(
        self, terms: list[str], starts: np.ndarray, entries: np.ndarray
    ) -> TermCounts:
        columns: list[Any] = [None if one is None else one[entries] for one in self._columns]
        return TermCounts(terms, starts, *columns)
