"""`trends`: the terms that flare up somewhere, move or spread, with when and where."""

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
    Top,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.events import Event, above_lowest_rate, describe_events
lazy from spatialfocus.analyses.fitting import new_fitter
lazy from spatialfocus.analyses.track import MESH_SIZE
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.phrases import without_fragments
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.windows import Span, Timeline, as_times, parse_hours
lazy from spatialfocus.model import scan
lazy from spatialfocus.model.fitter import Fitter
lazy from spatialfocus.places import nearest_names
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note, progress_bar
lazy from spatialfocus.runtime.threads import slices, thread_map
lazy from spatialfocus.stats.repeats import discount_hours
lazy from spatialfocus.stats.significance import q_values

DEFAULT_TOP = 50
MAX_STEPS = 4000
_EVENTS_AT_ONCE = 32
_COLUMNS = [
    *("term", "kind", "start", "end", "lat", "lon", "place", "to_lat", "to_lon", "to_place"),
    *("alpha", "to_alpha", "count", "score", "q_value"),
]


@with_options
def trends(
    source: Source,
    terms: Terms = None,
    *,
    step: Annotated[
        str | int | None, Option("The steps of time to compare.", "DURATION", by_default="24h")
    ] = None,
    top: Top = DEFAULT_TOP,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    max_q: MaxQ = DEFAULT_MAX_Q,
    min_distance: MinDistance = None,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """The `top` events among `terms` or in the whole vocabulary, strongest first, a row a term.

    `kind` is "flare", "move" or "spread". A move or a spread goes from `place` and `alpha` to
    `to_place` and `to_alpha`. Time goes in steps of a day by default, which a daily rhythm cannot
    upset. A rise that is the same everywhere is not listed.
    """
    names = as_terms(terms)
    counts = load_counts(source, names, **counting)
    origin, step_hours, steps = _steps(
        counts, None if step is None else parse_hours(step, "--step")
    )
    view = counts.between(origin, None).by_time(origin)
    fitter = new_fitter(view, min_distance, MESH_SIZE)
    totals = Timeline.of(view.totals, 0, fitter.rank)
    candidates = _candidates(
        view.blocks(names, min_count), fitter, totals, step_hours, steps, max_q
    )
    if names is None and not counts.settings.is_table:
        candidates = _whole_phrases(
            candidates, step_hours, totals.coarser(step_hours).by_layer(steps)
        )
    rows: list[dict[str, Any]] = []
    for piece in slices(len(candidates), _EVENTS_AT_ONCE):
        if len(rows) < top:
            rows += describe_events(fitter, totals, candidates[piece], step_hours, steps, max_q)
    table = pd.DataFrame(rows[:top], columns=_COLUMNS)
    for column in ("start", "end"):
        table[column] = as_times(origin + table[column].to_numpy(int))
    for prefix in ("", "to_"):
        lat, lon = (table[prefix + name].to_numpy(float) for name in ("lat", "lon"))
        table[f"{prefix}place"] = pd.array(nearest_names(lat, lon), "string")
    if table.empty:
        note("no term flares up, moves or spreads beyond what chance would give")
    return table


def _whole_phrases(events: list[Event], step: int, queries: np.ndarray) -> list[Event]:
    """Of events that are pieces of one phrase, the one with most queries stands for all."""
    excess = np.array(
        [above_lowest_rate(e.hits.coarser(step).by_layer(len(queries)), queries) for e in events]
    )
    order = np.argsort(-excess, kind="stable")
    kept = without_fragments([events[index].term for index in order], excess[order].tolist())
    return [events[index] for index in np.sort(order[kept])]


def _steps(counts: Counts, step: int | None) -> tuple[int, int, int]:
    """The first hour, the step in hours and the number of whole steps, which end with the input."""
    span = Span.of(counts, counts.by_time())
    step = step or span.day
    span.check(step, "--step")
    # A quiet first hour should not cost the whole first day.
    steps = (span.hours + (step // 8 if span.resolution == 1 else 0)) // step
    if not 2 <= steps <= MAX_STEPS:
        remedy = "a shorter --step" if steps < 2 else "--since and --until, or a longer --step"
        raise InputError(
            f"trends compares 2 to {MAX_STEPS:,} steps of {step}h, and the input spans "
            f"{span.hours:,}h: give {remedy}"
        )
    return span.first + span.hours - steps * step, step, steps


def _candidates(
    blocks: Iterable[TermCounts],
    fitter: Fitter,
    totals: Timeline,
    step: int,
    steps: int,
    max_q: float,
) -> list[Event]:
    """The terms whose scan is significant, strongest first."""
    regions, lengths = scan.nested_regions(fitter.tree), scan.period_lengths(steps)
    sums = scan.running_sums(regions, steps, totals.layers // step, totals.cells, totals.counts)
    log_looks = math.log(len(regions.first) * (steps - lengths + 1).sum())

    def scan_block(block: TermCounts) -> tuple[int, list[Event]]:
        block = discount_hours(block, step)
        entries = (block.layers.astype(np.int64) // step, fitter.rank[block.cells], block.counts)
        events, found = scan.scan(regions, sums, lengths, block.starts, *entries), []
        for term in np.flatnonzero(events[:, scan.SCORE] > log_looks - math.log(max_q)).tolist():
            score, region, start, end = events[term]
            hits = Timeline.of(block, term, fitter.rank)
            groups = regions.group_of_cell[hits.cells]
            inside = (groups >= regions.first[int(region)]) & (groups < regions.stop[int(region)])
            if hits.select(inside).users(start * step, end * step) >= MIN_USERS:
                found.append(Event(block.terms[term], hits, int(start), int(end), score))
        return len(block), found

    tested = 0
    candidates: list[Event] = []
    with progress_bar("scanning", unit=" terms") as bar:
        for size, found in thread_map(scan_block, blocks):
            tested += size
            candidates += found
            bar.update(size)
    candidates.sort(key=lambda event: (-event.score, event.term))
    q = q_values(np.exp(log_looks - np.array([event.score for event in candidates])), tested)
    return [replace(event, q_value=q[i]) for i, event in enumerate(candidates) if q[i] <= max_q]
