"""Neighbourhoods of zones at three scales, so that what is learned of a zone holds near it too."""

from dataclasses import dataclass

import numpy as np

from geoloc.answers.sites import group_directions
from geoloc.training.regions import cluster
from spatialfocus.places.sphere import to_lat_lon

# For each scale: how many neighbourhoods there are, and the share of the texts that each holds.
_SCALES = ((64, 0.025), (22, 0.1), (10, 0.3))
_RANK = 48


@dataclass(frozen=True)
class Scales:
    """Zone `z` belongs to neighbourhood `n` by `members[z, n]`, whose scale is `scale[n]`."""

    members: np.ndarray
    scale: np.ndarray

    @classmethod
    def around(cls, centers: np.ndarray, shares: np.ndarray, seed: int) -> Scales:
        """For zones with these unit vectors and shares of the texts; none for mere labels."""
        if np.isnan(centers).any():
            return cls(np.empty((len(shares), 0), np.float32), np.empty(0, np.int64))
        members = []
        for count, share in _SCALES:
            group = cluster(*to_lat_lon(centers), count, seed)
            chords = np.linalg.norm(
                group_directions(centers, group, shares)[:, None] - centers, axis=2
            )
            order = np.argsort(chords, axis=1)
            last = np.minimum((shares[order].cumsum(axis=1) < share).sum(axis=1), len(shares) - 1)
            reach = np.take_along_axis(chords, order, 1)[range(len(chords)), last]
            members.append(np.exp(-np.minimum((chords.T / (reach + 1e-6)) ** 2, 50)))
        scale = np.repeat(np.arange(len(members)), [each.shape[1] for each in members])
        return cls(np.hstack(members).astype(np.float32), scale)

    def spreads(self) -> list[np.ndarray]:
        """For each scale, the matrix that takes values of its neighbourhoods back to the zones."""
        parts = (self.members * (self.scale == scale) for scale in np.unique(self.scale))
        return [part.T / (part.sum(axis=1) + np.float32(0.05)) for part in parts]

    def targets(self, shares: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """A short vector for each zone, alike for near ones; and for each scale, the way back."""
        members, spreads = self.members, self.spreads()
        if not spreads:
            members = np.eye(len(shares), dtype=np.float32)[:, np.argsort(-shares)[:256]]
            weights, spreads = np.ones(members.shape[1]), [members.T]
        else:
            weights = np.bincount(self.scale)[self.scale] ** -0.5
        centered = members - shares @ members
        standard = centered / np.sqrt(shares @ centered**2 + 1e-9) * weights
        axes = np.linalg.svd(standard * np.sqrt(shares)[:, None], full_matrices=False)[2]
        axes = axes[: _RANK if len(self.scale) else None]
        targets = standard @ axes.T
        targets /= np.sqrt(shares @ np.square(targets).sum(axis=1) + 1e-9)
        return targets.astype("f4"), [(axes / weights @ spread).astype("f4") for spread in spreads]
