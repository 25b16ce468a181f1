"""The file formats, told apart by their content."""

import re
from typing import Any

from spatialfocus.reading.formats.access_log import AccessLog, first_request
from spatialfocus.reading.formats.base import Format
from spatialfocus.reading.formats.columnar import InMemoryTable, Parquet
from spatialfocus.reading.formats.delimited import Delimited, has_header
from spatialfocus.reading.formats.json_lines import JsonLines, looks_like_json
from spatialfocus.reading.formats.lines import PlainText
from spatialfocus.reading.formats.trends import Trends, is_trends
from spatialfocus.reading.formats.w3c_log import W3cLog, is_w3c
from spatialfocus.reading.formats.workbook import Workbook
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.sources import Source
from spatialfocus.runtime.errors import InputError

# A NUL on the first line or among other control bytes; alone, it may just pad a field.
_BINARY = re.compile(rb"\A[^\n]*\0|\0[^\n]*[\1-\10]")


def open_format(source: Any, options: ReadOptions, *, plain_text: bool) -> Format | None:
    """Open a Source or a DataFrame; None if it is empty. `plain_text` allows a document a line."""
    if not isinstance(source, Source):
        return InMemoryTable(source)
    head = source.head()
    if not (head if plain_text else head.strip()):
        return None
    match options.format or _detect(source, head, options, plain_text):
        case "parquet":
            return Parquet(source)
        case "xlsx":
            return Workbook(source, options)
        case "json":
            return file if (file := JsonLines(source)).first_block else None
        case "access-log":
            return W3cLog(source) if is_w3c(head) else AccessLog(source)
        case "text":
            return PlainText(source)
    if is_trends(head) and not (plain_text or options.text_column):
        return Trends(source)
    return Delimited(source, options, every_row=plain_text)


def _detect(source: Source, head: bytes, options: ReadOptions, plain_text: bool) -> str:
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"PK\x03\x04") and source.suffix == ".zip":
        raise InputError(f"{source.name} is a zip archive: unpack it, or compress with gzip")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(
            f"{source.name} is UTF-16 text: save it as UTF-8, or pass --encoding utf-16 if it is "
            "an INPUT and all of them are"
        )
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if _BINARY.search(head, 0, 4096):
        raise InputError(
            f"{source.name} is binary, not a log: give CSV, JSON Lines, Parquet, .xlsx or an "
            "access log (for UTF-16 text, pass --encoding utf-16)"
        )
    if looks_like_json(head) or source.suffix in (".json", ".jsonl", ".ndjson"):
        return "json"
    if is_w3c(head):
        return "access-log"
    if source.suffix in (".csv", ".tsv"):
        return "csv"
    if first_request(head):
        return "access-log"
    return "text" if plain_text and not has_header(head, options) else "csv"
