"""JSON Lines, and JSON documents that hold a list of records, parsed by DuckDB."""

import codecs
import functools
import heapq
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from spatialfocus.privacy import DEFAULT_MIN_USERS
from spatialfocus.reading.columns import header_score
from spatialfocus.reading.exports import EXPORTS, recognise
from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.formats.lines import TextFormat, split_lines
from spatialfocus.reading.limits import MAX_LINE_BYTES, MAX_NESTING, SAMPLE_ROWS
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.sources import Source, TextBlock
from spatialfocus.reading.sql import evaluate
from spatialfocus.runtime.errors import InputError

# Where APIs put their records: Algolia, Twitter v2 and v1, GeoJSON, and common others.
_ENVELOPES = ("logs", "data", "statuses", "features", "results", "records", "rows", "items")
_FIELD_ROWS = 300  # a block's fields are looked for in its first rows, and as many spread over it
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_BY_COLUMN = re.compile(rb'\s*\{\s*(?:"[^"\n]*":\s*\{\s*"\d+":|"columns":[^]]*\],\s*"index":)')
_HALF_A_CHARACTER = re.compile("[\\ud800-\\udfff]")
_LINE = re.compile(rb".*")
_KEY = re.compile(rb'"(\w{1,40})" ?:')

type Fields = Counter[tuple[str, ...]]  # in how many of the records looked at each path was


class JsonLines(TextFormat):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        head = source.head()
        if _BY_COLUMN.match(head) and b"\n{" not in head:
            raise InputError(
                f"{self.name} is laid out by column, as pandas' to_json does by default: "
                'write it with to_json(orient="records")'
            )
        lines = [line for line in head.split(b"\n", 5)[:5] if line.strip()]
        self.line_by_line = any(
            isinstance(value, dict) and _records(value) == [value] and not line.startswith(b" ")
            for line in lines
            for value in [_loads(line)]
        ) and not lines[0].lstrip().startswith(b"[")
        self.description = "JSON Lines" if self.line_by_line else "JSON"
        self.fields: Fields = Counter()
        self.adopt(self._fields_in(self.first_block.data if self.first_block else b""))

    def adopt(self, fields: Fields) -> None:
        """Take further fields as columns: a record need not have all that its kind can have."""
        self.fields = fields | self.fields
        self.paths = {".".join(path): path for path in self.fields}
        if export := recognise(self.paths):
            self.paths |= {name: tuple(name.split(".")) for name in export.rare.split()}
        parents = {".".join(path[:n]) for path in self.paths.values() for n in range(len(path))}
        self.columns = [name for name in self.paths if name not in parents]
        self.check_width()

    def fields_by_block(self) -> Iterator[Fields]:
        """Rare fields too: a record is looked at if it has a key that none before it had."""
        keys: set[bytes] = set()
        for block in self.blocks() if self.rereadable else ():
            data = block.data
            keys.update(new := sorted(set(_KEY.findall(data)) - keys)[:_FIELD_ROWS])
            starts = {data.rfind(b"\n", 0, data.find(b'"%b"' % key)) + 1 for key in new}
            lines = (line[0] for at in sorted(starts) if (line := _LINE.match(data, at)))
            yield self._fields_in(data) | self._fields_in(b"\n".join(lines))

    @property
    def listed_columns(self) -> list[str]:
        """An object may be keyed by users' ids, and such keys are in few records each."""
        common = min(DEFAULT_MIN_USERS, max(self.fields.values(), default=0))
        return [
            name if len(path) == 1 or self.fields[path] >= common else f"{path[0]}.*"
            for name in self.columns
            if (path := self.paths[name]) in self.fields
        ]

    def _fields_in(self, data: bytes) -> Fields:
        lines = data.split(b"\n")
        chosen = lines[:_FIELD_ROWS] + lines[_FIELD_ROWS :: len(lines) // _FIELD_ROWS + 1]
        longest = heapq.nlargest(_FIELD_ROWS // 10, lines[_FIELD_ROWS:], key=len)
        records = (record for record in map(_loads, chosen + longest) if isinstance(record, dict))
        return Counter(path for record in records for path in self._paths(record, ()))

    def _paths(self, record: dict[str, Any], parent: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        if len(parent) >= MAX_NESTING:
            raise self._too_deep()
        for key, value in record.items():
            if not key.isascii() and _HALF_A_CHARACTER.search(key):
                continue
            if isinstance(value, dict):
                yield from self._paths(value, (*parent, key))
            else:
                yield (*parent, key)

    def _too_deep(self) -> InputError:
        return InputError(f"{self.name} nests its fields past the limit of {MAX_NESTING} levels")

    def blocks(self) -> Iterator[TextBlock]:
        if self.line_by_line:
            yield from self.source.blocks()
            return
        records = itertools.chain.from_iterable(map(_records, self._values()))
        while lines := list(map(json.dumps, itertools.islice(records, SAMPLE_ROWS))):
            yield TextBlock("\n".join(lines).encode(), 0)

    def _values(self) -> Iterator[Any]:
        """The values that follow one another in the file or in its outermost lists."""
        decoder, text_decoder = json.JSONDecoder(), codecs.getincrementaldecoder("utf-8")()
        text, offset, in_list = "", 0, False
        for chunk in itertools.chain(self.source.chunks(), [b""]):
            try:
                text += text_decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError:
                self.source.check_text(TextBlock(text.encode() + chunk, offset))
            at = 0
            while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
                if text[at] == "[]"[in_list]:
                    at, in_list = at + 1, not in_list
                    continue
                try:
                    value, at = decoder.raw_decode(text, at)
                except RecursionError:
                    raise self._too_deep() from None
                except ValueError as error:
                    if chunk and len(text) - at <= MAX_LINE_BYTES:
                        break
                    raise self._invalid(error, text, offset, at) from None
                yield value
            text, offset = text[at:], offset + len(text[:at].encode())
        if in_list:
            raise InputError(f"{self.name} is cut short (its list never ends): export it again")

    def _invalid(self, error: ValueError, text: str, offset: int, start: int) -> InputError:
        position = getattr(error, "pos", start)
        reason = getattr(error, "msg", "a number is too long")
        at_end = len(text) - position < 10 or reason.startswith("Unterminated")
        if at_end and len(text) - start > MAX_LINE_BYTES:
            return InputError(
                f"{self.name} holds a JSON value longer than the limit of "
                f"{MAX_LINE_BYTES >> 20} MB: write one record a line"
            )
        where = self.source.where(offset + len(text[:position].encode()))
        return InputError(f"{where} is cut short or not valid JSON ({reason})")

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        lines = pc.utf8_trim(split_lines(block.data), " \t\r\ufeff")
        pointers = [
            "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in self.paths[name])
            for name in names
        ]
        extract = "try(json_extract_string(value, ?))"
        fields = evaluate(extract, lines, pointers)
        if fields.null_count and pc.match_substring(lines, "\\ud").true_count:
            # A text cut in the middle of an emoji leaves half a surrogate pair.
            halves = r"(\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
            fields = evaluate(extract, pc.replace_substring_regex(lines, halves, r"\1"), pointers)
        valid = pc.and_(fields.is_valid(), pc.starts_with(lines, "{"))
        values = fields.filter(valid).flatten()
        rows = np.arange(valid.true_count) * len(names)
        raw = Raw({name: values.take(rows + at) for at, name in enumerate(names)}, len(rows))
        malformed = pc.and_not(pc.not_equal(lines, ""), valid)
        if malformed.true_count:
            raw.malformed = malformed.true_count
            first = pc.index(malformed, True).as_py()
            raw.first_malformed = functools.partial(self._explain, block, first)
        return raw

    def _explain(self, block: TextBlock, line: int) -> str:
        before = sum(len(text) + 1 for text in block.data.split(b"\n")[:line])
        return f"{self.source.where(block.offset + before)} is not a JSON object: mend or remove it"


def looks_like_json(head: bytes) -> bool:
    return bool(re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head))


def _loads(line: bytes) -> Any:
    try:
        return json.loads(line.decode(errors="replace"))
    except ValueError, RecursionError:
        return None


def _records(value: Any) -> list[Any]:
    """The records in an API's response, or else the value itself."""
    if not isinstance(value, dict):
        return [value]
    # A record may have a list called "results" too, but then it has fields of its own.
    plain = {key for key, item in value.items() if not isinstance(item, dict | list)}
    for export in EXPORTS:
        if export.unpack and export.nested in value:
            return export.unpack(value)
    match value:
        case {"data": {"id": _, "text": _} as tweet}:
            return [tweet]
        case {"meta": {"result_count": 0}}:
            return []
    for key in _ENVELOPES:
        inner = value.get(key)
        is_list = isinstance(inner, list) and all(isinstance(item, dict) for item in inner)
        if is_list and not header_score(plain - {"count", "total"}, ReadOptions()):
            return list(inner or ())
    return [value]
