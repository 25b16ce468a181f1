"""What every method of geolocation shares.

A method turns texts into a posterior over its sites. Everything else follows from that here: the
point, its radius, the regions' probabilities, the credible area, and the model file.
"""

import abc
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from sklearn.utils import InputTags, Tags, TargetTags

from geoloc.answers.answers import Answers
from geoloc.answers.belief import Beliefs, Loss
from geoloc.answers.calibration import NO_LEVELS, Levels, radius_at
from geoloc.answers.checks import Check, best_loss, check_groups, check_texts, errors_km
from geoloc.answers.groups import GroupCalibration
from geoloc.answers.sites import Sites, sum_columns
from geoloc.records import pack, unpack
from geoloc.threads import own_threads
from geoloc.training.examples import Examples, Folds, text_blocks
from geoloc.training.given import as_authors, as_positions, as_texts
from geoloc.training.regions import NO_REGIONS, RegionSet, RegionSource, make_regions, medoid
from spatialfocus.runtime.container import Container, as_numpy, is_container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, check_folder
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import Texts, Tokens, as_strings, tokenize

_BLOCK_VALUES = 1 << 22
# A text that moves less of the belief than this, from that of an empty text, has no clue.
# With no known word it must move far more, as any letters at all move a little.
_LEAST_SHIFT, _LEAST_WORDLESS_SHIFT = 0.02, 0.5


class Geolocator(abc.ABC):
    """A scikit-learn style estimator from texts to positions.

    A subclass takes its settings as keywords of `__init__`, `seed` and `threads` among them, and
    keeps each in an attribute. It supplies `_fit`, `_posterior`, `_arrays` and `_restore`.
    """

    method: ClassVar[str]
    format_version: ClassVar[int] = 2
    held_out_share: ClassVar[float] = 0.2
    most_held_out: ClassVar[int] = 5000  # in one fold
    # Further folds are held out in turn until so many texts have been checked.
    wanted_held_out: ClassVar[int] = 4000
    # Whether a text with no clue still gets a point.
    guesses: ClassVar[bool] = True
    # One author's n texts count as n to this power of independent ones.
    independence: ClassVar[float] = 0.5

    seed: int
    threads: int | None
    regions_: RegionSet = NO_REGIONS
    sites_: Sites
    loss_: Loss = Loss()
    levels_: Levels = NO_LEVELS
    groups_: GroupCalibration = GroupCalibration.of([], [])
    # The patches' masses for an empty text, and the point that is best without reading any.
    clueless_: np.ndarray = np.empty(0, np.float32)
    blind_point_: np.ndarray = np.empty(0)
    # Scores on texts that were held out in training.
    held_out_: Mapping[str, float] = frozendict()
    # Where `geoloc.train` took the region labels from, for `geoloc.evaluate` to look there too.
    region_column_: str | None = None

    def fit(
        self,
        texts: Texts,
        positions: ArrayLike | None = None,
        regions: RegionSource = None,
        users: Iterable[object] | None = None,
    ) -> Self:
        """Learn from raw texts and their `lat, lon` pairs, or from their labels alone.

        `regions` is a label per text, the path of a GeoJSON file or a number of clusters. Parts
        of the texts are held out in turn, whole `users` at a time, to calibrate the answers.
        """
        texts = as_texts(texts)
        lat, lon = as_positions(positions, len(texts))
        with own_threads(self.threads):
            vars(self).pop("log_prior", None)
            self.regions_, region = make_regions(lat, lon, regions, self.seed)
            examples = Examples(texts, lat, lon, region, as_authors(users, len(texts)))
            sizes = self.held_out_share, self.most_held_out, self.wanted_held_out
            self.blind_point_ = np.empty(0)
            if self.knows_positions:
                self.blind_point_ = np.c_[lat, lon][medoid(lat, lon)]
            self._calibrate(self._fit(examples, Folds.deal(examples, *sizes, self.seed)))
        return self

    @property
    def knows_positions(self) -> bool:
        """Whether it learned from positions, and not only from labels."""
        return self.regions_.are_placed

    @functools.cached_property
    def log_prior(self) -> np.ndarray:
        """Of the sites, for an empty text."""
        return np.log(self._posterior(as_strings([""]))[0] + np.float32(1e-20))

    @property
    def classes_(self) -> np.ndarray:
        """The regions' names, in the order of the columns of `predict_proba`."""
        return self.regions_.names

    def predict(self, texts: Texts) -> np.ndarray:
        """A `lat, lon` pair for each text."""
        return self.locate(texts).points

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """The probability of each region, for each text."""
        blocks = self.map_posteriors(lambda _, found: self.by_region(found), as_texts(texts))
        return np.concatenate(list(blocks))

    def locate(self, texts: Texts, coverage: float = 0.9) -> Answers:
        """Everything at once. The radius holds the true place with probability `coverage`."""
        encoded = as_texts(texts).dictionary_encode()
        texts, original = encoded.dictionary, as_numpy(encoded.indices)
        own = self.own_points(texts)

        def answer(rows: slice, posterior: np.ndarray) -> Answers:
            points = None if own is None else own[rows]
            return self.answers(posterior, coverage, points, texts=texts[rows])

        return Answers.join(self.map_posteriors(answer, texts)).take(original)

    def answers(
        self,
        posterior: np.ndarray,
        coverage: float,
        points: np.ndarray | None = None,
        levels: Sequence[Levels] | None = None,
        texts: pa.Array | None = None,
    ) -> Answers:
        """As `locate`, from rows of probabilities over the sites, and each row's `levels`."""
        if not self.knows_positions:
            return Answers.unplaced(self.by_region(posterior))
        beliefs = Beliefs.pool(self.sites_, posterior)
        points = beliefs.best_points(self.loss_) if points is None else points
        needed = np.array([each.of_radius(coverage) for each in levels or [self.levels_]])
        radius_km = radius_at(beliefs.mass_within(points), needed)
        has_clue = np.ones(len(points), bool)
        if len(self.clueless_):
            shifts = beliefs.shifts(self.clueless_)
            has_clue = shifts >= _LEAST_SHIFT
            doubtful = np.flatnonzero(has_clue & (shifts < _LEAST_WORDLESS_SHIFT))
            if texts is not None and len(doubtful):
                has_clue[doubtful] = self._knows_a_word(texts.take(doubtful))
        if not self.guesses:
            points[~has_clue] = radius_km[~has_clue] = np.nan
        return Answers(points, radius_km, self.by_region(posterior), has_clue)

    def posterior(self, text: str) -> pd.DataFrame:
        """One text's `probability` at each site, with its `lat`, `lon` and `reach_km`."""
        self.require_positions()
        probability, sites = self._posterior(as_strings([text]))[0], self.sites_
        columns = {"lat": sites.lat, "lon": sites.lon, "reach_km": sites.reach_km}
        return pd.DataFrame(columns | {"probability": probability.astype(float)})

    def score(self, texts: Texts, positions: ArrayLike) -> float:
        """Minus the median error in km, so that greater is better."""
        predicted = self.predict(texts)
        truth = as_positions(positions, len(predicted))
        return -float(np.median(errors_km(predicted, *truth)))

    def map_posteriors[Result](
        self, function: Callable[[slice, np.ndarray], Result], texts: pa.Array
    ) -> Iterator[Result]:
        """Call `function(rows, posterior)` on threads for each slice of the texts, in order."""
        self._require_fitted()
        if not len(texts):
            yield function(slice(0, 0), np.empty((0, len(self.sites_)), np.float32))
            return
        blocks = text_blocks(texts, int(np.clip(_BLOCK_VALUES // len(self.sites_), 1, 4096)))
        with own_threads(self.threads):
            yield from thread_map(lambda rows: function(rows, self._posterior(texts[rows])), blocks)

    def require_positions(self) -> None:
        self._require_fitted()
        if not self.knows_positions:
            raise InputError("this model knows only labels: train one on texts with positions")

    def words(self, texts: pa.Array) -> Tokens:
        """The parts of texts that an explanation speaks of."""
        return self._tokens(texts)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        for name, value in settings.items():
            if name not in self.get_params():
                known = ", ".join(self.get_params())
                raise InputError(f"the {self.method} method has no setting {name!r}, only {known}")
            setattr(self, name, value)
        return self

    def plan_to_save(self, path: StrPath) -> None:
        """Refuse, before training, a path that cannot be written or holds something else."""
        target = Path(path)
        check_folder(path)
        if target.is_dir() or (
            target.is_file() and target.stat().st_size and not is_container(path)
        ):
            raise InputError(f"{path} exists and is no model of ours: choose another name")

    def save(self, path: StrPath) -> None:
        """Write the model, replacing any earlier one only when it is complete."""
        self._container().save(path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a model of this method. `geoloc.load` opens one of any method."""
        return cls.from_container(Container.load(path, {cls.kind(): cls.format_version}))

    @classmethod
    def kind(cls) -> str:
        return f"{cls.method} geolocator"

    @classmethod
    def from_container(cls, container: Container) -> Self:
        model, arrays = cls(**container.settings["settings"]), container.arrays
        model.region_column_ = container.settings["region_column"]
        model.regions_ = unpack("regions", RegionSet, arrays)
        model.sites_ = unpack("sites", Sites, arrays)
        if container.version == 1:
            model.levels_ = Levels.of(arrays["radius_levels"], arrays["area_levels"], np.inf)
        else:
            model.levels_ = unpack("levels", Levels, arrays)
            model.groups_ = unpack("groups", GroupCalibration, arrays)
            model.clueless_, model.blind_point_ = arrays["clueless"], arrays["blind_point"]
            model.loss_ = Loss(**container.settings["loss"])
            model.held_out_ = frozendict(container.settings["held_out"])
        model._restore(arrays)
        return model

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = {k: v for k, v in self.get_params().items() if v != defaults[k].default}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"

    def __sklearn_tags__(self) -> Any:
        targets = TargetTags(required=True, multi_output=True, single_output=False)
        return Tags(None, targets, input_tags=InputTags(two_d_array=False, string=True))

    @abc.abstractmethod
    def _fit(self, examples: Examples, folds: Folds) -> list[Check]:
        """Learn from `examples` and set `sites_`. The checks are for the `folds`, maybe none."""

    @abc.abstractmethod
    def _posterior(self, texts: pa.Array) -> np.ndarray:
        """Texts by sites, float32, each row summing to 1. Called from several threads at once."""

    @abc.abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """What was learned, as NumPy arrays of numbers and Arrow arrays of strings."""

    @abc.abstractmethod
    def _restore(self, arrays: Mapping[str, Any]) -> None:
        """The inverse of `_arrays`. The settings, `regions_` and `sites_` are already in place."""

    def _stored_params(self) -> dict[str, Any]:
        return self.get_params() | {"threads": None}

    def _require_fitted(self) -> None:
        if not hasattr(self, "sites_"):
            raise InputError("this geolocator has learned nothing yet: call fit, or load a model")

    def _knows_a_word(self, texts: pa.Array) -> np.ndarray:
        return np.ones(len(texts), bool)

    def _tokens(self, texts: pa.Array) -> Tokens:
        return tokenize(texts, keep_contacts=True)

    def own_points(self, texts: pa.Array) -> np.ndarray | None:
        """The answers of a method that does not take them from the posterior over its sites."""
        return None

    def by_region(self, posterior: np.ndarray) -> np.ndarray:
        return sum_columns(posterior, self.sites_.region, len(self.regions_))

    def _choose_loss(self, checks: list[Check]) -> Loss:
        return best_loss(checks, self.blind_point_)

    def _calibrate(self, checks: list[Check]) -> None:
        self.loss_, self.levels_, self.held_out_ = Loss(0.5), NO_LEVELS, frozendict()
        self.groups_, self.clueless_ = Geolocator.groups_, Geolocator.clueless_
        if self.knows_positions:
            self.clueless_ = Beliefs.patch_masses(self.sites_, np.exp(self.log_prior))
        if not checks:
            return
        if self.knows_positions:
            self.loss_ = self._choose_loss(checks)
        for check in checks:
            check.model.loss_ = self.loss_
        self.levels_, found = check_texts(checks)
        self.groups_ = check_groups(checks)
        lat, lon, region = (
            np.concatenate([getattr(check.examples, name) for check in checks])
            for name in ("lat", "lon", "region")
        )
        scores = {"texts": len(region), "top1": 100 * found["right"].mean()}
        scores["baseline_top1"] = 100 * np.mean(region == self.regions_.counts.argmax())
        if self.knows_positions:
            blind = errors_km(self.blind_point_[None], lat, lon)
            for prefix, km in (("", found["error"]), ("baseline_", blind)):
                scores |= {f"{prefix}median_km": np.median(km), f"{prefix}mean_km": km.mean()}
        self.held_out_ = frozendict({name: float(value) for name, value in scores.items()})

    def _container(self) -> Container:
        self._require_fitted()
        arrays = pack("regions", self.regions_) | pack("sites", self.sites_) | self._arrays()
        arrays |= pack("levels", self.levels_) | pack("groups", self.groups_)
        arrays |= {"clueless": self.clueless_, "blind_point": self.blind_point_}
        plain = {name: np.asarray(value).tolist() for name, value in self._stored_params().items()}
        settings: dict[str, Any] = {"settings": plain, "region_column": self.region_column_}
        settings |= {"loss": vars(self.loss_), "held_out": dict(self.held_out_)}
        return Container(self.kind(), self.format_version, settings, arrays)
