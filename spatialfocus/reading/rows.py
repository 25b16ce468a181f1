"""Opening an input, and streaming its rows."""

import contextlib
import copy
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading import tables
from spatialfocus.reading.columns import Columns, MissingColumn
from spatialfocus.reading.convert import convert
from spatialfocus.reading.files import Files, stored, with_constants
from spatialfocus.reading.formats.base import Format, Piece
from spatialfocus.reading.layout import Layout, Purpose
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.positions import Locators
from spatialfocus.reading.report import Report
from spatialfocus.reading.sources import Inputs
from spatialfocus.reading.urls import two_parameters
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, progress_bar
from spatialfocus.runtime.threads import thread_map
lazy from spatialfocus.places.areas import Areas

type Converted = tuple[pa.RecordBatch | None, Report]


def open_rows(
    inputs: Inputs, options: ReadOptions | None = None, *, keep: Sequence[str] = ()
) -> Rows:
    """Open logs or tables of counts: a path, glob, folder, "-", DataFrame, or a list of them.

    `keep` names further columns to carry along: "*" means all, and "filename" is the file's stem.
    """
    if isinstance(inputs, Rows):
        return inputs
    return Rows(inputs, options or ReadOptions(), Purpose.QUERIES, dict.fromkeys(keep, True))


def open_documents(
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    located: bool | None,
    keep: Sequence[str] = (),
    keep_if_present: Sequence[str] = (),
) -> Rows:
    """Open texts for a geolocator. Times are read only for `since` and `until`.

    If `located` is None, positions are read if the input has them. If it is False, none are read,
    plain text has a document on each line, and every row comes through, empty or not. A file may
    lack the columns of `keep_if_present`.
    """
    purpose = {True: Purpose.EXAMPLES, None: Purpose.LABELLED, False: Purpose.DOCUMENTS}[located]
    kept = dict.fromkeys(keep_if_present, False) | dict.fromkeys(keep, True)
    return Rows(inputs, options or ReadOptions(), purpose, kept)


@dataclass(frozen=True)
class File:
    """One of the input's files, and how it was understood."""

    number: int
    columns: Columns
    layout: Layout


class Rows:
    """The rows of an input, as Arrow batches in input order.

    A batch has `text`, `lat` and `lon`; `time` (Unix seconds), `user` (a 64-bit hash) and `count`
    where the input has them; `total` in a table of counts; and `keep:NAME` for each kept column.
    Data by area has `area`, a key for `areas`, and its `lat` and `lon` are the area's middle. In an
    index, `total` is the place's people, and `count` over `total` is in proportion to the index.
    `time_unit` is the finest that the times tell: "hour", "day", "month" or "year".
    `on_batch` may be set to a function that sees each batch on its way to the consumer.
    """

    def __init__(
        self, inputs: Inputs, options: ReadOptions, purpose: Purpose, keep: Mapping[str, bool]
    ) -> None:
        self.options, self._purpose, self._keep = options, purpose, dict(keep)
        self._files = Files(inputs, options, plain_text=purpose == Purpose.DOCUMENTS)
        self.name = self._files.name
        self.on_batch: Callable[[pa.RecordBatch], None] | None = None
        self.report = Report()
        self._numbers = range(len(self._files))
        self._share: tuple[int, int] | None = None
        self._layouts: dict[Any, Layout] = {}
        first = next(self.files(), None)
        if first is None:
            reasons = self.report.unreadable.values()
            raise InputError(next(iter(reasons), f"{self.name} is empty: it has no rows"))
        layout = first.layout
        self._first_name, self._shape = first.columns.source, _shape(layout)
        self._kind, self._positions = _kind(layout), layout.positions
        self.is_table, self.is_index = layout.is_table, layout.is_index
        self.has_position = bool(layout.positions)
        self.has_area = bool(layout.positions and layout.positions.has_area)
        self.has_time, self.has_user = bool(layout.timing), bool(layout.users)
        self.time_unit = layout.timing.unit if layout.timing else None
        self.dates_only = self.time_unit in ("day", "month", "year")

    @property
    def kept(self) -> int:
        return self.report.kept

    @property
    def skipped(self) -> Counter[str]:
        return self.report.skipped

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Stream the rows. At the end, warn of those skipped, or raise if too few were usable."""
        batches = self._converted()
        in_polygons = self._positions and self._positions.polygons
        if self.is_table and not self.is_index:
            listed = self.options.totals is not None
            if listed or not self._shape["total"]:
                batches = self._with_totals(batches)
            batches = tables.checked(batches, self.name, listed=listed)
            if in_polygons and (whole := list(batches)):
                batches = iter(tables.added_up_by_area(pa.Table.from_batches(whole)))
        for batch in map(self._at_middles, batches) if in_polygons else batches:
            if self.on_batch:
                self.on_batch(batch)
            yield batch
        if self._share is None:
            self.finish([])

    def shares(self, count: int) -> list[Rows]:
        """Up to `count` picklable parts that together hold each row once.

        A part checks nothing when it ends: pass the parts' `report`s to `finish`.
        """
        if self._files.has_pipe:
            raise InputError(f"{self.name} cannot be shared out: save it to a file")
        count = 1 if self.is_table else count
        shares = [copy.copy(self) for _ in range(count)]
        for index, share in enumerate(shares):
            share.options = self.options.from_any_folder()
            share.report, share._share = Report(), (index, count)
            if len(self._numbers) >= count:
                share._numbers, share._share = self._numbers[index::count], (0, 1)
        return shares

    def finish(self, reports: Iterable[Report]) -> None:
        """Add up the reports of the shares, then warn or raise as `batches` does."""
        for report in reports:
            self.report.add(report)
        if self._positions:
            self._positions.coordinates.check(self.report.swaps, self.name)
        if 10 * self.report.usual_parameters > self.kept > self.report.usual_parameters:
            raise two_parameters(self.name)
        self.report.check(self.name, self.options.max_skipped)
        is_log = self._purpose == Purpose.QUERIES and not self.is_table
        if is_log and not self.has_user and self.options.user_column is None:
            note(
                f"{self.name} has no user column, so each row counts as a user and one person's "
                "repeats can be shown: if a column identifies users, name it with --user-column"
            )

    def areas(self, keys: Iterable[str]) -> Areas:
        """The areas that values of the column `area` stand for."""
        assert self._positions
        return self._positions.areas(list(keys))

    def files(self) -> Iterator[File]:
        """The files that are not empty. Those with the same columns are read in the same way."""
        for number in self._numbers:
            file = None
            with self._unless_unreadable(number, self.report):
                file = self._files.open(number)
            if file:
                try:
                    yield self._understood(number, file)
                except MissingColumn as error:
                    with self._unless_unreadable(number, self.report):
                        raise error

    def _understood(self, number: int, file: Format, *, retry: bool = True) -> File:
        columns = Columns(file, self._files, self.options)
        if (
            key := (file.kind, file.is_index and repr(file.export), frozenset(columns.names))
        ) not in self._layouts:
            try:
                self._layouts[key] = Layout.find(columns, self._purpose, self._keep)
            except MissingColumn:
                if not retry:
                    raise
                self._files.find_rare_fields(file)
                return self._understood(number, file, retry=False)
        return File(number, columns, self._layouts[key])

    @contextlib.contextmanager
    def _unless_unreadable(self, number: int, report: Report) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if len(self._files) == 1:
                raise
            if not self.options.skip_unreadable:
                advice = "To read the other files, pass --skip-unreadable"
                raise InputError(f"{error.with_flags}. {advice}") from error
            report.unreadable[self._files.name_of(number)] = error.with_flags

    def _converted(self) -> Iterator[pa.RecordBatch]:
        self.report = Report()
        index, count = self._share or (0, 1)
        jobs = itertools.islice(self._jobs(Locators(self.options)), index, None, count)
        with progress_bar("reading", unit=" rows") as bar:
            for batch, report in thread_map(lambda job: job(), jobs):
                self.report.add(report)
                bar.update(report.kept + report.skipped.total())
                if batch:
                    yield batch

    def _jobs(self, locators: Locators) -> Iterator[Callable[[], Converted]]:
        for file in self.files():
            for number, piece in enumerate(self._pieces(file)):
                self._check_shape(file)
                yield functools.partial(self._convert, file, number, piece, locators)

    def _pieces(self, file: File) -> Iterator[Piece]:
        with self._unless_unreadable(file.number, self.report):
            yield from file.columns.file.pieces(
                stored(file.columns.file, file.layout.used_columns())
            )

    def _convert(self, file: File, number: int, piece: Piece, locators: Locators) -> Converted:
        raw, report = None, Report()
        with self._unless_unreadable(file.number, report):
            raw = with_constants(piece(), file.columns.file, file.layout.used_columns())
        if raw is None:
            return None, report
        origin = f"{file.columns.file.constants.get('filename')!a}\0{file.number}\0{number}"
        batch, report = convert(raw, file.layout, self._purpose, locators, file.columns, origin)
        if raw.malformed and raw.first_malformed and not self.report.first_malformed:
            report.first_malformed = raw.first_malformed()
        return batch, report

    def _check_shape(self, file: File) -> None:
        for role, present in _shape(file.layout).items():
            if present != self._shape[role]:
                raise InputError(
                    f"only one of {self._first_name} and {file.columns.source} has a {role} "
                    f"column: read them apart, or pass --{role}-column none"
                )
        if (kind := _kind(file.layout)) != self._kind:
            raise InputError(
                f"{self._first_name} is {self._kind} and {file.columns.source} {kind}: "
                "read them apart"
            )

    def _at_middles(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        assert self._positions and self._positions.polygons
        areas = self._positions.polygons.areas
        indices = pc.index_in(batch["area"], pa.array(areas.keys))
        for name, degrees in zip(("lat", "lon"), areas.middles, strict=True):
            at = batch.schema.get_field_index(name)
            batch = batch.set_column(at, name, pa.array(degrees).take(indices))
        return batch

    def _with_totals(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if not (rows := list(batches)):
            return
        table = pa.Table.from_batches(rows)
        if self.options.totals is None:
            yield from tables.with_summed_totals(table, self.name)
            return
        options = copy.replace(self.options, totals=None, format=None, sheet=None)
        totals = Rows(
            self.options.totals, options, Purpose.TOTALS, dict.fromkeys(self._keep, False)
        )
        listed = pa.Table.from_batches(list(totals.batches()))
        yield from tables.with_listed_totals(table, listed, self.name)


def _shape(layout: Layout) -> dict[str, bool]:
    roles = layout.roles()
    return {role: role in roles for role in ("time", "user", "count", "total")}


def _kind(layout: Layout) -> str:
    kind = "an index" if layout.is_index else "a table of counts" if layout.is_table else "a log"
    return kind + " by area" * bool(layout.positions and layout.positions.has_area)
