"""A sorted list of feature keys that takes little more than two bytes a key."""

from dataclasses import dataclass

import numpy as np

from geoloc.linear.prefetch import AHEAD, prefetch
from spatialfocus.runtime.kernels import lean_kernel

_AT_ONCE = 4


@dataclass(frozen=True)
class KeyIndex:
    """Keys that start with the bits `b` are numbers `starts[b]:starts[b + 1]` of the list.

    Of the rest of a key only 16 bits are kept, in `checks`. So an absent key is found by mistake
    once in 65,536 times for every key in its bucket.
    """

    starts: np.ndarray
    checks: np.ndarray

    @classmethod
    def build(cls, keys: np.ndarray, per_bucket: int) -> KeyIndex:
        """Index sorted keys, which may repeat."""
        bits = min(max((len(keys) // per_bucket).bit_length(), 1), 28)
        sizes = np.bincount((keys >> (64 - bits)).view(np.int64), minlength=1 << bits)
        checks = np.zeros(len(keys) + _AT_ONCE, np.uint16)  # a search may read past the end
        checks[: len(keys)] = keys >> (48 - bits)
        return cls(frozen(np.r_[0, np.cumsum(sizes)].astype(np.uint32)), frozen(checks))

    def __len__(self) -> int:
        return len(self.checks) - _AT_ONCE

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Where each key first is in the list, or the list's length if it is absent."""
        return self._search(keys)[0]

    def find_all(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `find`, and how many times each key is there."""
        places, counts = self._search(keys)
        _count_repeats(self.checks, places, counts)
        return places, counts

    def _search(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, stops = np.empty((2, len(keys)), np.uint32)
        bits = (len(self.starts) - 1).bit_length() - 1
        _find(self.starts, self.checks, bits, keys, places, stops)
        return places, stops


def frozen(array: np.ndarray) -> np.ndarray:
    """Read-only, as in an opened model, so that kernels are compiled once for both."""
    array.flags.writeable = False
    return array


@lean_kernel
def _find(
    starts: np.ndarray,
    checks: np.ndarray,
    bits: int,
    keys: np.ndarray,
    places: np.ndarray,
    stops: np.ndarray,
) -> None:
    last = len(keys) - 1
    for number in range(len(keys)):
        prefetch(starts, 4 * np.int64(keys[min(number + 2 * AHEAD, last)] >> np.uint64(64 - bits)))
        bucket = keys[number] >> np.uint64(64 - bits)
        places[number], stops[number] = starts[bucket], starts[bucket + np.uint64(1)]
    absent = np.uint64(len(checks) - _AT_ONCE)
    for number in range(len(keys)):
        prefetch(checks, 2 * np.int64(places[min(number + AHEAD, last)]))
        check = np.uint16(keys[number] >> np.uint64(48 - bits))
        at, stop, lower = np.uint64(places[number]), np.uint64(stops[number]), _AT_ONCE
        while lower == _AT_ONCE:
            lower = 0
            for ahead in range(_AT_ONCE):
                place = at + np.uint64(ahead)
                lower += (place < stop) & (checks[place] < check)
            at += np.uint64(lower)
        places[number] = at if (at < stop) & (checks[at] == check) else absent


@lean_kernel
def _count_repeats(checks: np.ndarray, places: np.ndarray, stops: np.ndarray) -> None:
    """Replace the end of each key's bucket with the number of the key's places."""
    for number in range(len(places)):
        prefetch(checks, 2 * np.int64(places[min(number + AHEAD, len(places) - 1)]))
        first = end = np.int64(places[number])
        while end < stops[number] and checks[end] == checks[first]:
            end += 1
        stops[number] = end - first
