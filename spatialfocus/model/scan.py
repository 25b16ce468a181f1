"""A space-time scan: the region and period in which a term most exceeds its own usual rate there.

Each region is compared with itself at other times, so a term that is always local is no event.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.places.tree import NEXT, Tree, cut, group_of_cell
from spatialfocus.runtime.kernels import kernel, lean_kernel

SCORE, REGION, START, END = range(4)
_SMALLEST_REGIONS = 256
_MIN_LIFT = 2.0
_MIN_COUNT = 5


class NestedRegions(NamedTuple):
    """Nested regions, the nodes of a tree's top: region r is the groups `first[r]:stop[r]`."""

    group_of_cell: np.ndarray
    first: np.ndarray
    stop: np.ndarray


def nested_regions(tree: Tree) -> NestedRegions:
    groups = cut(tree, _SMALLEST_REGIONS)
    nodes = np.arange(len(tree.links))
    first, stop = np.searchsorted(groups, nodes), np.searchsorted(groups, tree.links[:, NEXT])
    return NestedRegions(group_of_cell(tree, groups), first[stop > first], stop[stop > first])


def period_lengths(steps: int) -> np.ndarray:
    """1, 2, 3, 4, 7, 10 ... steps, leaving at least a third of the time to compare with."""
    lengths = np.unique(np.rint(1.6 ** np.arange(40))).astype(np.int64)
    return lengths[lengths <= max(2 * steps // 3, 1)]


@kernel
def running_sums(
    regions: NestedRegions, steps: int, layers: np.ndarray, cells: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The counts of all earlier groups and steps, so that any region and period is four terms."""
    sums = np.zeros((regions.stop[0] + 1, steps + 1))
    for entry in range(len(counts)):
        sums[regions.group_of_cell[cells[entry]] + 1, layers[entry] + 1] += counts[entry]
    for group in range(1, len(sums)):
        running = 0.0
        for step in range(1, steps + 1):
            running += sums[group, step]
            sums[group, step] = running + sums[group - 1, step]
    return sums


@lean_kernel
def _within(sums: np.ndarray, first: int, stop: int, start: int, end: int) -> float:
    return max(sums[stop, end] - sums[first, end] - sums[stop, start] + sums[first, start], 0.0)


@lean_kernel
def _dispersion(
    hits: np.ndarray, totals: np.ndarray, first: int, stop: int, start: int, end: int
) -> float:
    """How many times a Poisson's variance a region's rate has outside a period, shrunk to 1.

    It is judged by the changes from step to step, so that a long event's own slopes add little.
    """
    steps = hits.shape[1] - 1
    statistic = freedom = 1.0
    for step in range(steps - 1):
        count, queries = (
            _within(hits, first, stop, step, step + 2),
            _within(totals, first, stop, step, step + 2),
        )
        share = _within(totals, first, stop, step, step + 1) / (queries + 1e-300)
        if count > 0 and 0 < share < 1 and not start - 1 <= step < end:
            surplus = _within(hits, first, stop, step, step + 1) - count * share
            statistic += surplus**2 / (count * share * (1 - share))
            freedom += 1
    return max(statistic / freedom, 1.0)


@kernel
def scan(
    regions: NestedRegions,
    totals: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    layers: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Each term's best event. Its SCORE is a likelihood ratio in nats, less overdispersion."""
    steps = totals.shape[1] - 1
    events = np.zeros((len(starts) - 1, END + 1))
    for term in range(len(events)):
        own, event = slice(starts[term], starts[term + 1]), events[term]
        hits = running_sums(regions, steps, layers[own], cells[own], counts[own])
        for region in range(len(regions.first)):
            first, stop = regions.first[region], regions.stop[region]
            all_hits, all_queries = (
                _within(hits, first, stop, 0, steps),
                _within(totals, first, stop, 0, steps),
            )
            if all_hits < _MIN_COUNT:
                continue
            for length in lengths:
                for start in range(steps - length + 1):
                    count = _within(hits, first, stop, start, start + length)
                    if count < _MIN_COUNT:
                        continue
                    share = _within(totals, first, stop, start, start + length) / all_queries
                    others = max(all_hits - count, 0.0)
                    if not 0 < share < 0.9 or count * (1 - share) < _MIN_LIFT * others * share:
                        continue
                    score = count * math.log(count / (all_hits * share))
                    score += others * math.log(max(others, 1e-300) / (all_hits * (1 - share)))
                    if score > event[SCORE]:
                        score /= _dispersion(hits, totals, first, stop, start, start + length)
                    if score > event[SCORE]:
                        event[SCORE], event[REGION] = score, region
                        event[START], event[END] = start, start + length
    return events
