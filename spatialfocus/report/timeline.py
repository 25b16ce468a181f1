"""The report's time: events, and the tracks of a few terms with a map for each window."""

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
from spatialfocus.counts.windows import Duration, Span
from spatialfocus.maps.observed import rates_between
from spatialfocus.maps.periods import period
from spatialfocus.report.compact import counted, degrees, rounded, text
from spatialfocus.report.ground import Ground
from spatialfocus.report.sheets import COARSE, FINE, Sheets, pack
from spatialfocus.runtime.errors import InputError

MAX_EVENTS = 30
MAX_TRACKS = 8
MAX_WINDOWS = 100
NO_TIME: dict[str, Any] = {"windows": [], "tracks": [], "events": []}
# As maps times spots.
_MAX_FINE = 1_000_000
_SHORT_HOURS = 4 * HOURS
_MOST_DAILY_STEPS = 1000


@dataclass(frozen=True)
class Schedule:
    """The input's first hour and span, and windows that cover it in few enough steps."""

    first: int
    span: int
    window: Duration
    step: Duration

    @classmethod
    def of(cls, counts: Counts, view: View) -> Schedule:
        whole = Span.of(counts, view)
        first, span, unit = whole.first, whole.hours, whole.resolution

        if whole.months:
            months = whole.usual_step(unit, MAX_WINDOWS)
            return cls(first, span, months, months)

        def round_up(hours: float, multiple: int) -> int:
            return multiple * math.ceil(hours / multiple)

        if span < _SHORT_HOURS:
            return cls(first, span, Duration(round_up(span / 16, unit)), Duration(unit))
        day = whole.day
        parts = [part for part in range(unit, day, unit) if day % part == 0]
        step = next((p for p in parts if span / p < MAX_WINDOWS), round_up(span / MAX_WINDOWS, day))
        return cls(first, span, Duration(max(day, step)), Duration(step))


def find_events(counts: Counts, schedule: Schedule, **settings: Any) -> pd.DataFrame:
    daily = _SHORT_HOURS <= schedule.span <= _MOST_DAILY_STEPS * HOURS
    return trends(counts, step=None if daily else str(schedule.window), top=MAX_EVENTS, **settings)


def describe_time(
    counts: Counts,
    schedule: Schedule,
    events: pd.DataFrame,
    candidates: Sequence[str],
    min_distance: float | None,
    maps: MapsInTime,
) -> dict[str, Any]:
    """The slider's windows, the events, and the tracks of the first few `candidates`."""
    found = _look_up(maps.view, candidates)
    followed, windows, tracks = dict(list(found.items())[:MAX_TRACKS]), [], []
    if followed:
        typed = [name for name, _ in followed.values()]
        table = track(
            counts,
            typed,
            window=str(schedule.window),
            step=str(schedule.step),
            min_distance=min_distance,
        )
        windows = list(table[["start", "end"]].drop_duplicates().itertuples(index=False))
        hits = TermCounts.join([own for _, own in followed.values()])
        numbers = maps.add(hits, windows)
        for term, rows in table.groupby("term", sort=False):
            if (rows["count"] > 0).any():
                own = zip(rows.to_dict("records"), numbers[:, hits.terms.index(term)], strict=True)
                tracks.append({"term": text(term), "steps": [_step(*one) for one in own]})
    middles = np.array([(start + (end - start) / 2).timestamp() for start, end in windows])
    described = []
    for row in events.to_dict("records"):
        start, end = row["start"], row["end"]
        has_map = row["term"] in found and all(text(row["term"]) != t["term"] for t in tracks)
        middle = (start + (end - start) / 2).timestamp()
        described.append(
            {
                "term": text(row["term"]),
                "kind": row["kind"],
                "when": period(start, end),
                "window": int(np.abs(middles - middle).argmin()) if windows else -1,
                "count": counted(row["count"]),
                "stops": [_named(row, at) for at in ("", "to_") if pd.notna(row[f"{at}lat"])],
                "homes": [row[at] if pd.notna(row[at]) else None for at in ("home", "to_home")],
                "map": maps.add(found[row["term"]][1], [(start, end)]).item() if has_map else -1,
            }
        )
    return {"windows": _windows(windows), "tracks": tracks, "events": described}


@dataclass(frozen=True)
class MapsInTime:
    """Adds maps of periods to the sheets. `view` has the same places, by hour."""

    view: View
    ground: Ground
    sheets: Sheets

    def add(self, hits: TermCounts, periods: Sequence[Any]) -> np.ndarray:
        """Returns the maps' numbers, by period and term."""
        spots, ratios = self.ground.spots, []
        for ends in periods:
            rates, overall = rates_between(self.view, self.ground.smoother, hits, *ends)
            ratios.append((rates[:, spots] / overall[:, None]).astype(np.float32))
        steps = FINE if len(periods) * len(hits) * len(spots) <= _MAX_FINE else COARSE
        by_term = np.swapaxes(ratios, 0, 1)
        return np.transpose([self.sheets.add(pack(own, steps)) for own in by_term])


def _look_up(view: View, candidates: Sequence[str]) -> dict[str, tuple[str, TermCounts]]:
    """By the name that `track` will give it, each term as typed and its counts."""
    found: dict[str, tuple[str, TermCounts]] = {}
    for typed in candidates:
        # A phrase of Japanese may fall into other words when it stands alone.
        with contextlib.suppress(InputError):
            hits = view.lookup([typed])
            if hits.term_totals[0] and view.floor.allows(hits.term_users[0]):
                found.setdefault(hits.terms[0], (typed, hits))
    return found


def _windows(windows: Sequence[Any]) -> list[dict[str, str]]:
    days = (windows[-1].end - windows[0].start).days if windows else 0
    short = "%H:%M" if days < 2 else "%b %d" if days < 300 else "%b %Y" if days < 1500 else "%Y"
    return [
        {"key": f"{start:%Y-%m-%dT%H}", "label": period(start, end), "short": f"{start:{short}}"}
        for start, end in windows
    ]


def _step(row: dict[Any, Any], map_number: int) -> dict[str, Any] | None:
    if not row["count"] > 0:
        return None
    return {
        "center": _named(row) if pd.notna(row["lat"]) else None,
        "count": counted(row["count"]),
        "alpha": rounded(row["alpha"]),
        "locality": rounded(row["locality"]),
        "map": int(map_number),
    }


def _named(row: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    at = {axis: degrees(row[prefix + axis]) for axis in ("lat", "lon")}
    return at | {"place": row[f"{prefix}place"]}
