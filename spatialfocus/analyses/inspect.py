"""How an input was understood, and what it holds."""

import heapq
import math
import re
from collections.abc import Iterator
from copy import replace
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from spatialfocus.counts import store
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.load import load_counts
from spatialfocus.counts.options import Source
from spatialfocus.places import nearest_names
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.reading import ReadOptions, Rows, open_rows, report
from spatialfocus.reading.columns import listing
from spatialfocus.reading.options import ReadKeywords
from spatialfocus.runtime.options import with_options

Facts = Iterator[tuple[str, str, str]]

_SECTIONS = ["input", "columns", "rows", "skipped", "examples", "time", "extent"]
_SECTIONS += ["busiest places", "busiest terms"]
_TOP = 10
_EXACT_USERS = 1 << 16


@with_options
def inspect(source: Source, **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
    """Describe a log, a table of counts or stored counts, as rows of `section, item, value`.

    A log that is mostly unusable is described rather than refused. Places and terms are listed
    only if five users stand behind them.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    if any(isinstance(one, Counts) or store.is_store(one) for one in sources):
        counts = load_counts(source, **reading)
        facts = list(_stored(counts))
    else:
        rows = open_rows(source, replace(ReadOptions(**reading), max_skipped=1))
        facts, tally = list(_understanding(rows)), _Tally()
        rows.on_batch = tally.add
        counts = load_counts(rows, unit="word")
        facts += [*_rows(rows), *tally.facts()]
    facts += _contents(counts)
    facts.sort(key=lambda fact: _SECTIONS.index(fact[0]))
    return pd.DataFrame(facts, columns=["section", "item", "value"])


def _understanding(rows: Rows) -> Facts:
    file = next(rows.files())
    layout = file.layout
    yield "input", "name", rows.name
    yield "input", "format", file.columns.file.description
    if file.columns.export.name:
        yield "input", "source", file.columns.export.name
    yield (
        "input",
        "kind",
        "index" if rows.is_index else "table of counts" if rows.is_table else "log",
    )
    if layout.positions and layout.positions.names:
        yield "input", "places", layout.positions.names.matcher.kind
    roles = layout.roles()
    for role in dict.fromkeys(["text", "position", "time", "user", *roles]):
        yield "columns", role, ", ".join(roles.get(role, ["(none)"]))
    if unused := [
        name for name in file.columns.file.listed_columns if name not in layout.used_columns()
    ]:
        # Nested names stay out: the keys of a JSON object can be user ids.
        outer = dict.fromkeys(re.sub(r"(?s)\..+", ".*", name) for name in unused if name)
        yield "columns", "not used", listing(list(outer)) or "(unnamed)"
    if layout.parameters:
        yield "columns", "URL parameters", ", ".join(layout.parameters)
    if clock := layout.timing and layout.timing.clock:
        yield "time", "unit", str(rows.time_unit)
        yield "time", "zone, if not given", clock.timezone or "UTC"
        if clock.date_order:
            yield "time", "date order", clock.date_order


def _rows(rows: Rows) -> Facts:
    yield "rows", "kept", f"{rows.kept:,}"
    for cause, count in sorted(rows.skipped.items(), key=lambda item: (-item[1], item[0])):
        yield "skipped", cause, f"{count:,}"
    for cause in (
        report.MALFORMED,
        report.BAD_TIME,
        report.UNKNOWN_PLACE,
        report.AMBIGUOUS_PLACE,
        report.ASSUMED_PLACE,
    ):
        if names := rows.report.examples(cause):
            yield "examples", cause, names


def _stored(counts: Counts) -> Facts:
    settings = counts.settings
    yield "input", "kind", "stored counts" + " of a table" * settings.is_table
    yield "input", "unit", settings.unit
    yield "input", "counted by", "user and day" if settings.has_user else "row"
    yield "input", "kept columns", ", ".join(settings.keep) or "(none)"
    if settings.has_time and (days := counts.days):
        yield "time", "first", str(np.datetime64(days[0], "D"))
        yield "time", "last", str(np.datetime64(days[-1], "D"))
        yield "time", "days", f"{len(days):,}"


def _contents(counts: Counts) -> Facts:
    view = counts.by_cell
    cells = view.cells
    yield "extent", "lat", _span(cells.lat.min(), cells.lat.max(), "NS")
    lons = np.unique(cells.lon)
    gaps = np.diff(lons, prepend=lons[-1] - 360)
    widest_gap = gaps.argmax() if gaps.max() > 90 else 0  # all round the world, start at 180°W
    yield "extent", "lon", _span(lons[widest_gap], lons[widest_gap - 1], "EW")
    yield "extent", f"cells of {cells.cell_size:g} degrees", f"{len(cells):,}"

    numbers, names = pd.factorize(np.array(nearest_names(cells.lat, cells.lon), object))
    places = view.totals.regroup(numbers[view.totals.cells])
    places = places.select(places.users >= MIN_USERS)
    yield from _busiest("busiest places", zip(names[places.cells], places.counts, strict=True))
    yield from _busiest(
        "busiest terms",
        (
            pair
            for block in view.vocabulary(MIN_USERS)
            for pair in zip(block.terms, block.term_totals, strict=True)
        ),
    )


def _span(start: float, end: float, sides: str) -> str:
    """In whole degrees, because an extreme position is one person's."""
    return " to ".join(f"{abs(at)}°{sides[at < 0]}" for at in (math.floor(start), math.ceil(end)))


def _busiest(section: str, counts: Iterator[tuple[str, float]]) -> Facts:
    for name, count in heapq.nsmallest(_TOP, counts, key=lambda pair: (-pair[1], pair[0])):
        yield section, name, f"{count:,.0f}"


class _Tally:
    """The time span of the rows, and their smallest user hashes, which tell how many there are."""

    def __init__(self) -> None:
        self.times: list[int] = []
        self.users = np.empty(0, np.uint64)

    def add(self, batch: pa.RecordBatch) -> None:
        if "time" in batch.schema.names:
            times = np.append(batch["time"].to_numpy(), np.array(self.times, np.int64))
            self.times = [times.min(), times.max()]
        if "user" in batch.schema.names:
            users = batch["user"].to_numpy()
            if len(self.users) == _EXACT_USERS:
                users = users[users < self.users[-1]]
            self.users = np.union1d(self.users, users)[:_EXACT_USERS]

    def facts(self) -> Facts:
        if len(self.users) == _EXACT_USERS:
            estimate = _EXACT_USERS * 2.0**64 / float(self.users[-1])
            yield "rows", "users", f"about {float(f'{estimate:.2g}'):,.0f}"
        elif len(self.users):
            yield "rows", "users", f"{len(self.users):,}"
        for item, time in zip(("first", "last"), self.times, strict=False):
            yield "time", item, f"{np.datetime64(int(time), 's')}Z"
