"""Weighing the blend's opinion against the memory's evidence, as learned on held-out texts."""

from dataclasses import dataclass

import numpy as np

from geoloc.answers.calibration import best_sharpness, best_weights, softmax
from geoloc.answers.sites import sum_columns
from geoloc.linear.clues import EVIDENCE, OWN_EVIDENCE, Clues
from geoloc.linear.descent import RmsProp
from spatialfocus.runtime.threads import slices, thread_map

_SHORTLIST = 20
_WIDTH = 32
_EPOCHS = 5
_RATE = 0.01
_DECAY = 5.0
_BATCH = 128
_MOST_VALUES = 1 << 22


@dataclass(frozen=True)
class Cases:
    """For each text the blend's log probabilities, a shortlist of zones, and facts on each."""

    opinion: np.ndarray
    shortlist: np.ndarray
    facts: np.ndarray

    @classmethod
    def prepare(
        cls, scores: np.ndarray, clues: Clues, site_zone: np.ndarray, neighbours: np.ndarray
    ) -> Cases:
        chances = softmax(scores) + np.float32(1e-9)
        shortlist, facts = clues.evidence(chances, site_zone, neighbours, _SHORTLIST)
        opinion = np.log(chances)
        facts += 1
        np.log(facts, out=facts)
        facts[:, :, -3] = opinion.max(axis=1, keepdims=True) / 4
        facts[:, :, -2] = np.take_along_axis(opinion, shortlist, 1) / 4 + 1
        facts[:, :, -1] = 1
        return cls(opinion, shortlist, facts)

    @classmethod
    def join(cls, parts: list[Cases]) -> Cases:
        fields = zip(*((p.opinion, p.shortlist, p.facts) for p in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, rows: np.ndarray) -> Cases:
        return Cases(self.opinion[rows], self.shortlist[rows], self.facts[rows])


@dataclass(frozen=True)
class Judge:
    """A zone scores `trust` times the blend's opinion, plus a bonus for its facts.

    `sharpness` calibrates the odds between zones, and then those between regions: a text may be
    clear about the one and say nothing about the other.
    """

    trust: np.ndarray
    first: np.ndarray
    second: np.ndarray
    sharpness: np.ndarray

    def chances(self, cases: Cases, zone_region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Texts by regions, and texts by zones."""
        zones, regions = _sum_regions(self.scores(cases) * self.sharpness[0], zone_region)
        sharpened = softmax(np.log(regions) * self.sharpness[1])
        return sharpened, zones * (sharpened / regions).take(zone_region, axis=1)

    def scores(self, cases: Cases) -> np.ndarray:
        return self._forward(cases)[1]

    def gradients(
        self, cases: Cases, zones: np.ndarray, zone_region: np.ndarray
    ) -> list[np.ndarray]:
        """Of the mean of the zone's and the region's log loss, for the first three fields."""
        hidden, scores = self._forward(cases)
        errors = softmax(scores)
        in_region = (errors + 1e-20) * (zone_region == zone_region[zones][:, None])
        errors -= in_region / (2 * in_region.sum(axis=1, keepdims=True))
        errors[np.arange(len(zones)), zones] -= 0.5
        listed = np.take_along_axis(errors, cases.shortlist, 1).ravel()
        blame = (hidden > 0) * listed[:, None]
        return [
            np.sum(errors * cases.opinion).reshape(1),
            cases.facts.reshape(-1, EVIDENCE).T @ blame * self.second,
            listed @ hidden,
        ]

    def _forward(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        hidden = cases.facts.reshape(-1, EVIDENCE) @ self.first
        np.maximum(hidden, 0, out=hidden)
        scores = cases.opinion * self.trust
        bonus = (hidden @ self.second).reshape(cases.shortlist.shape)
        scores[np.arange(len(scores))[:, None], cases.shortlist] += bonus
        return hidden, scores


def train_judges(
    cases: Cases, zones: np.ndarray, zone_region: np.ndarray, half: np.ndarray, seed: int
) -> list[Judge]:
    """A judge for all cases, then for each `half` one that saw only the other.

    Those two show how far to believe the first. On few cases it may be given no say at all.
    """
    parts = [np.arange(len(zones)), np.flatnonzero(half), np.flatnonzero(~half)]
    judges = list(thread_map(lambda part: _descend(cases, zones, zone_region, part, seed), parts))
    unseen = np.empty_like(cases.opinion)
    for judge, others in zip(judges[1:], (parts[2], parts[1]), strict=True):
        unseen[others] = judge.scores(cases.take(others))
    few = slice(None, None, 1 + unseen.size // _MOST_VALUES)
    terms = np.stack([cases.opinion[few], unseen[few]])
    (plain, judged), _ = best_weights(terms, zones[few], np.array([0.5, 0.5]))
    regions = _sum_regions(plain * cases.opinion + judged * unseen, zone_region)[1]
    sharpness = np.array([1, best_sharpness(np.log(regions), zone_region[zones])], np.float32)
    return [Judge(plain + judged * j.trust, j.first, judged * j.second, sharpness) for j in judges]


def unschooled_judge() -> Judge:
    """For so few texts that none can be held out."""
    return _first_judge(np.random.default_rng(0))


def _sum_regions(scores: np.ndarray, zone_region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    zones = softmax(scores) + np.float32(1e-20)
    return zones, sum_columns(zones, zone_region, zone_region[-1] + 1)


def _first_judge(random: np.random.Generator) -> Judge:
    first = random.normal(0, 0.05, (EVIDENCE, _WIDTH)).astype(np.float32)
    # Half of the units start out counting all evidence in favour, which is right in the main.
    first[:OWN_EVIDENCE, ::2] += 0.05
    second = np.resize(np.array([0.1, -0.02], np.float32), _WIDTH)
    return Judge(np.full(1, 0.9, np.float32), first, second, np.ones(2, np.float32))


def _descend(
    cases: Cases, zones: np.ndarray, zone_region: np.ndarray, rows: np.ndarray, seed: int
) -> Judge:
    random = np.random.default_rng(seed)
    judge = _first_judge(random)
    optimiser = RmsProp([judge.trust, judge.first, judge.second])
    order = np.concatenate([random.permutation(rows) for _ in range(_EPOCHS)])
    for batch in slices(len(order), min(_BATCH, 16 + len(rows) // 64)):
        gradients = judge.gradients(cases.take(order[batch]), zones[order[batch]], zone_region)
        gradients[1] += _DECAY * (batch.stop - batch.start) / len(rows) * judge.first
        optimiser.step(gradients, _RATE * (1 - batch.start / len(order)))
    return judge
