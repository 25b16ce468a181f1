"""The container for stored counts and models.

A container is an Arrow IPC file with one row, a list column per array, and JSON in its metadata.
It is memory-mapped when opened, has a checksum for the JSON and for each array, and holds no code.
"""

import json
import os
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path

_MAGIC = b"ARROW1"
_HEADER_KEY, _CHECKSUMS_KEY = b"spatialfocus", b"crc32"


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

    def write(self, path: Path, *, compress: bool = False, checksums: bool = True) -> None:
        """Write in place. Files that last no longer than the run need no checksums."""
        columns, shapes = {}, {}
        for name, array in self.arrays.items():
            if isinstance(array, np.ndarray):
                shapes[name] = array.shape
                array = as_arrow(array)
            columns[name] = pa.LargeListArray.from_arrays(
                as_arrow(np.array([0, len(array)])), array
            )
        header = {"kind": self.kind, "version": self.version, "settings": self.settings}
        metadata = {_HEADER_KEY: json.dumps(header | {"shapes": shapes}).encode()}
        if checksums:
            sums = [[name, _checksum(column.values)] for name, column in columns.items()]
            metadata[_CHECKSUMS_KEY] = json.dumps(
                [zlib.crc32(metadata[_HEADER_KEY]), sums]
            ).encode()
        batch = pa.record_batch(columns, metadata=metadata)
        options = pa.ipc.IpcWriteOptions(compression="zstd" if compress else None)
        with (
            pa.OSFile(str(path), "wb") as file,
            pa.ipc.new_file(file, batch.schema, options=options) as writer,
        ):
            writer.write_batch(batch)

    @classmethod
    def load(
        cls, path: StrPath, versions: Mapping[str, int], only: Collection[str] | None = None
    ) -> Container:
        """Open a file whose kind is a key of `versions`, the newest version known of each kind.

        With `only`, the other arrays are neither read nor checked.
        """
        wanted = " or ".join(versions)
        if not is_container(path):
            raise InputError(f"{path} is not a {wanted} file, or is damaged")
        try:
            file = pa.memory_map(os.fspath(path))
            schema = pa.ipc.open_file(file).schema
            metadata = schema.metadata or {}
            header = json.loads(metadata.get(_HEADER_KEY, "{}"))
            # The first release wrote no checksums.
            header_sum, sums = json.loads(metadata.get(_CHECKSUMS_KEY, "[null, null]"))
            if sums is not None:
                _require(header_sum == zlib.crc32(metadata[_HEADER_KEY]))
                _require([name for name, _ in sums] == schema.names)
            if header.get("kind") not in versions:
                raise InputError(f"{path} is not a {wanted} file")
            check_version(path, header["version"], versions[header["kind"]])
            fields = [at for at, name in enumerate(schema.names) if only is None or name in only]
            options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=only is None)
            batch = pa.ipc.open_file(file, options=options).get_batch(0)
            batch.validate()
            arrays = {name: batch[name].values for name in batch.schema.names}
            _require(all(_checksum(arrays[n]) == crc for n, crc in sums or () if n in arrays))
            for name in header["shapes"].keys() & arrays.keys():
                arrays[name] = as_numpy(arrays[name]).reshape(header["shapes"][name])
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, TypeError, LookupError) as error:
            raise damaged(path) from error
        return cls(header["kind"], header["version"], header["settings"], arrays)


def damaged(path: StrPath) -> InputError:
    return InputError(f"{path} is truncated or damaged: make or copy it again")


def check_version(path: StrPath, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, from a newer release: "
            "upgrade spatialfocus to open it"
        )


def _require(matches: bool) -> None:
    if not matches:
        raise ValueError("a checksum does not match")


def _checksum(array: pa.Array) -> int:
    """CRC-32 of an array's type and of its values, wherever in their buffers they lie."""
    checksum = zlib.crc32(f"{array.type} {len(array)} {array.null_count}".encode())
    if not len(array):
        return checksum
    if pa.types.is_primitive(array.type):
        return zlib.crc32(as_numpy(array).data, checksum)
    strings = array.cast(pa.large_binary())
    _, offsets, content = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, strings.offset * 8)
    checksum = zlib.crc32((bounds - bounds[0]).data, checksum)
    return zlib.crc32(memoryview(content or b"")[bounds[0] : bounds[-1]], checksum)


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
