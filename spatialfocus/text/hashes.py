"""Hashes of strings, and numbering by them."""

from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel
from spatialfocus.text.utf8 import utf8_buffers


def hash_strings(strings: pa.Array, *, ignore_spaces: bool = False) -> np.ndarray:
    """A 64-bit hash of each string. Stored files rely on it, so it can never change."""
    return _hash_strings(*utf8_buffers(strings), ord(" ") + 1 if ignore_spaces else 0)


def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number 64-bit keys in order of first appearance, and list them.

    On a day's 330,000 user hashes, Arrow's `dictionary_encode` and `pandas.factorize` took four
    times as long, which would add about a tenth to counting a log.

    >>> number_keys(np.array([7, -1, 7, 0]))
    (array([0, 1, 0, 2], dtype=int32), array([ 7, -1,  0]))
    """
    slots = np.zeros(2 << len(keys).bit_length(), np.uint32)
    numbers, distinct = np.empty(len(keys), np.int32), np.empty_like(keys)
    count = _number_keys(keys.view(np.uint64), slots, distinct.view(np.uint64), numbers)
    return numbers, distinct[:count]


def number_rows(*columns: Any) -> np.ndarray:
    """Number the distinct combinations of the columns that are not None, from 0."""
    numbers = None
    for column in columns:
        if column is not None:
            if isinstance(column, pa.Array):
                column = column.dictionary_encode().indices.to_numpy()
            # Adding 0 turns -0.0 into 0.0, which has other bits.
            keys = (column + 0).astype(f"{column.dtype.kind}8", copy=False).view(np.int64)
            codes = number_keys(keys)[0]
            if numbers is not None:
                codes = number_keys(numbers.astype(np.int64) << 32 | codes)[0]
            numbers = codes
    assert numbers is not None
    return numbers


def sample_of(numbers: np.ndarray) -> np.ndarray:
    """For each number from 0, a position that has it."""
    sample = np.empty(numbers.max(initial=-1) + 1, np.intp)
    sample[numbers] = np.arange(len(numbers))
    return sample


@lean_kernel
def _number_keys(
    keys: np.ndarray, slots: np.ndarray, distinct: np.ndarray, numbers: np.ndarray
) -> int:
    """A slot of the hash table holds 1 more than a number, or 0."""
    mask, count = np.uint64(len(slots) - 1), 0
    for row in range(len(keys)):
        slot = mix_bits(keys[row]) & mask
        while slots[slot] and distinct[slots[slot] - 1] != keys[row]:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            distinct[count] = keys[row]
            slots[slot] = count = count + 1
        numbers[row] = slots[slot] - 1
    return count


@inline_kernel
def mix_bits(value: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser: every bit of the result depends on every bit of `value`."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _hash_strings(content: np.ndarray, bounds: np.ndarray, lowest: int) -> np.ndarray:
    """FNV-1a of the bytes from `lowest` up, mixed."""
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for string in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(bounds[string], bounds[string + 1]):
            if content[at] >= lowest:
                value = (value ^ content[at]) * np.uint64(0x100000001B3)
        hashes[string] = mix_bits(value)
    return hashes
