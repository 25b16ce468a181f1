"""The W3C extended log format, which IIS and CloudFront write."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.formats.delimited import read_fields
from spatialfocus.reading.formats.lines import TextFormat
from spatialfocus.reading.sources import Source, TextBlock

_FIELDS = re.compile(rb"\A(?:\s*#.*\n){0,20}?#Fields:(.*)")
_DIRECTIVE = re.compile(rb"(?m)^#(?:Fields:(.*)|.*)\n?")


@dataclass(frozen=True)
class Section(TextBlock):
    """Lines under one list of fields. IIS lists them anew at each start, and they may change."""

    fields: list[str]


def is_w3c(head: bytes) -> bool:
    return bool(_FIELDS.match(head))


class W3cLog(TextFormat):
    description = "W3C extended log"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        lists = (match[1] or b"" for match in _DIRECTIVE.finditer(source.head()))
        self.columns = list(dict.fromkeys(b" ".join(lists).decode(errors="replace").split()))
        self.check_width()

    def blocks(self) -> Iterator[TextBlock]:
        fields = self.columns
        for block in self.source.blocks():
            data, start = block.data, 0
            has_directives = data.startswith(b"#") or b"\n#" in data
            for match in [*(_DIRECTIVE.finditer(data) if has_directives else ()), None]:
                if (lines := data[start : match.start() if match else None]).strip():
                    yield Section(lines, block.offset + start, fields)
                if match:
                    start = match.end()
                    fields = (match[1] or b"").decode(errors="replace").split() or fields

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        assert isinstance(block, Section)
        known = [name for name in names if name in block.fields] or block.fields[:1]
        wanted = [block.fields.index(name) for name in known]
        delimiter = "\t" if b"\t" in block.data[: block.data.find(b"\n")] else " "
        table, invalid = read_fields(block.data, len(block.fields), wanted, delimiter, quoted=False)
        raw = Raw.of(table, known)
        raw.columns = {name: pa.nulls(raw.rows, pa.string()) for name in names} | raw.columns
        raw.malformed = sum(bool(row.text.strip()) for row in invalid)
        raw.first_malformed = lambda: f"{self.name} has lines that do not match its #Fields"
        return raw
