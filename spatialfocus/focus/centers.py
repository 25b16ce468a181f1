"""Several centers for one term: a cell takes the highest probability that any center gives it.

As in k-means, cells go to their best center and each center is refitted on its own cells. Centers
are added one at a time, so K centers start from the best K - 1 and never fit worse.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from spatialfocus.focus.coarse import ALPHAS
from spatialfocus.focus.dispersion import weigh_evidence
from spatialfocus.focus.evidence import independent_looks
from spatialfocus.focus.fitter import CLUMP, EVIDENCE, FIT_COLUMNS, KAPPA, RADIUS, Fitter, as_focus
from spatialfocus.focus.likelihood import (
    NO_BACKGROUND,
    Focus,
    log_likelihood,
    log_rates,
    measure,
)
from spatialfocus.focus.search import climb, polish, settle, unrivalled
from spatialfocus.focus.tree import FIRST, Sample, unpool
from spatialfocus.focus.uncertainty import confidence

MAX_AUTO_CENTERS = 8
MAX_CENTERS = 50
_STARTS = 3
_MAX_ROUNDS = 12
_SETTLED_NATS = 0.5
_PATIENCE = 3


@dataclass(frozen=True)
class Centers:
    """A row of `Fitter.fit` for each center, and its share of the term, largest first;
    and the center that owns each cell."""

    fits: np.ndarray
    shares: np.ndarray
    owners: np.ndarray


@dataclass(frozen=True)
class _State:
    foci: list[Focus]
    rates: np.ndarray  # log p by center and cell
    log_likelihood: float

    @functools.cached_property
    def owners(self) -> np.ndarray:
        return _highest(self.rates)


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
    if len(state.foci) == 1:
        return Centers(single[None], np.ones(1), state.owners)
    return term.describe(state)


def _choose(term: "_Term", state: _State, evidence: float, most: int) -> _State:
    """The number of centers with the most evidence, less a penalty for each."""
    # BIC for a center's four parameters, and the cost of having searched for it.
    penalty = 2 * math.log(term.hits.sum() + 1) + math.log(independent_looks(term.fitter, False))
    best, best_score, idle = state, evidence - penalty, 0
    # Hubs not yet found pass for noise and hide the evidence for the next, so look a little ahead.
    while len(state.foci) < most and idle < _PATIENCE and term.largest_excess(state) > penalty:
        before, state = state, term.grow(state)
        if state.log_likelihood - before.log_likelihood < penalty:
            break
        earlier, evidence = evidence, term.evidence(state)[0]
        idle = idle + 1 if evidence - earlier < penalty / 2 else 0
        if evidence - penalty * len(state.foci) > best_score:
            best, best_score = state, evidence - penalty * len(state.foci)
    return term.polished(best) if len(best.foci) > 1 else best


class _Term:
    def __init__(self, fitter: Fitter, hits: np.ndarray, random: np.random.Generator) -> None:
        self.fitter, self.hits, self.random = fitter, hits, random
        self.whole = fitter.sample(hits)
        unpool(self.whole)

    def state(self, foci: list[Focus]) -> _State:
        rates = np.array([self._log_rates(self.whole, focus) for focus in foci])
        return _State(foci, rates, log_likelihood(self.hits, self.fitter.totals, rates.max(axis=0)))

    def evidence(self, state: _State) -> tuple[float, float, float]:
        return weigh_evidence(self.whole.points, state.rates.max(axis=0))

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
            nearest = _highest(np.array(foci)[:, :3] @ self.fitter.tree.vectors)
            starts.append(self.state(self._refit(foci, nearest)))
        best = self._alternate(max(starts, key=lambda start: start.log_likelihood))
        return max(best, idle, key=lambda one: one.log_likelihood)

    def polished(self, state: _State) -> _State:
        finer = self.state(self._refit(state.foci, state.owners, finely=True))
        return max(state, finer, key=lambda one: one.log_likelihood)

    def describe(self, state: _State) -> Centers:
        owners = state.owners
        fits = np.full((len(state.foci), FIT_COLUMNS), np.nan)
        fits[:, EVIDENCE:RADIUS] = self.evidence(state)
        for center, (focus, fit) in enumerate(zip(state.foci, fits, strict=True)):
            fit[:EVIDENCE] = focus._replace(log_likelihood=state.log_likelihood)
            sample = self._own(owners == center)
            if len(sample.hits):
                unpool(sample)
                rates = self._log_rates(sample, focus)
                fit[RADIUS:] = confidence(
                    sample, focus, np.empty((0, len(focus))), rates, fit[KAPPA], fit[CLUMP]
                )
        shares = np.bincount(owners, self.hits, len(fits)) / self.hits.sum()
        order = np.argsort(-shares, kind="stable")
        return Centers(self.fitter.blurred(fits[order]), shares[order], np.argsort(order)[owners])

    def _alternate(self, state: _State) -> _State:
        """Reassign and refit. That can lower the likelihood: keep the best, stop on a cycle."""
        best, seen = state, set()
        for _ in range(_MAX_ROUNDS):
            owners = state.owners
            if (key := hash(owners.tobytes())) in seen:
                break
            seen.add(key)
            before, state = state, self.state(self._refit(state.foci, owners))
            best = max(best, state, key=lambda one: one.log_likelihood)
            if abs(state.log_likelihood - before.log_likelihood) < _SETTLED_NATS:
                break
        return best

    def _refit(self, foci: list[Focus], owners: np.ndarray, finely: bool = False) -> list[Focus]:
        refitted = []
        for center, focus in enumerate(foci):
            sample = self._own(owners == center)
            if len(sample.hits) and finely:
                focus = polish(sample, focus)
            elif len(sample.hits):
                # The center may belong at a hub far from where it stands, among other cells.
                starts = [settle(sample, start) for start in (focus, self._strongest(sample))]
                start = max(starts, key=lambda one: one.log_likelihood)
                focus = climb(
                    sample, start, 2 * sample.min_angle, sample.min_angle, unrivalled(start)
                )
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
            seeds.append(
                self._focus_at(inside[_surprise(self.hits[inside], expected[inside]).argmax()])
            )
            by_group[
                np.linalg.norm(vectors - vectors[group], axis=1) < 2 * self.fitter.mesh.spacing
            ] = 0
        return seeds

    def _excess(self, state: _State) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's expected count, and each group's surprise at its own."""
        starts = self.fitter.tree.links[self.fitter.mesh.nodes, FIRST]
        expected = self.fitter.totals * np.exp(state.rates.max(axis=0))
        return expected, _surprise(*(np.add.reduceat(x, starts) for x in (self.hits, expected)))

    def _strongest(self, sample: Sample) -> Focus:
        expected = sample.totals[sample.hit_cells] * sample.hits.sum() / sample.totals.sum()
        return self._focus_at(sample.hit_cells[_surprise(sample.hits, expected).argmax()])

    def _focus_at(self, cell: int) -> Focus:
        rate = (self.hits[cell] + 0.5) / (self.fitter.totals[cell] + 1)
        x, y, z = map(float, self.fitter.tree.vectors[:, cell])
        return Focus(x, y, z, math.log(rate), 1.0, NO_BACKGROUND, -math.inf)

    def _own(self, mine: np.ndarray) -> Sample:
        return self.fitter.sample(self.hits * mine, self.fitter.totals * mine)

    def _log_rates(self, sample: Sample, focus: Focus) -> np.ndarray:
        measure(sample.points, len(self.hits), focus, sample.min_angle)
        return log_rates(sample.points, len(self.hits), focus)


def _highest(rows: np.ndarray) -> np.ndarray:
    """`rows.argmax(axis=0)`, which NumPy does slowly when the rows are few and long."""
    highest, top = np.zeros(rows.shape[1], np.int8), rows.max(axis=0)
    for number in range(len(rows) - 1, 0, -1):
        highest[(rows[number] == top) & (rows[0] < top)] = number
    return highest


def _surprise(hits: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """What a Poisson likelihood would gain if too-high counts got rates of their own."""
    ratio = np.maximum(hits / np.maximum(expected, 1e-300), 1)
    return hits * (np.log(ratio) - 1 + 1 / ratio)
