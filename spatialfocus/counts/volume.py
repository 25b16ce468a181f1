"""How many people each slot has, and how much they search: paging through results adds nothing."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from spatialfocus.counts.tally import user_bit
from spatialfocus.runtime.kernels import lean_kernel
from spatialfocus.text.hashes import hash_strings

# Beyond this, in a day or in an hour, it is a script or a shared machine rather than a person.
MOST_SEARCHES = 25


def count_visits(
    visits: np.ndarray, slots: np.ndarray, queries: np.ndarray, users: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each slot's users and distinct searches, by day and by hour, and its user bits.

    Each row has a visit (a user in a place, numbered from 0), a slot and the hash of its query.
    The first row of a count has those that are new to their day, and the second new to their hour.

    >>> one = np.zeros(3, np.int32)
    >>> count_visits(one, np.array([0, 0, 1]), np.array([7, 8, 7]), [one])[1]
    array([[2, 0],
           [2, 1]])
    """
    counts = np.zeros((slots.max() + 1, 2, 2), np.int64)
    bits = np.zeros((len(users), len(counts)), np.uint32)
    latest, today = np.full(visits.max() + 1, -1, np.int32), np.zeros(visits.max() + 1, np.uint8)
    salted = np.array(users, np.uint64) ^ hash_strings(pa.array([""]))  # as in format 1
    previous = np.empty(len(visits), np.int32)
    _count_visits(visits, slots, queries, salted, latest, previous, today, counts, bits)
    return counts[:, 0].T, counts[:, 1].T, bits


@lean_kernel
def _count_visits(
    visits: np.ndarray,
    slots: np.ndarray,
    queries: np.ndarray,
    users: np.ndarray,
    latest: np.ndarray,
    previous: np.ndarray,
    today: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
) -> None:
    """A visit's counted rows are a list that starts at `latest` and goes on through `previous`."""
    for row in range(len(visits)):
        visit, slot = np.uint32(visits[row]), np.uint32(slots[row])
        other, this_hour, is_new = latest[visit], 0, True
        while other >= 0 and this_hour < MOST_SEARCHES:
            same = queries[other] == queries[row]
            is_new &= not same
            if slots[other] == slot:
                this_hour += MOST_SEARCHES if same else 1
            other = previous[other]
        if this_hour < MOST_SEARCHES:
            is_new &= today[visit] < MOST_SEARCHES
            counts[slot, 0, 0] += today[visit] == 0
            counts[slot, 0, 1] += this_hour == 0
            counts[slot, 1, 0] += is_new
            counts[slot, 1, 1] += 1
            today[visit] += is_new
            previous[row], latest[visit] = latest[visit], row
            for way in range(len(users)):
                bits[way, slot] |= user_bit(users[way, row])
