"""Files that are written whole or not at all, and the container for stored counts and models.

A container is an Arrow IPC file with one row, a list column per array, and JSON in its metadata.
It is memory-mapped when opened and can hold no code.
"""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.errors import InputError

StrPath = str | os.PathLike[str]

MANIFEST = "counts.json"  # marks a folder of stored counts
_MAGIC = b"ARROW1"
_HEADER_KEY = b"spatialfocus"


def check_folder(path: StrPath) -> None:
    """Refuse a path to write whose folder is missing."""
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")


def flush(file: Path) -> None:
    """Wait until a file would survive a power cut."""
    with file.open("rb+") as written:
        os.fsync(written.fileno())


def flush_names(folder: StrPath) -> None:
    """The same for the names in a folder, on the systems that can."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        os.fsync(descriptor)


@contextlib.contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `path` only if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe must be written to, not replaced
        return
    target = target.resolve()
    check_folder(path)
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield draft
        if draft.is_file():
            flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Container:
    """Named arrays and JSON settings. Numbers are NumPy arrays, and strings Arrow arrays."""

    kind: str
    version: int
    settings: dict[str, Any]
    arrays: Mapping[str, Any]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def save(self, path: StrPath, *, compress: bool = False) -> None:
        """Write atomically. A compressed file is smaller, but is read whole when opened."""
        with atomic_path(path) as draft:
            self.write(draft, compress=compress)

    def write(self, path: Path, *, compress: bool = False) -> None:
        """Write in place, which is enough for scratch files."""
        columns, shapes = {}, {}
        for name, array in self.arrays.items():
            if isinstance(array, np.ndarray):
                shapes[name] = array.shape
                array = as_arrow(array)
            columns[name] = pa.LargeListArray.from_arrays(
                as_arrow(np.array([0, len(array)])), array
            )
        header = {"kind": self.kind, "version": self.version, "settings": self.settings}
        metadata = {_HEADER_KEY: json.dumps(header | {"shapes": shapes})}
        batch = pa.record_batch(columns, metadata=metadata)
        options = pa.ipc.IpcWriteOptions(compression="zstd" if compress else None)
        with (
            pa.OSFile(str(path), "wb") as file,
            pa.ipc.new_file(file, batch.schema, options=options) as writer,
        ):
            writer.write_batch(batch)

    @classmethod
    def load(cls, path: StrPath, versions: Mapping[str, int]) -> "Container":
        """Open a file whose kind is a key of `versions`, the newest version known of each kind."""
        wanted = " or ".join(versions)
        if not is_container(path):
            raise InputError(f"{path} is not a {wanted} file")
        try:
            reader = pa.ipc.open_file(pa.memory_map(os.fspath(path)))
            header = json.loads((reader.schema.metadata or {}).get(_HEADER_KEY, "{}"))
            if header.get("kind") not in versions:
                raise InputError(f"{path} is not a {wanted} file")
            batch = reader.get_batch(0)
            batch.validate()
        except (pa.ArrowException, OSError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is truncated or damaged: make or copy it again") from error
        if header["version"] > versions[header["kind"]]:
            raise InputError(
                f"{path} has format version {header['version']}, from a newer release: "
                "upgrade spatialfocus to open it"
            )
        arrays = {name: batch[name].values for name in batch.schema.names}
        for name, shape in header["shapes"].items():
            arrays[name] = as_numpy(arrays[name]).reshape(shape)
        return cls(header["kind"], header["version"], header["settings"], arrays)


def is_container(path: StrPath) -> bool:
    """Whether a file starts as a container does. One that cannot be read is an error."""
    try:
        with Path(path).open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}") from error


def as_arrow(array: np.ndarray) -> pa.Array:
    """`pa.array` of the flattened numbers, without its import of pandas, which short jobs feel."""
    if array.dtype == bool:
        return as_arrow(array.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(array).ravel())]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), array.size, buffers)


def as_numpy(array: pa.Array) -> np.ndarray:
    """`Array.to_numpy` of numbers with no nulls, likewise."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)
