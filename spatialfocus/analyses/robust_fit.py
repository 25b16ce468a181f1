"""A fit that a few users' habits cannot decide."""

from dataclasses import replace

import numpy as np

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.model.fitter import ALPHA_HIGH, ALPHA_LOW, EVIDENCE, RADIUS, Fitter
from spatialfocus.model.likelihood import Focus
from spatialfocus.places.sphere import EARTH_RADIUS_KM, km_to_chord
from spatialfocus.stats.evidence import OVERWHELMING_EVIDENCE
from spatialfocus.stats.repeats import without_habits

# Below this evidence no p-value is under a half.
_TELLING_EVIDENCE = 1.5
_MANY_REPEATS = 5
_ALPHA = Focus._fields.index("alpha")


def fit_robustly(
    fitter: Fitter, counts: TermCounts, background: bool, every_radius: bool, for_hubs: bool
) -> tuple[TermCounts, np.ndarray]:
    """Fit the counts as they are, unless repeats by a few users decide where the center lies.

    Either way, the evidence and the uncertainty come from the counts without such repeats. Returns
    the counts that were fitted, and their fits. A fit `for_hubs` never has the repeats, which would
    get a center of their own.
    """
    fits = fitter.fit(counts, background, 0 if every_radius else _TELLING_EVIDENCE)
    if not counts.has_users:
        return counts, fits
    discounted = without_habits(counts, fitter.districts)
    repeats, evidence = counts.counts - discounted.counts, fits[:, EVIDENCE]
    # Coming back once is no habit, and is also how two users in one bucket look.
    is_habit = (repeats > 1) | (discounted.visitors < counts.visitors)
    habits = np.bincount(counts.rows, repeats * is_habit, len(counts))
    repeated = np.bincount(counts.rows, repeats, len(counts)) > 0
    # A few repeats matter only to a term whose focus is in doubt.
    in_doubt = (evidence > _TELLING_EVIDENCE) & (evidence < OVERWHELMING_EVIDENCE)
    doubtful = np.flatnonzero((habits >= _MANY_REPEATS) | (repeated & in_doubt))
    if not len(doubtful):
        return counts, fits
    plain, robust = fits[doubtful], fitter.fit(discounted.take(doubtful), background)
    many = habits[doubtful] >= _MANY_REPEATS
    shift = np.linalg.norm(robust[:, :3] - plain[:, :3], axis=1)
    swayed = (
        (shift > km_to_chord(robust[:, RADIUS] * EARTH_RADIUS_KM) / (1 + many))
        | (plain[:, _ALPHA] < robust[:, ALPHA_LOW])
        | (plain[:, _ALPHA] > robust[:, ALPHA_HIGH])
        | for_hubs
    )
    fits[doubtful, EVIDENCE:] = robust[:, EVIDENCE:]
    fits[doubtful[swayed]] = robust[swayed]
    replaced = np.isin(counts.rows, doubtful[swayed])
    return replace(counts, counts=np.where(replaced, discounted.counts, counts.counts)), fits
