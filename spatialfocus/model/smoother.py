"""A term's rate in every place, with no assumed shape, and the home that those rates give it.

The rate is the mean over a forest of what each tree makes of the term (`halving.py`).
"""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.view import View
from spatialfocus.model.forest import (
    CONCENTRATION,
    FIRST,
    SECOND_CHILD,
    STOP,
    TOTAL,
    Forest,
    grow_forest,
    reweigh,
)
from spatialfocus.model.halving import (
    COUNT,
    CUT,
    LIFT,
    NODE,
    UNSEEN_LIFT,
    USERS,
    Term,
    Visits,
    add_to_entries,
    room_for_visits,
    visit_tree,
)
from spatialfocus.places.divisions import division_numbers
from spatialfocus.places.tree import build_tree
from spatialfocus.privacy import Floor
from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel
from spatialfocus.runtime.vector_math import log
from spatialfocus.stats.chance import FEW_PLACES, LEAST_LIFT, Chance
from spatialfocus.stats.evidence import weigh_evidence, weigh_scatter
from spatialfocus.stats.repeats import districts_of, without_habits

# A home is looked for where some tree gives at least this lift, which spares most of the map.
_WORTH_ADDING = 0.5
_BLEND = 0.15
_CORE_SHARE, _CORE_LIFT = 0.3, 15.0
_LEVELS, _LEVELS_PER_LOG = 96, 8
_LOCALITY, _GAIN, _EVIDENCE, _HOME_TOTAL = range(4)
_SCORE, _TREE, _NODE = range(3)


@dataclass(frozen=True)
class Shapes:
    """What the smoother makes of each term. Its home is `members[starts[t]:starts[t + 1]]`.

    `gain` is in nats over a constant rate, with each occurrence predicted from the others.
    `evidence` is that of its most telling region, less the cost of having looked for one. `count`
    is without a few users' habits, and `at_home` is for each of the terms' entries.
    """

    locality: np.ndarray
    gain: np.ndarray
    evidence: np.ndarray
    home_total: np.ndarray
    count: np.ndarray
    home_count: np.ndarray
    at_home: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    member_counts: np.ndarray

    def home(self, term: int) -> np.ndarray:
        return self.members[self.starts[term] : self.starts[term + 1]]


class _Ground(NamedTuple):
    """`clump` and `kappa` are the noise to smooth away, and `floor` the users that a cut needs."""

    forest: Forest
    totals: np.ndarray
    chance: Chance
    clump: float
    kappa: float
    floor: float


class _Entries(NamedTuple):
    starts: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    users: np.ndarray


class Smoother:
    """Smooths terms on these places. A rate never gives away a count that is under the floor."""

    def __init__(self, cells: Cells, chance: Chance, floor: Floor) -> None:
        forest = grow_forest(cells.vectors, cells.totals, division_numbers(cells.vectors))
        tree, order = build_tree(cells.vectors)
        self._districts = districts_of(tree)[np.argsort(order)]
        # Small clumps are mostly people who come back, and so do tell of a place's rate.
        clump, kappa = chance.unit * max(chance.clump - 1, 1), chance.kappa
        if len(cells) <= FEW_PLACES:
            clump, kappa = chance.unit * math.sqrt(chance.clump), 0.0  # the rest is geography
        self._ground = _Ground(
            forest, cells.totals, chance, clump, kappa, max(floor.users - 1e-6, 1e-9)
        )

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.cells, Chance.of(view), view.floor)

    def with_totals(self, totals: np.ndarray) -> Self:
        """The same places under other totals, such as a window's. They may be 0."""
        other, totals = copy.copy(self), np.maximum(totals, 1e-9 * totals.mean())
        other._ground = self._ground._replace(
            forest=reweigh(self._ground.forest, totals), totals=totals
        )
        return other

    def rates(self, counts: TermCounts) -> np.ndarray:
        """The rate of each term in each place."""
        rates = np.zeros((len(counts), len(self._ground.totals)))
        _fill_rates(self._ground, self._entries(counts), self._room(), rates)
        return np.minimum(rates, 1, out=rates)

    def shapes(self, counts: TermCounts, tested: np.ndarray | None = None) -> Shapes:
        """Only the `tested` terms get their evidence, which costs a pass over all places."""
        tested = np.zeros(len(counts), bool) if tested is None else tested
        found, starts = np.zeros((_HOME_TOTAL + 1, len(counts))), np.zeros(len(counts) + 1, int)
        room = len(counts) * len(self._ground.totals)  # mostly never touched
        members, weights = np.empty(room, np.int32), np.empty(room)
        entries, at_home = self._entries(counts), np.zeros(len(counts.cells), bool)
        _fill_shapes(
            self._ground, entries, self._room(), tested, found, at_home, starts, members, weights
        )
        count, inside = (
            np.bincount(counts.rows, entries.counts * x, len(counts)) for x in (1, at_home)
        )
        locality, gain, evidence, total = found
        members, weights = members[: starts[-1]].copy(), weights[: starts[-1]].copy()
        return Shapes(
            locality, gain, evidence, total, count, inside, at_home, starts, members, weights
        )

    def zones(self, count: int) -> np.ndarray:
        """Each place's zone, of `count` compact ones of like size that keep to borders."""
        links, sums = self._ground.forest.links[0], self._ground.forest.sums[0]
        inner = np.flatnonzero(links[:, SECOND_CHILD])
        opened = inner[np.argsort(-sums[inner, TOTAL], kind="stable")[: count - 1]]
        edges = np.sort(links[links[opened, SECOND_CHILD], FIRST])
        return np.searchsorted(edges, self._ground.forest.rank[0], "right")

    def _entries(self, counts: TermCounts) -> _Entries:
        steady = without_habits(counts, self._districts).counts
        users = np.minimum(counts.users, steady)
        return _Entries(counts.starts, counts.cells.astype(np.uint32), steady, users)

    def _room(self) -> Visits:
        return room_for_visits(len(self._ground.totals))


@kernel
def _term(ground: _Ground, entries: _Entries, row: int) -> Term:
    own, clump = (
        slice(entries.starts[row], entries.starts[row + 1]),
        ground.clump,
    )
    return Term(
        entries.places[own],
        entries.counts[own],
        entries.users[own],
        clump,
        ground.kappa,
        ground.floor,
    )


@lean_kernel
def _smooth(
    ground: _Ground,
    term: Term,
    visits: Visits,
    least: float,
    lifts: np.ndarray,
    unseen: np.ndarray,
    region: np.ndarray,
    scanning: bool,
) -> float:
    """Add the trees' lifts above `least` to the places', and their unseen lifts to the entries'.

    If `scanning`, `region` gets the node that most exceeds chance. Returns the overall rate.
    """
    forest, numbers, amounts = ground.forest, visits.numbers, visits.amounts
    rate = region[_SCORE] = 0.0
    for tree in range(len(forest.order)):
        links, order, sums = forest.links[tree], forest.order[tree], forest.sums[tree]
        made = visit_tree(forest, tree, term, visits)
        whole = amounts[0, COUNT]
        rate = whole / sums[0, TOTAL]
        for visit in range(made):
            node, count = numbers[visit, NODE], amounts[visit, COUNT]
            if numbers[visit, CUT] < 0:
                add_to_entries(visits, visit, UNSEEN_LIFT, unseen)
                if amounts[visit, LIFT] > least:
                    lift = amounts[visit, LIFT] / len(forest.order)
                    for place in order[links[node, FIRST] : links[node, STOP]]:
                        lifts[place] += lift
            mean = rate * sums[node, TOTAL]
            if scanning and count > mean and amounts[visit, USERS] >= term.floor:
                spread = term.clump + ground.chance.kappa * count * sums[node, CONCENTRATION]
                score = _two_level_gain(count, mean, whole) / spread
                if score > region[_SCORE]:
                    region[_SCORE], region[_TREE], region[_NODE] = score, tree, node
    return rate


@inline_kernel
def _two_level_gain(count: float, mean: float, whole: float) -> float:
    """The Poisson gain of a rate of its own for a region, or 0 if that rate would not matter."""
    rest, rest_mean = max(whole - count, 1e-9), max(whole - mean, 1e-9)
    if count * rest_mean < LEAST_LIFT * rest * mean:
        return 0.0
    return count * log(count / mean) + rest * log(rest / rest_mean)


@inline_kernel
def _with_own_count(term: Term, lift: float, count: float, mean: float) -> float:
    """A place's own factor on top of the smooth lift, as far as its count shows it."""
    return lift * (term.clump + term.kappa * count) / (term.clump + term.kappa * mean * lift)


@kernel
def _fill_rates(
    ground: _Ground,
    entries: _Entries,
    visits: Visits,
    rates: np.ndarray,
) -> None:
    unseen, region = np.zeros(len(ground.totals)), np.zeros(3)
    for row in range(len(rates)):
        term, lifts = _term(ground, entries, row), rates[row]
        rate = _smooth(ground, term, visits, 0.0, lifts, unseen, region, False)
        for entry in range(len(term.places)):
            place = term.places[entry]
            if term.users[entry] >= term.floor:
                mean = rate * ground.totals[place]
                lifts[place] = _with_own_count(term, lifts[place], term.counts[entry], mean)
        for place in range(len(lifts)):
            lifts[place] *= rate


@kernel
def _fill_shapes(
    ground: _Ground,
    entries: _Entries,
    visits: Visits,
    tested: np.ndarray,
    found: np.ndarray,
    at_home: np.ndarray,
    home_starts: np.ndarray,
    members: np.ndarray,
    member_counts: np.ndarray,
) -> None:
    totals, size = ground.totals, len(ground.totals)
    lifts, unseen, region, levels = (
        np.empty(size),
        np.empty(size),
        np.zeros(3),
        np.empty((2, _LEVELS)),
    )
    hits = np.zeros(size)
    for row in range(len(tested)):
        term = _term(ground, entries, row)
        lifts[:], unseen[: len(term.places)], levels[:] = 0.0, 0.0, 0.0
        rate = _smooth(ground, term, visits, _WORTH_ADDING, lifts, unseen, region, tested[row])
        # An occurrence is ranked by the rate that the others give it, so noise adds nothing.
        whole = 0.0
        for entry in range(len(term.places)):
            count, lift = term.counts[entry], unseen[entry] / len(ground.forest.order)
            whole, found[_GAIN, row] = whole + count, found[_GAIN, row] + count * log(lift)
            found[_LOCALITY, row] += count * _above(lift)
            if lift > 1:
                levels[0, _level(lift)] += count
        for place in range(size):
            if lifts[place] > 1 - _BLEND:
                found[_LOCALITY, row] -= rate * totals[place] * _above(lifts[place])
            if lifts[place] > 1:
                levels[1, _level(lifts[place])] += rate * totals[place]
        least = _least_lift_at_home(levels, whole)
        found[_LOCALITY, row] = max(found[_LOCALITY, row], 0.0) / max(whole, 1e-300)
        end = home_starts[row]
        for entry in range(len(term.places)):
            hits[term.places[entry]] = term.counts[entry]
        for place in range(size):
            if lifts[place] > least:
                members[end], member_counts[end], end = place, hits[place], end + 1
                found[_HOME_TOTAL, row] += totals[place]
        home_starts[row + 1] = end
        for entry in range(len(term.places)):
            at_home[entries.starts[row] + entry] = lifts[term.places[entry]] > least
        if tested[row]:
            found[_EVIDENCE, row] = _evidence(ground, hits, region, rate)
        for place in term.places:
            hits[place] = 0.0


@lean_kernel
def _least_lift_at_home(levels: np.ndarray, whole: float) -> float:
    """Where to cut the levels of lift, which have counts and means, for the best two rates.

    A city's name is at home in the city, though the rest of its country uses it too. So a core
    that has much of the count, at a far higher rate than the rest of the home, is taken instead.
    """
    best, edge, home_count, home_mean = 0.0, np.inf, 0.0, 0.0
    count = mean = 0.0
    for level in range(_LEVELS - 1, -1, -1):
        count, mean = count + levels[0, level], mean + levels[1, level]
        gain = _two_level_gain(count, mean, whole) if count > mean > 0 else 0.0
        if gain > best:
            best, edge, home_count, home_mean = gain, level, count, mean
    best = count = mean = 0.0
    for level in range(_LEVELS - 1, -1, -1):
        count, mean = count + levels[0, level], mean + levels[1, level]
        if 0 < mean < home_mean and count >= _CORE_SHARE * whole:
            gain = _two_level_gain(count, mean * home_count / home_mean, home_count)
            if (
                gain > best
                and count * (home_mean - mean) >= _CORE_LIFT * (home_count - count) * mean
            ):
                best, edge = gain, level
    return math.exp(edge / _LEVELS_PER_LOG)


@inline_kernel
def _above(lift: float) -> float:
    """Whether a lift is above 1, blended so that one occurrence cannot flip a large place."""
    return min(max(0.5 + (lift - 1) / (2 * _BLEND), 0.0), 1.0)


@inline_kernel
def _level(lift: float) -> int:
    return min(int(log(lift) * _LEVELS_PER_LOG), _LEVELS - 1)


@kernel
def _evidence(ground: _Ground, hits: np.ndarray, region: np.ndarray, rate: float) -> float:
    """Minus the log of a p-value, for the best of all regions, or the scatter of a few places."""
    totals, forest, tree, node = (
        ground.totals,
        ground.forest,
        int(region[_TREE]),
        int(region[_NODE]),
    )
    evidence = weigh_scatter(hits, totals, ground.chance) if len(totals) <= FEW_PLACES else 0.0
    log_looks = math.log(forest.order.size)
    if region[_SCORE] <= log_looks / 4:
        return evidence
    places = forest.order[tree, forest.links[tree, node, FIRST] : forest.links[tree, node, STOP]]
    whole, total, inside = forest.sums[tree, 0, TOTAL], forest.sums[tree, node, TOTAL], 0.0
    for place in places:
        inside += hits[place]
    log_rates = np.empty(len(totals))
    log_rates[:] = math.log((max(rate * whole - inside, 0.0) + 0.5) / (whole - total))
    for place in places:
        log_rates[place] = math.log(inside / total)
    return max(evidence, weigh_evidence(hits, totals, log_rates, ground.chance)[0] - log_looks)
