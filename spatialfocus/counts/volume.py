"""How much each place searches: its users' distinct searches, so that paging adds nothing."""

import numpy as np

from spatialfocus.runtime.kernels import lean_kernel

# Beyond this, in a day or in an hour, it is a script or a shared machine rather than a person.
MOST_SEARCHES = 25


def count_searches(visits: np.ndarray, slots: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Two rows with a count for each slot: of searches new to their day, and new to their hour."""
    counts = np.zeros((2, slots.max() + 1), np.int64)
    latest, today = np.full(visits.max() + 1, -1, np.int32), np.zeros(visits.max() + 1, np.uint8)
    _count_searches(visits, slots, queries, latest, np.empty(len(visits), np.int32), today, counts)
    return counts


@lean_kernel
def _count_searches(
    visits: np.ndarray,
    slots: np.ndarray,
    queries: np.ndarray,
    latest: np.ndarray,
    previous: np.ndarray,
    today: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A visit's counted rows are a list that starts at `latest` and goes on through `previous`."""
    for row in range(len(visits)):
        visit, slot = visits[row], slots[row]
        other, this_hour, is_new = latest[visit], 0, True
        while other >= 0 and this_hour < MOST_SEARCHES:
            same = queries[other] == queries[row]
            is_new &= not same
            if slots[other] == slot:
                this_hour += MOST_SEARCHES if same else 1
            other = previous[other]
        if this_hour < MOST_SEARCHES:
            previous[row], latest[visit] = latest[visit], row
            counts[1, slot] += 1
            if is_new and today[visit] < MOST_SEARCHES:
                today[visit] += 1
                counts[0, slot] += 1
