"""DuckDB's string and JSON functions on Arrow arrays. Users' text never becomes SQL."""

import threading
from typing import Any

import pyarrow as pa
lazy import duckdb

_local = threading.local()


def evaluate(expression: str, values: pa.Array, *parameters: Any) -> pa.Array:
    """A fixed SQL expression of `value`, for each value in order."""
    if not hasattr(_local, "connection"):
        _local.connection = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    _local.connection.register("input", pa.table({"value": values}))
    try:
        result = _local.connection.sql(f"SELECT {expression} FROM input", params=parameters or None)
        return result.to_arrow_table().column(0).combine_chunks()
    finally:
        _local.connection.unregister("input")
