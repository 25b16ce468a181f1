"""What texts that a model has not learned say about it: how to answer, and how far to trust it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from geoloc.answers.belief import Beliefs, Loss
from geoloc.answers.calibration import FEWEST_CHECKS, Levels, level_at, softmax
from geoloc.answers.credible_areas import area_levels
from geoloc.answers.groups import GROUP_SIZES, GroupCalibration, group_evidence
from geoloc.training.examples import NO_AUTHOR, Examples
from spatialfocus.places.sphere import distance_km

if TYPE_CHECKING:
    from geoloc.base import Geolocator

_AREA_CHECKS = 3000
_LOSS_CHECKS = 12_000
_GROUP_TEXTS = 3000  # for each size of group, and more for real authors
_SHARPNESSES = np.geomspace(1 / 8, 2, 9).astype(np.float32)


@dataclass(frozen=True)
class Check:
    """A stand-in for a model, and examples that the model has learned but the stand-in has not."""

    model: Geolocator
    examples: Examples


def errors_km(points: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """How far each `lat, lon` pair is from its true position."""
    return distance_km(points[:, 0], points[:, 1], lat, lon)


def best_loss(checks: Sequence[Check], blind_point: np.ndarray) -> Loss:
    """The boldest loss that pays. The root of the error is a fair compromise.

    Going for the likeliest town must not cost the median, and the mean only a twentieth of what the
    text gains. Where the root does worse than the `blind_point`, the error itself is minimised.
    """
    samples = [
        c.examples.take(_sample(len(c.examples), _LOSS_CHECKS // len(checks))) for c in checks
    ]
    blind_km = np.concatenate([errors_km(blind_point[None], s.lat, s.lon) for s in samples]).mean()
    losses = Loss(0, blind_km / 60, blind_km / 4), Loss(0.5)

    def errors(model: Geolocator, some: Examples) -> Iterator[np.ndarray]:
        def block(rows: slice, posterior: np.ndarray) -> np.ndarray:
            points = map(Beliefs.pool(model.sites_, posterior).best_points, losses)
            return np.array([errors_km(each, some.lat[rows], some.lon[rows]) for each in points])

        return model.map_posteriors(block, some.texts)

    pairs = zip(checks, samples, strict=True)
    km = np.concatenate(
        [part for check, some in pairs for part in errors(check.model, some)], axis=1
    )
    bold_gain, root_gain = blind_km - km.mean(axis=1)
    # The middle fifth is steadier than the median itself.
    bold_middle, root_middle = np.quantile(km, np.linspace(0.4, 0.6, 9), axis=1).mean(axis=0)
    if root_gain <= 0:
        return Loss(1)
    return losses[not (bold_gain >= 0.95 * root_gain and bold_middle <= 1.01 * root_middle)]


def check_texts(checks: Sequence[Check]) -> tuple[Levels, dict[str, np.ndarray]]:
    """The levels that held the held-out positions; and each text's `error` and whether its region
    was `right`."""
    every = 1 + sum(len(check.examples) for check in checks) // _AREA_CHECKS
    found = [part for check in checks for part in _check_blocks(check, every)]
    radius, area, error, right = map(np.concatenate, zip(*found, strict=True))
    author = np.concatenate([check.examples.author for check in checks])
    independent = len(np.unique(author[author != NO_AUTHOR])) + np.sum(author == NO_AUTHOR)
    return Levels.of(radius, area, int(independent)), {"error": error, "right": right}


def _check_blocks(check: Check, every: int) -> list[tuple[np.ndarray, ...]]:
    model, examples = check.model, check.examples
    own = model.own_points(examples.texts)

    def block(rows: slice, posterior: np.ndarray) -> tuple[np.ndarray, ...]:
        right = model.by_region(posterior).argmax(axis=1) == examples.region[rows]
        if not model.knows_positions:
            return np.empty(0), np.empty(0), np.empty(0), right
        lat, lon, points = (
            examples.lat[rows],
            examples.lon[rows],
            None if own is None else own[rows],
        )
        return *_levels(model, posterior, lat, lon, points, every), right

    return list(model.map_posteriors(block, examples.texts))


def check_groups(checks: Sequence[Check]) -> GroupCalibration:
    """Calibrate the answers for several texts on held-out authors, for each size of group.

    Without authors, the texts from one position stand in. They are more varied than one author's,
    so they may widen the answers but not sharpen them.
    """
    has_authors = any((check.examples.author != NO_AUTHOR).any() for check in checks)
    factors = _SHARPNESSES[has_authors | (_SHARPNESSES <= 1)]
    sharpness, levels = [], []
    for fewest, most in zip(GROUP_SIZES, [*GROUP_SIZES[1:], 64], strict=True):
        cases = []
        for check in checks:
            rows, group = _groups(check.examples, has_authors, fewest, most, len(checks))
            homes = check.examples.take(rows[np.unique(group, return_index=True)[1]])
            if len(homes):
                blocks = list(group_evidence(check.model, check.examples.texts.take(rows), group))
                cases.append((check.model, np.concatenate([each for each, _ in blocks]), homes))
        groups = sum(len(homes) for *_, homes in cases)
        if groups < FEWEST_CHECKS:
            break
        losses = np.sum([_group_losses(*case, factors) for case in cases], axis=0)
        # The small pull towards 1 settles the cases that are all right.
        sharpness.append(factors[np.argmin(losses + np.log(factors) ** 2)])
        found = [
            _levels(
                model, softmax(evidence * sharpness[-1] + model.log_prior), homes.lat, homes.lon
            )
            for model, evidence, homes in cases
        ]
        radius, area, _ = map(np.concatenate, zip(*found, strict=True))
        levels.append(Levels.of(radius, area, groups))
    return GroupCalibration.of(sharpness, levels)


def _groups(
    examples: Examples, by_author: bool, fewest: int, most: int, checks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows for some groups of `fewest` texts or more and under `most`, and each row's group."""
    key = examples.author if by_author else examples.lat + 1j * examples.lon
    rows = np.flatnonzero(examples.author != NO_AUTHOR if by_author else np.isfinite(key))
    _, group, sizes = np.unique(key[rows], return_inverse=True, return_counts=True)
    members = np.split(rows[np.argsort(group, kind="stable")], np.cumsum(sizes)[:-1])
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(sizes >= fewest))
    taken = np.minimum(sizes[chosen], most - 1)
    count = min(
        np.sum(taken.cumsum() <= _GROUP_TEXTS * (fewest**0.5 if by_author else 1) / checks),
        600 // checks,
    )
    kept = [members[number][:size] for number, size in zip(chosen[:count], taken, strict=False)]
    return np.concatenate([rows[:0], *kept]), np.repeat(np.arange(count), taken[:count])


def _group_losses(
    model: Geolocator, evidence: np.ndarray, homes: Examples, factors: np.ndarray
) -> list[float]:
    """For each factor on the evidence, the log loss of the groups' own regions."""
    chances = (model.by_region(softmax(evidence * factor + model.log_prior)) for factor in factors)
    return [-np.log(each[range(len(homes)), homes.region] + 1e-6).sum() for each in chances]


def _levels(
    model: Geolocator,
    posterior: np.ndarray,
    lat: np.ndarray,
    lon: np.ndarray,
    points: np.ndarray | None = None,
    every: int = 1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The levels of the radii and of every so many areas that hold positions, and the errors."""
    if not model.knows_positions:
        return np.empty(0), np.empty(0), np.empty(0)
    beliefs = Beliefs.pool(model.sites_, posterior)
    points = beliefs.best_points(model.loss_) if points is None else points
    error, few = errors_km(points, lat, lon), slice(None, None, every)
    areas = area_levels(model.sites_, posterior[few], lat[few], lon[few])
    return level_at(beliefs.mass_within(points), error), areas, error


def _sample(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, -(-count // most) or 1)
