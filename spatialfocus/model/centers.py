"""Several centers for one term: a cell takes the highest probability that any center gives it.

As in k-means, cells go to their best center and each center is refitted on its own cells. Centers
are added one at a time, so K centers start from the best K - 1 and never fit worse.
"""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spatialfocus.model.coarse import ALPHAS, surprise
from spatialfocus.model.fitter import CLUMP, EVIDENCE, FIT_COLUMNS, KAPPA, RADIUS, Fitter, as_focus
from spatialfocus.model.likelihood import (
    NO_BACKGROUND,
    Focus,
    log_likelihood,
    log_rates,
    measure,
)
from spatialfocus.model.sample import Sample, overall_rate, part_of, unpool
from spatialfocus.model.search import climb, polish, settle, unrivalled
from spatialfocus.model.uncertainty import confidence
from spatialfocus.places.tree import FIRST
from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.stats.chance import LEAST_LIFT
from spatialfocus.stats.evidence import weigh_evidence

MAX_AUTO_CENTERS = 8
MAX_CENTERS = 50
_STARTS = 3
_MAX_ROUNDS = 12
_IDLE_ROUNDS = 3
_SETTLED_NATS = 0.5
_SAME_TOTAL = 0.003
_PATIENCE = 3
# A hub's core has this share of its count, and its surroundings this share or so many places.
_CORE_OF_A_HUB, _MOST_OF_A_HUB, _LEAST_SURROUNDINGS = 0.3, 0.8, 30
_HUB_LIFT, _HUB_P_VALUE = 2.0, 0.02


@dataclass(frozen=True)
class Centers:
    """A row of `Fitter.fit` for each center, and its share of the term, largest first;
    and the center that owns each cell."""

    fits: np.ndarray
    shares: np.ndarray
    owners: np.ndarray


@dataclass(frozen=True)
class _State:
    """The centers, and for each cell the best of them and its log p."""

    foci: list[Focus]
    owners: np.ndarray
    rates: np.ndarray
    log_likelihood: float


def fit_centers(
    fitter: Fitter, hits: np.ndarray, single: np.ndarray, centers: int | None, seed: int
) -> Centers:
    """Grow the one-center fit to `centers`, or if that is None, while a center pays its penalty."""
    term = _Term(fitter, hits, np.random.default_rng(seed))
    state = term.state([as_focus(single)])
    most = min(centers or MAX_AUTO_CENTERS, len(term.whole.hits))
    if centers is None:
        state = _choose(term, state, single[EVIDENCE], most)
    while centers and len(state.foci) < most:
        state = term.polished(term.grow(state))
    if state.foci == [as_focus(single)]:
        return Centers(single[None], np.ones(1), state.owners)
    return term.describe(state)


def _choose(term: _Term, state: _State, evidence: float, most: int) -> _State:
    """The number of centers with the most evidence, less a penalty for each."""
    # BIC for a center's four parameters, and the cost of having searched for it.
    penalty = 2 * math.log(term.hits.sum() + 1) + math.log(term.fitter.looks())
    first, best, best_score, idle = state, state, evidence - penalty, 0
    # Hubs not yet found pass for noise and hide the evidence for the next, so look a little ahead.
    while len(state.foci) < most and idle < _PATIENCE and term.largest_excess(state) > penalty:
        before, state = state, term.grow(state)
        if state.log_likelihood - before.log_likelihood < penalty:
            break
        earlier, evidence = evidence, term.evidence(state)[0]
        idle = idle + 1 if evidence - earlier < penalty / 2 else 0
        if evidence - penalty * len(state.foci) > best_score:
            best, best_score = state, evidence - penalty * len(state.foci)
    if len(best.foci) == 1:
        return best
    best = term.polished(best)
    hubs = [focus for center, focus in enumerate(best.foci) if term.is_hub(best, center)]
    return best if len(hubs) == len(best.foci) else term.state(hubs) if hubs else first


class _Term:
    def __init__(self, fitter: Fitter, hits: np.ndarray, random: np.random.Generator) -> None:
        self.fitter, self.hits, self.random = fitter, hits, random
        self.whole = fitter.sample(hits)
        unpool(self.whole)
        self._room = fitter.sample(hits)._replace(masses=np.empty_like(fitter.masses))
        # Most centers stay as they are from one round to the next.
        self._rates_of = functools.lru_cache(2 * MAX_AUTO_CENTERS)(
            functools.partial(_log_rates, self.whole)
        )
        self._refitted: dict[tuple[Focus, float, int], Focus] = {}

    def state(self, foci: list[Focus]) -> _State:
        owners, rates = _highest(map(self._rates_of, foci), len(self.hits))
        return _State(foci, owners, rates, log_likelihood(self.hits, self.fitter.totals, rates))

    def evidence(self, state: _State) -> tuple[float, float, float]:
        chance = self.fitter.chance
        evidence, kappa = weigh_evidence(self.hits, self.fitter.totals, state.rates, chance)
        return evidence, kappa, chance.unit * chance.clump

    def is_hub(self, state: _State, center: int) -> bool:
        """Whether a center is a peak within its own surroundings, and a high one.

        Otherwise it stands for a plateau, such as a country that speaks the term's language.
        """
        focus, totals = state.foci[center], self.fitter.totals
        own = np.flatnonzero(state.owners == center)
        own = own[np.argsort(-(np.array(focus[:3]) @ self.fitter.tree.vectors[:, own]))]
        hits = self.hits[own]
        if not hits.sum() or focus.log_peak < math.log(LEAST_LIFT * self.hits.sum() / totals.sum()):
            return False
        most = np.searchsorted(np.cumsum(hits), _MOST_OF_A_HUB * hits.sum()) + 1
        near = own[: max(most, _LEAST_SURROUNDINGS)]
        core = own[: np.searchsorted(np.cumsum(hits), _CORE_OF_A_HUB * hits.sum()) + 1]
        if len(core) == len(near):
            return True
        count, size = self.hits[core].sum(), totals[core].sum()
        expected = size * (self.hits[near].sum() - count + 0.5) / (totals[near].sum() - size)
        concentration = (totals[core] ** 2).sum() / size**2
        p = self.fitter.chance.upper_tail(count, expected, concentration)
        return bool(count >= _HUB_LIFT * expected and p < _HUB_P_VALUE)

    def largest_excess(self, state: _State) -> float:
        """The nats that the model leaves unexplained in its worst few groups of cells."""
        return float(np.sort(self._excess(state)[1])[-3:].sum())

    def grow(self, state: _State) -> _State:
        """The best state found with one more center."""
        seeds = self._seeds(state)
        # A center that wins no cell changes nothing, which is the least that can be had.
        idle = self.state([*state.foci, seeds[0]._replace(log_peak=-60.0, alpha=ALPHAS[-1])])
        starts = []
        for seed in seeds:
            foci = [*state.foci, seed]
            nearest = _highest(np.array(foci)[:, :3] @ self.fitter.tree.vectors, len(self.hits))[0]
            starts.append(self.state(self._refit(foci, nearest)))
        best = self._alternate(max(starts, key=lambda start: start.log_likelihood))
        return max(best, idle, key=lambda one: one.log_likelihood)

    def polished(self, state: _State) -> _State:
        finer = list(state.foci)
        for center, focus in enumerate(finer):
            if len((sample := self._own(state.owners == center)).hits):
                finer[center] = polish(sample, focus)
        return max(state, self.state(finer), key=lambda one: one.log_likelihood)

    def describe(self, state: _State) -> Centers:
        owners = state.owners
        fits = np.full((len(state.foci), FIT_COLUMNS), np.nan)
        fits[:, EVIDENCE:RADIUS] = self.evidence(state)
        for center, (focus, fit) in enumerate(zip(state.foci, fits, strict=True)):
            fit[:EVIDENCE] = focus._replace(log_likelihood=state.log_likelihood)
            sample = self._own(owners == center)
            if len(sample.hits):
                unpool(sample)
                rates = _log_rates(sample, focus)
                fit[RADIUS:] = confidence(
                    sample, focus, np.empty((0, len(focus))), rates, fit[KAPPA], fit[CLUMP]
                )
        shares = np.bincount(owners, self.hits, len(fits)) / self.hits.sum()
        order = np.argsort(-shares, kind="stable")
        return Centers(self.fitter.blurred(fits[order]), shares[order], np.argsort(order)[owners])

    def _alternate(self, state: _State) -> _State:
        """Reassign and refit. That can lower the likelihood: keep the best, stop on a cycle."""
        best, seen, idle = state, {state.log_likelihood}, 0
        for _ in range(_MAX_ROUNDS):
            state = self.state(self._refit(state.foci, state.owners))
            idle = idle + 1 if state.log_likelihood < best.log_likelihood + _SETTLED_NATS else 0
            best = max(best, state, key=lambda one: one.log_likelihood)
            if idle == _IDLE_ROUNDS or state.log_likelihood in seen:
                break
            seen.add(state.log_likelihood)
        return best

    def _refit(self, foci: list[Focus], owners: np.ndarray) -> list[Focus]:
        """Each center on its own cells, unless it has been fitted on nearly the same before."""
        hits = np.bincount(owners[self.whole.hit_cells], self.whole.hits, len(foci))
        totals = np.bincount(owners, self.fitter.totals, len(foci))
        refitted = []
        for center, focus in enumerate(foci):
            if hits[center]:
                sizes = hits[center], round(math.log(totals[center]) / _SAME_TOTAL)
                if (found := self._refitted.get((focus, *sizes))) is None:
                    found = _relocate(self._own(owners == center), focus)
                    self._refitted[focus, *sizes] = self._refitted[found, *sizes] = found
                focus = found
            refitted.append(focus)
        return refitted

    def _seeds(self, state: _State) -> list[Focus]:
        """The group of cells that most exceeds the model, and others drawn by their excess."""
        expected, by_group = self._excess(state)
        groups, vectors = self.fitter.mesh.group_of_cell, self.fitter.mesh.vectors
        seeds = []
        for attempt in range(_STARTS):
            weights = (by_group + 1e-9) ** 2
            group = (
                self.random.choice(len(weights), p=weights / weights.sum())
                if attempt
                else weights.argmax()
            )
            inside = np.flatnonzero(groups == group)
            cell = inside[_surprise(self.hits[inside], expected[inside]).argmax()]
            seeds.append(_focus_at(self.whole, cell, self.hits[cell]))
            by_group[
                np.linalg.norm(vectors - vectors[group], axis=1) < 2 * self.fitter.mesh.spacing
            ] = 0
        return seeds

    def _excess(self, state: _State) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's expected count, and each group's surprise at its own."""
        starts = self.fitter.tree.links[self.fitter.mesh.nodes, FIRST]
        expected = self.fitter.totals * np.exp(state.rates)
        return expected, _surprise(*(np.add.reduceat(x, starts) for x in (self.hits, expected)))

    def _own(self, mine: np.ndarray) -> Sample:
        return part_of(self.whole, mine, self._room)


def _log_rates(sample: Sample, focus: Focus) -> np.ndarray:
    measure(sample.points, len(sample.totals), focus, sample.min_angle)
    return log_rates(sample.points, len(sample.totals), focus)


@lean_kernel
def _focus_at(sample: Sample, cell: int, hits: float) -> Focus:
    x, y, z = sample.vectors[0, cell], sample.vectors[1, cell], sample.vectors[2, cell]
    log_rate = math.log((hits + 0.5) / (sample.totals[cell] + 1))
    return Focus(x, y, z, log_rate, 1.0, NO_BACKGROUND, -math.inf)


@lean_kernel
def _relocate(sample: Sample, focus: Focus) -> Focus:
    """Climb from where the center stands, or from its strongest cell: its hub may be far off."""
    rate, strongest, most = overall_rate(sample), 0, -1.0
    for hit in range(len(sample.hits)):
        gain = surprise(sample.hits[hit], sample.totals[sample.hit_cells[hit]] * rate)
        if gain > most:
            strongest, most = hit, gain
    here = settle(sample, focus)
    there = settle(sample, _focus_at(sample, sample.hit_cells[strongest], sample.hits[strongest]))
    start = there if there.log_likelihood > here.log_likelihood else here
    return climb(sample, start, 2 * sample.min_angle, sample.min_angle, unrivalled(start))


def _highest(rows: Iterable[np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """The argmax and max of some rows, which NumPy finds slowly when they are few and long."""
    which, top = np.zeros(length, np.intp), np.full(length, -np.inf)
    for number, row in enumerate(rows):
        _overtake(row, number, which, top)
    return which, top


@lean_kernel
def _overtake(row: np.ndarray, number: int, which: np.ndarray, top: np.ndarray) -> None:
    for i in range(len(row)):
        which[i] = number if row[i] > top[i] else which[i]
        top[i] = max(top[i], row[i])


@kernel
def _surprise(hits: np.ndarray, expected: np.ndarray) -> np.ndarray:
    gains = np.empty(len(hits))
    for i in range(len(hits)):
        gains[i] = surprise(hits[i], expected[i])
    return gains
