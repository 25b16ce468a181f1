"""Excel and OpenDocument workbooks, read by calamine."""

import functools
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
lazy from python_calamine import CalamineError, load_workbook

from spatialfocus.reading.columns import header_score, listing
from spatialfocus.reading.formats.base import Format, Piece, Raw
from spatialfocus.reading.formats.delimited import TITLE_ROWS
from spatialfocus.reading.limits import MAX_SHEET_BYTES
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.sources import Source
from spatialfocus.runtime.errors import InputError

_BATCH_ROWS = 1 << 14


class Workbook(Format):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.name = source.name
        file = source.seekable()
        try:
            if zipfile.is_zipfile(file):
                self._check_size(file)
            with load_workbook(file) as workbook:
                names = workbook.sheet_names
                if options.sheet not in (None, *names):
                    raise InputError(
                        f"{self.name} has no sheet {options.sheet}: it has {listing(names)}"
                    )
                sheets = [
                    workbook.get_sheet_by_name(name, load_merged_cells=source.suffix != ".ods")
                    for name in names
                    if options.sheet in (None, name)
                ]
        except (CalamineError, zipfile.BadZipFile, OSError) as error:
            raise InputError(
                f"{self.name} is damaged or not a workbook ({error}): "
                "save it again, or unpack it if it is a zip archive"
            ) from error
        headers = [(*_find_header(sheet, options), sheet) for sheet in sheets if sheet.height]
        if not headers:
            raise InputError(f"{self.name} has no rows")
        best, self.header_row, self.columns, self.sheet = max(headers, key=lambda found: found[0])
        if len(alike := [sheet.name for score, *_, sheet in headers if score == best > 0]) > 1:
            raise InputError(
                f"{self.name} has several sheets of rows ({listing(alike)}): choose with --sheet"
            )
        self.description = f"workbook, sheet {self.sheet.name}"

    def _check_size(self, file: Any) -> None:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
                raise InputError(
                    f"{self.name} unpacks to more than the limit of {MAX_SHEET_BYTES >> 30} GB: "
                    "save it as CSV"
                )
        if not isinstance(file, str):
            file.seek(0)

    def pieces(self, names: Sequence[str]) -> Iterator[Piece]:
        rows = itertools.islice(_unmerged_rows(self.sheet), self.header_row + 1, None)
        filled = (row for row in rows if row.count("") < len(row))
        while batch := list(itertools.islice(filled, _BATCH_ROWS)):
            yield functools.partial(self._columns, batch, names)

    def _columns(self, rows: list[list[Any]], names: Sequence[str]) -> Raw:
        columns = {}
        for name in names:
            at = self.columns.index(name)
            cells = [row[at] for row in rows]
            if all(isinstance(cell, float) or cell == "" for cell in cells):
                columns[name] = pa.array([None if c == "" else c for c in cells], pa.float64())
            else:
                columns[name] = pa.array(map(_text, cells), pa.string())
        return Raw(columns, len(rows))


def _unmerged_rows(sheet: Any) -> Iterator[list[Any]]:
    """The rows, with a value that is merged down a column in each of them, as pivots need."""
    last_rows: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        last_rows.setdefault(top, {})[left - sheet.start[1]] = bottom
    running: dict[int, tuple[int, Any]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        for at, (bottom, value) in running.items():
            if number <= bottom:
                row[at] = value
        for at, bottom in last_rows.get(number, {}).items():
            if 0 <= at < len(row):
                running[at] = bottom, row[at]
        yield row


def _find_header(sheet: Any, options: ReadOptions) -> tuple[int, int, list[str]]:
    top = itertools.islice(sheet.iter_rows(), TITLE_ROWS)
    rows = [[_text(cell).strip() for cell in row] for row in top]
    scored = [(header_score(row, options), at, row) for at, row in enumerate(rows) if any(row)]
    return max(scored, key=lambda found: found[0], default=(0, 0, []))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
