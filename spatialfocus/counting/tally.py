"""The counter: how often each term occurs at each location."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatialfocus.parallel import kernel
from spatialfocus.text import Tokens, hash_strings, mix_bits

USER_BUCKETS = 32


@dataclass(frozen=True)
class Tally:
    """A terms-by-locations matrix in compressed rows, with a row of `counts` per rule for repeats.

    Term `t` has the entries `starts[t]:starts[t + 1]`, in ascending order of `locations`.
    `user_bits` has a bit for each of 32 buckets that an entry's users hash to, differently for
    every term. So the bits set in any union of a term's entries are a lower bound on its users.
    """

    starts: np.ndarray
    locations: np.ndarray
    counts: np.ndarray
    user_bits: np.ndarray


def tally(
    tokens: Tokens,
    locations: np.ndarray,
    *,
    once_per: Sequence[np.ndarray] = (),
    texts: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    users: np.ndarray | None = None,
) -> Tally:
    """Count the terms of rows by location.

    Every array has a value per row. `locations` are small whole numbers. Each array of `once_per`
    is a rule for repeats: it numbers groups of rows from 0, and a term counts once per group, at
    the lowest location where the group has it. With no rule, every occurrence counts. `texts`
    says which text of `tokens` each row holds, where rows share texts. `users` are 64-bit hashes.

    >>> from spatialfocus.text import tokenize
    >>> tokens, here = tokenize(["go go", "go"]), np.zeros(2, int)
    >>> tally(tokens, here).counts, tally(tokens, here, once_per=[np.arange(2)]).counts
    (array([[3.]]), array([[2.]]))
    """
    order = np.argsort(locations, kind="stable")
    groups = np.array([group[order] for group in once_per], np.int32)
    row_texts = order if texts is None else texts[order].astype(np.int64)
    ids, offsets = (
        np.require(tokens.ids, np.int32, ["C", "W"]),
        np.require(tokens.offsets, np.int64, ["C", "W"]),
    )
    starts, rows = _rows_by_term(ids, offsets, row_texts, len(tokens.vocabulary))
    return Tally(
        *_merge_rows(
            starts,
            rows,
            locations[order].astype(np.int32),
            groups.reshape(len(once_per), len(order)),
            int(groups.max(initial=0)) + 1,
            np.empty(0) if weights is None else weights[order].astype(float),
            np.empty(0, np.uint64) if users is None else users[order],
            np.empty(0, np.uint64) if users is None else hash_strings(tokens.vocabulary),
        )
    )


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
    group_count: int,
    weights: np.ndarray,
    users: np.ndarray,
    term_hashes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rules = len(groups)
    starts = np.zeros(len(row_starts), np.int64)
    entry_locations = np.empty(len(rows), np.int32)
    counts = np.zeros((max(rules, 1), len(rows)))
    user_bits = np.zeros(len(rows) if len(users) else 0, np.uint32)
    counted_up_to = np.zeros((rules, group_count), np.int32)
    entry = -1
    for term in range(len(starts) - 1):
        for at in range(row_starts[term], row_starts[term + 1]):
            row = rows[at]
            if entry < starts[term] or entry_locations[entry] != locations[row]:
                entry += 1
                entry_locations[entry] = locations[row]
            weight = weights[row] if len(weights) else 1.0
            if rules == 0:
                counts[0, entry] += weight
            for rule in range(rules):
                if counted_up_to[rule, groups[rule, row]] <= term:
                    counted_up_to[rule, groups[rule, row]] = term + 1
                    counts[rule, entry] += weight
            if len(users):
                bucket = mix_bits(users[row] ^ term_hashes[term]) % np.uint64(USER_BUCKETS)
                user_bits[entry] |= np.uint32(1) << np.uint32(bucket)
        starts[term + 1] = entry + 1
    return starts, entry_locations[: entry + 1], counts[:, : entry + 1], user_bits[: entry + 1]
