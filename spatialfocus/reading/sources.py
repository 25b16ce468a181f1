"""From paths, globs, folders and standard input to streams of bytes."""

import contextlib
import glob
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from spatialfocus.reading.limits import MAX_LINE_BYTES
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import MANIFEST
from spatialfocus.runtime.progress import note

type Inputs = Any  # a path, glob, folder, "-", DataFrame or Arrow table, or a list of them

HEAD_BYTES = 1 << 20
BLOCK_BYTES = 4 << 20

_LINES_COUNTED_BYTES = 256 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bz2"}
_ROTATED_OR_COMPRESSED = re.compile(r"([.-]\d+)?(\.(gz|gzip|zst|zstd|bz2))?$", re.IGNORECASE)
_DATA_SUFFIXES = re.compile(r"|\.(csv|tsv|tab|txt|log|(geo|nd)?json|jsonl|parquet|pq|xlsx?|ods)")
# The last two are what Cloudflare writes to try a folder out.
_NOT_DATA = re.compile(
    r"[._]|~\$|readme|licen[cs]e|ownership-challenge|test\.txt\.gz$", re.IGNORECASE
)


@dataclass(frozen=True)
class TextBlock:
    """Whole records, and the offset of their first byte in the decoded stream."""

    data: bytes
    offset: int


class Source:
    """A file, a pipe or standard input."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.path = path if path == "-" else str(Path(path).absolute())
        self.name = "standard input" if path == "-" else path
        self.encoding = encoding
        plain = Path(_ROTATED_OR_COMPRESSED.sub("", Path(path).name, count=1) or "-")
        self.suffix = plain.suffix.lower()
        self.stem = (plain if self.suffix else Path(Path(path).stem or "-")).stem
        self.is_file = path != "-" and Path(path).is_file()
        self._pipe: Iterator[bytes] | None = None
        self._pipe_head: bytes | None = None

    def partitions(self) -> dict[str, str]:
        """The columns that folders called `key=value` stand for."""
        pairs = (part.partition("=") for part in Path(self.name).parts[:-1])
        return {key: unquote(value) for key, equals, value in pairs if equals}

    def head(self) -> bytes:
        """The first bytes, decompressed and decoded."""
        if self.is_file:
            return next(self._read(), b"")
        if self._pipe_head is None:
            self._pipe = self._read()
            self._pipe_head = next(self._pipe, b"")
        return self._pipe_head

    def chunks(self) -> Iterator[bytes]:
        if self.is_file:
            yield from self._read()
            return
        yield self.head()
        pipe, self._pipe = self._pipe, None
        if pipe is None:
            raise InputError(f"{self.name} can be read only once: save it to a file")
        yield from pipe

    def seekable(self) -> Any:
        """A path or a file object for the formats that are not read from start to end."""
        if self.is_file:
            with Path(self.path).open("rb") as file:
                if not _compression(file.read(8)):
                    return self.path
        return io.BytesIO(b"".join(self.chunks()))

    def blocks(
        self, cut: Callable[[bytes], int] | None = None, start: int = 0
    ) -> Iterator[TextBlock]:
        """The text from byte `start` on, in blocks that end where `cut` says a record does."""
        rest, offset = b"", start
        for chunk in self.chunks():
            data, start = rest + chunk[start:], 0
            end = cut(data) if cut else data.rfind(b"\n") + 1
            if len(data) > MAX_LINE_BYTES and not 0 <= data.find(b"\n") <= MAX_LINE_BYTES:
                end = 0
            if end:
                yield TextBlock(data[:end], offset)
            rest, offset = data[end:], offset + end
            if len(rest) > MAX_LINE_BYTES:
                raise self.too_long(offset)
        if rest:
            yield TextBlock(rest, offset)

    def too_long(self, offset: int) -> InputError:
        return InputError(
            f"{self.where(offset)} is longer than the limit of {MAX_LINE_BYTES >> 20} MB: "
            "a log has one row a line"
        )

    def check_text(self, block: TextBlock) -> None:
        if not block.data.isascii():
            try:
                block.data.decode()
            except UnicodeDecodeError as error:
                raise InputError(
                    f"{self.where(block.offset + error.start)} is not UTF-8 text: name the file's "
                    "encoding, as in --encoding cp1252 (--encoding utf-8 reads past damaged bytes)"
                ) from None

    def where(self, offset: int) -> str:
        """A place in the stream, for an error message."""
        if offset > (_LINES_COUNTED_BYTES if self.is_file else len(self.head())):
            return f"the line at byte {offset:,} of {self.name}"
        line = 1
        for chunk in self.chunks():
            line += chunk.count(b"\n", 0, offset)
            if (offset := offset - len(chunk)) <= 0:
                break
        return f"line {line:,} of {self.name}"

    def _read(self) -> Iterator[bytes]:
        try:
            with contextlib.ExitStack() as stack:
                file: Any = sys.stdin.buffer
                if self.path != "-":
                    file = stack.enter_context(Path(self.path).open("rb"))
                if not hasattr(file, "peek"):
                    file = io.BufferedReader(file)
                if compression := _compression(file.peek(8)):
                    file = pa.CompressedInputStream(file, compression)
                if self.encoding and self.suffix not in (".parquet", ".xlsx", ".xls", ".ods"):
                    text = io.TextIOWrapper(file, self.encoding, errors="replace", newline="")
                    yield from _unix_text(lambda size: text.read(size).encode(errors="replace"))
                else:
                    yield from _unix_text(file.read)
        except (OSError, pa.ArrowException, UnicodeError) as error:
            if reason := getattr(error, "strerror", None):
                raise InputError(f"cannot read {self.name}: {reason}") from error
            raise InputError(
                f"{self.name} is cut short or damaged ({error}): copy or export it again"
            ) from error


def _compression(magic: bytes) -> str | None:
    return next((name for start, name in _COMPRESSIONS.items() if magic.startswith(start)), None)


def _unix_text(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """Chunks without a byte-order mark, and with newlines if lines end in a bare return."""
    chunk = read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    returns = b"\r" in chunk and b"\0" not in chunk
    returns = returns and b"\r\n" not in chunk and chunk.count(b"\r") > chunk.count(b"\n")
    while chunk:
        yield chunk.replace(b"\r", b"\n") if returns else chunk
        chunk = read(BLOCK_BYTES)


def expand(inputs: Inputs, encoding: str | None) -> list[Any]:
    """Each file once, as a Source, in order of name; DataFrames and Arrow tables as they are."""
    found: dict[Any, Any] = {}
    for item in inputs if isinstance(inputs, list | tuple) else [inputs]:
        if isinstance(item, str | os.PathLike):
            for path in _paths(os.fspath(item)):
                found.setdefault(os.path.realpath(path), Source(path, encoding))
        elif hasattr(item, "columns"):
            found[len(found)] = item
        else:
            raise InputError(f"cannot read a {type(item).__name__}: give a path or a DataFrame")
    if not found:
        raise InputError("no input: give a file, a folder, a glob, or - for standard input")
    return list(found.values())


def _paths(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if not pattern:
        raise InputError("an input's name is empty: give a file, a folder or a glob")
    if Path(pattern).is_dir():
        return _folder(Path(pattern))
    if pattern == "-" or Path(pattern).exists():
        return [pattern]
    matches = sorted(glob.glob(pattern, recursive=True), key=_natural_order)  # noqa: PTH207
    if not matches:
        raise InputError(f"{pattern}: no such file or folder")
    return [path for match in matches for path in _paths(match)]


def would_read(pattern: str, file: str) -> bool:
    """Whether an input, or the folder of stored counts or of a model, takes in this file."""
    if pattern == "-":
        with contextlib.suppress(OSError, ValueError):
            return os.path.samestat(os.fstat(sys.stdin.fileno()), Path(file).stat())
        return False
    for match in [pattern, *glob.glob(pattern, recursive=True)]:  # noqa: PTH207
        paths = _files_in(Path(match))[0] if os.path.isdir(match) else [match]  # noqa: PTH112
        if any(os.path.exists(path) and Path(path).samefile(file) for path in paths):  # noqa: PTH110
            return True
    return False


def _files_in(folder: Path) -> tuple[list[str], list[str]]:
    """The files that look like logs, and the others. Counts stored further in are neither."""
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(map(_NOT_DATA.match, path.relative_to(folder).parts))
    ]
    stores = {path.parent for path in files if path.suffix == ".arrow"} - {folder}
    stores &= {path.parent for path in files if path.name == MANIFEST}
    names = [str(path) for path in files if path.parent not in stores]
    logs = {name for name in names if _DATA_SUFFIXES.fullmatch(Source(name).suffix)}
    return sorted(logs, key=_natural_order), sorted(set(names) - logs)


def _folder(folder: Path) -> list[str]:
    logs, others = _files_in(folder)
    if not logs:
        raise InputError(f"the folder {folder} holds no CSV, JSON, Parquet, Excel or log file")
    if others:
        note(f"passing over {len(others):,} files that do not look like logs, such as {others[0]}")
    return logs


def _natural_order(path: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]
