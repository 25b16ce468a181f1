"""Rates that thin places cannot upset: each is drawn towards the rate of its neighbourhood."""

import numpy as np
lazy from scipy.ndimage import gaussian_filter

from spatialfocus.counts.matrix import Cells
from spatialfocus.maps.viewport import Viewport

# A place's own rate and its neighbourhood's weigh the same once it expects this many occurrences.
PRIOR_COUNT = 5.0
_PIXELS_ACROSS = 160
_MARGIN_PIXELS = 48
_SIGMAS_IN_PIXELS = (27, 9, 3, 1)


def steady_rates(
    viewport: Viewport, cells: Cells, counts: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """The rate of each cell in or near the viewport, and NaN for the others.

    From the widest neighbourhood down to the cell itself, the last estimate is the mean of a gamma
    prior for the next. The fitted model plays no part, so that a poor fit shows.
    """
    pixel = viewport.width * viewport.squeeze / _PIXELS_ACROSS
    offsets = np.stack(
        [cells.lat - viewport.south, (viewport.x(cells.lon) - viewport.west) * viewport.squeeze]
    )
    at = np.floor(offsets / pixel).astype(int) + _MARGIN_PIXELS
    shape = np.array([int(viewport.height / pixel), _PIXELS_ACROSS]) + 2 * _MARGIN_PIXELS + 1
    near = ((at.T >= 0) & (shape > at.T)).all(axis=1)
    pixels = np.ravel_multi_index(tuple(at[:, near]), shape)
    images = [np.bincount(pixels, v[near], shape.prod()).reshape(shape) for v in (counts, totals)]
    # Each neighbour weighs at most as much as the cell itself.
    levels = [
        [
            gaussian_filter(image, sigma, mode="constant").ravel()[pixels] * 2 * np.pi * sigma**2
            for image in images
        ]
        for sigma in _SIGMAS_IN_PIXELS
    ]
    rate = max(counts.sum(), 1e-9) / max(totals.sum(), 1e-9)
    for count, total in [*levels, [counts[near], totals[near]]]:
        rate = (count + PRIOR_COUNT) / (total + PRIOR_COUNT / rate)
    rates = np.full(len(cells), np.nan)
    rates[near] = rate
    return rates
