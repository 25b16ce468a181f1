"""What a model says of some texts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Answers:
    """For each text a `lat, lon` pair, the radius around it, the regions' probabilities, and
    whether the text had a clue to its place at all."""

    points: np.ndarray
    radius_km: np.ndarray
    probabilities: np.ndarray
    has_clue: np.ndarray

    @classmethod
    def unplaced(cls, probabilities: np.ndarray) -> Answers:
        """Of a model that knows only labels."""
        unknown = np.full(len(probabilities), np.nan)
        return cls(np.c_[unknown, unknown], unknown, probabilities, np.isfinite(unknown))

    @classmethod
    def join(cls, parts: Iterable[Answers]) -> Answers:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, rows: np.ndarray) -> Answers:
        return Answers(*(values[rows] for values in vars(self).values()))
