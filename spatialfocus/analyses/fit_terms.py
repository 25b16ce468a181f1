"""Fitting a block of terms: one center each or several, and unmoved by one user's habit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.model import fitter as columns
from spatialfocus.model.centers import fit_centers
from spatialfocus.model.evidence import independent_looks, p_values
from spatialfocus.model.fitter import Fitter
from spatialfocus.model.likelihood import NO_BACKGROUND, Focus, constant_log_likelihood
from spatialfocus.model.power_law import law_constant
from spatialfocus.places.sphere import EARTH_RADIUS_KM, km_to_chord, to_lat_lon
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.stats.repeats import discount_repeats, discount_roamers

_FIELD = {name: column for column, name in enumerate(Focus._fields)}
# Below this evidence no p-value is under a half.
_TELLING_EVIDENCE = 1.5
_OVERWHELMING_EVIDENCE = 60
_MANY_REPEATS = 5


@dataclass(frozen=True)
class FitSettings:
    """`centers` is None to choose their number. `all_centers` wants a radius even with no focus."""

    centers: int | None = 1
    background: bool = False
    all_centers: bool = False
    seed: int = 0
    named: bool = True


def fit_block(fitter: Fitter, settings: FitSettings, counts: TermCounts) -> pd.DataFrame:
    """A row per term and center, with `p_value` in place of the q-value and no place names.

    `too_few` marks a center that too few users stand behind for it to be shown; the one center of
    a `named` term never is.
    """
    counts = fitter.reorder(counts)
    used, fits = _fit_robustly(fitter, settings, counts)
    terms, shares = np.arange(len(counts)), np.ones(len(counts))
    owners, totals = np.zeros(len(counts.cells), int), np.full(len(counts), fitter.totals.sum())
    if settings.centers != 1:
        several = [
            fit_centers(
                fitter, used.dense(term, len(fitter.totals)), fit, settings.centers, settings.seed
            )
            for term, fit in enumerate(fits)
        ]
        for term, one in enumerate(several):
            own = slice(*counts.starts[term : term + 2])
            owners[own] = one.owners[counts.cells[own]]
        totals = np.concatenate(
            [np.bincount(one.owners, fitter.totals, len(one.shares)) for one in several]
        )
        terms = np.repeat(terms, [len(one.shares) for one in several])
        fits = np.concatenate([one.fits for one in several])
        shares = np.concatenate([one.shares for one in several])
    rows = np.searchsorted(terms, np.arange(len(counts)))[counts.rows] + owners
    few = _users_near(fitter, used, fits, rows, totals) < MIN_USERS
    lat, lon = to_lat_lon(fits[:, :3])
    peak, alpha = np.exp(fits[:, _FIELD["log_peak"]]), fits[:, _FIELD["alpha"]]
    log_background, fitted = fits[:, _FIELD["log_background"]], fits[:, _FIELD["log_likelihood"]]
    background = np.where(log_background == NO_BACKGROUND, 0, np.exp(log_background))
    constant = constant_log_likelihood(used.term_totals, fitter.totals.sum())[terms]
    looks = independent_looks(fitter, settings.background)
    p = p_values(fits[:, columns.EVIDENCE], looks, np.bincount(terms)[terms])
    # What the background leaves to the focus must be more than a few people.
    focused = used.term_totals[terms] - background * fitter.totals.sum()
    p[(background > 0) & (focused < MIN_USERS - 0.5)] = 1
    return pd.DataFrame(
        {
            "term": np.array(counts.terms, object)[terms],
            "center": np.arange(len(terms)) - np.searchsorted(terms, terms) + 1,
            "lat": lat,
            "lon": lon,
            "alpha": alpha,
            "C": law_constant(peak, alpha, fitter.min_distance),
            "peak_rate": peak + background,
            "background": background,
            "count": counts.term_totals[terms],
            "share": shares,
            "log_likelihood": fitted,
            "gain": np.maximum(fitted - constant, 0),
            "evidence": fits[:, columns.EVIDENCE],
            "p_value": p,
            "too_few": few & ((np.bincount(terms)[terms] > 1) | (not settings.named)),
            # Rounded, as their last bits differ between fresh kernels and cached ones.
            "radius_km": (fits[:, columns.RADIUS] * EARTH_RADIUS_KM).round(3),
            "alpha_low": fits[:, columns.ALPHA_LOW].round(4),
            "alpha_high": fits[:, columns.ALPHA_HIGH].round(4),
            "discounted": (counts.term_totals - used.term_totals)[terms],
        }
    )


def _users_near(
    fitter: Fitter, counts: TermCounts, fits: np.ndarray, rows: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """For each of `fits`, the users of its own cells where it is at least at their overall rate.

    `rows` has the fit that each entry belongs to, and `totals` the `n` of each fit's cells.
    """
    overall = (np.bincount(rows, counts.counts, len(fits)) + 1e-9) / (totals + 1e-9)
    lift = np.maximum(fits[:, _FIELD["log_peak"]] - np.log(overall), 1e-6)
    log_reach = np.log(1.01 * fitter.min_angle) + lift / (fits[:, _FIELD["alpha"]] + 1e-12)
    least_cosine = np.cos(np.exp(np.minimum(log_reach, np.log(np.pi)))) - 1e-15
    cosines = sum(fitter.tree.vectors[axis, counts.cells] * fits[rows, axis] for axis in range(3))
    near = cosines >= least_cosine[rows]
    return counts.users_by(np.where(near, rows, -1), len(fits))


def _fit_robustly(
    fitter: Fitter, settings: FitSettings, counts: TermCounts
) -> tuple[TermCounts, np.ndarray]:
    """Fit the counts as they are, unless repeats by a few users decide where the center lies.

    Either way, the evidence and the uncertainty come from the counts without such repeats.
    """
    fits = fitter.fit(counts, settings.background, 0 if settings.all_centers else _TELLING_EVIDENCE)
    discounted = discount_repeats(discount_roamers(counts, fitter.districts))
    repeats, evidence = counts.counts - discounted.counts, fits[:, columns.EVIDENCE]
    # Coming back once is no habit, and is also how two users in one bucket look.
    is_habit = (repeats > 1) | (discounted.visitors < counts.visitors)
    habits = np.bincount(counts.rows, repeats * is_habit, len(counts))
    repeated = np.bincount(counts.rows, repeats, len(counts)) > 0
    # A few repeats matter only to a term whose focus is in doubt.
    in_doubt = (evidence > _TELLING_EVIDENCE) & (evidence < _OVERWHELMING_EVIDENCE)
    doubtful = np.flatnonzero((habits >= _MANY_REPEATS) | (repeated & in_doubt))
    if not len(doubtful):
        return counts, fits
    plain, robust = fits[doubtful], fitter.fit(discounted.take(doubtful), settings.background)
    many = habits[doubtful] >= _MANY_REPEATS
    shift = np.linalg.norm(robust[:, :3] - plain[:, :3], axis=1)
    alpha = plain[:, _FIELD["alpha"]]
    swayed = (
        (shift > km_to_chord(robust[:, columns.RADIUS] * EARTH_RADIUS_KM) / (1 + many))
        | (alpha < robust[:, columns.ALPHA_LOW])
        | (alpha > robust[:, columns.ALPHA_HIGH])
        | (settings.centers != 1)  # the repeats would get a center of their own
    )
    fits[doubtful, columns.EVIDENCE :] = robust[:, columns.EVIDENCE :]
    fits[doubtful[swayed]] = robust[swayed]
    replaced = np.isin(counts.rows, doubtful[swayed])
    return replace(counts, counts=np.where(replaced, discounted.counts, counts.counts)), fits
