"""What every format gives: named columns, in pieces that can be parsed on any thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spatialfocus.reading.limits import MAX_COLUMNS
from spatialfocus.runtime.errors import InputError

BATCH_ROWS = 1 << 17
SAMPLE_ROWS = 5000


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

    @abstractmethod
    def pieces(self, names: Sequence[str]) -> Iterator[Piece]:
        """The named columns, from first row to last."""

    def sample(self, names: Sequence[str]) -> dict[str, pa.Array]:
        """Some thousands of the first rows. Even a pipe can still be read afterwards."""
        names = list(dict.fromkeys(names))
        piece = self.first_piece(names)
        return piece().columns if piece else {name: pa.array([], pa.string()) for name in names}

    def first_piece(self, names: Sequence[str]) -> Piece | None:
        return next(self.pieces(names), None)

    def check_width(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.name} has more than the limit of {MAX_COLUMNS:,} columns")
