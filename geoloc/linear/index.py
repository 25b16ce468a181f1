"""A sorted list of feature keys that takes little more than two bytes a key."""

from dataclasses import dataclass

import numpy as np

from spatialfocus.parallel import kernel


@dataclass(frozen=True)
class KeyIndex:
    """Keys that start with the bits `b` are numbers `starts[b]:starts[b + 1]` of the list.

    Of the rest of a key only 16 bits are kept, in `checks`. So an absent key is found by mistake
    once in 65,536 times for every key in its bucket.
    """

    starts: np.ndarray
    checks: np.ndarray

    @classmethod
    def build(cls, keys: np.ndarray, per_bucket: int) -> "KeyIndex":
        """Index sorted keys, which may repeat."""
        bits = min(max((len(keys) // per_bucket).bit_length(), 1), 28)
        sizes = np.bincount((keys >> (64 - bits)).view(np.int64), minlength=1 << bits)
        # One spare check lets a search read a bucket's first place without asking if it has one.
        checks = np.append((keys >> (48 - bits)).astype(np.uint16), np.uint16(0))
        return cls(frozen(np.r_[0, np.cumsum(sizes)].astype(np.uint32)), frozen(checks))

    def __len__(self) -> int:
        return len(self.checks) - 1

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each key first is in the list, and how many times it is there."""
        first, counts = np.empty((2, len(keys)), np.int32)
        _find(
            self.starts, self.checks, (len(self.starts) - 1).bit_length() - 1, keys, first, counts
        )
        return first, counts


def frozen(array: np.ndarray) -> np.ndarray:
    """Read-only, as in an opened model, so that kernels are compiled once for both."""
    array.flags.writeable = False
    return array


@kernel
def _find(
    starts: np.ndarray,
    checks: np.ndarray,
    bits: int,
    keys: np.ndarray,
    first: np.ndarray,
    counts: np.ndarray,
) -> None:
    # Two loops with no branch to mispredict, so that the processor overlaps the cache misses.
    for number in range(len(keys)):
        bucket = keys[number] >> np.uint64(64 - bits)
        first[number], counts[number] = starts[bucket], starts[bucket + np.uint64(1)]
    for number in range(len(keys)):
        check = np.uint16(keys[number] >> np.uint64(48 - bits))
        first[number] += (first[number] < counts[number]) & (checks[first[number]] < check)
    for number in range(len(keys)):
        check = np.uint16(keys[number] >> np.uint64(48 - bits))
        at, stop = np.int64(first[number]), counts[number]
        while (at < stop) & (checks[at] < check):
            at += 1
        end = at
        while (end < stop) & (checks[end] == check):
            end += 1
        first[number], counts[number] = at, end - at
