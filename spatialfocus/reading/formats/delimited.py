"""CSV and its relatives, parsed by Arrow. Every value stays text until its role is known."""

import csv
import functools
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from spatialfocus.reading.columns import DOCUMENT_NAMES, USUAL_NAMES, column_key, header_score
from spatialfocus.reading.formats import headerless, quotes
from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.formats.lines import TextFormat
from spatialfocus.reading.limits import MAX_LINE_BYTES
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.sources import HEAD_BYTES, Source, TextBlock
from spatialfocus.runtime.errors import InputError

TITLE_ROWS = 40
_SURE_SCORE = 4  # no title names columns for so many roles
_GUESSING_ROWS = 200
_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
# One name, or several with no space after the delimiter as a sentence would have.
_BARE_NAMES = rb'[,;\t|]?"?\w[\w ]*"?(?:[,;\t|]"?\w[\w ]*"?)*'


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    line: int
    end: int
    score: int


def find_header(
    head: bytes, options: ReadOptions, *, first_line: bool = False, as_row: bool = False
) -> Header:
    """The line and delimiter that name the most columns of use, or else the first line.

    With `as_row`, the delimiter that makes a row of data of the line.
    """
    candidates, end = [], 0
    for number, line in enumerate(head.split(b"\n", TITLE_ROWS)[:TITLE_ROWS], 1):
        end += len(line) + 1
        text = line.decode(errors="replace").strip("\r\ufeff")
        for delimiter in _DELIMITERS:
            cells = next(iter(split_records(text.replace("\r", " "), delimiter)), [])
            if any(map(str.strip, cells)):
                score = headerless.is_row(cells) if as_row else header_score(cells[:2000], options)
                candidates.append(Header(cells, delimiter, number, end, score))
        if candidates and (first_line or max(one.score for one in candidates) >= _SURE_SCORE):
            break
    # Below the first line, a lone "query" is more likely a query than a header.
    top = candidates[0].line if candidates else 0
    return max(
        (h for h in candidates if h.line == top or h.score > 1 or (h.score and h.cells[1:])),
        key=lambda header: (header.score, -header.line, len(header.cells)),
        default=Header([], ",", 1, len(head), 0),
    )


def split_records(text: str, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def read_fields(
    data: bytes,
    width: int,
    wanted: Sequence[int],
    delimiter: str,
    *,
    blank_rows: bool = False,
    quoted: bool = True,
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The wanted fields of the rows that have `width` of them, and the rows that do not."""
    invalid: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        invalid.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        pa.py_buffer(data),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=not blank_rows,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            include_columns=[names[index] for index in wanted],
            column_types=dict.fromkeys(names, pa.string()),
        ),
    )
    return table, invalid


class Delimited(TextFormat):
    """With `every_row`, rows of bare delimiters are kept, so that results line up with them."""

    def __init__(self, source: Source, options: ReadOptions, *, every_row: bool) -> None:
        super().__init__(source)
        self._every_row = every_row
        head = source.head()
        header = find_header(head, options)
        first = find_header(head, options, first_line=True, as_row=True)
        if headerless.is_row(first.cells) and (header.score < 2 or headerless.is_row(header.cells)):
            header = self._number_columns(head, first)
        self.header = header
        self.delimiter: str = header.delimiter
        self.columns = [cell.strip() for cell in header.cells]
        if header.end > len(head) >= HEAD_BYTES - 3:
            raise InputError(
                f"line {header.line} of {self.name} is longer than the limit of 1 MB for a header: "
                "a log has one row a line"
            )
        self.check_width()
        self.padded = f'{self.delimiter} "'.encode() in head[: header.end] or any(
            line.count(f"{self.delimiter} ".encode()) >= len(self.columns) - 1 > 0
            for line in head[: header.end].splitlines()[-1:]
        )
        self.description = f"text separated by {_DELIMITERS[self.delimiter]}"
        if not header.end:
            self.description += ", with no header"
        elif header.line > 1:
            self.description += f", with its header on line {header.line}"

    def _number_columns(self, head: bytes, first: Header) -> Header:
        names = [f"column{number}" for number in range(1, len(first.cells) + 1)]
        lines = head[: 1 << 16].decode(errors="replace").split("\n")[:_GUESSING_ROWS]
        records = (
            next(split_records(line.replace("\r", ""), first.delimiter), []) for line in lines
        )
        rows = [record for record in records if len(record) == len(names)]
        self.export = headerless.guess_roles(names, rows)
        return replace(first, cells=names, end=0)

    def blocks(self) -> Iterator[TextBlock]:
        """Blocks of standard CSV. Files without quotes never wait for the compiled scanner."""
        width, standard = len(self.columns), False

        def cut(data: bytes) -> int:
            nonlocal standard
            if b'"' not in data:
                return data.rfind(b"\n") + 1
            end, all_standard = quotes.last_record_end(data, self.delimiter, width)
            standard = all_standard and end > 0
            return end

        for block in self.source.blocks(cut, self.header.end):
            if not standard and b'"' in block.data:
                block = TextBlock(
                    quotes.repair_quotes(block.data, self.delimiter, width), block.offset
                )
            standard = False
            yield block

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        data, wanted = block.data, [self.columns.index(name) for name in names]
        if self.padded:
            table, rejected = self._fitted(split_records(data.decode(), self.delimiter), wanted)
        else:
            table, rejected = self._read(data, wanted)
        raw = Raw.of(self._without_blank_rows(table, names), names)
        if rejected:
            raw.malformed = len(rejected)
            raw.first_malformed = functools.partial(self._explain, block, rejected[0])
        return raw

    def _read(self, data: bytes, wanted: list[int]) -> tuple[pa.Table, list[list[str]]]:
        width = len(self.columns)
        table, invalid = read_fields(data, width, wanted, self.delimiter, blank_rows=width == 1)
        if not invalid:
            return table, []
        records = [next(split_records(row.text, self.delimiter), []) for row in invalid]
        mended, rejected = self._fitted(iter(records), wanted)
        numbers = np.array([row.number - 1 for row in invalid])
        regular = np.delete(np.arange(len(table) + len(invalid)), numbers)
        order = np.concatenate([regular, numbers[list(map(self._fits, records))]]).argsort()
        return pa.concat_tables([table, mended]).take(order), rejected

    def _fits(self, record: list[str]) -> bool:
        width = len(self.columns)
        if len(record) == 1 and width > 2 and width - 1 in map(record[0].count, _DELIMITERS):
            return False  # a row of another file, with another delimiter
        return any(map(str.strip, record)) and not any(map(str.strip, record[width:]))

    def _fitted(
        self, records: Iterator[list[str]], wanted: list[int]
    ) -> tuple[pa.Table, list[list[str]]]:
        """Records that lack their last fields or end in spare delimiters, and those too long.

        Arrow can only set such records aside, and the csv module splits them.
        """
        fitting: list[list[str]] = []
        rejected: list[list[str]] = []
        for record in records:
            if any(map(str.strip, record)):
                (fitting if self._fits(record) else rejected).append(record)
        columns = {
            str(at): pa.array([r[at].strip() if at < len(r) else "" for r in fitting], pa.string())
            for at in wanted
        }
        return pa.table(columns), rejected

    def _without_blank_rows(self, table: pa.Table, names: Sequence[str]) -> pa.Table:
        """Leave out rows of bare delimiters, and the header where files were joined."""
        if len(self.columns) == 1 or len(names) < min(3, len(self.columns)):
            return table  # a row may have content in another column
        labels, suspects = pa.array(["", *self.columns]), np.arange(len(table))
        longest = pc.max(pc.binary_length(labels))
        for column in table.columns:  # lengths are far quicker to compare, and often suffice
            if pc.greater(pc.min(pc.binary_length(column)), longest).as_py():
                return table
        for column in table.columns:
            some = column if len(suspects) == len(table) else column.take(suspects)
            suspects = suspects[pc.is_in(some, labels).to_numpy()]
            if not len(suspects):
                return table
        for row in table.take(suspects).group_by(table.column_names).aggregate([]).to_pylist():
            cells = [row[column] for column in table.column_names]
            if len(set(cells) - {""}) > 1 and cells != list(names):
                raise InputError(
                    f"{self.name} has a second header further down, with its columns in another "
                    "order: give the exports as separate files"
                )
        if self._every_row:
            return table
        return table.take(np.delete(np.arange(len(table)), suspects))

    def _explain(self, block: TextBlock, record: list[str]) -> str:
        fields = (re.escape(field.encode()).replace(b'"', b'"+') for field in record[:50])
        line = re.search(b'(?m)^"?' + b'"?. *"?'.join(fields), block.data)
        at = line.start() if line else 0
        advice = "quote values that hold the delimiter" if record[1:] else "use one delimiter"
        return (
            f"{self.source.where(block.offset + at)} has {len(record)} fields "
            f"where the header has {len(self.columns)}: {advice}"
        )


def has_header(head: bytes, options: ReadOptions) -> bool:
    """Whether text that might be a document a line is rather a table."""
    header = find_header(head, options, first_line=True)
    keys = set(map(column_key, header.cells))
    if options.text_column and column_key(options.text_column) in keys:
        return True
    names_text = bool(keys & {*USUAL_NAMES["text"], *DOCUMENT_NAMES})
    if names_text and header.line == 1 and re.fullmatch(_BARE_NAMES, head[: header.end].strip()):
        return True
    text = head[header.end : 1 << 16].decode(errors="replace")
    widths = [len(record) for record in split_records(text, header.delimiter) if record][:20]
    regular = widths.count(len(header.cells)) > 0.9 * len(widths)
    return regular and len(header.cells) > 1 and (names_text or "id" in keys or header.score > 1)
