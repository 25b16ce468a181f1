"""Training the network and the ridge, and choosing how on held-out texts."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoloc.linear.blend import Opinions, fit_blend
from geoloc.linear.features import ParsedTexts
from geoloc.linear.index import KeyIndex, frozen
from geoloc.linear.network import Bags, FeatureRows, Network, train_network
from geoloc.linear.ridge import NO_RIDGE, Ridge, locality, train_ridge
from geoloc.linear.scales import Scales
from geoloc.linear.zones import Zones
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import thread_map

# On more than this, the ridge and the search would take longer than all the rest, for little gain.
_MOST_TEXTS_TO_SEARCH = 60_000
_MOST_BYTES_TO_SEARCH = 25_000_000
_PADDING = 0.2  # of a usual text's squared length
_SMALLEST_GAIN = 0.003  # in the log loss of a held-out text
_OTHER_CHOICES: dict[str, Any] = {"local": (False,), "epochs": (1, 9), "penalty": (0.6, 6.0, None)}


@dataclass(frozen=True)
class SitedTexts:
    """A block of training texts, all of one fold, with their rows, sites and authors."""

    parsed: ParsedTexts
    rows: np.ndarray
    sites: np.ndarray
    author: np.ndarray
    fold: int


@dataclass(frozen=True)
class Plan:
    """Whether features weigh by locality or by rarity; the network's passes; the ridge's penalty,
    or None for no ridge."""

    local: bool
    epochs: int
    penalty: float | None


@dataclass(frozen=True)
class Predictors:
    """What is learned from the common features."""

    inputs: FeatureRows
    network: Network
    ridge: Ridge
    log_shares: np.ndarray

    def opinions(self, common: np.ndarray, offsets: np.ndarray) -> Opinions:
        bags = self.inputs.bags(common, offsets)
        return Opinions(self.network.scores(bags), self.ridge.estimates(bags), self.log_shares)


class Teacher:
    """Trains `Predictors` on all of some blocks, or on all but a fold of them."""

    def __init__(
        self,
        blocks: list[SitedTexts],
        common: KeyIndex,
        kinds: np.ndarray,
        counts: np.ndarray,
        zones: Zones,
        scales: Scales,
        shape: tuple[int, int],
        seed: int,
    ) -> None:
        """The `common` features have `kinds` and `counts`; `shape` is the network's largest."""
        self._blocks, self._common, self._zones = blocks, common, zones
        self._scales, self._width, self._seed = scales, shape[1], seed
        self._targets, self.readouts = scales.targets(zones.shares(self._sites(None)))
        self._texts = sum(len(block.sites) for block in blocks)
        self._inputs, self._emphasis = FeatureRows.choose(counts, kinds, self._texts, shape[0])
        size = sum(block.parsed.texts.nbytes for block in blocks)
        self._is_small = self._texts <= _MOST_TEXTS_TO_SEARCH and size <= _MOST_BYTES_TO_SEARCH
        # The steps of the search share most of their work.
        for name in ("_weighted", "_network", "_ridge", *["_look_up"] * self._is_small):
            setattr(self, name, functools.cache(getattr(self, name)))

    def plan(self, epochs: int | None) -> Plan:
        """Change one choice at a time, and keep the change if the first fold gains by it."""
        if not self._is_small:
            return Plan(False, epochs or (2 if self._texts < 1_000_000 else 1), None)
        best, held = (
            Plan(True, epochs or 3, 2.0),
            [n for n, b in enumerate(self._blocks) if b.fold == 0],
        )
        if not held:
            return best
        found = [(self._look_up(number), self._blocks[number].sites) for number in held]

        def loss(plan: Plan) -> float:
            predictors = self.train(plan, 0)
            checks = [(predictors.opinions(*of), self._zones.of_site[own]) for of, own in found]
            return fit_blend(checks, self._scales, self.readouts)[1]

        least = loss(best)
        for name, values in _OTHER_CHOICES.items():
            if name != "epochs" or not epochs:
                plans = [replace(best, **{name: value}) for value in values]
                for plan, own in zip(plans, thread_map(loss, plans), strict=True):
                    if own < least - _SMALLEST_GAIN:
                        best, least = plan, own
        return best

    def train(self, plan: Plan, without: int | None) -> Predictors:
        return Predictors(
            self._weighted(plan.local, without),
            self._network(plan.local, plan.epochs, without),
            self._ridge(plan.local, plan.penalty, without) if plan.penalty else NO_RIDGE,
            np.log(self._zones.shares(self._sites(without)), dtype=np.float32),
        )

    def _numbers(self, without: int | None) -> list[int]:
        return [number for number, block in enumerate(self._blocks) if block.fold != without]

    def _sites(self, without: int | None) -> np.ndarray:
        return np.concatenate([self._blocks[number].sites for number in self._numbers(without)])

    def _look_up(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        features = self._blocks[number].parsed.features()
        return self._common.find(features.keys), features.offsets

    def _problem(self, inputs: FeatureRows, without: int | None) -> tuple[Bags, int, np.ndarray]:
        bags = Bags.join([inputs.bags(*self._look_up(n)) for n in self._numbers(without)])
        targets = self._targets[self._zones.of_site[self._sites(without)]]
        return bags, len(inputs.weights), targets - targets.mean(axis=0)

    def _weighted(self, local: bool, without: int | None) -> FeatureRows:
        if not local:
            return self._inputs
        bags, features, targets = self._problem(self._inputs, without)
        author = np.concatenate([self._blocks[n].author for n in self._numbers(without)])
        weights = locality(bags, features, author, targets) * self._emphasis
        usual = np.square(weights)[bags.rows].sum() / len(author)
        padding = np.array([_PADDING * usual + 1e-6], np.float32)
        return FeatureRows(self._inputs.rows, frozen(weights.astype(np.float32)), padding)

    def _ridge(self, local: bool, penalty: float, without: int | None) -> Ridge:
        return train_ridge(*self._problem(self._weighted(local, without), without), penalty)

    def _network(self, local: bool, epochs: int, without: int | None) -> Network:
        inputs, sites = self._weighted(local, without), self._sites(without)
        random = np.random.default_rng(self._seed)
        order = np.concatenate([random.permutation(self._numbers(without)) for _ in range(epochs)])

        def bag(number: int) -> tuple[Bags, np.ndarray]:
            zones = self._zones.of_site[self._blocks[number].sites]
            return inputs.bags(*self._look_up(int(number))), zones

        def stream() -> Iterator[tuple[Bags, np.ndarray]]:
            with progress_bar("Training", epochs * len(sites), " texts") as bar:
                for bags, zones in thread_map(bag, order, threads=1):
                    yield bags, zones
                    bar.update(len(zones))

        return train_network(
            stream(),
            total=epochs * len(sites),
            shape=(len(inputs.weights), self._width),
            zone_shares=self._zones.shares(sites),
            batch_size=int(np.clip(len(sites) // 256, 16, 128)),
            seed=self._seed,
        )
