"""A space-time scan: the region and period in which a term most exceeds its own usual rate there.

Each region is compared with itself at other times, so a term that is always local is no event.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.model.fitter import Fitter
from spatialfocus.places.tree import NEXT, Tree, cut, group_of_cell
from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.stats.chance import Chance
from spatialfocus.stats.in_time import chance_in_time

_SCORE, _REGION, _START, _END, _COUNT, _MEAN, _CONCENTRATION = range(7)
_MOST_TYPICAL_COUNTS = 2_000_000  # as terms times groups times steps
_SMALLEST_REGIONS = 256
_MIN_LIFT = 2.0
_MIN_COUNT = 5


class NestedRegions(NamedTuple):
    """Nested regions, the nodes of a tree's top: region r is the groups `first[r]:stop[r]`."""

    group_of_cell: np.ndarray
    first: np.ndarray
    stop: np.ndarray


class Scanner:
    """Scans counts by hour, in the steps between `edges`. `typical` terms show what chance is."""

    def __init__(
        self, fitter: Fitter, totals: TermCounts, typical: TermCounts, edges: np.ndarray
    ) -> None:
        self._rank, self._edges, steps = fitter.rank, edges, len(edges) - 1
        self._regions, self._lengths = nested_regions(fitter.tree), period_lengths(steps)
        self.log_looks = math.log(len(self._regions.first) * (steps - self._lengths + 1).sum())
        self._totals = running_sums(self._regions, steps, *self._entries(totals)[1:])
        by_group = self._by_group(totals)[0]
        self._squares = np.cumulative_sum(by_group.sum(axis=1) ** 2, include_initial=True)
        most = np.argsort(-typical.term_totals, kind="stable")[
            : _MOST_TYPICAL_COUNTS // by_group.size + 1
        ]
        self._chance = chance_in_time(self._by_group(typical.take(most)), by_group, fitter.chance)

    def scan(
        self, counts: TermCounts, least: float
    ) -> Iterator[tuple[int, float, slice, int, int]]:
        """The number, score, places, first step and end of each term that scores over `least`.

        A score is a likelihood ratio in nats, as far as the model of chance bears it out.
        """
        regions, chance = self._regions, self._chance
        events = _scan(
            regions, self._totals, self._squares, self._lengths, *self._entries(counts), chance
        )
        terms = np.flatnonzero(events[:, _SCORE] > least)
        tails = chance.upper_tail(*events[terms, _COUNT:].T)
        scores = np.minimum(events[terms, _SCORE], -np.log(np.maximum(tails, 1e-300)))
        scores = np.where(tails > 1e-300, scores, events[terms, _SCORE])
        for term, score in zip(
            terms[scores > least].tolist(), scores[scores > least].tolist(), strict=True
        ):
            region, start, end = events[term, _REGION:_COUNT].astype(int).tolist()
            places = np.searchsorted(
                regions.group_of_cell, [regions.first[region], regions.stop[region]]
            )
            yield term, score, slice(*places), start, end

    def _entries(self, counts: TermCounts) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        inside = (counts.layers >= self._edges[0]) & (counts.layers < self._edges[-1])
        counts = counts if inside.all() else counts.select(inside)
        steps = np.searchsorted(self._edges, counts.layers, "right") - 1
        return counts.starts, steps, self._rank[counts.cells], counts.counts

    def _by_group(self, counts: TermCounts) -> np.ndarray:
        """By term, smallest region and step."""
        starts, steps, cells, values = self._entries(counts)
        shape = len(counts), self._regions.stop[0], len(self._edges) - 1
        terms = np.repeat(np.arange(len(counts)), np.diff(starts))
        index = (terms * shape[1] + self._regions.group_of_cell[cells]) * shape[2] + steps
        return np.bincount(index, values, math.prod(shape)).reshape(shape).astype(float)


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


@kernel
def _scan(
    regions: NestedRegions,
    totals: np.ndarray,
    squares: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    layers: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
    chance: Chance,
) -> np.ndarray:
    """Each term's best event. `squares` is the running sum of the groups' squared totals."""
    steps, clump = totals.shape[1] - 1, chance.unit * chance.clump
    events = np.zeros((len(starts) - 1, _CONCENTRATION + 1))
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
                    concentration = (squares[stop] - squares[first]) / all_queries**2
                    concentration *= 1 / length + 1 / (steps - length)
                    score /= clump + chance.kappa * concentration * all_hits * share * (1 - share)
                    if score > event[_SCORE]:
                        event[_SCORE], event[_REGION] = score, region
                        event[_START], event[_END] = start, start + length
                        event[_COUNT], event[_CONCENTRATION] = count, concentration
                        event[_MEAN] = (others + clump / 2) * share / (1 - share)
    return events
