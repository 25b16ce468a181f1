"""The KDE grid classifier as a scikit-learn style estimator."""

import copy
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from geoloc.answers.belief import MISSES, Loss
from geoloc.answers.calibration import best_sharpness, best_weights, softmax
from geoloc.answers.checks import Check, errors_km
from geoloc.answers.sites import gather_sites
from geoloc.base import Geolocator
from geoloc.classic.lines import read_stop_words, split_features
from geoloc.kde import files
from geoloc.kde.likeness import WIDTHS, Likeness
from geoloc.kde.local_words import local_words
from geoloc.kde.model import KDEModel, keep_features
from geoloc.kde.scoring import Scoring, best_points, evidence, posteriors
from geoloc.kde.smoothing import Smoothing
from geoloc.kde.tuning import SETTINGS, Choice, TuningFold, starting_choice, tune
from geoloc.records import pack, unpack
from geoloc.threads import own_threads
from geoloc.training.examples import Examples, Folds
from geoloc.training.given import as_texts
from spatialfocus.places.sphere import KM_PER_DEGREE
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import note, warn
from spatialfocus.text.words import Texts, Tokens, as_strings, tokenize

_MOST_SITES = 2048
_FEWEST_TO_TUNE_ON = 20
_WANTED_TO_TUNE_ON = 500
_MOST_TEXTS_FOR_LIKENESS = 20_000


class KDEGeolocator(Geolocator):
    """Answers with the best cell of a grid, where each word's mass is smoothed by a Gaussian.

    Those of `cell_size`, `sigma`, `prior` and `threshold` that are not given start from the
    data's extent and are chosen on held-out texts. They are then in `tuned_`, and all that was
    tried in `trials_`. Given a whole grid, the rest are the defaults of the C program `geoloc`.

    Parameters
    ----------
    cell_size, sigma : the grid's step and the kernel's width, in degrees.
    kde : False for plain counts per cell.
    threshold : keep the features with at least this many occurrences.
    stop_words : features to leave out, or the path of a file of them.
    prior, unknown, kullback_leibler, centroid : see `Scoring`. They may be set after `fit`.
    tune : choose all four, starting from those that are given, and search for longer.
    local_words : keep only this many words, those with the strongest spatial focus.
    pretokenized : texts are features separated by commas or spaces, to be taken as they are.

    >>> model = KDEGeolocator(cell_size=1, sigma=3)
    >>> model = model.fit(["go sox", "go cubs"], [(42.4, -71.1), (41.9, -87.6)])
    >>> model.predict(["Sox win!"])
    array([[ 42.5, -71.5]])
    """

    method = "kde"
    format_version = files.VERSION
    independence = 0.25

    model_: KDEModel
    tuned_: Choice | None = None
    trials_: dict[Choice, float]
    _sharpness: float
    # On few texts, if the grid was ours to choose: a second opinion, and its weight at each width.
    _likeness: Likeness | None = None
    _likeness_weights: np.ndarray = np.empty(0)

    def __init__(
        self,
        *,
        cell_size: float | None = None,
        sigma: float | None = None,
        kde: bool = True,
        threshold: int | None = None,
        stop_words: Sequence[str] | StrPath | None = None,
        prior: float | None = None,
        unknown: bool = False,
        kullback_leibler: bool = False,
        centroid: bool = False,
        tune: bool = False,
        local_words: int | None = None,
        pretokenized: bool = False,
        seed: int = 0,
        threads: int | None = None,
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
        self.threads = threads

    @property
    def vocabulary_(self) -> list[str]:
        """The features that were kept."""
        return self.model_.vocabulary.tolist()

    def predict(self, texts: Texts) -> np.ndarray:
        """The `lat, lon` of each text's best cell, or of its best site if that proved better."""
        points = self.own_points(as_texts(texts))
        return super().predict(texts) if points is None else points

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
        prior = self.prior
        if self.tuned_ and (prior is None or self.tune):
            prior = self.tuned_.prior
        return Scoring(
            prior=Scoring.prior if prior is None else float(prior),
            unknown=bool(self.unknown),
            kullback_leibler=bool(self.kullback_leibler),
            centroid=bool(self.centroid),
        )

    def _fit(self, examples: Examples, folds: Folds) -> list[Check]:
        if not self.knows_positions:
            raise InputError("the kde method needs positions: for labels alone, drop --method")
        tokens = keep_features(self._tokens(examples.texts), 1, self._stop_words())
        if self.local_words is not None:
            rows, least = folds.others(0), self.threshold or 1
            known = _take(tokens, rows), examples.lat[rows], examples.lon[rows]
            tokens = tokens.renumber(local_words(*known, self.local_words, least))

        def trainer(rows: np.ndarray) -> Callable[[Smoothing, int], KDEModel]:
            own, lat, lon = _take(tokens, rows), examples.lat[rows], examples.lon[rows]
            return lambda smoothing, least: KDEModel.train(
                keep_features(own, least), lat, lon, smoothing
            )

        def learn(model: Self, rows: np.ndarray) -> Self:
            model.model_ = trainer(rows)(choice.smoothing, choice.threshold)
            own = examples.take(rows)
            site = model._place_sites(own.lat, own.lon, own.region, np.ones(len(rows)))
            if with_likeness:
                known = _take(tokens, rows).renumber(model.model_.vocabulary)
                model._likeness = Likeness.learn(known, own, model.sites_, site)
            return model

        vars(self).pop("_kernels", None)
        self._likeness, self._sharpness, self.loss_ = None, 1.0, Loss()
        choice = self._choose(examples, folds, trainer)
        is_plain = not self.tuned_ or self.kullback_leibler or self.centroid or not self.kde
        with_likeness = (
            len(folds) > 0 and len(examples) <= _MOST_TEXTS_FOR_LIKENESS and not is_plain
        )
        stand_ins = [learn(copy.copy(self), folds.others(fold)) for fold in range(len(folds))]
        held_out = [examples.take(folds.rows(fold)) for fold in range(len(folds))]
        learn(self, np.arange(len(examples)))
        if stand_ins:
            first, checked = stand_ins[0], held_out[0]
            truth = first.sites_.nearest(checked.lat, checked.lon)
            scores = first._site_scores(checked.texts)
            if with_likeness:
                shares = np.broadcast_to(first._site_log_shares, scores.shape)
                terms = np.stack([scores, *first._likeness_scores(checked.texts), shares])
                weights = best_weights(terms, truth, np.r_[np.zeros(len(WIDTHS) + 1), 1])[0]
                self._sharpness, self._likeness_weights = float(weights[0]), weights[1:]
            else:
                self._sharpness = best_sharpness(scores, truth)
        for model in stand_ins:
            model._sharpness, model._likeness_weights = self._sharpness, self._likeness_weights
        return list(map(Check, stand_ins, held_out, strict=True))

    def _choose_loss(self, checks: list[Check]) -> Loss:
        """The best cell, unless the site likeliest to beat a constant point has a lower median."""
        if self._likeness is None:
            return Loss()

        def median_km(loss: Loss | None) -> float:
            errors = []
            for check in checks:
                check.model.loss_, own = loss or Loss(), check.examples
                points = check.model.predict(own.texts) if loss else self.blind_point_[None]
                errors.append(errors_km(points, own.lat, own.lon))
            return float(np.median(np.concatenate(errors)))

        return min(Loss(), Loss(MISSES, far_km=0.85 * median_km(None) + 0.1), key=median_km)

    def _choose(
        self,
        examples: Examples,
        folds: Folds,
        trainer: Callable[[np.ndarray], Callable[[Smoothing, int], KDEModel]],
    ) -> Choice:
        given = {name: getattr(self, name) for name in SETTINGS}
        free = [name for name in SETTINGS if self.tune or given[name] is None]
        extent_km = errors_km(self.blind_point_[None], examples.lat, examples.lon).mean()
        self.tuned_, start = None, starting_choice(extent_km, smooth=bool(self.kde), **given)
        if "cell_size" not in free and ("sigma" not in free or not self.kde):
            return start
        self.tuned_, checks = start, list[TuningFold]()
        for fold in range(len(folds)):
            if sum(len(check.lat) for check in checks) < _WANTED_TO_TUNE_ON:
                own = examples.take(folds.rows(fold))
                checks.append(
                    TuningFold(
                        trainer(folds.others(fold)), self._tokens(own.texts), own.lat, own.lon
                    )
                )
        if (texts := sum(len(check.lat) for check in checks)) < _FEWEST_TO_TUNE_ON:
            (warn if self.tune else note)(f"There are too few texts to tune on: using {start}.")
            return start
        self.trials_ = tune(start, free, checks, self._scoring, rounds=3 if self.tune else 1)
        *_, self.tuned_ = self.trials_
        before, after = self.trials_[start], self.trials_[self.tuned_]
        note(
            f"Chose {self.tuned_}: on {texts:,} held-out texts the typical "
            f"error goes from {before:,.1f} to {after:,.1f} km."
        )
        return self.tuned_

    def _place_sites(
        self, lat: np.ndarray, lon: np.ndarray, region: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Radii and regions need a posterior only where documents are: at each site's top cell."""
        self.sites_, site = gather_sites(lat, lon, region, _MOST_SITES)
        size = self.model_.document_mass.size
        pairs, pair = np.unique(
            site * size + self.model_.smoothing.grid.cell(lat, lon), return_inverse=True
        )
        ranked = pairs[np.lexsort((-np.bincount(pair, weights), pairs // size))]
        self._site_cells = ranked[np.unique(ranked // size, return_index=True)[1]] % size
        self._site_log_shares = np.log(np.bincount(site, weights)).astype(np.float32)
        return site

    def _tokens(self, texts: Texts) -> Tokens:
        return split_features(texts) if self.pretokenized else tokenize(texts, keep_contacts=True)

    def _listed_stop_words(self) -> list[str] | None:
        if isinstance(self.stop_words, str | os.PathLike):
            return read_stop_words(self.stop_words).tolist()
        return None if self.stop_words is None else list(self.stop_words)

    def _stop_words(self) -> pa.Array:
        """The stop words, spelled as the features are."""
        return self._tokens(as_strings(self._listed_stop_words() or [])).vocabulary

    def own_points(self, texts: pa.Array) -> np.ndarray | None:
        self._require_fitted()
        if self.loss_.power == MISSES:
            return None
        with own_threads(self.threads):
            return best_points(self.model_, self._tokens(texts), self._scoring)

    def _site_scores(self, texts: pa.Array) -> np.ndarray:
        scores = evidence(self.model_, self._tokens(texts), self._scoring.prior, self._site_cells)
        scores += self._site_log_shares
        return scores

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        scores = self._site_scores(texts) * np.float32(self._sharpness)
        if self._likeness is not None:
            scores += np.tensordot(self._likeness_weights[:-1], self._likeness_scores(texts), 1)
            scores += self._likeness_weights[-1] * self._site_log_shares
        return softmax(scores)

    def _likeness_scores(self, texts: pa.Array) -> np.ndarray:
        """Widths by texts by sites."""
        assert self._likeness
        known = self._tokens(texts).renumber(self.model_.vocabulary)
        return self._likeness.excess(known).astype(np.float32) @ self._kernels

    @functools.cached_property
    def _kernels(self) -> np.ndarray:
        assert self._likeness and self.model_.smoothing.sigma
        return self._likeness.kernels(self.sites_, self.model_.smoothing.sigma * KM_PER_DEGREE)

    def _arrays(self) -> dict[str, Any]:
        arrays = {}
        if self._likeness is not None:
            arrays = pack("likeness", self._likeness) | {"likeness_weights": self._likeness_weights}
        return arrays | {
            "site_cells": self._site_cells,
            "site_log_shares": self._site_log_shares,
            "sharpness": np.array([self._sharpness]),
        }

    def _restore(self, arrays: Mapping[str, Any]) -> None:
        self._site_cells, self._site_log_shares = arrays["site_cells"], arrays["site_log_shares"]
        self._sharpness = float(arrays["sharpness"][0])
        if "likeness_weights" in arrays:
            self._likeness = unpack("likeness", Likeness, arrays)
            self._likeness_weights = arrays["likeness_weights"]

    def _container(self) -> Container:
        settings = self._stored_params() | {"stop_words": self._listed_stop_words()}
        plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
        common, own = super()._container(), files.pack(self.model_, self._scoring, plain)
        tuned = {"tuned": self.tuned_ and asdict(self.tuned_)}
        return replace(
            own,
            settings=common.settings | own.settings | tuned,
            arrays={**common.arrays, **own.arrays},
        )


def _take(tokens: Tokens, rows: np.ndarray) -> Tokens:
    """Only some texts, whose `rows` ascend."""
    chosen, sizes = np.zeros(len(tokens), bool), np.diff(tokens.offsets)
    chosen[rows] = True
    return Tokens(
        tokens.vocabulary, tokens.ids[np.repeat(chosen, sizes)], np.r_[0, sizes[rows].cumsum()]
    )
