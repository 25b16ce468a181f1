"""The entries of terms in one part, and adding them up over all parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.kernels import lean_kernel

# The arrays of a part that hold its terms.
BY_TERM = ("terms", "hashes", "starts", "slots", "counts", "bits")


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

        The result has `ways` rows of bits.
        """
        starts, slots = self.starts.astype(np.int64), self.slots.astype(np.int32)
        counts, sums = self.counts.astype(float), np.zeros(len(self.hashes))
        bits = np.empty((ways, len(slots)), np.uint32)
        bits[:] = self.bits
        _to_units(units, starts, slots, counts, bits, sums)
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
        room = np.zeros(unit_count), np.zeros((len(bits), unit_count), np.uint32)
        touched = np.zeros(unit_count // 32 + 1, np.uint32)
        own = self.starts, self.slots, self.counts, self.bits
        _add_up(*own, order, firsts, *room, touched, starts, units, counts, bits)
        named = order[firsts[:-1]]
        terms, used = (self.terms.take(named), self.hashes[named], starts), slice(starts[-1])
        return Entries(*terms, units[used], counts[used], bits[:, used])


@lean_kernel
def _to_units(
    units: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
    sums: np.ndarray,
) -> None:
    """In place. Neighbours in one unit, as a place's hours often are, become one entry."""
    kept = first = 0
    for term in range(len(sums)):
        last = -1
        for entry in range(first, starts[term + 1]):
            unit, count = units[slots[entry]], counts[entry]
            if unit < 0 or count <= 0:
                continue
            sums[term] += count
            is_new = unit != last
            kept += is_new
            slots[kept - 1] = last = unit
            counts[kept - 1] = count + (0 if is_new else counts[kept - 1])
            for way in range(len(bits)):
                bits[way, kept - 1] = bits[way, entry] | (0 if is_new else bits[way, kept - 1])
        first, starts[term + 1] = starts[term + 1], kept


@lean_kernel
def _add_up(
    starts: np.ndarray,
    units: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
    order: np.ndarray,
    firsts: np.ndarray,
    unit_counts: np.ndarray,
    unit_bits: np.ndarray,
    touched: np.ndarray,
    new_starts: np.ndarray,
    new_units: np.ndarray,
    new_counts: np.ndarray,
    new_bits: np.ndarray,
) -> None:
    """A row is summed by unit, and read out in order from `touched`, which has a bit for each."""
    written = 0
    for row in range(len(firsts) - 1):
        for at in range(firsts[row], firsts[row + 1]):
            for entry in range(starts[order[at]], starts[order[at] + 1]):
                unit = units[entry]
                touched[unit >> 5] |= 1 << (unit & 31)
                unit_counts[unit] += counts[entry]
                for way in range(len(bits)):
                    unit_bits[way, unit] |= bits[way, entry]
        for word in range(len(touched)):
            while touched[word]:
                lowest = np.int64(touched[word]) & -np.int64(touched[word])
                touched[word] ^= lowest
                unit = new_units[written] = 32 * word + int(math.log2(lowest) + 0.5)
                new_counts[written], unit_counts[unit] = unit_counts[unit], 0
                for way in range(len(bits)):
                    new_bits[way, written], unit_bits[way, unit] = unit_bits[way, unit], 0
                written += 1
        new_starts[row + 1] = written
