"""What both models make of one term in one period of time."""

import functools
from dataclasses import dataclass

import numpy as np

from spatialfocus.analyses.fit_terms import Models
from spatialfocus.counts.windows import Timeline
from spatialfocus.model.fitter import as_focus
from spatialfocus.model.smoother import Shapes
from spatialfocus.stats.chance import LEAST_LIFT


@dataclass(frozen=True)
class Period:
    """From the hour `start` to before `end`. Its arrays are in the fitter's order of places."""

    models: Models
    hits: Timeline
    start: int
    end: int
    totals: np.ndarray

    @functools.cached_property
    def counts(self) -> np.ndarray:
        return self.hits.by_cell(self.start, self.end)

    @property
    def is_shown(self) -> bool:
        users = self.hits.users(self.start, self.end)
        return users > 0 and bool(self.models.floor.allows(users))

    @functools.cached_property
    def shapes(self) -> Shapes:
        smoother = self.models.smoother.with_totals(self.totals[self.models.fitter.rank])
        return smoother.shapes(self.hits.period(self.start, self.end), np.ones(1, bool))

    @property
    def locality(self) -> float:
        return round(float(self.shapes.locality[0]), 6)

    @functools.cached_property
    def at_home(self) -> np.ndarray:
        inside = np.zeros(len(self.totals), bool)
        inside[self.models.fitter.rank[self.shapes.home(0)]] = True
        return inside

    def rate(self, places: np.ndarray | slice = np.s_[:]) -> float:
        return float(self.counts[places].sum() / max(self.totals[places].sum(), 1e-300))

    def lift(self, places: np.ndarray | slice) -> float:
        return self.rate(places) / self.rate()

    def matters(self, fit: np.ndarray) -> bool:
        return bool(np.exp(as_focus(fit).log_peak) >= LEAST_LIFT * self.rate())

    def home(self) -> str | None:
        """In words, if enough users stand behind it."""
        users = self.hits.select(self.at_home[self.hits.cells]).users(self.start, self.end)
        if not (users and self.models.floor.allows(users)):
            return None
        return self.models.namer.name(self.shapes.members, self.shapes.member_counts)
