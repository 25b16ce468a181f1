"""What every format gives: named columns, in pieces that can be parsed on any thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spatialfocus.reading.limits import MAX_COLUMNS
from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.reading.exports import Export

BATCH_ROWS = 1 << 17


@dataclass
class Raw:
    """Columns as the file has them, and the lines that could not be made into rows."""

    columns: dict[str, pa.Array]
    rows: int
    malformed: int = 0
    first_malformed: Callable[[], str] | None = None

    @classmethod
    def of(cls, table: Any, names: Sequence[str]) -> Raw:
        arrays = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        return cls(dict(zip(names, arrays, strict=True)), table.num_rows)


Piece = Callable[[], Raw]


class Format(ABC):
    """One input. Nested fields are columns called `outer.inner`."""

    name: str
    description: str
    columns: list[str]
    delimiter: str | None = None
    rereadable = True
    is_index = False  # its counts are an index, of at most 100
    export: Export | None = None  # where the format itself knows what its columns are
    constants: Mapping[str, str] = frozendict()  # the columns that its path gives it

    @abstractmethod
    def pieces(self, names: Sequence[str]) -> Iterator[Piece]:
        """The named columns, from first row to last."""

    def preview(self, names: Sequence[str]) -> Iterator[Piece]:
        """Pieces for a caller that may stop early. A pipe gives one, and can still be read."""
        return self.pieces(names)

    @property
    def listed_columns(self) -> list[str]:
        """Those that messages may name."""
        return self.columns

    @property
    def kind(self) -> tuple[type, str | None]:
        """Files of one kind are taken to write their values alike."""
        return type(self), self.delimiter

    def check_width(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.name} has more than the limit of {MAX_COLUMNS:,} columns")
