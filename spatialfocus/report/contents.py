"""Running the analyses once, and gathering from them all that the page holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.analyses.distinctive import distinctive
from spatialfocus.analyses.fit import fit
from spatialfocus.analyses.options import DEFAULT_RADIUS_KM
from spatialfocus.analyses.spheres import MAX_TERMS, palette
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.windows import as_times
from spatialfocus.maps.marks import INDEX_COLORS, OVERALL_AT
from spatialfocus.maps.observed import find_terms
from spatialfocus.maps.periods import period
from spatialfocus.report import findings, places, timeline
from spatialfocus.report.compact import counted, rounded
from spatialfocus.report.ground import Ground
from spatialfocus.report.reading_once import ReadOnce
from spatialfocus.report.sheets import Sheets
from spatialfocus.report.terms import Listing, map_terms
from spatialfocus.runtime.errors import InputError


@dataclass(frozen=True)
class Request:
    """What a report is asked for. `model` has the keywords of `fit` besides `min_count`."""

    names: list[str]
    tracked: list[str]
    min_count: float
    model: dict[str, Any]


def gather(sliceable: Counts, request: Request) -> tuple[dict[str, Any], pd.DataFrame]:
    """The page's data, as page/types.d.ts declares it, and the fit of the whole vocabulary."""
    counts = ReadOnce.of(sliceable)
    ground, sheets = Ground.of(counts.by_cell), Sheets()
    chosen = _fit_named(counts, request.names, request.model)
    fits = fit(counts, min_count=request.min_count, patterns=True, **request.model)
    if fits.empty and chosen.empty:
        raise InputError("there is no term to report on: lower --min-count")
    listing, named = _list(chosen, fits), int((chosen["center"] == 1).sum())
    terms, hits = listing.terms, _counts_of(listing.terms, counts, request)
    patterns = findings.list_patterns(fits.attrs.get("patterns", []), terms)
    pattern_of_term = terms["pattern"].fillna(0).to_numpy(int) - 1
    highlights = findings.highlights(terms, patterns)
    typical = listing.numbers([term for one in patterns for term in one["top"][:1]])
    rivals = findings.rivals(terms, named, typical, highlights)
    spare = terms["term"][list(range(named)) or [*highlights, 0][:1]].tolist()
    time, when = _time(sliceable, request, spare, ground, sheets)
    lists = _distinctive(counts, request.min_count, request.model["max_q"])

    # Whatever the page links to gets its map first, and then the towns, which readers try.
    linked = [event["term"] for event in time["events"]]
    linked += [term for one in patterns for term in one["top"] + one["local"]]
    linked += lists.sort_values("rank", kind="stable")["term"].tolist()
    linked += ground.towns["name"].str.casefold().tolist()
    first = np.concatenate([np.arange(named), rivals, highlights, listing.numbers(linked)])
    maps = map_terms(listing, hits, listing.most_wanted(first, len(ground.marks)), ground, sheets)
    limits = {"minCount": request.min_count, "maxQ": request.model["max_q"], "period": when}
    colors = {"index": INDEX_COLORS, "overallAt": OVERALL_AT}
    data = {
        "summary": _summary(counts, fits, listing, ground) | limits,
        "colors": colors
        | {"terms": palette(min(max(findings.MAX_RIVALS, len(patterns)), MAX_TERMS))},
        "ground": ground.describe(),
        **listing.describe(pattern_of_term, maps),
        "patterns": findings.describe_patterns(patterns, pattern_of_term, hits, ground, sheets),
        "highlights": highlights.tolist(),
        "rivals": rivals.tolist(),
        "places": places.describe_places(
            lists[lists["term"].isin(terms["term"][maps >= 0])], ground
        ),
        "time": time,
        "sheets": sheets.packed,
    }
    return data, fits


def _fit_named(counts: Counts, names: list[str], model: dict[str, Any]) -> pd.DataFrame:
    """The rows of the named terms that have enough users."""
    if names and (common := _with_enough_users(counts.by_cell.named(names), counts)):
        fits = fit(counts, names, **model)
        return fits[fits["term"].isin(common)]
    return pd.DataFrame(columns=["term", "center"])


def _with_enough_users(named: TermCounts, counts: Counts) -> list[str]:
    terms, common = np.array(named.terms, object), counts.floor.allows(named.term_users)
    for term in terms[~common]:
        counts.floor.say_hidden(f"the report leaves out {term!r}")
    return terms[common].tolist()


def _list(chosen: pd.DataFrame, fits: pd.DataFrame) -> Listing:
    """The named terms, and then the others."""
    fits = pd.DataFrame(fits).reindex(columns=fits.columns.union(["pattern"], sort=False))
    patterns = fits.drop_duplicates("term").set_index("term")["pattern"]
    chosen = pd.DataFrame(chosen).assign(pattern=chosen["term"].map(patterns))
    parts = [table for table in (chosen, fits[~fits["term"].isin(chosen["term"])]) if len(table)]
    return Listing.of(pd.concat(parts), int((chosen["center"] == 1).sum()))


def _counts_of(terms: pd.DataFrame, counts: Counts, request: Request) -> TermCounts:
    named = [counts.by_cell.lookup(request.names)] if request.names else []
    return find_terms([*named, *counts.by_cell.vocabulary(request.min_count)], terms)


def _distinctive(counts: Counts, min_count: float, max_q: float) -> pd.DataFrame:
    most: dict[str, Any] = {"places": places.MAX_PLACES, "top": places.TERMS_PER_PLACE}
    try:
        lists = distinctive(counts, min_count=min_count, max_q=max_q, **most)
    except InputError:  # no rows lie near a town, which the page says of each
        columns = ["location", "term", "rank", "count", "expected", "lift", "total"]
        return pd.DataFrame(columns=columns)
    return lists if counts.settings.is_table else places.one_row_a_phrase(lists)


def _time(
    counts: Counts, request: Request, spare: list[str], ground: Ground, sheets: Sheets
) -> tuple[dict[str, Any], str | None]:
    """The slider's data, and the input's period.

    The tracked terms and then the events get tracks, or else the `spare` terms.
    """
    if not counts.settings.has_time:
        return timeline.NO_TIME, None
    view, tracked = counts.by_time(), request.tracked
    limits = {name: request.model[name] for name in ("min_distance", "max_q")}
    if tracked:
        _with_enough_users(view.named(tracked), counts)
    schedule = timeline.Schedule.of(counts, view)
    when = period(*as_times(np.array([schedule.first, schedule.first + schedule.span])))
    if schedule.span < 1.9 * schedule.window.hours:
        return timeline.NO_TIME, when
    events = timeline.find_events(counts, schedule, min_count=request.min_count, **limits)
    candidates, maps = (
        [*tracked, *events["term"]] or spare,
        timeline.MapsInTime(view, ground, sheets),
    )
    return timeline.describe_time(
        counts, schedule, events, candidates, limits["min_distance"], maps
    ), when


def _summary(
    counts: Counts, fits: pd.DataFrame, listing: Listing, ground: Ground
) -> dict[str, Any]:
    settings, cells = counts.settings, counts.by_cell.cells
    terms = max(listing.terms, fits[fits["center"] == 1], key=len)
    kind = "table" if settings.is_table else "users" if settings.has_user else "rows"
    return {
        "counted": "index" if settings.is_index else kind,
        "unit": settings.unit,
        "byArea": cells.areas is not None,
        "total": counted(cells.totals.sum()),
        "places": len(cells),
        "cellSize": settings.cell_size,
        "fitted": len(terms),
        "regional": int((terms["lat"].notna() | terms["home"].notna()).sum()),
        "undrawn": rounded(1 - cells.totals[ground.spots].sum() / cells.totals.sum(), 2),
        "minUsers": counts.floor.users,
        "levelKm": float(terms["min_distance_km"].iloc[0]),
        "radiusKm": DEFAULT_RADIUS_KM,
        "mostPlaces": places.MAX_PLACES,
    }
