"""What every method of geolocation shares.

A method turns texts into a posterior over its sites. Everything else follows from that here: the
point, its radius, the regions' probabilities, the credible area, and the model file.
"""

import abc
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from sklearn.utils import InputTags, Tags, TargetTags
lazy from threadpoolctl import threadpool_limits

from geoloc.answers.belief import Beliefs
from geoloc.answers.calibration import level_at, needed_level, radius_at
from geoloc.answers.credible_areas import area_levels
from geoloc.answers.sites import Sites, sum_columns
from geoloc.records import pack, unpack
from geoloc.training.examples import Examples, text_blocks
from geoloc.training.regions import NO_REGIONS, RegionSet, RegionSource, make_regions
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.container import Container, as_numpy, is_container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, check_folder
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import Texts, Tokens, as_strings, tokenize

_BLOCK_VALUES = 1 << 22
_AREA_CHECKS = 3000


@dataclasses.dataclass(frozen=True)
class Answers:
    """For each text a `lat, lon` pair, the radius around it, and the regions' probabilities."""

    points: np.ndarray
    radius_km: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[Answers]) -> Answers:
        fields = zip(*((p.points, p.radius_km, p.probabilities) for p in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, rows: np.ndarray) -> Answers:
        return Answers(self.points[rows], self.radius_km[rows], self.probabilities[rows])


class Geolocator(abc.ABC):
    """A scikit-learn style estimator from texts to positions.

    A subclass takes its settings as keywords of `__init__`, `seed` among them, and keeps each in
    an attribute of the same name. It supplies `_fit`, `_posterior`, `_arrays` and `_restore`.
    """

    method: ClassVar[str]
    format_version: ClassVar[int] = 1
    held_out_share: ClassVar[float] = 0.2
    most_held_out: ClassVar[int] = 5000
    # One author's n texts count as n to this power of independent ones.
    independence: ClassVar[float] = 0.5

    seed: int
    regions_: RegionSet = NO_REGIONS
    sites_: Sites
    radius_levels_: np.ndarray = np.empty(0)
    area_levels_: np.ndarray = np.empty(0)
    # Where `geoloc.train` took the region labels from, for `geoloc.evaluate` to look there too.
    region_column_: str | None = None

    def fit(self, texts: Texts, positions: ArrayLike, regions: RegionSource = None) -> Self:
        """Learn from raw texts and their `lat, lon` pairs.

        `regions` is a label per text, the path of a GeoJSON file or a number of clusters. A part
        of the texts is held out at first, to calibrate the probabilities and the radius.
        """
        texts = as_texts(texts)
        lat, lon = _as_positions(positions, len(texts))
        self.regions_, region = make_regions(lat, lon, regions, self.seed)
        examples = Examples(texts, lat, lon, region)
        share = min(self.held_out_share, self.most_held_out / len(texts))
        learned, held_out = examples.hold_out(share, self.seed)
        with serial_blas():
            self._fit(learned, held_out)
            self._calibrate(held_out)
            self._absorb(examples, held_out)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The regions' names, in the order of the columns of `predict_proba`."""
        return self.regions_.names

    def predict(self, texts: Texts) -> np.ndarray:
        """A `lat, lon` pair for each text."""
        return self.locate(texts).points

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """The probability of each region, for each text."""
        blocks = self.map_posteriors(lambda _, found: self._by_region(found), as_texts(texts))
        return np.concatenate(list(blocks))

    def locate(self, texts: Texts, coverage: float = 0.9) -> Answers:
        """Everything at once. The radius holds the true place with probability `coverage`."""
        encoded = as_texts(texts).dictionary_encode()
        texts, original = encoded.dictionary, as_numpy(encoded.indices)
        own = self._own_points(texts)

        def answer(rows: slice, posterior: np.ndarray) -> Answers:
            return self.answers(posterior, coverage, None if own is None else own[rows])

        return Answers.join(self.map_posteriors(answer, texts)).take(original)

    def answers(
        self, posterior: np.ndarray, coverage: float, points: np.ndarray | None = None
    ) -> Answers:
        """As `locate`, from rows of probabilities over the sites."""
        points, within = self._points_and_rings(posterior, points)
        radius_km = radius_at(within, needed_level(self.radius_levels_, coverage))
        return Answers(points, radius_km, self._by_region(posterior))

    def posterior(self, text: str) -> pd.DataFrame:
        """One text's `probability` at each site, with its `lat`, `lon` and `reach_km`."""
        probability, sites = self._posterior(as_strings([text]))[0], self.sites_
        columns = {"lat": sites.lat, "lon": sites.lon, "reach_km": sites.reach_km}
        return pd.DataFrame(columns | {"probability": probability.astype(float)})

    def score(self, texts: Texts, positions: ArrayLike) -> float:
        """Minus the median error in km, so that greater is better."""
        predicted = self.predict(texts)
        truth = _as_positions(positions, len(predicted))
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
        with serial_blas():
            yield from thread_map(lambda rows: function(rows, self._posterior(texts[rows])), blocks)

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
        model.radius_levels_, model.area_levels_ = arrays["radius_levels"], arrays["area_levels"]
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
    def _fit(self, examples: Examples, held_out: Examples) -> None:
        """Learn from `examples` and set `sites_`. `held_out`, maybe empty, is only for tuning."""

    def _absorb(self, examples: Examples, held_out: Examples) -> None:
        """After calibration, learn the held-out part too. `examples` includes it."""
        if len(held_out):
            self._fit(examples, held_out.take(np.empty(0, int)))

    @abc.abstractmethod
    def _posterior(self, texts: pa.Array) -> np.ndarray:
        """Texts by sites, float32, each row summing to 1. Called from several threads at once."""

    @abc.abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """What was learned, as NumPy arrays of numbers and Arrow arrays of strings."""

    @abc.abstractmethod
    def _restore(self, arrays: Mapping[str, Any]) -> None:
        """The inverse of `_arrays`. The settings, `regions_` and `sites_` are already in place."""

    def _require_fitted(self) -> None:
        if not hasattr(self, "sites_"):
            raise InputError("this geolocator has learned nothing yet: call fit, or load a model")

    def _tokens(self, texts: pa.Array) -> Tokens:
        return tokenize(texts, keep_contacts=True)

    def _own_points(self, texts: pa.Array) -> np.ndarray | None:
        """The answers of a method that does not take them from the posterior over its sites."""
        return None

    def _points_and_rings(
        self, posterior: np.ndarray, points: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The answer for each row of a posterior, unless given, and the mass in rings round it."""
        beliefs = Beliefs.pool(self.sites_, posterior)
        points = beliefs.best_points() if points is None else points
        return points, beliefs.mass_within(points)

    def _by_region(self, posterior: np.ndarray) -> np.ndarray:
        return sum_columns(posterior, self.sites_.region, len(self.regions_))

    def _calibrate(self, held_out: Examples) -> None:
        """Record how much of the posterior it took to hold each held-out position."""
        own = self._own_points(held_out.texts)

        def levels(rows: slice, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            lat, lon = held_out.lat[rows], held_out.lon[rows]
            points, within = self._points_and_rings(posterior, None if own is None else own[rows])
            few = slice(None, None, 1 + len(held_out) // _AREA_CHECKS)
            return (
                level_at(within, errors_km(points, lat, lon)),
                area_levels(self.sites_, posterior[few], lat[few], lon[few]),
            )

        found = list(self.map_posteriors(levels, held_out.texts))
        self.radius_levels_, self.area_levels_ = (
            np.sort(np.concatenate(part)) for part in zip(*found, strict=True)
        )

    def _container(self) -> Container:
        self._require_fitted()
        arrays = pack("regions", self.regions_) | pack("sites", self.sites_) | self._arrays()
        arrays |= {"radius_levels": self.radius_levels_, "area_levels": self.area_levels_}
        plain = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        settings = {"settings": plain, "region_column": self.region_column_}
        return Container(self.kind(), self.format_version, settings, arrays)


def errors_km(points: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """How far each `lat, lon` pair is from its true position."""
    return distance_km(points[:, 0], points[:, 1], lat, lon)


def serial_blas() -> Any:
    """A context without BLAS's own threads, which would fight ours and change the rounding."""
    return threadpool_limits(1, "blas")


def as_texts(texts: Texts) -> pa.Array:
    """As `as_strings`, but refusing a lone string or a whole table."""
    if getattr(texts, "shape", ())[1:] == (1,):
        texts = np.asarray(texts)[:, 0]
    if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
        raise InputError("the texts must be a list or a single column of strings")
    try:
        return as_strings(texts)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"the texts must be valid Unicode strings: {error}") from error


def _as_positions(positions: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.asarray(positions, float)
    first, *_ = (str(name).lower() for name in getattr(positions, "columns", ["lat"]))
    if first in ("lon", "lng", "long", "longitude"):
        pairs = pairs[:, ::-1]
    if not count:
        raise InputError("there are no texts")
    if pairs.shape != (count, 2):
        raise InputError(f"{count:,} texts need as many lat, lon pairs, not shape {pairs.shape}")
    if len(bad := np.flatnonzero(~(np.abs(pairs) <= (90, 180)).all(axis=1))):
        raise InputError(f"position {bad[0]} is {pairs[bad[0]].tolist()}, which is no lat, lon")
    return pairs[:, 0].copy(), pairs[:, 1].copy()
