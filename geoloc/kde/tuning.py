"""Choosing the cell size, sigma, prior and threshold by the error on held-out documents."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from geoloc.kde.model import KDEModel
from geoloc.kde.scoring import Scoring, best_points
from geoloc.kde.smoothing import Smoothing
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.text.words import Tokens

# A change must lower the typical error by this share; less is noise.
_SMALLEST_GAIN = 0.005
_GAIN_FOR_A_LEAP = 0.1
_MOST_ROUNDS = 3
# Cells much finer than the kernel add time and no detail.
_MOST_CELLS_PER_SIGMA = 4


@dataclass(frozen=True)
class Choice:
    """The settings that are tuned. `sigma` is None for plain counts."""

    columns: int
    sigma: float | None
    threshold: int
    prior: float

    @property
    def smoothing(self) -> Smoothing:
        return Smoothing(self.columns, self.sigma)

    def __str__(self) -> str:
        kernel = f"--sigma {self.sigma:g}" if self.sigma else "--nokde"
        cells = f"--cell-size {360 / self.columns:.12g}"
        return f"{cells} {kernel} --prior {self.prior:g} --threshold {self.threshold}"


def tune(
    start: Choice,
    train: Callable[[Smoothing, int], KDEModel],
    scoring: Scoring,
    held_out: Tokens,
    lat: np.ndarray,
    lon: np.ndarray,
) -> dict[Choice, float]:
    """Every choice that was tried, with its typical error in km. The one to use comes last.

    The typical error is the squared mean of the errors' roots. That is steadier than the median,
    and unlike the geometric mean it is not swayed by a few exact hits. The search tries several
    scales, then walks along one setting at a time for as long as that helps.
    """
    train = functools.lru_cache(maxsize=2)(train)
    tried: dict[Choice, float] = {}

    def error(choice: Choice) -> float:
        if choice not in tried:
            try:
                model = train(choice.smoothing, choice.threshold)
                points = best_points(model, held_out, replace(scoring, prior=choice.prior))
            except InputError:
                if choice == start:
                    raise
                return np.inf  # a step beyond the limits, or one that leaves no feature
            km = distance_km(points[:, 0], points[:, 1], lat, lon)
            tried[choice] = float(np.sqrt(km).mean() ** 2)
            bar.update()
        return tried[choice]

    def improves(choice: Choice, gain: float = _SMALLEST_GAIN) -> bool:
        return error(choice) < error(best) * (1 - gain)

    best = start
    with progress_bar("Tuning", unit=" models") as bar:
        error(start)
        # On data from one small area, near scales all put everything in the same cell.
        for choice in [_zoom(start, steps) for steps in (2, 4)]:
            best = choice if improves(choice, _GAIN_FOR_A_LEAP) else best
        for _ in range(_MOST_ROUNDS):
            before = best
            for move in (_prior, _threshold, _zoom, _sigma, _cells):
                for steps in (1, -1):
                    while _is_practical(choice := move(best, steps)) and improves(choice):
                        best = choice
            if best == before:
                break
    tried[best] = tried.pop(best)
    return tried


def _is_practical(choice: Choice) -> bool:
    return choice.sigma is None or choice.sigma * choice.columns / 360 <= _MOST_CELLS_PER_SIGMA


def _short(number: float) -> float:
    return float(f"{number:.2g}")


def _prior(choice: Choice, steps: int) -> Choice:
    return replace(choice, prior=_short(choice.prior * 10 ** (steps / 2)))


def _threshold(choice: Choice, steps: int) -> Choice:
    return replace(choice, threshold=max(1, round(choice.threshold * 2.0**steps)))


def _sigma(choice: Choice, steps: int) -> Choice:
    return replace(choice, sigma=choice.sigma and _short(choice.sigma * 2 ** (steps / 2)))


def _cells(choice: Choice, steps: int) -> Choice:
    return replace(choice, columns=round(choice.columns * 2.0**steps))


def _zoom(choice: Choice, steps: int) -> Choice:
    """Smaller cells and a narrower kernel together."""
    return _sigma(_cells(choice, steps), -2 * steps)
