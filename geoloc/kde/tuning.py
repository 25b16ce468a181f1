"""Choosing the cell size, sigma, prior and threshold by the error on held-out documents."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoloc.kde.model import KDEModel
from geoloc.kde.scoring import Scoring, best_points
from geoloc.kde.smoothing import Smoothing
from spatialfocus.places.sphere import KM_PER_DEGREE, distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.text.words import Tokens

SETTINGS = ("cell_size", "sigma", "prior", "threshold")
_USUAL_SIGMA = 3.0
_CELL_SIZES = (0.05, 0.1, 0.25, 0.5, 1.0)
# A change must lower the typical error by this share; less is noise.
_SMALLEST_GAIN = 0.005
_GAIN_FOR_A_LEAP = 0.1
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


@dataclass(frozen=True)
class TuningFold:
    """How to train without some documents, and those documents."""

    train: Callable[[Smoothing, int], KDEModel]
    tokens: Tokens
    lat: np.ndarray
    lon: np.ndarray


def starting_choice(
    extent_km: float,
    *,
    smooth: bool,
    cell_size: float | None,
    sigma: float | None,
    prior: float | None,
    threshold: int | None,
) -> Choice:
    """What is not given suits texts that lie `extent_km` from their middle, on average.

    For the world, and for a whole given grid, these are the C program's defaults.
    """
    is_whole = cell_size is not None and (sigma is not None or not smooth)
    width = sigma if sigma is not None else min(extent_km / KM_PER_DEGREE / 4, _USUAL_SIGMA)
    if cell_size is None:
        fitting = [size for size in _CELL_SIZES if size <= width / 2]
        cell_size = max(fitting, default=_CELL_SIZES[0])
    if sigma is None:
        width = _short(max(width, cell_size / 2))
    smoothing = Smoothing.of_cell_size(cell_size, float(width) if smooth else None)
    if prior is None:
        # The kernel is a density, so a narrow one puts more mass in each cell.
        prior = _short(Scoring.prior * (1 if is_whole or not smooth else _USUAL_SIGMA / width) ** 2)
    return Choice(smoothing.columns, smoothing.sigma, int(threshold or 1), float(prior))


def tune(
    start: Choice, free: Sequence[str], folds: Sequence[TuningFold], scoring: Scoring, rounds: int
) -> dict[Choice, float]:
    """Every choice that was tried, with its typical error in km. The one to use comes last.

    The typical error is the squared mean of the errors' roots. That is steadier than the median,
    and unlike the geometric mean it is not swayed by a few exact hits. The search tries several
    scales, then walks along one of the `free` settings at a time for as long as that helps.
    """
    trainers = [functools.lru_cache(maxsize=2)(fold.train) for fold in folds]
    tried: dict[Choice, float] = {}

    def errors_km(choice: Choice, number: int) -> np.ndarray:
        fold, model = folds[number], trainers[number](choice.smoothing, choice.threshold)
        points = best_points(model, fold.tokens, replace(scoring, prior=choice.prior))
        return distance_km(points[:, 0], points[:, 1], fold.lat, fold.lon)

    def error(choice: Choice) -> float:
        if choice not in tried:
            try:
                km = np.concatenate([errors_km(choice, number) for number in range(len(folds))])
            except InputError:
                if choice == start:
                    raise
                return np.inf  # a step beyond the limits, or one that leaves no feature
            tried[choice] = float(np.sqrt(km).mean() ** 2)
            bar.update()
        return tried[choice]

    def improves(choice: Choice, gain: float = _SMALLEST_GAIN) -> bool:
        return error(choice) < error(best) * (1 - gain)

    needs = {_prior: {"prior"}, _threshold: {"threshold"}, _zoom: {"cell_size", "sigma"}}
    needs |= {_sigma: {"sigma"}, _cells: {"cell_size"}}
    best, moves = start, [move for move, needed in needs.items() if needed <= set(free)]
    with progress_bar("Tuning", unit=" models") as bar:
        error(start)
        # On data from one small area, near scales all put everything in the same cell.
        for choice in [_zoom(start, steps) for steps in (2, 4) if rounds > 1]:
            best = choice if improves(choice, _GAIN_FOR_A_LEAP) else best
        for _ in range(rounds):
            before = best
            for move in moves:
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
