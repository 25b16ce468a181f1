"""The arithmetic that the network and the judge share."""

from collections.abc import Sequence

import numpy as np

from spatialfocus.parallel import kernel


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32. Unlike BLAS, it starts no threads and rounds every row alike."""
    result = np.zeros((len(left), right.shape[1]), np.float32)
    _add_product(np.require(left, "f4", "CW"), np.require(right, "f4", "CW"), result)
    return result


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


@kernel
def _add_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    inner = len(right)
    for row in range(len(left)):
        # Four terms at a time, to go through the result less often.
        for k in range(0, inner - 3, 4):
            a, b, c, d = left[row, k], left[row, k + 1], left[row, k + 2], left[row, k + 3]
            for j in range(right.shape[1]):
                result[row, j] += (
                    a * right[k, j]
                    + b * right[k + 1, j]
                    + c * right[k + 2, j]
                    + d * right[k + 3, j]
                )
        for k in range(inner - inner % 4, inner):
            for j in range(right.shape[1]):
                result[row, j] += left[row, k] * right[k, j]
