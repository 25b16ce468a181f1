"""Both models' answers for a block of terms: the power law's centers, and the smoother's home."""

import math
import threading
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.analyses.robust_fit import fit_robustly
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.model import fitter as columns
from spatialfocus.model.centers import fit_centers
from spatialfocus.model.fitter import Fitter
from spatialfocus.model.likelihood import NO_BACKGROUND, Focus, constant_log_likelihood
from spatialfocus.model.power_law import law_constant
from spatialfocus.model.smoother import Shapes, Smoother
from spatialfocus.places.sphere import EARTH_RADIUS_KM, to_lat_lon
from spatialfocus.privacy import Floor
from spatialfocus.stats.chance import LEAST_LIFT
from spatialfocus.stats.evidence import OVERWHELMING_EVIDENCE, p_values
lazy from spatialfocus.places.homes import HomeNamer

_FIELD = {name: column for column, name in enumerate(Focus._fields)}
_FOR_HOMES = 0.5  # of the false discoveries; the power law's test leaves that much unused
_PARAMETERS = 4  # of a center: each gains about one nat by fitting noise, and loses one for it


_MAKING_NAMER = threading.Lock()
_namers: weakref.WeakKeyDictionary[Models, HomeNamer] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Models:
    """What all the terms of one input share."""

    cells: Cells
    floor: Floor
    fitter: Fitter
    smoother: Smoother

    @property
    def namer(self) -> HomeNamer:
        """Made on first use by each process, as many inputs have no home to name."""
        with _MAKING_NAMER:
            if self not in _namers:
                cells = self.cells
                _namers[self] = HomeNamer(cells.lat, cells.lon, cells.totals, cells.areas)
            return _namers[self]


@dataclass(frozen=True)
class FitSettings:
    """`centers` is None to choose their number. A p-value above `max_q` gets no home."""

    centers: int | None = 1
    background: bool = False
    max_q: float = 1.0
    seed: int = 0
    name_homes: bool = True
    keep_members: bool = False


def fit_block(models: Models, settings: FitSettings, counts: TermCounts) -> pd.DataFrame:
    """A row per term and center, with `p_value` in place of the q-value and no place names.

    `too_few` marks a center that too few users stand behind, and `members` has a home's places.
    """
    centers = _fit_centers(models, settings, counts)
    terms, fitter = centers.pop("number"), models.fitter
    looks, center_counts = fitter.looks(settings.background), np.bincount(terms)
    overall = counts.term_totals / fitter.totals.sum()
    highest = np.zeros(len(counts))
    np.maximum.at(highest, terms, centers["peak_rate"])
    evidence = centers["evidence"][centers["center"] == 1] * (highest >= LEAST_LIFT * overall)

    shapes = models.smoother.shapes(counts, evidence < OVERWHELMING_EVIDENCE * center_counts)
    of_region = np.where(shapes.evidence > 0, shapes.evidence + math.log(looks), 0)
    p = np.minimum(p_values(evidence, looks, center_counts), np.exp(-shapes.evidence) / _FOR_HOMES)
    noise = _PARAMETERS * center_counts * fitter.chance.unit * fitter.chance.clump
    gain = centers["gain"][centers["center"] == 1] - noise
    of_terms = _homes(models, settings, counts, shapes, p <= settings.max_q) | {
        "term": np.array(counts.terms, object),
        "count": counts.term_totals,
        "users": counts.term_users,
        "evidence": np.maximum(evidence, of_region),
        "p_value": p,
        "locality": shapes.locality.round(6),
        "explained": np.clip(gain / np.maximum(shapes.gain, 1e-9), 0, 1).round(6),
    }
    table = pd.DataFrame(centers | {name: values[terms] for name, values in of_terms.items()})
    return table.assign(min_distance_km=fitter.min_distance)


def lift_over_elsewhere(count: Any, total: Any, count_elsewhere: Any, total_elsewhere: Any) -> Any:
    """A term that is used nowhere else gets the lift that half an occurrence there would give."""
    elsewhere = np.maximum(count_elsewhere, 0.5) / np.maximum(total_elsewhere, 1)
    return count / np.maximum(total, 1e-300) / elsewhere


def _homes(
    models: Models, settings: FitSettings, counts: TermCounts, shapes: Shapes, wanted: np.ndarray
) -> dict[str, np.ndarray]:
    inside, everywhere = shapes.home_count, models.cells.totals.sum()
    lift = lift_over_elsewhere(
        inside, shapes.home_total, shapes.count - inside, everywhere - shapes.home_total
    )
    users = counts.users_by(np.where(shapes.at_home, counts.rows, -1), len(counts))
    has_home = wanted & (lift >= LEAST_LIFT) & models.floor.allows(users)
    names, members = np.full((2, len(counts)), None)
    if settings.name_homes and has_home.any():
        sizes = np.diff(shapes.starts)
        starts = np.cumulative_sum(sizes[has_home], include_initial=True)
        kept = np.repeat(has_home, sizes)
        names[has_home] = models.namer.names(
            starts, shapes.members[kept], shapes.member_counts[kept]
        )
    for term in np.flatnonzero(has_home).tolist() if settings.keep_members else ():
        members[term] = shapes.home(term)
    return {
        "home": names,
        "home_share": np.where(has_home, inside / np.maximum(shapes.count, 1e-300), np.nan),
        "home_lift": np.where(has_home, lift, np.nan),
        "members": members,
    }


def _fit_centers(
    models: Models, settings: FitSettings, counts: TermCounts
) -> dict[str, np.ndarray]:
    """The power law's columns, with each row's term as its `number`."""
    fitter = models.fitter
    counts = fitter.reorder(counts)
    used, fits = fit_robustly(
        fitter, counts, settings.background, settings.max_q > 0.5, settings.centers != 1
    )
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
    enough = models.floor.allows(_users_near(fitter, used, fits, rows, totals))

    lat, lon = to_lat_lon(fits[:, :3])
    peak, alpha = np.exp(fits[:, _FIELD["log_peak"]]), fits[:, _FIELD["alpha"]]
    log_background, fitted = fits[:, _FIELD["log_background"]], fits[:, _FIELD["log_likelihood"]]
    background = np.where(log_background == NO_BACKGROUND, 0, np.exp(log_background))
    constant = constant_log_likelihood(used.term_totals, fitter.totals.sum())[terms]
    # What the background leaves to the focus must be more than a few people.
    focused = used.term_totals[terms] - background * fitter.totals.sum()
    has_focus = (background == 0) | models.floor.allows(focused + 0.5)
    return {
        "number": terms,
        "center": np.arange(len(terms)) - np.searchsorted(terms, terms) + 1,
        "lat": lat,
        "lon": lon,
        "alpha": alpha,
        "C": law_constant(peak, alpha, fitter.min_distance),
        "peak_rate": peak + background,
        "background": background,
        "share": np.where(enough, shares, np.nan),
        "log_likelihood": fitted,
        "gain": np.maximum(fitted - constant, 0),
        "evidence": fits[:, columns.EVIDENCE] * has_focus,
        "too_few": ~enough,
        # Rounded, as their last bits differ between fresh kernels and cached ones.
        "radius_km": (fits[:, columns.RADIUS] * EARTH_RADIUS_KM).round(3),
        "alpha_low": fits[:, columns.ALPHA_LOW].round(4),
        "alpha_high": fits[:, columns.ALPHA_HIGH].round(4),
        "discounted": (counts.term_totals - used.term_totals)[terms],
    }


def _users_near(
    fitter: Fitter, counts: TermCounts, fits: np.ndarray, rows: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """For each of `fits`, the users of its own places where it is at least at their overall rate.

    `rows` has the fit that each entry belongs to, and `totals` the `n` of each fit's places.
    """
    overall = (np.bincount(rows, counts.counts, len(fits)) + 1e-9) / (totals + 1e-9)
    lift = np.maximum(fits[:, _FIELD["log_peak"]] - np.log(overall), 1e-6)
    log_reach = np.log(1.01 * fitter.min_angle) + lift / (fits[:, _FIELD["alpha"]] + 1e-12)
    reach = np.exp(np.minimum(log_reach, np.log(np.pi)))[rows]
    if len(fitter.spread.radii):
        reach = np.minimum(reach + 3 * fitter.spread.radii[counts.cells], np.pi)
    cosines = sum(fitter.tree.vectors[axis, counts.cells] * fits[rows, axis] for axis in range(3))
    return counts.users_by(np.where(cosines >= np.cos(reach) - 1e-15, rows, -1), len(fits))
