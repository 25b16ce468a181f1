"""Feature lines: `lat,lon,feature,...` to train and evaluate on, and features alone to classify."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.classic.blocks import LineBlock, line_blocks
from spatialfocus.runtime.container import as_arrow, as_numpy
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import note
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import Texts, Tokens, as_strings, strings_from_buffers, utf8_buffers

type Paths = StrPath | Iterable[StrPath]

_SEPARATORS = b", \r\n"
_IS_FEATURE_BYTE = bytes(byte not in _SEPARATORS for byte in range(256))
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Stricter than between features: past an empty field, a feature could pass for the longitude.
_POSITION = rf"^ *{_NUMBER}(?: *, *| +){_NUMBER}(?:[, \r\n]|$)"
_HEADER = re.compile(r"[#\s]*lat(itude)?[, ]+(lon|lng|long|longitude)\b", re.IGNORECASE)
_CAUSES = {
    r'^\s*"': "remove the quotation marks",
    r"^[^a-zA-Z]*\t|^\w+\t": "separate fields with commas or spaces, not tabs",
    r"^[^a-zA-Z]*;|^\w+;": "separate fields with commas or spaces, not semicolons",
    r"^[^a-zA-Z]*\||^\w+\|": "separate fields with commas or spaces, not bars",
    rf"^({_NUMBER} *, *)?,": "a coordinate is missing: fill it in or remove the line",
    r"": "write both as plain decimal degrees, or remove the line if it is a header or a comment",
}


@dataclass(frozen=True)
class Lines:
    """Consecutive documents. `lat` and `lon` are empty for lines without positions."""

    tokens: Tokens
    lat: np.ndarray
    lon: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[Lines]) -> Lines:
        parts = list(parts)
        tokens = [part.tokens for part in parts]
        merged = pa.concat_arrays([each.vocabulary for each in tokens]).dictionary_encode()
        ends = np.cumsum([len(each.vocabulary) for each in tokens])
        numbers = np.split(as_numpy(merged.indices), ends[:-1])
        ids = [new[each.ids] for new, each in zip(numbers, tokens, strict=True)]
        offsets = np.concatenate([[0], *(np.diff(each.offsets) for each in tokens)]).cumsum()
        return cls(
            Tokens(merged.dictionary, np.concatenate(ids), offsets),
            np.concatenate([part.lat for part in parts]),
            np.concatenate([part.lon for part in parts]),
        )

    def texts(self) -> pa.Array:
        """Each document's features, joined by spaces."""
        features = self.tokens.vocabulary.take(self.tokens.ids)
        lists = pa.LargeListArray.from_arrays(self.tokens.offsets, features)
        return pc.binary_join(lists, pa.scalar(" ", features.type))


def as_paths(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def read_feature_lines(paths: Paths, located: bool) -> Iterator[Lines]:
    """Stream files, compressed or not; "-" is standard input.

    Without positions every line is a document. With them, blank lines and `lat,lon` headers are
    skipped, any other line without a position is an error, and so is having no document at all.
    """
    blocks = (block for path in as_paths(paths) for block in line_blocks(path))
    documents = 0
    for lines in thread_map(_parse_located if located else _parse_features, blocks):
        documents += len(lines.tokens)
        yield lines
    if located and not documents:
        raise InputError("the input has no documents: give lines of lat,lon,feature,...")


def read_stop_words(path: StrPath) -> pa.Array:
    """The words in a file, one to a line."""
    vocabularies = (lines.tokens.vocabulary for lines in read_feature_lines(path, located=False))
    return pa.chunked_array(vocabularies, pa.large_string()).combine_chunks()


def split_features(texts: Texts) -> Tokens:
    """Cut texts at commas and spaces, and change nothing else."""
    strings = as_strings(texts)
    nothing, newline = (pa.scalar(text, strings.type) for text in ("", "\n"))
    content, bounds = utf8_buffers(pc.binary_join_element_wise(strings, newline, nothing))
    return Tokens.encode(*_split(content[: bounds[-1]].tobytes(), bounds))


def _split(content: bytes, line_bounds: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """The fields of lines that end in a separator, and where each line's fields start."""
    inside = np.frombuffer(content.translate(_IS_FEATURE_BYTE), bool)
    edges = np.flatnonzero(np.diff(inside, prepend=False))
    starts, stops = edges[::2], edges[1::2]
    packed = np.frombuffer(content.translate(None, _SEPARATORS), np.uint8)
    fields = strings_from_buffers(packed, np.append(0, np.cumsum(stops - starts)))
    return fields, starts.searchsorted(line_bounds)


def _parse_features(block: LineBlock) -> Lines:
    tokens = Tokens.encode(*_split(block.content, block.bounds))
    return Lines(tokens, np.empty(0), np.empty(0))


def _parse_located(block: LineBlock) -> Lines:
    fields, offsets = _split(block.content, block.bounds)
    lines, sizes = block.lines, np.diff(offsets)
    placed = as_numpy(pc.match_substring_regex(lines, _POSITION))
    for line in np.flatnonzero(~placed & (sizes > 0)).tolist():
        _skip_or_refuse(lines[line].as_py(), block.where(line))

    firsts = offsets[:-1][placed]
    lat, lon = (as_numpy(fields.take(as_arrow(firsts + at)).cast(pa.float64())) for at in (0, 1))
    if (outside := (abs(lat) > 90) | (abs(lon) > 180)).any():
        at = outside.argmax()
        raise InputError(
            f"{block.where(np.flatnonzero(placed)[at])}: "
            f"{lat[at]:g},{lon[at]:g} is not on the Earth: "
            "give the latitude (-90 to 90) first, then the longitude (-180 to 180)"
        )
    is_feature = np.repeat(placed, sizes)
    is_feature[firsts] = is_feature[firsts + 1] = False
    offsets = np.append(0, np.cumsum(sizes[placed] - 2))
    return Lines(Tokens.encode(fields.filter(as_arrow(is_feature)), offsets), lat, lon)


def _skip_or_refuse(line: str, where: str) -> None:
    """Deal with a line that has fields but no position."""
    if _HEADER.match(line):
        note(f"{where}: skipped a header")
    elif start := line.strip()[:60]:
        advice = next(advice for pattern, advice in _CAUSES.items() if re.search(pattern, start))
        raise InputError(f"{where} does not start with lat,lon but with {start!r}: {advice}")
