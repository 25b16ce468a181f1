"""Texts from the core's reader or from feature lines, with their region labels if they have any."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.training.regions import RegionSource
from spatialfocus.reading import KEEP, Inputs, ReadOptions, open_documents
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note
lazy from geoloc.classic import read_feature_lines

USUAL_LABELS = ("region", "filename")


def stream_documents(
    inputs: Inputs,
    *,
    located: bool,
    keep: Sequence[str] = (),
    keep_if_present: Sequence[str] = (),
    feature_lines: bool = False,
    **reading: Any,
) -> Iterator[pa.RecordBatch]:
    """Batches with `text`, with `lat` and `lon` if `located`, and with the kept columns."""
    if not feature_lines:
        options = ReadOptions(**reading)
        return open_documents(
            inputs, options, located=located, keep=keep, keep_if_present=keep_if_present
        ).batches()
    if keep or reading:
        raise InputError(f"feature lines have no columns or options: drop {[*keep, *reading][0]}")
    return (
        pa.record_batch(
            {"text": lines.texts()} | ({"lat": lines.lat, "lon": lines.lon} if located else {})
        )
        for lines in read_feature_lines(inputs, located)
    )


def join_batches(batches: Iterator[pa.RecordBatch]) -> pa.Table:
    """One table, with nulls where only some of the files have a column."""
    tables = [pa.table(batch) for batch in batches]
    return pa.concat_tables(tables, promote_options="permissive")


def positions(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    return table["lat"].to_numpy(), table["lon"].to_numpy()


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
