"""Weighing the network's opinion against the memory's evidence, as learned on held-out texts."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from geoloc.calibration import best_sharpness, softmax
from geoloc.linear.clues import EVIDENCE, Clues
from geoloc.linear.descent import RmsProp
from spatialfocus.parallel import slices, thread_map

_SHORTLIST = 20
_WIDTH = 32
_EPOCHS = 5
_RATE = 0.01
_DECAY = 5.0
_BATCH = 128


@dataclass(frozen=True)
class Cases:
    """For each text the network's log probabilities, a shortlist of zones, and facts on each."""

    opinion: np.ndarray
    shortlist: np.ndarray
    facts: np.ndarray

    @classmethod
    def prepare(
        cls, scores: np.ndarray, clues: Clues, site_zone: np.ndarray, neighbours: np.ndarray
    ) -> "Cases":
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
    def join(cls, parts: list["Cases"]) -> "Cases":
        fields = zip(*((p.opinion, p.shortlist, p.facts) for p in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, rows: np.ndarray) -> "Cases":
        return Cases(self.opinion[rows], self.shortlist[rows], self.facts[rows])


@dataclass(frozen=True)
class Judge:
    """A zone scores `trust` times the network's opinion, plus a bonus for its facts."""

    trust: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def scores(self, cases: Cases) -> np.ndarray:
        return self._forward(cases)[1]

    def _forward(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        hidden = cases.facts.reshape(-1, EVIDENCE) @ self.first
        np.maximum(hidden, 0, out=hidden)
        scores = cases.opinion * self.trust
        bonus = (hidden @ self.second).reshape(cases.shortlist.shape)
        scores[np.arange(len(scores))[:, None], cases.shortlist] += bonus
        return hidden, scores

    def gradients(self, cases: Cases, zones: np.ndarray) -> list[np.ndarray]:
        """Of the summed log loss, for each field in order."""
        hidden, scores = self._forward(cases)
        errors = softmax(scores)
        errors[np.arange(len(zones)), zones] -= 1
        listed = np.take_along_axis(errors, cases.shortlist, 1).ravel()
        blame = (hidden > 0) * listed[:, None]
        return [
            np.sum(errors * cases.opinion).reshape(1),
            cases.facts.reshape(-1, EVIDENCE).T @ blame * self.second,
            listed @ hidden,
        ]


def train_judge(cases: Cases, zones: np.ndarray, seed: int) -> Judge:
    """Learn from all cases. Two judges that each saw half show how far to believe it."""
    rows = np.arange(len(zones))
    judge, *halves = thread_map(
        lambda part: _descend(cases, zones, part, seed), [rows, rows[::2], rows[1::2]]
    )
    unseen = [halves[0].scores(cases.take(rows[1::2])), halves[1].scores(cases.take(rows[::2]))]
    sharpness = best_sharpness(np.concatenate(unseen), np.r_[zones[1::2], zones[::2]])
    return dataclasses.replace(
        judge, trust=judge.trust * sharpness, second=judge.second * sharpness
    )


def _descend(cases: Cases, zones: np.ndarray, rows: np.ndarray, seed: int) -> Judge:
    random = np.random.default_rng(seed)
    first = random.normal(0, 0.05, (EVIDENCE, _WIDTH)).astype(np.float32)
    # Half of the units start out counting all evidence in favour, which is right in the main.
    second = np.resize(np.float32([0.1, -0.02]), _WIDTH)
    first[:-11, ::2] += 0.05
    judge = Judge(np.float32([0.7]), first, second)
    optimiser = RmsProp([judge.trust, judge.first, judge.second])
    order = np.concatenate([random.permutation(rows) for _ in range(_EPOCHS)])
    for batch in slices(len(order), min(_BATCH, 16 + len(rows) // 64)):
        gradients = judge.gradients(cases.take(order[batch]), zones[order[batch]])
        gradients[1] += _DECAY * (batch.stop - batch.start) / len(rows) * judge.first
        optimiser.step(gradients, _RATE * (1 - batch.start / len(order)))
    return judge
