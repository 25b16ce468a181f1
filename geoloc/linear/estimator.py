"""The estimator, which puts the predictors, the memory, the judge and the names together."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from geoloc.answers.checks import Check, errors_km
from geoloc.answers.sites import group_directions
from geoloc.base import Geolocator
from geoloc.linear import placing
from geoloc.linear.blend import Blend, Opinions, fit_blend
from geoloc.linear.clues import Clues
from geoloc.linear.features import ParsedTexts
from geoloc.linear.format_1 import from_format_1
from geoloc.linear.index import KeyIndex, frozen
from geoloc.linear.judge import Cases, Judge, train_judges, unschooled_judge
from geoloc.linear.learning import Predictors, SitedTexts, Teacher
from geoloc.linear.memory import Memories, Memory, memorise
from geoloc.linear.naming import USUAL_WEIGHTS, NamedSites, Readings, name_sites
from geoloc.linear.scales import Scales
from geoloc.linear.zones import Zones, make_zones
from geoloc.records import pack, unpack
from geoloc.threads import own_threads
from geoloc.training.examples import Examples, Folds, text_blocks
from geoloc.training.given import as_texts
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import Texts, Tokens

_BLOCK_TEXTS = 1024
_PARTS = {
    "zones": Zones,
    "common": KeyIndex,
    "memory": Memory,
    "predictors": Predictors,
    "blend": Blend,
    "judge": Judge,
    "prior": np.ndarray,
    "clue_weights": np.ndarray,
    "names": NamedSites,
    "name_record": np.ndarray,
    "name_weights": np.ndarray,
}


class LinearGeolocator(Geolocator):
    """Locates raw text in any language from its words and runs of characters.

    `max_features` of the most common features get a vector of `width` bytes; the rest are only
    remembered. By default `epochs` is chosen on held-out texts; `plan_` has what was chosen.

    >>> texts, positions = ["go sox", "allez paris"] * 20, [(42.4, -71.1), (48.9, 2.4)] * 20
    >>> LinearGeolocator().fit(texts, positions).predict(["paris"]).round(1).tolist()
    [[48.9, 2.4]]
    """

    method = "linear"
    most_held_out = 24_000

    predictors_: Predictors
    memory_: Memory
    prior_: np.ndarray
    name_record_: np.ndarray

    def __init__(
        self,
        *,
        epochs: int | None = None,
        width: int = 128,
        max_features: int = 300_000,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.epochs = epochs
        self.width = width
        self.max_features = max_features
        self.seed = seed
        self.threads = threads

    def predict_proba(self, texts: Texts) -> np.ndarray:
        self._require_fitted()
        texts = as_texts(texts)

        def by_region(rows: slice) -> np.ndarray:
            parsed = ParsedTexts.parse(texts[rows])
            regions, zones = self.judge_.chances(
                self._cases(*self._examine(parsed)), self.zones_.region
            )
            readings = self._readings(parsed, zones)
            return self.names_.mix(readings, self.name_weights_, regions, self.sites_.region)

        with own_threads(self.threads):
            return np.concatenate(list(thread_map(by_region, text_blocks(texts, _BLOCK_TEXTS))))

    def words(self, texts: pa.Array) -> Tokens:
        return self.names_.table.phrases.joined(self._tokens(texts))

    @classmethod
    def from_container(cls, container: Container) -> Self:
        if container.version == 1:
            container = replace(container, arrays=from_format_1(container.arrays))
        return super().from_container(container)

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        parsed = ParsedTexts.parse(texts)
        opinions, clues = self._examine(parsed)
        zones = self.judge_.chances(self._cases(opinions, clues), self.zones_.region)[1]
        sites = placing.spread(zones, clues, self.zones_.of_site, self.prior_, self.clue_weights_)
        readings = self._readings(parsed, zones)
        return self.names_.mix(readings, self.name_weights_, sites, np.arange(len(self.sites_)))

    def _knows_a_word(self, texts: pa.Array) -> np.ndarray:
        parsed = ParsedTexts.parse(texts)
        known = self.common_.find(parsed.words) < len(self.common_)
        known |= self.memory_.rare.find(parsed.words) < len(self.memory_.rare)
        known[self.names_.table.phrases.find(parsed.plain_words).start] = True
        return np.diff(np.r_[0, known.cumsum()][parsed.word_offsets]) > 0

    def _examine(self, parsed: ParsedTexts) -> tuple[Opinions, Clues]:
        features = parsed.features()
        common = self.common_.find(features.keys)
        clues = Clues.recall(self.memory_, features, common, self.zones_.of_site)
        return self.predictors_.opinions(common, features.offsets), clues

    def _cases(self, opinions: Opinions, clues: Clues) -> Cases:
        scores = self.blend_.scores(opinions)
        return Cases.prepare(scores, clues, self.zones_.of_site, self.zones_.neighbours)

    def _readings(self, parsed: ParsedTexts, zones: np.ndarray) -> Readings:
        return self.names_.read(parsed.plain_words, self.name_record_, zones, self.zones_.of_site)

    def _fit(self, examples: Examples, folds: Folds) -> list[Check]:
        if min(self.width, self.max_features, 1 if self.epochs is None else self.epochs) < 1:
            raise InputError("epochs, width and max_features must each be at least 1")
        site, scales = self._lay_out(examples)
        blocks = self._parse(examples, folds, site)
        memories = self._memorise(blocks, 0)
        self.common_, counts = memories.common, memories.whole.summaries[:-1, 0].astype(np.int64)
        shape = self.max_features, self.width
        teacher = Teacher(
            blocks, self.common_, memories.kinds, counts, self.zones_, scales, shape, self.seed
        )
        self.plan_ = teacher.plan(self.epochs)
        records = {
            fold: self.names_.track_record(
                ((b.parsed.plain_words, b.sites) for b in blocks if b.fold == fold), self.sites_
            )
            for fold in np.unique(folds.fold)
        }
        self.memory_, self.prior_ = memories.whole, self.zones_.site_prior(site)
        self.name_record_ = np.sum(list(records.values()), axis=0)

        def stand_in(fold: int) -> LinearGeolocator:
            model = copy.copy(self)
            model.predictors_ = teacher.train(self.plan_, fold)
            model.memory_ = (self._memorise(blocks, fold) if fold else memories).partial
            model.prior_ = self.zones_.site_prior(site[folds.others(fold)])
            model.name_record_ = self.name_record_ - records[fold]
            return model

        stand_ins = list(thread_map(stand_in, range(len(folds))))
        # A network that has seen nine tenths has too little to gain from starting again.
        is_enough = len(folds) == 1 and len(folds.rows(0)) < len(examples) / 10
        self.predictors_ = teacher.train(self.plan_, 0 if is_enough else None)
        if not stand_ins:
            self.blend_, self.judge_ = (
                Blend.network_alone(len(self.zones_.region)),
                unschooled_judge(),
            )
            self.clue_weights_, self.name_weights_ = placing.usual_weights(), USUAL_WEIGHTS
            return []
        held = [(stand_ins[block.fold], block) for block in blocks if block.fold >= 0]
        # Halves of each fold, with whole authors in each.
        half = (
            np.random.default_rng(self.seed).permutation(folds.unit.max() + 1)[folds.unit] % 2 > 0
        )
        judges = self._weigh(held, half, scales, teacher.readouts)
        checks = []
        for fold, model in enumerate(stand_ins):
            model.clue_weights_, model.name_weights_ = self.clue_weights_, self.name_weights_
            for side, judge in enumerate(judges):
                model.judge_ = judge
                if len(rows := np.flatnonzero((folds.fold == fold) & (half == side))):
                    checks.append(Check(copy.copy(model), examples.take(rows)))
        return checks

    def _lay_out(self, examples: Examples) -> tuple[np.ndarray, Scales]:
        """Make the zones, the sites and their names; return each example's site."""
        zones, sites, site = make_zones(examples.lat, examples.lon, examples.region, self.seed)
        extent_km = np.nan
        if self.knows_positions:
            extent_km = errors_km(self.blind_point_[None], examples.lat, examples.lon).mean()
        self.names_, self.zones_, self.sites_, site = name_sites(zones, sites, site, extent_km)
        texts = np.bincount(site, minlength=len(self.sites_))
        centers = group_directions(self.sites_.vectors, self.zones_.of_site, texts)
        return site, Scales.around(centers, self.zones_.shares(site), self.seed)

    def _parse(self, examples: Examples, folds: Folds, site: np.ndarray) -> list[SitedTexts]:
        """Blocks of texts, shuffled: files often come sorted by place."""
        order = np.random.default_rng(self.seed).permutation(len(examples))
        author = examples.writers()
        size, jobs = int(np.clip(len(site) // 16, 32, 2 * _BLOCK_TEXTS)), []
        for fold in np.unique(folds.fold).tolist():
            rows = order[folds.fold[order] == fold]
            texts = examples.texts.take(rows)
            jobs += [(texts[part], rows[part], fold) for part in text_blocks(texts, size)]

        def parse(job: tuple[pa.Array, np.ndarray, int]) -> SitedTexts:
            texts, rows, fold = job
            return SitedTexts(ParsedTexts.parse(texts), rows, site[rows], author[rows], fold)

        return list(thread_map(parse, jobs))

    def _memorise(self, blocks: list[SitedTexts], fold: int) -> Memories:
        tagged = [(block.parsed, 2 * block.sites + (block.fold == fold)) for block in blocks]
        shares = self.zones_.shares(np.concatenate([block.sites for block in blocks]))
        return memorise(tagged, self.zones_.of_site, shares)

    def _weigh(
        self,
        held: list[tuple[LinearGeolocator, SitedTexts]],
        half: np.ndarray,
        scales: Scales,
        readouts: list[np.ndarray],
    ) -> list[Judge]:
        """Learn from held-out blocks, each with its stand-in, how far to believe each part.

        Returns a judge for each half of them that has not seen that half.
        """
        site_zone, zone_region = self.zones_.of_site, self.zones_.region
        found = list(thread_map(lambda pair: pair[0]._examine(pair[1].parsed), held))
        checks = [
            (of[0], site_zone[block.sites]) for of, (_, block) in zip(found, held, strict=True)
        ]
        self.blend_ = fit_blend(checks, scales, readouts)[0]
        cases = list(thread_map(lambda of: self._cases(*of), found))
        sites, rows = (
            np.concatenate([getattr(b, name) for _, b in held]) for name in ("sites", "rows")
        )
        self.judge_, *judges = train_judges(
            Cases.join(cases), site_zone[sites], zone_region, half[rows], self.seed
        )
        sums, priors, zone_chances, readings = [], [], [], []
        for (model, block), (_, clues), own in zip(held, found, cases, strict=True):
            model.blend_ = self.blend_
            one, other = (judge.chances(own, zone_region)[1] for judge in judges)
            zones = np.where(half[block.rows, None], other, one)
            sums.append(placing.clue_sums(clues, block.sites, site_zone))
            priors.append(model.prior_[block.sites])
            zone_chances.append(zones[range(len(zones)), site_zone[block.sites]])
            readings.append(model._readings(block.parsed, zones))
        joined, prior = np.concatenate(sums, axis=1), np.concatenate(priors)
        self.clue_weights_ = frozen(placing.fit_weights(joined, prior))
        at_site, in_zone = joined @ self.clue_weights_.ravel()
        chance = np.concatenate(zone_chances) * (prior + at_site) / (1 + in_zone)
        every = Readings.join(readings, list(map(len, priors)))
        self.name_weights_ = self.names_.fit_weights(every, sites, chance)
        return judges

    def _arrays(self) -> dict[str, Any]:
        parts = (pack(name, getattr(self, f"{name}_")) for name in _PARTS)
        return {name: array for part in parts for name, array in part.items()}

    def _restore(self, arrays: Mapping[str, Any]) -> None:
        for name, kind in _PARTS.items():
            setattr(self, f"{name}_", unpack(name, kind, arrays))
