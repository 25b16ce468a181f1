"""Dataclasses of arrays, flattened for a model file."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.text.words import as_strings


def pack(name: str, record: Any) -> dict[str, Any]:
    """The arrays of a dataclass, and of those inside it, under dotted names."""
    if not dataclasses.is_dataclass(record):
        return {name: as_strings(record) if record.dtype == object else record}
    arrays: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        arrays |= pack(f"{name}.{field.name}", getattr(record, field.name))
    return arrays


def unpack(name: str, kind: Any, arrays: Mapping[str, Any]) -> Any:
    """The inverse of `pack`, for a record of the class `kind`."""
    if not dataclasses.is_dataclass(kind):
        array = arrays[name]
        return np.array(array.tolist(), object) if isinstance(array, pa.Array) else array
    fields = {f.name: unpack(f"{name}.{f.name}", f.type, arrays) for f in dataclasses.fields(kind)}
    return kind(**fields)  # type: ignore[operator]
