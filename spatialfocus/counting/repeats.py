"""Finding the cells where a few users, back day after day, make most of a term's count."""

from dataclasses import replace

import numpy as np

from spatialfocus.counting.matrix import TermCounts
from spatialfocus.counting.tally import USER_BUCKETS

# How far above the usual a cell may be, for 1 and for 5 users or more. In a term's own hub many
# users come back often, and that is no fluke.
_FACTOR_USERS, _FACTORS = (1, 5), (1.75, 4.0)
# Coming back to a story for a few hours is what people do.
_USUAL_HOURS = 2


def discount_repeats(counts: TermCounts, margin: float = 0) -> TermCounts:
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
    allowed = np.interp(users, _FACTOR_USERS, _FACTORS) * usual + margin
    flagrant = countable & (counts.counts > allowed)
    if not flagrant.any():
        return counts
    return replace(counts, counts=np.where(flagrant, np.rint(usual), counts.counts))


def discount_hours(hourly: TermCounts, period_hours: int) -> TermCounts:
    """The same for user-hours: a cell's hours are scaled down together within each period."""
    if hourly.user_bits is None:
        return hourly
    periods = hourly.regroup(hourly.cells, hourly.layers // period_hours)
    cut = discount_repeats(periods, _USUAL_HOURS)
    if cut is periods:
        return hourly
    lowest = periods.layers.min()
    shape = len(hourly), periods.layers.max() - lowest + 1, periods.cells.max() + 1
    keys = np.ravel_multi_index((periods.rows, periods.layers - lowest, periods.cells), shape)
    own = (hourly.rows, hourly.layers // period_hours - lowest, hourly.cells)
    scales = (cut.counts / periods.counts)[np.searchsorted(keys, np.ravel_multi_index(own, shape))]
    return replace(hourly, counts=hourly.counts * scales)
