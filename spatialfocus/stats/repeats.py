"""Finding the cells where a few users, back day after day, make most of a term's count."""

from dataclasses import replace

import numpy as np

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.tally import USER_BUCKETS
from spatialfocus.places.sphere import EARTH_RADIUS_KM
from spatialfocus.places.tree import SIZE, Tree, cut, group_of_cell
from spatialfocus.runtime.kernels import inline_kernel, lean_kernel

# How far above the usual a cell may be, for 1 and for 5 users or more. In a term's own hub many
# users come back often, and that is no fluke.
_FACTOR_USERS, _FACTORS = (1, 5), (1.75, 4.0)
# Coming back to a story for a few hours is what people do.
_USUAL_HOURS = 2
_MOST_COUNTABLE = USER_BUCKETS * 3 // 4
_DISTRICT_KM = 200
# A roamer is in so many cells, with so many times the count of all but a few buckets, and more.
_ROAMING_CELLS, _ROAMING_FACTOR, _MOST_ROAMERS, _ROAMING_MARGIN = 3, 3, 4, 5


def discount_repeats(counts: TermCounts, margin: float = 0) -> TermCounts:
    """The counts, with any well above what their users usually give cut down to that."""
    if counts.user_bits is None:
        return counts
    buckets = counts.visitors.astype(float)
    countable = (buckets <= _MOST_COUNTABLE) & (buckets > 0)
    # Linear counting: the number of users that fills so many buckets, on average.
    users = np.log1p(-np.where(countable, buckets, 1) / USER_BUCKETS) / np.log1p(-1 / USER_BUCKETS)
    # A geometric mean, so that the cells we look for hardly raise it.
    weights = users * countable
    log_sums = np.bincount(
        counts.rows, weights * np.log(np.where(countable, counts.counts, 1) / users), len(counts)
    )
    days_per_user = np.exp(log_sums / (np.bincount(counts.rows, weights, len(counts)) + 1))
    usual = users * np.maximum(days_per_user, 1)[counts.rows]
    allowed = np.interp(users, _FACTOR_USERS, _FACTORS) * usual + margin
    flagrant = countable & (counts.counts > allowed)
    if not flagrant.any():
        return counts
    return replace(counts, counts=np.where(flagrant, np.rint(usual), counts.counts))


def districts_of(tree: Tree) -> np.ndarray:
    """Each place's district, in the tree's order: ground that one person might cover."""
    wide = np.count_nonzero(tree.balls[:, SIZE] * EARTH_RADIUS_KM > _DISTRICT_KM)
    return group_of_cell(tree, cut(tree, int(wide) + 1))


def without_habits(counts: TermCounts, districts: np.ndarray) -> TermCounts:
    """The counts, less what a few users add by coming back or by moving about their districts."""
    return discount_repeats(_discount_roamers(counts, districts))


def _discount_roamers(counts: TermCounts, districts: np.ndarray) -> TermCounts:
    """The counts, with a user who turns up in cell after cell of a district left in just one."""
    if counts.user_bits is None:
        return counts
    before = counts.user_bits if counts.visitor_bits is None else counts.visitor_bits
    districts = districts[counts.cells]
    order = np.argsort(counts.rows.astype(np.int64) << 32 | districts, kind="stable")
    cleared, bits = before[order], np.empty_like(before)
    sums = np.empty(USER_BUCKETS)
    _clear_roamers(counts.starts, districts[order], counts.counts[order], cleared, sums)
    bits[order] = cleared
    left = np.minimum(counts.counts, np.bitwise_count(bits))
    return replace(counts, counts=np.where(bits == before, counts.counts, left), visitor_bits=bits)


@lean_kernel
def _clear_roamers(
    starts: np.ndarray,
    districts: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A roamer's bucket holds far more of the district's count than the other buckets do."""
    for term in range(len(starts) - 1):
        stop = starts[term]
        while stop < starts[term + 1]:
            first = stop
            while stop < starts[term + 1] and districts[stop] == districts[first]:
                stop += 1
            if stop - first >= _ROAMING_CELLS:
                _clear_district(counts[first:stop], bits[first:stop], sums)


@lean_kernel
def _clear_district(counts: np.ndarray, bits: np.ndarray, sums: np.ndarray) -> None:
    for bucket in range(USER_BUCKETS):
        sums[bucket] = 0
    for entry in range(len(bits)):
        share = counts[entry] / _set_bits(bits[entry])
        for bucket in range(USER_BUCKETS):
            sums[bucket] += share * (bits[entry] >> bucket & 1)
    for bucket in range(USER_BUCKETS):
        peers = cells = home = 0
        if sums[bucket] >= _ROAMING_MARGIN:
            for other in range(USER_BUCKETS):
                peers += _ROAMING_FACTOR * sums[other] + _ROAMING_MARGIN > sums[bucket]
        if not 0 < peers <= _MOST_ROAMERS:
            continue
        for entry in range(len(bits)):
            if bits[entry] >> bucket & 1:
                home = entry if not cells or counts[entry] > counts[home] else home
                cells += 1
        for entry in range(len(bits) if cells >= _ROAMING_CELLS else 0):
            if entry != home and _set_bits(bits[entry]) <= _MOST_COUNTABLE:
                bits[entry] &= ~(1 << bucket)


@inline_kernel
def _set_bits(bits: int) -> int:
    count = 0
    for bucket in range(USER_BUCKETS):
        count += bits >> bucket & 1
    return count


def discount_hours(hourly: TermCounts, period_hours: int, origin: int = 0) -> TermCounts:
    """The same for user-hours: a cell's hours are scaled down together within each period."""
    if hourly.user_bits is None:
        return hourly
    periods = hourly.regroup(hourly.cells, (hourly.layers - origin) // period_hours)
    cut = discount_repeats(periods, _USUAL_HOURS)
    if cut is periods:
        return hourly
    lowest = periods.layers.min()
    shape = len(hourly), periods.layers.max() - lowest + 1, periods.cells.max() + 1
    keys = np.ravel_multi_index((periods.rows, periods.layers - lowest, periods.cells), shape)
    own = (hourly.rows, (hourly.layers - origin) // period_hours - lowest, hourly.cells)
    scales = (cut.counts / periods.counts)[np.searchsorted(keys, np.ravel_multi_index(own, shape))]
    return replace(hourly, counts=hourly.counts * scales)
