"""`trends`: the terms that flare up somewhere, move, spread or retreat, with when and where."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_MIN_COUNT,
    MaxQ,
    MinCount,
    MinDistance,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.events import Describer, Event, above_lowest_rate
lazy from spatialfocus.analyses.fit_terms import Models
lazy from spatialfocus.analyses.fitting import new_models
lazy from spatialfocus.analyses.track import MESH_SIZE
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.phrases import without_fragments
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.view import View
lazy from spatialfocus.counts.windows import Duration, Span, Timeline, as_times
lazy from spatialfocus.model.scan import Scanner
lazy from spatialfocus.places import place_names
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note, progress_bar
lazy from spatialfocus.runtime.threads import slices, thread_map
lazy from spatialfocus.stats.repeats import discount_hours
lazy from spatialfocus.stats.significance import q_values

MAX_STEPS = 4000
_EVENTS_AT_ONCE = 32
_COLUMNS = [
    *("term", "kind", "start", "end", "lat", "lon", "place", "to_lat", "to_lon", "to_place"),
    *("alpha", "to_alpha", "count", "score", "q_value"),
    *("home", "to_home", "locality", "to_locality"),
]


@with_options
def trends(
    source: Source,
    terms: Terms = None,
    *,
    step: Annotated[
        str | int | None,
        Option(
            "The steps to compare, such as 6h, 1w or 1y.",
            "DURATION",
            by_default="24h, or the data's own",
        ),
    ] = None,
    top: Annotated[
        int | None, Option("The most to list.", "N", by_default="all", within=(1, math.inf))
    ] = None,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    max_q: MaxQ = DEFAULT_MAX_Q,
    min_distance: MinDistance = None,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """The events among `terms` or in the whole vocabulary, strongest first, a row a term.

    `kind` is "flare", "move" (from `place` to `to_place`), "spread" (from `home`) or "retreat" (to
    it). In the last three, `alpha` and `locality` go to `to_alpha` and `to_locality`. Time goes in
    steps of a day by default, which a daily rhythm cannot upset, or of the data's months or years.
    A rise that is the same everywhere is not listed.
    """
    names, asked = as_terms(terms), Duration.parse(step, "--step")
    counts = load_counts(source, names, **counting)
    view = counts.by_time()
    span = Span.of(counts, view)
    span.warn_of_strays(view)
    edges = _edges(span, asked)
    models = new_models(view, min_distance, MESH_SIZE)
    totals = Timeline.of(view.volume, 0, models.fitter.rank)
    candidates = _candidates(view.blocks(names, min_count), view, models, edges, max_q)
    if names is None and not counts.settings.is_table:
        candidates = _whole_phrases(candidates, edges, totals.by_step(edges))
    describer = Describer(models, totals, edges, max_q)
    rows: list[dict[str, Any]] = []
    with progress_bar("describing", unit=" events") as bar:
        for piece in slices(len(candidates), _EVENTS_AT_ONCE):
            if len(rows) < (top or math.inf):
                rows += filter(None, thread_map(describer.describe, candidates[piece]))
                bar.update(len(candidates[piece]))
    table = pd.DataFrame(rows[:top], columns=_COLUMNS).astype(
        {"home": "string", "to_home": "string"}
    )
    for column in ("start", "end"):
        table[column] = as_times(table[column].to_numpy(int))
    for prefix in ("", "to_"):
        lat, lon = (table[prefix + name].to_numpy(float) for name in ("lat", "lon"))
        table[f"{prefix}place"] = pd.array(place_names(lat, lon, view.cells.areas), "string")
    if table.empty:
        note("no term flares up, moves, spreads or retreats beyond what chance would give")
    return table


def _whole_phrases(events: list[Event], edges: np.ndarray, queries: np.ndarray) -> list[Event]:
    """Of events that are pieces of one phrase, the one with most queries stands for all."""
    excess = np.array([above_lowest_rate(event.hits.by_step(edges), queries) for event in events])
    order = np.argsort(-excess, kind="stable")
    kept = without_fragments([events[index].term for index in order], excess[order].tolist())
    return [events[index] for index in np.sort(order[kept])]


def _edges(span: Span, step: Duration | None) -> np.ndarray:
    """The hours at which the steps begin, and the last ends. Steps of hours end with the input."""
    # A quiet first hour should not cost the whole first day.
    slack = 1 / 8 if span.resolution == 1 else 0
    usual = span.day if span.hours >= (2 - slack) * span.day else span.resolution
    step = step or span.usual_step(usual, MAX_STEPS)
    span.check(step, "--step")
    steps = len(span.starts(step)) if step.in_months else int(span.hours / step.count + slack)
    if not 2 <= steps <= MAX_STEPS:
        remedy = "a shorter --step" if steps < 2 else "--since and --until, or a longer --step"
        raise InputError(
            f"trends compares 2 to {MAX_STEPS:,} steps of {step}, and the input spans "
            f"{span.hours:,}h: give {remedy}"
        )
    if step.in_months:
        starts = span.starts(step)
        return np.append(starts, span.after(starts[-1:], step))
    return span.end - step.count * np.arange(steps, -1, -1)


def _candidates(
    blocks: Iterable[TermCounts], view: View, models: Models, edges: np.ndarray, max_q: float
) -> list[Event]:
    """The terms whose scan is significant, strongest first."""
    fitter = models.fitter
    scanner = Scanner(fitter, view.volume, view.typical_terms(), edges)

    def scan_block(block: TermCounts) -> tuple[int, list[Event]]:
        block = discount_hours(block, int(np.diff(edges).max()), int(edges[0]))
        found = []
        for term, score, region, start, end in scanner.scan(
            block, scanner.log_looks - math.log(max_q)
        ):
            hits = Timeline.of(block, term, fitter.rank)
            inside = hits.select((hits.cells >= region.start) & (hits.cells < region.stop))
            if view.floor.allows(inside.users(edges[start], edges[end])):
                found.append(Event(block.terms[term], hits, start, end, region, score))
        return len(block), found

    tested = 0
    candidates: list[Event] = []
    with progress_bar("scanning", unit=" terms") as bar:
        for size, found in thread_map(scan_block, blocks):
            tested += size
            candidates += found
            bar.update(size)
    candidates.sort(key=lambda event: (-event.score, event.term))
    q = q_values(
        np.exp(scanner.log_looks - np.array([event.score for event in candidates])), tested
    )
    return [replace(event, q_value=q[i]) for i, event in enumerate(candidates) if q[i] <= max_q]
