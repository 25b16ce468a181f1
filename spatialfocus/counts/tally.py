"""The counter: how often each term occurs at each location."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.runtime.kernels import inline_kernel, lean_kernel
from spatialfocus.text.hashes import hash_strings, mix_bits
from spatialfocus.text.words import Tokens

USER_BUCKETS = 32


@dataclass(frozen=True)
class Tally:
    """A terms-by-locations matrix in compressed rows, with one row of `counts` or two.

    Term `t` has the entries `starts[t]:starts[t + 1]`, in ascending order of `locations`.
    A row of `user_bits` has a bit for each of 32 buckets that an entry's users hash to, differently
    for every term. So the bits set in any union of a term's entries are a lower bound on its users.
    """

    starts: np.ndarray
    locations: np.ndarray
    counts: np.ndarray
    user_bits: np.ndarray


def tally(
    tokens: Tokens,
    locations: np.ndarray,
    *,
    once_per: np.ndarray | None = None,
    and_per_location: bool = False,
    texts: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    users: Sequence[np.ndarray] = (),
) -> Tally:
    """Count the terms of rows by location.

    Every array has a value per row, and `locations` are numbered from 0. `once_per` is the rule
    for repeats: it numbers groups of rows from 0, and a term counts once per group, at the lowest
    location where the group has it. Without it, every occurrence counts. `and_per_location` adds
    a second row of counts, in which a group counts once at each location. `texts` says which text
    of `tokens` each row holds, where rows share texts. Each of `users`, two at most, is a way of
    telling users apart, by 64-bit hashes, and gets a row of bits.

    >>> from spatialfocus.text.words import tokenize
    >>> tokens, here = tokenize(["go go", "go"]), np.zeros(2, int)
    >>> tally(tokens, here).counts, tally(tokens, here, once_per=np.arange(2)).counts
    (array([[3]], dtype=int32), array([[2]], dtype=int32))
    """

    if (locations[1:] < locations[:-1]).any():
        order: Any = order_by(locations)
    else:
        order = slice(None)
    # What the counter needs of a row lies side by side, as fetching it is most of the work.
    rows = np.empty((len(locations), 1 + len(users)), np.uint64)
    halves = rows.view(np.int32)
    halves[:, 0], halves[:, 1] = locations[order], -1 if once_per is None else once_per[order]
    for way, hashes in enumerate(users):
        rows[:, 1 + way] = hashes[order]
    texts = (np.arange(len(locations)) if texts is None else texts)[order]
    starts, occurrences = _sort_by(tokens.ids, tokens.offsets, texts, len(tokens.vocabulary))
    size = len(occurrences)
    found, bits = np.empty(size, np.int32), np.empty((len(users), size), np.uint32)
    counts = np.empty((1 + and_per_location, size), np.int32 if weights is None else float)
    _merge_rows(
        starts,
        occurrences,
        halves,
        rows,
        np.empty(0, counts.dtype) if weights is None else weights[order].astype(float),
        hash_strings(tokens.vocabulary) if users else np.empty(0, np.uint64),
        np.full(halves[:, 1].max(initial=0) + 1, -1, np.int32),
        found,
        counts,
        bits,
    )
    return Tally(starts, found[: starts[-1]], counts[:, : starts[-1]], bits[:, : starts[-1]])


def order_by(numbers: np.ndarray) -> np.ndarray:
    """A stable `argsort` of small numbers, in linear time."""
    rows = np.arange(len(numbers) + 1)
    return _sort_by(numbers, rows, rows[:-1], int(numbers.max(initial=0)) + 1)[1]


def _sort_by(
    ids: np.ndarray, offsets: np.ndarray, texts: np.ndarray, term_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each term's occurrences start, and their rows in order: a counting sort."""
    ids, offsets = np.require(ids, np.int32, ["C", "W"]), offsets.astype(np.int64, copy=False)
    tokens, starts = (ids, offsets[texts], offsets[1:][texts]), np.zeros(term_count + 2, np.int64)
    _scatter_rows(*tokens, starts[2:], np.empty(0, np.int32))
    rows = np.empty(np.cumsum(starts, out=starts)[-1], np.int32)
    _scatter_rows(*tokens, starts[1:], rows)
    return starts[:-1], rows


@inline_kernel
def user_bit(salted_user: np.uint64) -> np.uint32:
    return np.uint32(1) << np.uint32(mix_bits(salted_user) % np.uint64(USER_BUCKETS))


@lean_kernel
def _scatter_rows(
    ids: np.ndarray, firsts: np.ndarray, stops: np.ndarray, cursors: np.ndarray, rows: np.ndarray
) -> None:
    """With no room in `rows`, it only counts."""
    for row in range(len(firsts)):
        for token in range(np.uint64(firsts[row]), np.uint64(stops[row])):
            term = np.uint32(ids[token])
            if len(rows):
                rows[np.uint64(cursors[term])] = row
            cursors[term] += 1


@lean_kernel
def _merge_rows(
    starts: np.ndarray,
    occurrences: np.ndarray,
    halves: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    term_hashes: np.ndarray,
    last_entry_of_group: np.ndarray,
    locations: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
) -> None:
    """`starts` are those of the occurrences at first, and in the end those of the entries."""
    entry, stop = -1, 0
    for term in range(len(starts) - 1):
        first, location, start, stop = entry + 1, -1, stop, starts[term + 1]
        nothing: Any = 0
        once = in_each = users = visitors = nothing
        for row in occurrences[start:stop]:
            at, group = np.uint32(row), halves[np.uint32(row), 1]
            same = np.int32(halves[at, 0] == location)  # as a factor: a branch would often be wrong
            entry, location, last = entry + 1 - same, halves[at, 0], -1  # type: ignore[assignment]
            if group >= 0:
                last, last_entry_of_group[group] = last_entry_of_group[group], entry
            weight, own = weights[at] if len(weights) else 1, np.uint32(entry)
            locations[own] = location
            counts[-1, own] = in_each = in_each * same + weight * (last < entry)
            counts[0, own] = once = once * same + weight * (last < first)
            if len(bits):
                bits[0, own] = users = users * same | user_bit(rows[at, 1] ^ term_hashes[term])
            if len(bits) > 1:
                bits[1, own] = visitors = visitors * same | user_bit(
                    rows[at, 2] ^ term_hashes[term]
                )
        starts[term + 1] = entry + 1
