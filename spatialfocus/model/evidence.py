"""How likely a fit's evidence is under no focus, given that its centers were searched for."""

import math

import numpy as np
lazy from scipy.special import gammaincc

from spatialfocus.model.fitter import Fitter
from spatialfocus.model.tree import SIZE

# Set a little above what simulated logs with no focus need: see benchmarks/calibration.py.
_LOOKS_PER_SCALE = 2.2
_LOOKS_PER_CELL = 0.1


def independent_looks(fitter: Fitter, background: bool) -> float:
    """About how many independent tests the search over centers amounts to.

    A power law looks much the same from nearby centers, so this grows only with the number of
    scales between d0 and the data's extent. With a background, any one cell can be the focus.
    """
    extent = 2 * fitter.tree.balls[0, SIZE]
    looks = 1 + _LOOKS_PER_SCALE * math.log1p(extent / fitter.min_angle)
    return looks + _LOOKS_PER_CELL * len(fitter.totals) * background


def p_values(evidence: np.ndarray, looks: float, centers: np.ndarray | int = 1) -> np.ndarray:
    """A chi-squared tail, with 4 degrees of freedom a center less 1, times `looks` for each."""
    return np.minimum(looks**centers * gammaincc(2 * centers - 0.5, evidence), 1)
