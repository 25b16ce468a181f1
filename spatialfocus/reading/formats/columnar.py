"""Inputs whose columns already have types: Parquet, DataFrames and Arrow tables."""

import contextlib
import functools
from collections.abc import Container, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from spatialfocus.reading.formats.base import BATCH_ROWS, Format, Piece, Raw
from spatialfocus.reading.limits import SAMPLE_ROWS
from spatialfocus.reading.sources import Source
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import slices

type Path = tuple[str, ...]

_WITHOUT_VIEWS = {"binary_view": pa.binary(), "string_view": pa.string()}


class Parquet(Format):
    description = "Parquet"

    def __init__(self, source: Source) -> None:
        self.name, self.file = source.name, source.seekable()
        with self._open() as file:
            self.paths = dict(_leaves(file.schema_arrow))
            # Spark and Hive write instants in this old type, which Arrow takes for local times.
            self.instants = {one.path for one in file.schema if one.physical_type == "INT96"}
        self.columns = list(self.paths)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with pq.ParquetFile(
                self.file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="ms"
            ) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"{self.name} is cut short or damaged ({error}): copy or export it again"
            ) from error

    def pieces(self, names: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[Piece]:
        paths = {name: self.paths[name] for name in names}
        with self._open() as file:
            for batch in file.iter_batches(rows, columns=list({p[0]: 0 for p in paths.values()})):
                yield functools.partial(_pick, batch, paths, self.instants)

    def preview(self, names: Sequence[str]) -> Iterator[Piece]:
        return self.pieces(names, SAMPLE_ROWS)


class InMemoryTable(Format):
    """A pandas DataFrame, or anything else that Arrow can make a table of."""

    name = "the DataFrame"
    description = "DataFrame"

    def __init__(self, frame: Any) -> None:
        if hasattr(frame, "iloc"):
            named = [name for name in frame.index.names if name not in (None, *frame.columns)]
            frame = frame.reset_index(named) if named else frame
            if frame.index.dtype.kind == "M" and frame.index.name is None:
                frame = frame.rename_axis("datetime").reset_index(allow_duplicates=True)
            arrays = [_to_arrow(values) for _, values in frame.items()]
            frame = pa.Table.from_arrays(arrays, list(map(str, frame.columns)))
        self.table = pa.table(frame)
        leaves = list(_leaves(self.table.schema))
        self.paths, self.columns = dict(leaves), [name for name, _ in leaves]

    def pieces(self, names: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[Piece]:
        paths = {name: self.paths[name] for name in names}
        for part in slices(len(self.table), rows):
            yield functools.partial(_pick, self.table[part], paths)

    def preview(self, names: Sequence[str]) -> Iterator[Piece]:
        return self.pieces(names, SAMPLE_ROWS)


def _to_arrow(values: Any) -> pa.Array:
    if str(values.dtype).startswith("period"):
        values = values.dt.to_timestamp()
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError, UnicodeError:
        # Mixed types, or objects such as shapely points, whose text is WKT.
        texts = [str(value).encode(errors="replace") for value in values]
        return pa.array(texts, pa.large_string(), mask=values.isna().to_numpy())


def _leaves(fields: Any, parent: Path = ()) -> Iterator[tuple[str, Path]]:
    for field in fields:
        path = (*parent, field.name)
        # GeoArrow writes a point as x and y; keep those together.
        if pa.types.is_struct(field.type) and [f.name for f in field.type][:2] != ["x", "y"]:
            yield from _leaves(field.type, path)
        else:
            yield ".".join(path), path


def _pick(table: Any, paths: dict[str, Path], instants: Container[str] = ()) -> Raw:
    columns = {}
    for name, (top, *inner) in paths.items():
        column = table.column(table.schema.names.index(top))
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        column = pc.struct_field(column, inner) if inner else column
        if isinstance(column, pa.ExtensionArray) and column.type != pa.uuid():
            column = column.storage
        column = column.dictionary_decode() if hasattr(column, "dictionary") else column
        # Few of Arrow's functions take the views that Polars writes.
        plain = (
            pa.timestamp("ms", "UTC") if name in instants else _WITHOUT_VIEWS.get(str(column.type))
        )
        columns[name] = column.cast(plain) if plain else column
    return Raw(columns, table.num_rows)
