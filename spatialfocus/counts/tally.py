"""The counter: how often each term occurs at each location."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.runtime.kernels import inline_kernel, kernel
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
    of `tokens` each row holds, where rows share texts. Each of `users` is a way of telling users
    apart, by 64-bit hashes, and gets a row of bits.

    >>> from spatialfocus.text.words import tokenize
    >>> tokens, here = tokenize(["go go", "go"]), np.zeros(2, int)
    >>> tally(tokens, here).counts, tally(tokens, here, once_per=np.arange(2)).counts
    (array([[3.]]), array([[2.]]))
    """

    order = order_by(locations) if (locations[1:] < locations[:-1]).any() else slice(None)

    def ordered(values: np.ndarray | None, dtype: type) -> np.ndarray:
        return (
            np.empty(0, dtype) if values is None else np.require(values[order], dtype, ["C", "W"])
        )

    row_texts = ordered(np.arange(len(locations)) if texts is None else texts, np.int64)
    groups = ordered(once_per, np.int32)
    starts, occurrences = _sort_by(tokens.ids, tokens.offsets, row_texts, len(tokens.vocabulary))
    return Tally(
        *_merge_rows(
            starts,
            occurrences,
            ordered(locations, np.int32),
            groups,
            np.full(groups.max(initial=0) + 1, -1),
            1 + and_per_location,
            ordered(weights, np.float64),
            np.array([one[order] for one in users], np.uint64).reshape(len(users), len(locations)),
            hash_strings(tokens.vocabulary) if users else np.empty(0, np.uint64),
        )
    )


def order_by(numbers: np.ndarray) -> np.ndarray:
    """A stable `argsort` of small numbers, in linear time."""
    rows = np.arange(len(numbers) + 1)
    return _sort_by(numbers, rows, rows[:-1], int(numbers.max(initial=0)) + 1)[1]


def _sort_by(ids: np.ndarray, offsets: np.ndarray, texts: np.ndarray, size: int) -> Any:
    ids, offsets = np.require(ids, np.int32, ["C", "W"]), np.require(offsets, np.int64, ["W"])
    return _rows_by_term(ids, offsets, texts, size)


@inline_kernel
def user_bit(salted_user: np.uint64) -> np.uint32:
    return np.uint32(1) << np.uint32(mix_bits(salted_user) % np.uint64(USER_BUCKETS))


@kernel
def _rows_by_term(
    ids: np.ndarray, offsets: np.ndarray, texts: np.ndarray, term_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort of all occurrences by term, which keeps the order of the rows."""
    starts = np.zeros(term_count + 2, np.int64)
    for text in texts:
        for token in range(offsets[text], offsets[text + 1]):
            starts[ids[token] + 2] += 1
    for term in range(term_count):
        starts[term + 2] += starts[term + 1]
    rows = np.empty(starts[-1], np.int32)
    for row in range(len(texts)):
        for token in range(offsets[texts[row]], offsets[texts[row] + 1]):
            rows[starts[ids[token] + 1]] = row
            starts[ids[token] + 1] += 1
    return starts[:-1], rows


@kernel
def _merge_rows(
    row_starts: np.ndarray,
    rows: np.ndarray,
    locations: np.ndarray,
    groups: np.ndarray,
    last_entry_of_group: np.ndarray,
    count_rows: int,
    weights: np.ndarray,
    users: np.ndarray,
    term_hashes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    starts = np.zeros(len(row_starts), np.int64)
    entry_locations = np.empty(len(rows), np.int32)
    counts = np.zeros((count_rows, len(rows)))
    user_bits = np.zeros((len(users), len(rows)), np.uint32)
    entry = -1
    for term in range(len(starts) - 1):
        first, location = entry + 1, -1
        for at in range(row_starts[term], row_starts[term + 1]):
            row = np.uint32(rows[at])
            entry += locations[row] != location
            location = entry_locations[entry] = locations[row]
            weight, last = weights[row] if len(weights) else 1.0, -1
            if len(groups):
                group = np.uint32(groups[row])
                last, last_entry_of_group[group] = last_entry_of_group[group], entry
            counts[0, entry] += weight * (last < first)
            if count_rows > 1:
                counts[1, entry] += weight * (last < entry)
            for way in range(len(users)):
                user_bits[way, entry] |= user_bit(users[way, row] ^ term_hashes[term])
        starts[term + 1] = entry + 1
    return starts, entry_locations[: entry + 1], counts[:, : entry + 1], user_bits[:, : entry + 1]
