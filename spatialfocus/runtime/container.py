"""The container for stored counts and models.

A container is an Arrow IPC file with one row, a list column per array, and JSON in its metadata.
It is memory-mapped when opened and can hold no code.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path

_MAGIC = b"ARROW1"
_HEADER_KEY = b"spatialfocus"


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
    def load(cls, path: StrPath, versions: Mapping[str, int]) -> Container:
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
