"""The report's time slider: events, and the tracks of a few terms with their rates by window."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.analyses.track import track
from spatialfocus.analyses.trends import trends
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.part import HOURS
from spatialfocus.counts.view import View
from spatialfocus.counts.windows import Span
from spatialfocus.maps.observed import in_window
from spatialfocus.maps.pooling import Dots
from spatialfocus.report.compact import position, rated_patches, rounded, text
from spatialfocus.runtime.errors import InputError

MAX_EVENTS = 30
MAX_TRACKS = 8
MAX_WINDOWS = 100
_MAX_PATCHES = 80_000
_SHORT_HOURS = 4 * HOURS
_MOST_DAILY_STEPS = 1000


@dataclass(frozen=True)
class Schedule:
    """The input's first hour and span, and windows that cover it in few enough steps."""

    first: int
    span: int
    window: int
    step: int

    @classmethod
    def of(cls, counts: Counts, view: View) -> Schedule:
        whole = Span.of(counts, view)
        first, span, unit = whole.first, whole.hours, whole.resolution

        def round_up(hours: float, multiple: int) -> int:
            return multiple * math.ceil(hours / multiple)

        if span < _SHORT_HOURS:
            return cls(first, span, round_up(span / 16, unit), unit)
        day = whole.day
        parts = [part for part in range(unit, day, unit) if day % part == 0]
        step = next((p for p in parts if span / p < MAX_WINDOWS), round_up(span / MAX_WINDOWS, day))
        return cls(first, span, max(day, step), step)


def find_events(counts: Counts, schedule: Schedule, **settings: Any) -> pd.DataFrame:
    daily = _SHORT_HOURS <= schedule.span <= _MOST_DAILY_STEPS * HOURS
    return trends(counts, step=None if daily else schedule.window, top=MAX_EVENTS, **settings)


def describe_time(
    counts: Counts,
    view: View,
    schedule: Schedule,
    events: pd.DataFrame,
    candidates: Sequence[str],
    dots: Dots,
    min_distance: float | None,
) -> dict[str, Any]:
    """The slider's windows, the events, and the tracks of the first few `candidates`."""
    found = _trackable(view, candidates)
    windows, tracks = [], []
    if found:
        table = track(
            counts,
            [typed for typed, _ in found.values()],
            window=schedule.window,
            step=schedule.step,
            min_distance=min_distance,
        )
        totals, own = dots.gather(view.totals), table[table["term"] == table["term"].iloc[0]]
        ends = list(zip(own["start"], own["end"], strict=True))
        by_window = [in_window(totals, *one).dense(0, len(dots)) for one in ends]
        windows = [[start.timestamp(), end.timestamp()] for start, end in ends]
        most = _MAX_PATCHES // len(table)
        for term, rows in table.groupby("term", sort=False):
            if rows["lat"].notna().any():
                tracks.append(_track(rows, dots.gather(found[term][1]), by_window, dots, most))
    return {
        "windows": windows,
        "tracks": tracks,
        "events": [_event(row, dots.cells.cell_size) for row in events.to_dict("records")],
    }


def _trackable(view: View, candidates: Sequence[str]) -> dict[str, tuple[str, TermCounts]]:
    """By the name that `track` will give it, each term as typed and its counts."""
    found: dict[str, tuple[str, TermCounts]] = {}
    for typed in candidates:
        # A phrase of Japanese may fall into other words when it stands alone.
        with contextlib.suppress(InputError):
            if view.floor.allows((hits := view.lookup([typed])).term_users[0]):
                found.setdefault(hits.terms[0], (typed, hits))
        if len(found) == MAX_TRACKS:
            break
    return found


def _track(
    rows: pd.DataFrame, hits: TermCounts, totals: list[np.ndarray], dots: Dots, most: int
) -> dict[str, Any]:
    steps: list[dict[str, Any] | None] = []
    for row, total in zip(rows.to_dict("records"), totals, strict=True):
        if pd.isna(row["lat"]):
            steps.append(None)
            continue
        patches = dots.patches(in_window(hits, row["start"], row["end"]), most)[0]
        steps.append(
            {
                "at": position(row["lat"], row["lon"], dots.cells.cell_size),
                "place": row["place"],
                "alpha": rounded(row["alpha"]),
                "count": rounded(row["count"], 2),
                "patches": rated_patches(patches, patches.rates(total).tolist()),
            }
        )
    return {"term": text(rows["term"].iloc[0]), "steps": steps}


def _event(row: dict[str, Any], cell_size: float) -> dict[str, Any]:
    moved = row["kind"] == "move" and not pd.isna(row["to_place"])
    return {
        "term": text(row["term"]),
        "kind": row["kind"],
        "span": [row["start"].timestamp(), row["end"].timestamp()],
        "at": position(row["lat"], row["lon"], cell_size),
        "place": row["place"],
        "toPlace": row["to_place"] if moved else None,
    }
