"""The entries of terms in one part, and adding them up over all parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.kernels import inline_kernel, lean_kernel

# The arrays of a part that hold its terms.
BY_TERM = ("terms", "hashes", "starts", "slots", "counts", "bits")
# Multiplied by a power of two, a de Bruijn number has different top bits for each.
_DE_BRUIJN = 0x077CB531
_POWER = np.argsort([(_DE_BRUIJN << power) % 2**32 >> 27 for power in range(32)])


@dataclass(frozen=True)
class Entries:
    """Terms in the order of their hashes. Term `t` has the entries `starts[t]:starts[t + 1]`.

    `bits` has no row without users, a row of user bits with them, and a second row of visitor bits
    if some are signed out.
    """

    terms: pa.Array
    hashes: np.ndarray
    starts: np.ndarray
    slots: np.ndarray
    counts: np.ndarray
    bits: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence[Entries]) -> Entries:
        if len(pieces) == 1:
            return pieces[0]
        return cls(
            pa.concat_arrays([piece.terms for piece in pieces]),
            np.concatenate([piece.hashes for piece in pieces]),
            np.cumsum(np.concatenate([[0], *(np.diff(piece.starts) for piece in pieces)])),
            np.concatenate([piece.slots for piece in pieces]),
            np.concatenate([piece.counts for piece in pieces]),
            np.concatenate([piece.bits for piece in pieces], axis=1),
        )

    def between(self, lowest: int, highest: int) -> Entries:
        first = self.hashes.searchsorted(np.uint64(lowest))
        stop = self.hashes.searchsorted(np.uint64(highest), side="right")
        starts = self.starts[first : stop + 1]
        own = slice(starts[0], starts[-1])
        terms = self.terms[first:stop], self.hashes[first:stop], starts - starts[0]
        return Entries(*terms, self.slots[own], self.counts[own], self.bits[:, own])

    def find(self, hashes: np.ndarray) -> Entries:
        """Those of some terms that are here."""
        first = self.hashes.searchsorted(hashes)
        found = first[first < self.hashes.searchsorted(hashes, side="right")]
        lengths = self.starts[found + 1] - self.starts[found]
        starts = np.cumsum(np.concatenate([[0], lengths]))
        own = np.arange(starts[-1]) + np.repeat(self.starts[found] - starts[:-1], lengths)
        terms = self.terms.take(found), self.hashes[found], starts
        return Entries(*terms, self.slots[own], self.counts[own], self.bits[:, own])

    def in_units(self, units: np.ndarray, ways: int) -> tuple[Entries, np.ndarray]:
        """The entries with each slot replaced by its unit, or left out for -1; and the terms' sums.

        The result has `ways` rows of bits or, for the kernels' sake, one row of zeros.
        """
        starts, slots = self.starts.astype(np.int64), self.slots.astype(np.int32)
        counts, sums = self.counts.astype(float), np.zeros(len(self.hashes))
        bits = np.zeros((ways or 1, len(slots)), np.uint32)
        bits[:ways] = self.bits
        _to_units(units, starts, slots, counts, bits[0], bits[-1], sums)
        own = slice(starts[-1])
        kept = slots[own].copy(), counts[own].copy(), bits[:, own].copy()
        return Entries(self.terms, self.hashes, starts, *kept), sums

    def add_up(self, rows: np.ndarray, row_count: int, unit_count: int) -> Entries:
        """Add up the terms that have the same of `rows`, in order. Row -1 is left out."""
        order = np.flatnonzero(rows >= 0)
        order = order[np.argsort(rows[order] * len(rows) + order)]
        firsts = np.searchsorted(rows[order], np.arange(row_count + 1))
        size = np.minimum(np.bincount(rows + 1, np.diff(self.starts))[1:], unit_count).sum()
        starts, units = np.zeros(row_count + 1, np.int64), np.empty(int(size), np.int32)
        counts, bits = np.empty(len(units)), np.empty((len(self.bits), len(units)), np.uint32)
        room = np.zeros(unit_count), np.zeros(unit_count, np.uint64)
        touched, pages = (np.zeros(unit_count // each + 1, np.uint32) for each in (32, 1024))
        own = self.starts, self.slots, self.counts, self.bits[0], self.bits[-1]
        _add_up(
            *own, order, firsts, *room, touched, pages, starts, units, counts, bits[0], bits[-1]
        )
        named = order[firsts[:-1]]
        terms, used = (self.terms.take(named), self.hashes[named], starts), slice(starts[-1])
        return Entries(*terms, units[used], counts[used], bits[:, used])


@lean_kernel
def _to_units(
    units: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    users: np.ndarray,
    visitors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """In place. Neighbours in one unit, as a place's hours often are, become one entry."""
    kept = first = 0
    for term in range(len(sums)):
        last, count, total, user_bits, visitor_bits = -1, 0.0, 0.0, 0, 0
        for entry in range(np.uint64(first), np.uint64(starts[term + 1])):
            unit = units[np.uint32(slots[entry])]
            if unit >= 0 and counts[entry] > 0:
                same = np.int64(unit == last)  # as a factor, since a branch would often be wrong
                kept += 1 - same  # type: ignore[assignment]
                total += counts[entry]
                count = counts[entry] + count * same
                user_bits = users[entry] | user_bits * same
                visitor_bits = visitors[entry] | visitor_bits * same
                at, last = np.uint64(kept - 1), unit
                slots[at], counts[at], users[at], visitors[at] = (
                    unit,
                    count,
                    user_bits,
                    visitor_bits,
                )
        first, starts[term + 1], sums[term] = starts[term + 1], kept, total


@lean_kernel
def _add_up(
    starts: np.ndarray,
    units: np.ndarray,
    counts: np.ndarray,
    users: np.ndarray,
    visitors: np.ndarray,
    order: np.ndarray,
    firsts: np.ndarray,
    unit_counts: np.ndarray,
    unit_bits: np.ndarray,
    touched: np.ndarray,
    pages: np.ndarray,
    new_starts: np.ndarray,
    new_units: np.ndarray,
    new_counts: np.ndarray,
    new_users: np.ndarray,
    new_visitors: np.ndarray,
) -> None:
    """A row is summed by unit, and read out in order.

    `touched` has a bit for each unit, and `pages` a bit for each of its words.
    """
    written, half = 0, np.uint64(32)
    for row in range(len(firsts) - 1):
        for term in order[firsts[row] : firsts[row + 1]]:
            for entry in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                unit = np.uint32(units[entry])
                touched[np.uint32(unit >> 5)] |= 1 << (unit & 31)
                pages[np.uint32(unit >> 10)] |= 1 << (unit >> 5 & 31)
                unit_counts[unit] += counts[entry]
                unit_bits[unit] |= np.uint64(users[entry]) | np.uint64(visitors[entry]) << half
        for page in range(len(pages)):
            words, pages[page] = np.int64(pages[page]), 0
            while words:
                word, words = 32 * page + _lowest_bit(words), words & words - 1
                left, touched[word] = np.int64(touched[word]), 0
                while left:
                    unit, left = np.uint32(32 * word + _lowest_bit(left)), left & left - 1
                    new_units[written], new_counts[written] = unit, unit_counts[unit]
                    both = unit_bits[unit]
                    new_users[written], new_visitors[written] = both, both >> half
                    unit_counts[unit] = unit_bits[unit] = 0
                    written += 1
        new_starts[row + 1] = written


@inline_kernel
def _lowest_bit(bits: np.int64) -> int:
    return _POWER[(bits & -bits) * _DE_BRUIJN >> 27 & 31]
