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
_START = re.compile(r'\A(?:.*[:：].*\n[\s,;]*\n)?(?="?[^\n,;:]+"?([,;\t]).*[:：] ?\(.*\)"?\r?\n)')
_TERM = re.compile(r"(.*)[:：] ?\(.*\)")
_INDEX = re.compile(r"(<\s*)?(\d{1,3}(?:\.\d+)?)\s*%?")
_ROLES = {"region": "state", "subregion": "state", "dma": "market", "metro": "market"}
_ROLES |= {"city": "city", "country": "country"}
_TIMES = ("time", "day", "week", "month", "year")


def is_trends(head: bytes) -> bool:
    return bool(_START.match(head[:1000].decode(errors="replace")))


class Trends(TextFormat):
    """A row for each place and term. `<1` is a half, and a place with only blanks is unknown."""

    description = "Google Trends download"
    is_index = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._whole = TextBlock(b"".join(source.chunks()), 0)
        source.check_text(self._whole)
        start = _START.match(text := self._whole.data.decode())
        assert start
        (heading, *headers), *rows = split_records(text[start.end() :], start[1])
        if heading.casefold() in _TIMES:
            raise InputError(
                f"{self.name} is Google Trends' interest over time, which has no places: "
                "download the interest by region, metro or city"
            )
        terms = [_TERM.sub(r"\1", header).strip() for header in headers]
        terms = terms if len(set(terms)) == len(terms) else headers  # one term in several periods
        self.columns = ["place", "term", "index"]
        role = _ROLES.get(heading.casefold(), "place")
        self.export = Export("Google Trends", roles={"place": "", role: "place", "count": "index"})
        self._rows = [
            (place, term, _index(cell))
            for place, *cells in filter(None, rows)
            if any(map(str.strip, cells))
            for term, cell in zip(terms, cells, strict=False)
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
    if found := _INDEX.fullmatch(cell.strip() or "0"):
        return str(float(found[2]) / (2 if found[1] else 1)) if float(found[2]) <= 100 else ""
    return ""
