"""Finding the cells where a few users, back day after day, make most of a term's count."""

from dataclasses import replace

import numpy as np

from spatialfocus.counting.matrix import TermCounts
from spatialfocus.counting.tally import USER_BUCKETS

_USUAL_FACTOR = 1.75


def discount_repeats(counts: TermCounts) -> TermCounts:
    """The counts, with any well above what their users usually give cut down to that."""
    if counts.user_bits is None:
        return counts
    buckets = counts.users.astype(float)
    countable = buckets <= USER_BUCKETS * 3 // 4
    # Linear counting: the number of users that fills so many buckets, on average.
    users = np.log1p(-np.where(countable, buckets, 1) / USER_BUCKETS) / np.log1p(-1 / USER_BUCKETS)
    # A geometric mean, so that the cells we look for hardly raise it.
    weights = users * countable
    log_sums = np.bincount(counts.rows, weights * np.log(counts.counts / users), len(counts))
    days_per_user = np.exp(log_sums / (np.bincount(counts.rows, weights, len(counts)) + 1))
    usual = users * np.maximum(days_per_user, 1)[counts.rows]
    flagrant = countable & (counts.counts > _USUAL_FACTOR * usual)
    if not flagrant.any():
        return counts
    return replace(counts, counts=np.where(flagrant, np.rint(usual), counts.counts))
