"""The fewest regions that describe a set of places.

A region is worth the share of the set that it holds, times the square of how much of the region is
in the set, above what chance would give. So only the part of a region that has data counts, and the
one country that holds all the data names nothing.
"""

from typing import NamedTuple

import numpy as np

from spatialfocus.runtime.kernels import inline_kernel, kernel

MOSTLY_NAMED = 0.65
_SHARE_BY_USES = 0.75  # a place's part in a set goes by the term's uses, and the rest by its size
_PER_NAME = 0.9  # what remains of the worth of a description for each name in it


class Nesting(NamedTuple):
    """Places, and the regions that they lie in, which are numbered finest first."""

    rows: np.ndarray  # for each place its regions, coarsest first, padded with -1
    totals: np.ndarray  # of each place
    sizes: np.ndarray  # the totals in each region
    familiarity: np.ndarray
    is_country: np.ndarray  # a country is worth naming even for a small part
    levels: np.ndarray  # the first region of each level


class _Tally(NamedTuple):
    """For each region."""

    share: np.ndarray  # of the set, that it holds and that is still unnamed
    unnamed: np.ndarray  # the totals of those places
    named: np.ndarray  # the totals of the set's other places in it
    touched: np.ndarray  # a list of the regions that hold any of the set


@kernel
def cover(
    starts: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    nesting: Nesting,
    most: int,
    least_worth: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each set's regions, largest part first; its share left unnamed; and each member's region.

    The region worth most is not always part of the best description: New York City holds most of
    "New York and New Jersey". So the choice is made again without the finest level that it used.
    """
    chosen, unnamed = np.full((len(starts) - 1, most), -1), np.zeros(len(starts) - 1)
    parts, count, everything = np.full(len(members), -1), len(nesting.sizes), nesting.totals.sum()
    tally = _Tally(np.zeros(count), np.zeros(count), np.zeros(count), np.empty(count + 1, np.int64))
    for index in range(len(starts) - 1):
        first, last = starts[index], starts[index + 1]
        own, uses = members[first:last], weights[first:last]
        totals = nesting.totals[own]
        shares = totals / totals.sum()
        if uses.sum() > 0:
            shares = _SHARE_BY_USES * uses / uses.sum() + (1 - _SHARE_BY_USES) * shares
        by_chance, best, level = min(totals.sum() / everything, 0.99), -np.inf, 0
        while level < len(nesting.levels) and last > first:
            finest = nesting.levels[level]
            regions, part, worth = _choose(
                own, shares, nesting, tally, finest, by_chance, most, least_worth
            )
            if not len(regions):
                break
            score = worth * _PER_NAME ** len(regions)
            if score > best:
                best, unnamed[index] = score, 0.0
                for at in range(len(own)):
                    parts[first + at] = part[at]
                    unnamed[index] += shares[at] * (part[at] < 0)
                for at in range(most):
                    chosen[index, at] = regions[at] if at < len(regions) else -1
            if len(regions) == 1 or score < best * _PER_NAME**2:
                break
            while level < len(nesting.levels) and nesting.levels[level] <= regions.min():
                level += 1
    return chosen, unnamed, parts


@kernel
def _choose(
    members: np.ndarray,
    shares: np.ndarray,
    nesting: Nesting,
    tally: _Tally,
    finest: int,
    by_chance: float,
    most: int,
    least_worth: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Takes the region worth most, again and again, for what is still unnamed."""
    rows, count = nesting.rows, 0
    for at, place in enumerate(members):
        for column in range(rows.shape[1]):
            region = rows[place, column]
            if region < finest:
                break
            tally.touched[count] = region
            count += tally.unnamed[region] == 0
            tally.share[region] += shares[at]
            tally.unnamed[region] += nesting.totals[place]
    part, regions, held = np.full(len(members), -1), np.empty(most, np.int64), np.zeros(most)
    rest, taken, in_all = 1.0, 0, 0.0
    while taken < most:
        best, worth = _worth_most(nesting, tally, count, by_chance)
        needed = least_worth * (0.6 if rest > 1 - MOSTLY_NAMED else 1)
        if best < 0 or (
            taken and worth < (least_worth / 5 if nesting.is_country[best] else needed)
        ):
            break
        regions[taken] = best
        held[taken] = _take(best, members, shares, part, nesting, tally, finest)
        rest -= held[taken]
        in_all += worth
        taken = _settle(regions, held, taken, members, shares, part, nesting)
    for region in tally.touched[:count]:
        tally.share[region] = tally.unnamed[region] = tally.named[region] = 0.0
    return regions[:taken], part, in_all


@kernel
def _worth_most(nesting: Nesting, tally: _Tally, count: int, by_chance: float) -> tuple[int, float]:
    best, most = -1, 0.0
    for region in tally.touched[:count]:
        if tally.share[region] > 1e-9:
            fill = tally.unnamed[region] / (nesting.sizes[region] - tally.named[region])
            fill = max((fill - by_chance) / (1 - by_chance), 1e-3 * fill)
            # The last factor gives a tie to the finer region.
            worth = (
                tally.share[region] * fill**2 * nesting.familiarity[region] * (1 - 1e-9 * region)
            )
            if worth > most:
                best, most = region, worth
    return best, most


@kernel
def _take(
    best: int,
    members: np.ndarray,
    shares: np.ndarray,
    part: np.ndarray,
    nesting: Nesting,
    tally: _Tally,
    finest: int,
) -> float:
    """Gives a region the unnamed members in it, and returns their share."""
    gained = 0.0
    for at, place in enumerate(members):
        if part[at] < 0 and _lies_in(nesting.rows, place, best):
            part[at] = best
            gained += shares[at]
            for column in range(nesting.rows.shape[1]):
                region = nesting.rows[place, column]
                if region < finest:
                    break
                tally.share[region] -= shares[at]
                tally.unnamed[region] -= nesting.totals[place]
                tally.named[region] += nesting.totals[place]
    return gained


@kernel
def _settle(
    regions: np.ndarray,
    held: np.ndarray,
    newest: int,
    members: np.ndarray,
    shares: np.ndarray,
    part: np.ndarray,
    nesting: Nesting,
) -> int:
    """The newest region takes in those within it, and its place by size. Gives how many remain."""
    best, gained, kept = regions[newest], held[newest], 0
    for earlier in range(newest):
        within = 0.0
        for at, place in enumerate(members):
            if part[at] == regions[earlier] and _lies_in(nesting.rows, place, best):
                within += shares[at]
        if within > 0.9 * held[earlier]:
            gained += held[earlier]
            for at in range(len(part)):
                if part[at] == regions[earlier]:
                    part[at] = best
        else:
            regions[kept], held[kept] = regions[earlier], held[earlier]
            kept += 1
    regions[kept], held[kept] = best, gained
    for at in range(kept, 0, -1):
        if held[at - 1] < held[at]:
            regions[at - 1], regions[at] = regions[at], regions[at - 1]
            held[at - 1], held[at] = held[at], held[at - 1]
    return kept + 1


@inline_kernel
def _lies_in(rows: np.ndarray, place: int, region: int) -> bool:
    column = 0
    while column < rows.shape[1] - 1 and rows[place, column] > region:
        column += 1
    return rows[place, column] == region
