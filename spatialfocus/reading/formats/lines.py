"""Text that is read in blocks of whole lines, and plain text with a document on each."""

import functools
import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.formats.base import Format, Piece, Raw
from spatialfocus.reading.sources import Source, TextBlock


class TextFormat(Format):
    def __init__(self, source: Source) -> None:
        self.source, self.name, self.rereadable = source, source.name, source.is_file

    @abstractmethod
    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw: ...

    def blocks(self) -> Iterator[TextBlock]:
        return self.source.blocks()

    @functools.cached_property
    def first_block(self) -> TextBlock | None:
        self._later_blocks: Iterator[TextBlock] | None = self.blocks()
        return next(self._later_blocks, None)

    def preview(self, names: Sequence[str]) -> Iterator[Piece]:
        if self.first_block:
            yield functools.partial(self._checked, self.first_block, names)
        if self.rereadable:
            for block in itertools.islice(self.blocks(), 1, None):
                yield functools.partial(self._checked, block, names)

    def pieces(self, names: Sequence[str]) -> Iterator[Piece]:
        if first := self.first_block:
            later, self._later_blocks = self._later_blocks, None
            for block in itertools.chain([first], later) if later else self.blocks():
                yield functools.partial(self._checked, block, names)

    def _checked(self, block: TextBlock, names: Sequence[str]) -> Raw:
        self.source.check_text(block)
        return self.parse(block, names)


class PlainText(TextFormat):
    description = "plain text, a document a line"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.columns = ["text"]

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        lines = pc.ascii_rtrim(split_lines(block.data), "\r")
        return Raw({"text": lines}, len(lines))


def split_lines(data: bytes) -> pa.Array:
    whole = pa.array([data.removesuffix(b"\n")], pa.binary()).view(pa.string())
    return pc.split_pattern(whole, "\n").flatten()
