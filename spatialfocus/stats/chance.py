"""The one model of chance: how far a count strays from its mean where nothing is local.

A count of mean m has the variance `clump * m + kappa * m^2`. Occurrences come in clumps, as when
people page through results, and each place's rate is off by a random factor of its own. The count
is negative binomial, or has a log-normal rate's tail where that is longer. Both numbers are read
from the input itself: from how well neighbouring places predict each other in its typical terms.
"""

import math
import weakref
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
lazy from numpy.typing import ArrayLike
lazy from scipy.special import betainc, gammainc, gammaln, ndtr

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.view import View
from spatialfocus.runtime.kernels import lean_kernel
from spatialfocus.stats.neighbours import compare_with_neighbours

# A rate must be this many times the overall rate, or the rate elsewhere, to matter.
LEAST_LIFT = 1.5
# So few places, such as states, are each a region in their own right, and not a noisy sample.
FEW_PLACES = 250
# Small regions differ more than large ones, which would pass for clumps. This much is heavy paging.
_LARGEST_UNSEEN_CLUMP = 8

# A term may be this much more uneven than a typical one, or this uneven in any case, by chance.
_LEEWAY, _ALWAYS_PLAUSIBLE_KAPPA, _UNSEEN_KAPPA = 2.0, 0.25, 0.1
# Half of all terms are more uneven than the median one, so a test of one count allows for more.
_MARGIN = 1.5
CLUMP_MARGIN = 1.15  # most clumps are one search and a few are dozens, which lengthens the tail
_CLUMPS = np.concatenate([[1, 1.1, 1.25], 1.5 * 1.3 ** np.arange(36)])
_KAPPAS = np.concatenate([[0], 0.005 * 1.35 ** np.arange(21)])
_MOST_TERMS, _FEWEST_COMPARISONS = 100, 60
# A term's own hub is no chance, so no comparison may weigh more than this many nats.
_OUTLYING_NATS = 14.0
_SPARSE_MEAN, _FEWEST_CLUMPS, _LARGEST_CLUMPS = 0.7, 100, 0.997
_PLAINLY_MORE = 1.2

_of_view: weakref.WeakKeyDictionary[View, Chance] = weakref.WeakKeyDictionary()


class Chance(NamedTuple):
    """`clump` is in multiples of `unit`, which is above 1 where all counts are so scaled."""

    unit: float = 1.0
    clump: float = 1.0
    kappa: float = 0.0

    @classmethod
    def of(cls, view: View) -> Chance:
        """Of the counts by place, whatever terms are asked about."""
        if view not in _of_view:
            _of_view[view] = _measure(view.cells, view.typical_terms())
        return _of_view[view]

    @classmethod
    def fitted(
        cls,
        counts: np.ndarray,
        means: np.ndarray,
        basis: np.ndarray,
        concentration: np.ndarray,
        terms: np.ndarray | None = None,
        most_clump: float = math.inf,
    ) -> Self:
        """The likeliest, for counts whose means were predicted from other counts.

        Those add up to `basis`, and their squared shares to `concentration`. A clump above
        `most_clump` must be seen in small counts. Given each count's number among `terms`, kappa is
        the median term's, as a few very regional terms would decide a joint one.
        """
        if len(counts) < _FEWEST_COMPARISONS:
            return cls()
        whole = np.array_equal(counts, np.rint(counts))
        unit = max(float(np.gcd.reduce(counts.astype(np.int64))), 1.0) if whole else 1.0
        counts, means, basis = counts / unit, means / unit, basis / unit
        log_factorials = gammaln(counts + 1)

        def scores(clump: float, kappa: float) -> np.ndarray:
            spread = clump - 1 + means * (kappa * (1 + concentration) + clump / basis)
            size = means / spread
            logs = gammaln(counts + size) - gammaln(size) - log_factorials
            logs += counts * np.log(spread) - (counts + size) * np.log1p(spread)
            return np.maximum(logs + np.log1p(counts) / 2, -_OUTLYING_NATS)

        clump, kappa = _climb(scores, _CLUMPS[most_clump >= _CLUMPS])
        doubt = kappa * (1 + concentration) + clump / basis
        if (seen := _sparse_clump(counts, means, doubt)) > _PLAINLY_MORE * clump:
            clump = seen
        terms = np.zeros(len(counts), int) if terms is None else terms
        own = _KAPPAS[np.argmax([np.bincount(terms, scores(clump, k)) for k in _KAPPAS], axis=0)]
        weights = np.bincount(terms, (means / (clump + _ALWAYS_PLAUSIBLE_KAPPA * means)) ** 2)
        return cls(
            unit, clump, float(np.quantile(own, 0.5, weights=weights, method="inverted_cdf"))
        )

    def upper_tail(self, count: ArrayLike, mean: ArrayLike, concentration: ArrayLike) -> np.ndarray:
        """P(X >= count) for a sum over places whose squared shares add up to `concentration`."""
        count, mean = np.divide(count, self.unit), np.maximum(np.divide(mean, self.unit), 1e-300)
        kappa = _MARGIN * self.kappa * np.asarray(concentration)
        spread = CLUMP_MARGIN * (self.clump - 1) + kappa * mean
        some, wide = np.maximum(count, 1e-9), np.maximum(spread, 1e-9)
        tail = np.where(
            spread > 1e-6, betainc(some, mean / wide, wide / (1 + wide)), gammainc(some, mean)
        )
        log_normal = ndtr(-(np.log(some / mean) + kappa / 2) / np.sqrt(kappa + self.clump / some))
        return np.maximum(tail, log_normal)

    def tails(
        self, count: np.ndarray, mean: np.ndarray, concentration: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Both tails, by the root of the deviance, which is quick enough for millions of counts."""
        clump = self.unit * self.clump
        kappa = _MARGIN * self.kappa * concentration + 1e-9
        # Half a step towards the mean allows for counts being whole.
        nearer = np.maximum(count - np.clip(count - mean, -clump / 2, clump / 2), 1e-9) / clump
        mean = mean / clump
        log_ratio = np.log(nearer / mean)
        gain = nearer * log_ratio - (nearer + 1 / kappa) * np.log1p(
            kappa * (nearer - mean) / (1 + kappa * mean)
        )
        deviate = np.copysign(np.sqrt(np.maximum(2 * gain, 0)), log_ratio)
        log_normal = (log_ratio + kappa / 2) / np.sqrt(kappa + 1 / (nearer + mean) * 2)
        above = ndtr(-np.where(deviate > 0, np.minimum(deviate, log_normal), deviate))
        return above, 1 - above


@lean_kernel
def plausible_kappa(chance: Chance, own: float) -> float:
    """A term's own unevenness, as far as it is chance: what goes beyond is geography."""
    return min(likely_kappa(chance, own), max(_LEEWAY * chance.kappa, _ALWAYS_PLAUSIBLE_KAPPA))


@lean_kernel
def likely_kappa(chance: Chance, own: float) -> float:
    """A fit absorbs noise, so a term is as uneven as a typical one unless it is plainly not."""
    return max(own, min(chance.kappa, _LEEWAY * own + _UNSEEN_KAPPA))


@lean_kernel
def log_probability(count: float, mean: float, clump: float, kappa: float) -> float:
    """Of one place's count, in units."""
    spread = max(clump - 1 + kappa * mean, 1e-7 * mean)
    size = mean / spread
    value = -size * math.log1p(spread)
    if count > 0:
        value += math.lgamma(count + size) - math.lgamma(size) - math.lgamma(count + 1)
        value += count * math.log(spread / (1 + spread))
    if count > 2 * mean and count > 2 * clump:
        variance, excess = kappa + clump / count, math.log(count / mean) + kappa / 2
        log_normal = -(excess**2 / variance + math.log(2 * math.pi * variance * count**2)) / 2
        value = max(value, log_normal)
    return value


def _measure(cells: Cells, terms: TermCounts) -> Chance:
    if not len(terms):
        return Chance()
    terms = terms.take(np.argsort(-terms.term_totals, kind="stable")[:_MOST_TERMS])
    most = _LARGEST_UNSEEN_CLUMP if len(cells) <= FEW_PLACES else math.inf
    return Chance.fitted(**vars(compare_with_neighbours(cells, terms)), most_clump=most)


def _climb(score: Callable[[float, float], np.ndarray], clumps: np.ndarray) -> tuple[float, float]:
    """The best rungs of both ladders, by ever shorter steps."""
    scores: dict[tuple[int, int], float] = {}
    at = (0, 0)
    for step in (8, 4, 2, 1):
        last = None
        while at != last:
            last, moves = at, [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]
            near = [(at[0] + step * i, at[1] + step * j) for i, j in moves]
            near = [(i, j) for i, j in near if 0 <= i < len(clumps) and 0 <= j < len(_KAPPAS)]
            scores |= {p: score(clumps[p[0]], _KAPPAS[p[1]]).sum() for p in near if p not in scores}
            at = max(near, key=scores.__getitem__)
    return float(clumps[at[0]]), float(_KAPPAS[at[1]])


def _sparse_clump(counts: np.ndarray, means: np.ndarray, doubt: np.ndarray) -> float:
    """Where next to nothing is expected, a count is one clump. A few large ones decide the tail."""
    sparse = means < _SPARSE_MEAN
    counts, means, doubt = counts[sparse], means[sparse], doubt[sparse]
    if np.count_nonzero(counts) < _FEWEST_CLUMPS:
        return 1.0
    counts = np.minimum(counts, np.quantile(counts[counts > 0], _LARGEST_CLUMPS))
    means = means * counts.sum() / means.sum()
    return float((counts @ counts - means**2 @ (1 + doubt)) / counts.sum())
