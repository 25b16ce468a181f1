"""The estimator, which puts the network, the memory and the judge together."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from geoloc.base import Geolocator, as_texts, serial_blas
from geoloc.linear import placing
from geoloc.linear.clues import Clues
from geoloc.linear.features import ParsedTexts
from geoloc.linear.index import KeyIndex
from geoloc.linear.judge import Cases, Judge, train_judge
from geoloc.linear.memory import Memory, memorise
from geoloc.linear.network import Bags, FeatureRows, Network, train_network
from geoloc.linear.zones import Zones, make_zones
from geoloc.records import pack, unpack
from geoloc.training.examples import Examples, text_blocks
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import Texts

_BLOCK_TEXTS = 1024
_TEXTS_TO_SEE = 300_000
_MOST_EPOCHS = 3
_PARTS = {
    "zones": Zones,
    "common": KeyIndex,
    "memory": Memory,
    "inputs": FeatureRows,
    "network": Network,
    "judge": Judge,
}

type SitedTexts = tuple[ParsedTexts, np.ndarray]


class LinearGeolocator(Geolocator):
    """Locates raw text in any language from its words and runs of characters.

    `max_features` of the most common features get a vector of `width` bytes; the rest are only
    remembered. By default `epochs` is 1 for large data and more for small.

    >>> texts, positions = ["go sox", "allez paris"] * 20, [(42.4, -71.1), (48.9, 2.4)] * 20
    >>> LinearGeolocator().fit(texts, positions).predict(["paris"]).round(1).tolist()
    [[48.9, 2.4]]
    """

    method = "linear"
    most_held_out = 24_000

    def __init__(
        self,
        *,
        epochs: int | None = None,
        width: int = 128,
        max_features: int = 300_000,
        seed: int = 0,
    ) -> None:
        self.epochs = epochs
        self.width = width
        self.max_features = max_features
        self.seed = seed

    def predict_proba(self, texts: Texts) -> np.ndarray:
        self._require_fitted()
        texts = as_texts(texts)

        def by_region(rows: slice) -> np.ndarray:
            cases, _ = self._examine(ParsedTexts.parse(texts[rows]))
            return self.judge_.chances(cases, self.zones_.region)[0]

        with serial_blas():
            return np.concatenate(list(thread_map(by_region, text_blocks(texts, _BLOCK_TEXTS))))

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        cases, clues = self._examine(ParsedTexts.parse(texts))
        zones = self.judge_.chances(cases, self.zones_.region)[1]
        return placing.spread(zones, clues, self.zones_.of_site, self.prior_, self.clue_weights_)

    def _examine(self, parsed: ParsedTexts) -> tuple[Cases, Clues]:
        features = parsed.features()
        common = self.common_.find(features.keys)
        scores = self.network_.scores(self.inputs_.bags(common, features.offsets))
        clues = Clues.recall(self.memory_, features, common, self.zones_.of_site)
        return Cases.prepare(scores, clues, self.zones_.of_site, self.zones_.neighbours), clues

    def _fit(self, examples: Examples, held_out: Examples) -> None:
        if min(self.width, self.max_features, 1 if self.epochs is None else self.epochs) < 1:
            raise InputError("epochs, width and max_features must each be at least 1")
        lat, lon, region = (
            np.r_[getattr(examples, name), getattr(held_out, name)]
            for name in ("lat", "lon", "region")
        )
        self.zones_, self.sites_, site = make_zones(lat, lon, region, self.seed)
        learned = self._parse(examples.texts, site[: len(examples)])
        checked = self._parse(held_out.texts, site[len(examples) :])
        tagged = [(parsed, 2 * sites) for parsed, sites in learned]
        tagged += [(parsed, 2 * sites + 1) for parsed, sites in checked]
        memories = memorise(tagged, self.zones_.of_site, self.zones_.shares(site))
        counts = memories.whole.summaries[:-1, 0].astype(np.int64)
        self.common_ = memories.common
        self.inputs_ = FeatureRows.choose(counts, memories.kinds, len(site), self.max_features)
        self.network_ = self._train_network(learned)
        self.memory_, self.prior_ = memories.partial, self.zones_.site_prior(site[: len(examples)])
        self._tune(checked)
        self._to_absorb = memories.whole, learned + checked

    def _absorb(self, examples: Examples, held_out: Examples) -> None:
        self.memory_, blocks = self._to_absorb
        del self._to_absorb
        self.prior_ = self.zones_.site_prior(np.concatenate([sites for _, sites in blocks]))
        # A network that has seen nine tenths has too little to gain from starting again.
        if len(held_out) > len(examples) / 10:
            self.network_ = self._train_network(blocks)

    def _parse(self, texts: pa.Array, sites: np.ndarray) -> list[SitedTexts]:
        """Blocks of texts with their sites, shuffled: files often come sorted by place."""
        order = np.random.default_rng(self.seed).permutation(len(texts))
        texts, sites = texts.take(order), sites[order]
        blocks = text_blocks(texts, int(np.clip(len(texts) // 16, 32, 2 * _BLOCK_TEXTS)))
        return list(thread_map(lambda rows: (ParsedTexts.parse(texts[rows]), sites[rows]), blocks))

    def _train_network(self, blocks: list[SitedTexts]) -> Network:
        sites = np.concatenate([sites for _, sites in blocks])
        epochs = self.epochs or int(np.clip(round(_TEXTS_TO_SEE / len(sites)), 1, _MOST_EPOCHS))
        random = np.random.default_rng(self.seed)
        order = np.concatenate([random.permutation(len(blocks)) for _ in range(epochs)])

        def bag(number: int) -> tuple[Bags, np.ndarray]:
            features, zones = blocks[number][0].features(), self.zones_.of_site[blocks[number][1]]
            return self.inputs_.bags(self.common_.find(features.keys), features.offsets), zones

        def stream() -> Iterator[tuple[Bags, np.ndarray]]:
            with progress_bar("Training", epochs * len(sites), " texts") as bar:
                for bags, zones in thread_map(bag, order, threads=1):
                    yield bags, zones
                    bar.update(len(zones))

        return train_network(
            stream(),
            total=epochs * len(sites),
            shape=(len(self.inputs_.weights), self.width),
            zone_shares=self.zones_.shares(sites),
            batch_size=int(np.clip(len(sites) // 256, 16, 128)),
            seed=self.seed,
        )

    def _tune(self, blocks: list[SitedTexts]) -> None:
        """Learn from held-out texts how far to believe the network and each kind of clue."""

        def examine(block: SitedTexts) -> tuple[Cases, np.ndarray]:
            cases, clues = self._examine(block[0])
            return cases, placing.clue_sums(clues, block[1], self.zones_.of_site)

        cases, sums = zip(*thread_map(examine, blocks), strict=True)
        sites = np.concatenate([sites for _, sites in blocks])
        zones = self.zones_.of_site[sites]
        self.judge_ = train_judge(Cases.join(list(cases)), zones, self.zones_.region, self.seed)
        self.clue_weights_ = placing.fit_weights(np.concatenate(sums, axis=1), self.prior_[sites])
        self.clue_weights_.flags.writeable = False

    def _arrays(self) -> dict[str, Any]:
        arrays = {"prior": self.prior_, "clue_weights": self.clue_weights_}
        for name in _PARTS:
            arrays |= pack(name, getattr(self, f"{name}_"))
        return arrays

    def _restore(self, arrays: Mapping[str, Any]) -> None:
        self.prior_, self.clue_weights_ = arrays["prior"], arrays["clue_weights"]
        for name, kind in _PARTS.items():
            setattr(self, f"{name}_", unpack(name, kind, arrays))
