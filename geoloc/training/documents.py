"""Texts from the core's reader or from feature lines, with their region labels if they have any."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.training.regions import RegionSource
from spatialfocus.reading import KEEP, Inputs, ReadOptions, Rows, open_documents
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note
lazy from geoloc.classic import read_feature_lines

USUAL_LABELS = ("region", "filename")
_PLACE_OPTIONS = [f"{role}_column" for role in ("point", "city", "state", "country", "area")]


def stream_documents(
    inputs: Inputs,
    *,
    located: bool | None,
    keep: Sequence[str] = (),
    keep_if_present: Sequence[str] = (),
    feature_lines: bool = False,
    **reading: Any,
) -> Iterator[pa.RecordBatch]:
    """Batches with `text`, with `lat` and `lon` if `located`, and with the kept columns.

    With `located` None, there are positions if the input has them.
    """
    if not feature_lines:
        return open_texts(inputs, reading, located, keep, keep_if_present).batches()
    located = located is not False
    if keep or reading:
        raise InputError(f"feature lines have no columns or options: drop {[*keep, *reading][0]}")
    return (
        pa.record_batch(
            {"text": lines.texts()} | ({"lat": lines.lat, "lon": lines.lon} if located else {})
        )
        for lines in read_feature_lines(inputs, located)
    )


def open_texts(
    inputs: Inputs,
    reading: Mapping[str, Any],
    located: bool | None,
    keep: Sequence[str],
    keep_if_present: Sequence[str],
) -> Rows:
    """As `open_documents`, but labels such as BE and LU are not taken for the texts' places."""
    kept: dict[str, Any] = {"located": located, "keep": keep, "keep_if_present": keep_if_present}
    rows = open_documents(inputs, ReadOptions(**reading), **kept)
    if located is None and not any(reading.get(name) for name in [*_PLACE_OPTIONS, "areas"]):
        first = next(rows.files())
        labels = {first.columns.named(name) for name in [*keep, *keep_if_present]}
        if rows.has_position and set(first.layout.roles()["position"]) <= labels:
            unplaced: dict[str, Any] = {**reading, **dict.fromkeys(_PLACE_OPTIONS, "none")}
            return open_documents(inputs, ReadOptions(**unplaced), **kept)
    return rows


def join_batches(batches: Iterator[pa.RecordBatch]) -> pa.Table:
    """One table, with nulls where only some of the files have a column."""
    tables = [pa.table(batch) for batch in batches]
    return pa.concat_tables(tables, promote_options="permissive")


def positions(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """NaN if the texts have only labels."""
    if "lat" not in table.column_names:
        return np.full(len(table), np.nan), np.full(len(table), np.nan)
    return table["lat"].to_numpy(), table["lon"].to_numpy()


def users(table: pa.Table) -> pa.ChunkedArray | None:
    """The hash of each text's author, null where the row had no id."""
    if "user" not in table.column_names:
        return None
    return pc.if_else(table["signed_out"], None, table["user"])


def label_column(regions: RegionSource) -> str | None:
    """The column that `regions` names, unless it is a number of clusters or a file of polygons."""
    if not isinstance(regions, str) or regions.isdecimal():
        return None
    return None if Path(regions).suffix.lower() in (".geojson", ".json") else regions


def region_source(table: pa.Table, regions: RegionSource) -> tuple[RegionSource, str | None]:
    """What to make regions from, and the column it is, if any.

    With nothing asked for, that is a column `region`, or file names such as c_0.json.
    """
    if column := label_column(regions):
        return table[KEEP + column], column
    if isinstance(regions, str) and regions.isdecimal():
        return int(regions), None
    if regions is not None:
        if not isinstance(regions, int | np.integer | str | os.PathLike):
            raise InputError("regions must be a column's name, a GeoJSON file or a number")
        return regions, None
    labels, names = (
        table[KEEP + name] if KEEP + name in table.column_names else pa.array([""])
        for name in USUAL_LABELS
    )
    if pc.any(pc.not_equal(labels, "")).as_py():
        note("The regions are those of the column 'region'. --regions chooses others.")
        return labels, "region"
    if pc.all(pc.match_substring_regex(names.unique(), r"^c_\d+$")).as_py():
        note("The regions are the files' names. --regions chooses others.")
        return names, "filename"
    return None, None
