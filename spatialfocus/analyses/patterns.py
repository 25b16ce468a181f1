"""`patterns`: the few geographies that many terms share."""

from __future__ import annotations

from typing import Unpack

from spatialfocus.analyses.options import DEFAULT_MAX_Q, DEFAULT_MIN_COUNT, MaxQ, MinCount
from spatialfocus.counts.options import Cluster, InputKeywords, Source, Terms
from spatialfocus.runtime.options import with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings
lazy from spatialfocus.analyses.fitting import decide, fit_blocks, new_models, strongest_first
lazy from spatialfocus.analyses.grouping import find_patterns
lazy from spatialfocus.analyses.pieces import once_a_phrase
lazy from spatialfocus.analyses.results import PatternsResult
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.runtime.cluster import open_workers
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note


@with_options
def patterns(
    source: Source,
    terms: Terms = None,
    *,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    max_q: MaxQ = DEFAULT_MAX_Q,
    cluster: Cluster = None,
    **counting: Unpack[InputKeywords],
) -> PatternsResult:
    """A row for each group of regional terms that are used in the same places, largest first.

    `terms` and `count` are its number of terms and their uses. `top_terms` are typical of it, and
    `local_terms` belong to just a part of its `home`. `geometry` is a shapely outline.
    """
    names = as_terms(terms)
    with open_workers(cluster) as workers:
        counts = load_counts(source, names, **counting)
        view = counts.by_cell
        models, blocks = new_models(view), list(view.blocks(names, min_count))
        if not blocks:
            raise InputError(f"no term has {view.floor.users} users and the uses of --min-count")
        fits = fit_blocks(
            models,
            FitSettings(max_q=1 if counts.settings.is_index else max_q, name_homes=False),
            blocks,
            workers,
        )
    fits = decide(strongest_first(fits), max_q, counts.settings.is_index)
    if not names and counts.settings.unit == "phrase":
        fits = once_a_phrase(fits)
    table = find_patterns(models, fits, TermCounts.join(blocks))[1]
    if table.empty:
        note("no term is regional beyond what chance would give")
    outlines = [models.namer.outline(members) for members in table.pop("members")]
    return PatternsResult.of(table.assign(geometry=outlines))
