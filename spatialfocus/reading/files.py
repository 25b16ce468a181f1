"""The files of one input, opened when they are needed."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from spatialfocus.reading.columns import header_score
from spatialfocus.reading.formats import open_format
from spatialfocus.reading.formats.base import Format, Raw
from spatialfocus.reading.formats.json_lines import Fields, JsonLines
from spatialfocus.reading.limits import MAX_COLUMNS
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.sources import Inputs, Source, expand
from spatialfocus.runtime.errors import InputError

_KEPT_OPEN = 8
_MOST_BLOCKS = 128  # searched for a field, so that a misspelt name is not long in being refused


class Files:
    """`plain_text` allows a document a line."""

    def __init__(self, inputs: Inputs, options: ReadOptions, *, plain_text: bool) -> None:
        self._sources = first, *others = expand(inputs, options.encoding)
        self._options, self._plain_text = options, plain_text
        self.name = first.name if isinstance(first, Source) else "the DataFrame"
        self.name += f" and {len(others):,} more" if others else ""
        self.has_pipe = any(map(_is_pipe, self._sources))
        self._opened: dict[int, Format | None] = {}
        self._json_fields: Fields = Counter()
        self._has_read_on = False

    def __len__(self) -> int:
        return len(self._sources)

    def open(self, number: int) -> Format | None:
        """None if the file is empty."""
        if number in self._opened:
            return self._opened[number]
        source = self._sources[number]
        file = open_format(source, self._options, plain_text=self._plain_text)
        if file and isinstance(source, Source):
            constants = source.partitions() | {"filename": source.stem}
            file.constants = {k: v for k, v in constants.items() if k not in file.columns}
        if isinstance(file, JsonLines):
            self._json_fields = self._json_fields or file.fields
            self._share_fields(file)
        if len(self._opened) < _KEPT_OPEN or _is_pipe(source):
            self._opened[number] = file
        return file

    def name_of(self, number: int) -> str:
        source = self._sources[number]
        return source.name if isinstance(source, Source) else "the DataFrame"

    def find_rare_fields(self, like: Format) -> None:
        """Read on in the JSON for its fields, when the first records lack one that is needed."""
        if self._has_read_on or not isinstance(like, JsonLines):
            return
        self._has_read_on = True
        for fields in itertools.islice(self._fields_by_block(), _MOST_BLOCKS):
            self._json_fields = self._json_fields | fields
            if len(self._json_fields) > MAX_COLUMNS:
                break
        for file in (like, *self._opened.values()):
            if isinstance(file, JsonLines):
                self._share_fields(file)

    def _fields_by_block(self) -> Iterator[Fields]:
        for number in range(len(self)):
            with contextlib.suppress(InputError):
                if isinstance(file := self.open(number), JsonLines):
                    yield from file.fields_by_block()

    def _share_fields(self, file: JsonLines) -> None:
        """A quiet file lacks some fields of the others, but one of another source has its own."""
        own = [".".join(path) for path in file.fields.keys() - self._json_fields.keys()]
        if len(own) < len(file.fields) and not header_score(own, self._options):
            file.adopt(self._json_fields)

    def scan(self, like: Format, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        """Some columns, in pieces, from every file of one format that has them.

        A pipe shows only its start. A damaged file is passed over: its turn to be read will come.
        """
        for number in range(len(self)):
            with contextlib.suppress(InputError):
                file = self.open(number)
                if file and file.kind == like.kind and {*file.columns, *file.constants} >= {*names}:
                    for piece in file.preview(stored(file, names)):
                        yield with_constants(piece(), file, names).columns

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": {}}


def stored(file: Format, names: Sequence[str]) -> list[str]:
    """The columns to ask a file for: at least one, or its rows could not be counted."""
    return [name for name in dict.fromkeys(names) if name not in file.constants] or file.columns[:1]


def with_constants(raw: Raw, file: Format, names: Sequence[str]) -> Raw:
    constants = {name: file.constants[name] for name in names if name in file.constants}
    raw.columns |= {name: pa.repeat(value, raw.rows) for name, value in constants.items()}
    return raw


def _is_pipe(source: Any) -> bool:
    return isinstance(source, Source) and not source.is_file
