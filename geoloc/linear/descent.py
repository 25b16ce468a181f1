"""The optimiser that the network and the judge share."""

from collections.abc import Sequence

import numpy as np


class RmsProp:
    """Gradient descent on some arrays, in place, with steps scaled by recent gradients."""

    def __init__(self, weights: Sequence[np.ndarray]) -> None:
        self._weights, self._steps = weights, 0
        self._squares = [np.zeros_like(array) for array in weights]

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.99**self._steps) ** 0.5
        for array, squares, gradient in zip(self._weights, self._squares, gradients, strict=True):
            squares *= 0.99
            squares += 0.01 * gradient * gradient
            array -= rate * gradient / (np.sqrt(squares) + 1e-6)
