"""`homes`: the parts of each regional term's home, with their outlines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import DEFAULT_MAX_Q, DEFAULT_MIN_COUNT, MaxQ, MinCount, Top
from spatialfocus.counts.options import Cluster, InputKeywords, Source, Terms
from spatialfocus.runtime.options import with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings, Models, lift_over_elsewhere
lazy from spatialfocus.analyses.fitting import decide, fit_blocks, new_models, strongest_first
lazy from spatialfocus.analyses.pieces import once_a_phrase
lazy from spatialfocus.analyses.results import HomesResult
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.runtime.cluster import open_workers
lazy from spatialfocus.runtime.progress import note, progress_bar

_COLUMNS = ["term", "part", "home", "share", "lift", "geometry"]


@with_options
def homes(
    source: Source,
    terms: Terms = None,
    *,
    top: Top = 500,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    max_q: MaxQ = DEFAULT_MAX_Q,
    cluster: Cluster = None,
    **counting: Unpack[InputKeywords],
) -> HomesResult:
    """A row for each part of the home of named terms, or of the `top` most clearly regional.

    `share` is the part of the term's uses that fall there, and `lift` its rate there over its rate
    outside the home. `geometry` is a shapely outline.
    """
    names = as_terms(terms)
    with open_workers(cluster) as workers:
        counts = load_counts(source, names, **counting)
        view = counts.by_cell
        models, blocks = new_models(view), list(view.blocks(names, min_count))
        fits = fit_blocks(
            models,
            FitSettings(max_q=1 if counts.settings.is_index else max_q, name_homes=False),
            blocks,
            workers,
        )
    fits = decide(fits if names else strongest_first(fits), max_q, counts.settings.is_index)
    if names:
        for term, users in fits.loc[fits["home_lift"].isna(), ["term", "users"]].to_numpy():
            if view.floor.allows(users):
                note(f"{term!r} has no home")
            else:
                view.floor.say_hidden(f"{term!r} is left out")
    elif counts.settings.unit == "phrase":
        fits = once_a_phrase(fits)
    fits = fits.dropna(subset="home_lift")
    if not names and len(fits) > top:
        note(f"outlining {top:,} of {len(fits):,} homes: raise --top for more")
        fits = fits.head(top)
    rows: list[dict[str, Any]] = []
    if len(fits):
        found = TermCounts.join(blocks)
        with progress_bar("outlining", len(fits), " homes") as bar:
            for number in fits["number"]:
                rows += _parts(models, found.take([number]))
                bar.update()
    return HomesResult.of(pd.DataFrame(rows, columns=_COLUMNS))


def _parts(models: Models, term: TermCounts) -> Iterator[dict[str, Any]]:
    members, totals = models.smoother.shapes(term).home(0), models.cells.totals
    hits = term.dense(0, len(totals))
    rest = hits.sum() - hits[members].sum(), totals.sum() - totals[members].sum()
    parts = [
        (name, places)
        for name, places in models.namer.parts(members, hits[members])
        if models.floor.allows(term.users_of(np.isin(term.cells, places)))
    ]
    for number, (name, places) in enumerate(parts, 1):
        count = hits[places].sum()
        yield {
            "term": term.terms[0],
            "part": number,
            "home": name,
            "share": count / hits.sum(),
            "lift": float(lift_over_elsewhere(count, totals[places].sum(), *rest)),
            "geometry": models.namer.outline(places),
        }
