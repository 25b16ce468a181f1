"""Opening an input, and streaming its rows."""

import copy
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spatialfocus.reading import tables
from spatialfocus.reading.columns import Columns
from spatialfocus.reading.convert import convert
from spatialfocus.reading.files import Files, stored, with_constants
from spatialfocus.reading.formats.base import Piece
from spatialfocus.reading.layout import Layout, Purpose
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.positions import Locators
from spatialfocus.reading.report import Report
from spatialfocus.reading.sources import Inputs
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, progress_bar
from spatialfocus.runtime.threads import thread_map

Converted = tuple[pa.RecordBatch, Report]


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
    located: bool,
    keep: Sequence[str] = (),
    keep_if_present: Sequence[str] = (),
) -> Rows:
    """Open texts for a geolocator. Times are read only for `since` and `until`.

    Unless `located`, no position is needed, plain text has a document on each line, and every row
    comes through, empty or not. A file may lack the columns of `keep_if_present`.
    """
    purpose = Purpose.EXAMPLES if located else Purpose.DOCUMENTS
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
            raise InputError(f"{self.name} is empty: it has no rows")
        layout = first.layout
        self._first_name, self._shape = first.columns.source, _shape(layout)
        self.is_table = layout.is_table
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
        if self.is_table:
            listed = self.options.totals is not None
            if listed or not self._shape["total"]:
                batches = self._with_totals(batches)
            batches = tables.checked(batches, self.name, listed=listed)
        for batch in batches:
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
            share.report, share._share = Report(), (index, count)
            if len(self._numbers) >= count:
                share._numbers, share._share = self._numbers[index::count], (0, 1)
        return shares

    def finish(self, reports: Iterable[Report]) -> None:
        """Add up the reports of the shares, then warn or raise as `batches` does."""
        for report in reports:
            self.report.add(report)
        self.report.check(self.name, self.options.max_skipped)
        is_log = self._purpose == Purpose.QUERIES and not self.is_table
        if is_log and not self.has_user and self.options.user_column is None:
            note(
                f"{self.name} has no user column, so each row counts as a user and one person's "
                "repeats can be shown: if a column identifies users, name it with --user-column"
            )

    def files(self) -> Iterator[File]:
        """The files that are not empty. Those with the same columns are read in the same way."""
        for number in self._numbers:
            if file := self._files.open(number):
                columns = Columns(file, self._files, self.options)
                key = file.kind, *columns.names
                if key not in self._layouts:
                    self._layouts[key] = Layout.find(columns, self._purpose, self._keep)
                yield File(number, columns, self._layouts[key])

    def _converted(self) -> Iterator[pa.RecordBatch]:
        self.report = Report()
        index, count = self._share or (0, 1)
        jobs = itertools.islice(self._jobs(Locators(self.options)), index, None, count)
        with progress_bar("reading", unit=" rows") as bar:
            for batch, report in thread_map(lambda job: job(), jobs):
                self.report.add(report)
                bar.update(report.kept + report.skipped.total())
                if len(batch):
                    yield batch

    def _jobs(self, locators: Locators) -> Iterator[Callable[[], Converted]]:
        for file in self.files():
            names = stored(file.columns.file, file.layout.used_columns())
            for number, piece in enumerate(file.columns.file.pieces(names)):
                self._check_shape(file)
                yield functools.partial(self._convert, file, number, piece, locators)

    def _convert(self, file: File, number: int, piece: Piece, locators: Locators) -> Converted:
        raw = with_constants(piece(), file.columns.file, file.layout.used_columns())
        origin = f"{file.columns.file.constants.get('filename')!a}\0{file.number}\0{number}"
        batch, report = convert(raw, file.layout, self._purpose, locators, origin)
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
        if file.layout.is_table != self.is_table:
            raise InputError(
                f"one of {self._first_name} and {file.columns.source} is a log and the other a "
                "table of counts: read them apart"
            )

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
