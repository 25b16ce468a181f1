"""The KDE grid classifier as a scikit-learn style estimator."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from geoloc.answers.calibration import best_sharpness, softmax
from geoloc.answers.sites import gather_sites
from geoloc.base import Geolocator, as_texts
from geoloc.classic.lines import read_stop_words, split_features
from geoloc.kde import files
from geoloc.kde.local_words import local_words
from geoloc.kde.model import KDEModel, keep_features
from geoloc.kde.scoring import Scoring, best_points, evidence, posteriors
from geoloc.kde.smoothing import Smoothing
from geoloc.kde.tuning import Choice, tune
from geoloc.training.examples import Examples
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import note, warn
from spatialfocus.text.words import Texts, Tokens, as_strings, tokenize

_MOST_SITES = 2048
_FEWEST_TO_TUNE_ON = 20


class KDEGeolocator(Geolocator):
    """Answers with the best cell of a grid, where each word's mass is smoothed by a Gaussian.

    The defaults are those of the C program `geoloc`.

    Parameters
    ----------
    cell_size, sigma : the grid's step and the kernel's width, in degrees.
    kde : False for plain counts per cell.
    threshold : keep the features with at least this many occurrences.
    stop_words : features to leave out, or the path of a file of them.
    prior, unknown, kullback_leibler, centroid : see `Scoring`. They may be set after `fit`.
    tune : start from `cell_size`, `sigma`, `prior` and `threshold`, and choose better ones on
        held-out texts. They are then in `tuned_`, and everything that was tried in `trials_`.
    local_words : keep only this many words, those with the strongest spatial focus.
    pretokenized : texts are features separated by commas or spaces, to be taken as they are.

    >>> model = KDEGeolocator().fit(["go sox", "go cubs"], [(42.4, -71.1), (41.9, -87.6)])
    >>> model.predict(["Sox win!"])
    array([[ 42.5, -71.5]])
    """

    method = "kde"
    format_version = files.VERSION
    independence = 0.25

    model_: KDEModel
    tuned_: Choice | None = None
    trials_: dict[Choice, float]
    _local: pa.Array | None

    def __init__(
        self,
        *,
        cell_size: float = 1.0,
        sigma: float = 3.0,
        kde: bool = True,
        threshold: int = 1,
        stop_words: Sequence[str] | StrPath | None = None,
        prior: float = 0.01,
        unknown: bool = False,
        kullback_leibler: bool = False,
        centroid: bool = False,
        tune: bool = False,
        local_words: int | None = None,
        pretokenized: bool = False,
        seed: int = 0,
    ) -> None:
        self.cell_size = cell_size
        self.sigma = sigma
        self.kde = kde
        self.threshold = threshold
        self.stop_words = stop_words
        self.prior = prior
        self.unknown = unknown
        self.kullback_leibler = kullback_leibler
        self.centroid = centroid
        self.tune = tune
        self.local_words = local_words
        self.pretokenized = pretokenized
        self.seed = seed

    @property
    def vocabulary_(self) -> list[str]:
        """The features that were kept."""
        return self.model_.vocabulary.tolist()

    def predict(self, texts: Texts) -> np.ndarray:
        """The `lat, lon` of each text's best cell."""
        return self._own_points(as_texts(texts))

    def posterior_grids(self, texts: Texts) -> Iterator[np.ndarray]:
        """For each text, every cell's uncalibrated probability, with the south in row 0."""
        self._require_fitted()
        return posteriors(self.model_, self._tokens(as_texts(texts)), self._scoring)

    def save(self, path: StrPath) -> None:
        self._container().save(path, compress=True)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a model from `save`, from `geoloc --train`, or from the C program."""
        return cls.from_container(files.open_container(path))

    @classmethod
    def from_container(cls, container: Container) -> Self:
        model, _ = files.unpack(container)
        if "site_cells" in container.arrays:
            estimator = super().from_container(container)
            estimator.model_ = model
            estimator.tuned_ = (tuned := container.settings["tuned"]) and Choice(**tuned)
            return estimator
        # A model in the C program's manner knows its documents only by their cells.
        estimator = cls(**container.settings["settings"])
        estimator.model_, estimator._sharpness = model, 1.0
        lat, lon = model.centroids.lat, model.centroids.lon
        weights = model.document_mass.flat[model.centroids.cells]
        estimator._place_sites(lat, lon, np.zeros(len(lat), int), weights + 1e-9)
        return estimator

    @property
    def _scoring(self) -> Scoring:
        return Scoring(
            prior=float(self.tuned_.prior if self.tuned_ else self.prior),
            unknown=bool(self.unknown),
            kullback_leibler=bool(self.kullback_leibler),
            centroid=bool(self.centroid),
        )

    def _fit(self, examples: Examples, held_out: Examples) -> None:
        self.tuned_, self._local, self._sharpness = None, None, 1.0
        self._learn(examples, held_out if self.tune else None)
        if len(held_out):
            truth = self.sites_.nearest(held_out.lat, held_out.lon)
            self._sharpness = best_sharpness(self._site_scores(held_out.texts), truth)

    def _absorb(self, examples: Examples, held_out: Examples) -> None:
        """Count again, with the words and the settings that `_fit` chose."""
        self._learn(examples, None)

    def _learn(self, examples: Examples, to_tune_on: Examples | None) -> None:
        smoothing = Smoothing.of_cell_size(self.cell_size, float(self.sigma) if self.kde else None)
        start = Choice(smoothing.columns, smoothing.sigma, int(self.threshold), self._scoring.prior)
        tokens = keep_features(self._tokens(examples.texts), 1, self._stop_words())
        if self.local_words is not None:
            if self._local is None:
                lat, lon = examples.lat, examples.lon
                self._local = local_words(tokens, lat, lon, self.local_words, self.threshold)
            tokens = tokens.renumber(self._local)

        def train(smoothing: Smoothing, threshold: int) -> KDEModel:
            kept = keep_features(tokens, threshold)
            return KDEModel.train(kept, examples.lat, examples.lon, smoothing)

        if to_tune_on is not None and len(to_tune_on) < _FEWEST_TO_TUNE_ON:
            warn("there are too few texts to tune on, so the settings stay as they are")
        elif to_tune_on is not None:
            checks = self._tokens(to_tune_on.texts), to_tune_on.lat, to_tune_on.lon
            self.trials_ = tune(start, train, self._scoring, *checks)
            *_, self.tuned_ = self.trials_
            before, after = self.trials_[start], self.trials_[self.tuned_]
            note(
                f"Chose {self.tuned_}: on {len(to_tune_on):,} held-out texts the typical "
                f"error goes from {before:,.1f} to {after:,.1f} km."
            )
        choice = self.tuned_ or start
        self.model_ = train(choice.smoothing, choice.threshold)
        self._place_sites(examples.lat, examples.lon, examples.region, np.ones(len(examples)))

    def _place_sites(
        self, lat: np.ndarray, lon: np.ndarray, region: np.ndarray, weights: np.ndarray
    ) -> None:
        """Radii and regions need a posterior only where documents are: at each site's top cell."""
        self.sites_, site = gather_sites(lat, lon, region, _MOST_SITES)
        size = self.model_.document_mass.size
        pairs, pair = np.unique(
            site * size + self.model_.smoothing.grid.cell(lat, lon), return_inverse=True
        )
        ranked = pairs[np.lexsort((-np.bincount(pair, weights), pairs // size))]
        self._site_cells = ranked[np.unique(ranked // size, return_index=True)[1]] % size
        self._site_log_shares = np.log(np.bincount(site, weights)).astype(np.float32)

    def _tokens(self, texts: Texts) -> Tokens:
        return split_features(texts) if self.pretokenized else tokenize(texts, keep_contacts=True)

    def _listed_stop_words(self) -> list[str] | None:
        if isinstance(self.stop_words, str | os.PathLike):
            return read_stop_words(self.stop_words).tolist()
        return None if self.stop_words is None else list(self.stop_words)

    def _stop_words(self) -> pa.Array:
        """The stop words, spelled as the features are."""
        return self._tokens(as_strings(self._listed_stop_words() or [])).vocabulary

    def _own_points(self, texts: pa.Array) -> np.ndarray:
        self._require_fitted()
        return best_points(self.model_, self._tokens(texts), self._scoring)

    def _site_scores(self, texts: pa.Array) -> np.ndarray:
        scores = evidence(self.model_, self._tokens(texts), self._scoring.prior, self._site_cells)
        scores += self._site_log_shares
        return scores

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        return softmax(self._site_scores(texts) * np.float32(self._sharpness))

    def _arrays(self) -> dict[str, Any]:
        return {
            "site_cells": self._site_cells,
            "site_log_shares": self._site_log_shares,
            "sharpness": np.array([self._sharpness]),
        }

    def _restore(self, arrays: Mapping[str, Any]) -> None:
        self._site_cells, self._site_log_shares = arrays["site_cells"], arrays["site_log_shares"]
        self._sharpness = float(arrays["sharpness"][0])

    def _container(self) -> Container:
        settings = self.get_params() | {"stop_words": self._listed_stop_words()}
        plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
        common, own = super()._container(), files.pack(self.model_, self._scoring, plain)
        tuned = {"tuned": self.tuned_ and asdict(self.tuned_)}
        return replace(
            own,
            settings=common.settings | own.settings | tuned,
            arrays={**common.arrays, **own.arrays},
        )
