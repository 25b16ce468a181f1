"""Interest by region, metro or city, as downloaded from Google Trends."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from spatialfocus.reading.exports import Export
from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.formats.delimited import split_records
from spatialfocus.reading.formats.lines import TextFormat
from spatialfocus.reading.sources import Source, TextBlock
from spatialfocus.runtime.errors import InputError

# Whatever the language: a title such as "Category: All categories", then "Region,term: (dates)".
_TERM = re.compile(r"(.+)[:：] ?[(（].*[)）]")
_TITLE_LINES = 8
_INDEX = re.compile(r"(<\s*)?(\d{1,3}(?:\.\d+)?)\s*%?")
_ROLES = {"region": "state", "subregion": "state", "dma": "market", "metro": "market"}
_ROLES |= {"city": "city", "country": "country"}
_TIMES = ("time", "day", "week", "month", "year")


def is_trends(head: bytes) -> bool:
    return _find_header(head[: 1 << 12].decode(errors="replace")) is not None


def _find_header(text: str) -> tuple[int, str] | None:
    """The number of the header's line, and its delimiter."""
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    for number, line in enumerate(lines):
        if _TERM.search(line) and not (number and lines[number - 1].strip(',;\t\r "')):
            for delimiter in ",;\t":
                _, *cells = next(split_records(line.replace("\r", ""), delimiter))
                if (terms := list(filter(None, map(str.strip, cells)))) and all(
                    map(_TERM.fullmatch, terms)
                ):
                    return number, delimiter
    return None


class Trends(TextFormat):
    """A row for each place and term. `<1` is a half, and a place with only blanks is unknown."""

    description = "Google Trends download"
    is_index = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._whole = TextBlock(b"".join(source.chunks()), 0)
        source.check_text(self._whole)
        header = _find_header(text := self._whole.data.decode())
        assert header
        line, delimiter = header
        records = split_records(text.split("\n", line)[-1], delimiter)
        (heading, *headers), *rows = ([cell.strip() for cell in record] for record in records)
        if heading.casefold() in _TIMES:
            raise InputError(
                f"{self.name} is Google Trends' interest over time, which has no places: "
                "download the interest by region, metro or city"
            )
        terms = [_TERM.sub(r"\1", header).strip() for header in headers]
        if len({*terms, ""}) < len({*headers, ""}):  # one term in several periods
            terms = headers
        self.columns = ["place", "term", "index"]
        role = _ROLES.get(heading.casefold(), "place")
        self.export = Export("Google Trends", roles={"place": "", role: "place", "count": "index"})
        self._rows = [
            (place, term, _index(cell))
            for place, *cells in filter(None, rows)
            if any(cells)
            for term, cell in zip(terms, cells, strict=False)
            if term
        ]

    def blocks(self) -> Iterator[TextBlock]:
        yield self._whole

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        columns = {
            name: pa.array([row[self.columns.index(name)] for row in self._rows], pa.string())
            for name in names
        }
        return Raw(columns, len(self._rows))


def _index(cell: str) -> str:
    if found := _INDEX.fullmatch(cell or "0"):
        return str(float(found[2]) / (2 if found[1] else 1)) if float(found[2]) <= 100 else ""
    return ""
