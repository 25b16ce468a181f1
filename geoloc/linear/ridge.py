"""Ridge regression onto where a text lies, which gets more from few texts than a network does."""

from dataclasses import dataclass

import numpy as np
lazy from scipy import sparse

from geoloc.linear.network import Bags, as_bytes, embed

_MOST_STEPS = 25
_TOLERANCE = 0.05


@dataclass(frozen=True)
class Ridge:
    """Feature `r` adds `embeddings[r] * scales[r]` to a text's estimate."""

    embeddings: np.ndarray
    scales: np.ndarray

    def estimates(self, bags: Bags) -> np.ndarray:
        return embed(bags, self.embeddings, self.scales)


NO_RIDGE = Ridge(np.empty((0, 0), np.int8), np.empty(0, np.float32))


def train_ridge(bags: Bags, features: int, targets: np.ndarray, penalty: float) -> Ridge:
    """Solve `(X X' + penalty) A = targets` by conjugate gradients; the coefficients are `X' A`."""
    by_feature = _as_bags(_as_matrix(bags, features).T.tocsr())
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    squares = _column_dots(residual, residual)
    goal = _TOLERANCE**2 * squares.sum()
    for _ in range(_MOST_STEPS):
        image = embed(bags, embed(by_feature, direction)) + np.float32(penalty) * direction
        step = squares / _column_dots(direction, image)
        solution += step * direction
        residual -= step * image
        before, squares = squares, _column_dots(residual, residual)
        if squares.sum() <= goal:
            break
        direction = residual + squares / before * direction
    return Ridge(*as_bytes(embed(by_feature, solution)))


def locality(bags: Bags, features: int, author: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How far each feature's texts lean one way: the length of their mean target, less its noise.

    An author counts once for a feature, or everybody's habits would look local.
    """
    author = np.unique(author, return_inverse=True)[1]
    writes = sparse.csr_array((np.ones(len(author), "f4"), (author, np.arange(len(author)))))
    homes = writes @ targets / writes.sum(axis=1)[:, None]
    users = (writes @ _as_matrix(bags, features)).T.tocsr().sign()
    sums = embed(_as_bags(users), homes.astype(np.float32))
    agreement = np.square(sums).sum(axis=1) - users @ np.square(homes).sum(axis=1)
    return np.sqrt(np.maximum(agreement, 0) / (users.sum(axis=1) + 5) ** 2 + 1e-3)


def _column_dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", one, other) + np.float32(1e-12)


def _as_matrix(bags: Bags, features: int) -> sparse.csr_array:
    entries = bags.weights, bags.rows.view(np.int32), bags.offsets.astype(np.int32)
    return sparse.csr_array(entries, shape=(len(bags.offsets) - 1, features))


def _as_bags(matrix: sparse.csr_array) -> Bags:
    return Bags(matrix.indices.astype(np.uint32), matrix.data, matrix.indptr.astype(np.int64))
