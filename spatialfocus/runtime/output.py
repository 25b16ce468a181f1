"""Writing results: an aligned table on a terminal, CSV in a pipe, or a file by its extension."""

import csv
import itertools
import json
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy import shapely

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path, check_folder
from spatialfocus.runtime.progress import note

GEOMETRY = "geometry"
# A spreadsheet runs a cell that starts with one of these. The apostrophe is guarded too, so that
# removing one leading apostrophe always gives the exact text back.
_FORMULA_START = r"^(['=+\-@\t\r])"
_NEGATIVE_NUMBER = r"-[0-9]+\.[0-9]+"
# What a narrow terminal leaves out, first to last; pairs go together.
_DETAILS = (
    *("min_distance_km", "smoothing", "alpha_capped", "discounted", "log_likelihood", "C", "gain"),
    *("evidence", "peak_rate", "total", "log_probability", "score", "to_lat to_lon", "expected"),
    *(
        "alpha_low alpha_high",
        "lat lon",
        "to_alpha",
        "to_home",
        "center",
        "end",
        "explained",
        "q_value",
    ),
    *("radius_km", "home_lift", "alpha", "index_low index_high", "local_terms"),
)
# What a terminal shows first, in a table that has them all.
_HEADLINES = ["term", "home", "locality", "home_share", "home_lift", "place", "count"]
_TERMINAL_DECIMALS = {"lat": 3, "lon": 3}

Frames = Iterator[pd.DataFrame]


def check_output_path(path: StrPath | None) -> None:
    """Refuse a path that `write_table` would refuse, before the work rather than after it."""
    if path is None:
        return
    if Path(path).suffix.lower() not in {*_TEXT_WRITERS, ".parquet"}:
        raise InputError(f"cannot write {path}: use .csv, .json, .jsonl, .parquet or .geojson")
    check_folder(path)


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: StrPath | None = None) -> None:
    """Write a result, or a stream of its pieces, to `path` or else to standard output.

    GeoJSON takes each row's shape from a `geometry` column of shapely objects, which the other
    formats leave out, or else from `lat` and `lon`. Rows of `table.attrs["shapes"]`, a list of
    dicts with a `geometry`, become further features.
    """
    check_output_path(path)
    frames = iter([table] if isinstance(table, pd.DataFrame) else table)
    suffix = Path(path or "").suffix.lower()
    if suffix != ".geojson":
        frames = (frame.drop(columns=GEOMETRY, errors="ignore") for frame in frames)
    if path is None:
        (_write_aligned if sys.stdout.isatty() else _write_csv)(frames, sys.stdout)
        return
    with atomic_path(path) as draft:
        if suffix == ".parquet":
            _write_parquet(frames, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                _TEXT_WRITERS[suffix](frames, file)


def aligned(frame: pd.DataFrame) -> str:
    """A table for people: rounded, with numbers to the right and text to the left."""
    columns = []
    for name, values in frame.items():
        cells = [str(name), *(_readable(value, str(name)) for value in values)]
        widths = list(map(_display_width, cells))
        padding = [" " * (max(widths) - width) for width in widths]
        pairs = (padding, cells) if pd.api.types.is_numeric_dtype(values) else (cells, padding)
        columns.append(map("".join, zip(*pairs, strict=True)))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _readable(value: Any, column: str) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d %H:%M")
    if isinstance(value, float):
        if column in _TERMINAL_DECIMALS:
            return f"{value:.{_TERMINAL_DECIMALS[column]}f}"
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    # Control characters in a query must not reach the terminal as commands.
    return "".join(" " if unicodedata.category(c) in {"Cc", "Zl", "Zp"} else c for c in str(value))


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in {"Mn", "Me", "Cf"})
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def for_terminal(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that fit the terminal, with those that need no statistics first."""
    frame = frame.drop(columns=GEOMETRY, errors="ignore")
    if set(_HEADLINES) <= set(frame):
        front = list(frame.columns[: list(frame).index("term")]) + _HEADLINES
        frame = frame[front + [name for name in frame if name not in front]]
    return frame.drop(columns=_too_wide(frame[:200], shutil.get_terminal_size().columns))


def _write_aligned(frames: Frames, file: TextIO) -> None:
    shown: list[str] = []
    hidden: list[str] = []
    for frame in frames:
        shown = shown or list(for_terminal(frame))
        hidden = [name for name in frame if name not in shown]
        print(aligned(frame[shown]), file=file)
    if hidden:
        note(f"no room for {', '.join(hidden)}: widen the terminal, or use -o or a pipe")


def _too_wide(frame: pd.DataFrame, width: int) -> list[str]:
    """The details to leave out, so that rows need not wrap."""
    hidden: list[str] = []
    for names in map(str.split, _DETAILS):
        if max(map(_display_width, aligned(frame.drop(columns=hidden)).split("\n"))) > width:
            hidden += [name for name in names if name in frame]
    return hidden


def _write_csv(frames: Frames, file: TextIO) -> None:
    for number, frame in enumerate(frames):
        guarded = pd.DataFrame({name: _guard_formulas(values) for name, values in frame.items()})
        guarded.columns = pd.Index(_guard_formulas(pd.Series(frame.columns)))
        texts = guarded.select_dtypes(["string", "object"])
        # The csv module would leave a lone carriage return unquoted, and so start a new row.
        has_return = any(texts[name].astype(str).str.contains("\r").any() for name in texts)
        guarded.to_csv(
            file,
            index=False,
            quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
            header=number == 0,
            lineterminator="\n",
            float_format="%.12g",
            date_format="%Y-%m-%dT%H:%M:%SZ",
        )


def _guard_formulas(values: pd.Series) -> pd.Series:
    if values.dtype.kind != "O":
        return values
    is_text = True if values.dtype != object else values.map(lambda value: isinstance(value, str))
    texts = values.astype("string").str.replace(_FORMULA_START, r"'\1", regex=True)
    texts = texts.mask(
        values.astype("string").str.fullmatch(_NEGATIVE_NUMBER, na=False), values.astype("string")
    )
    return texts if is_text is True else texts.astype(object).where(is_text, values)


def _records(frame: pd.DataFrame) -> list[str]:
    # pandas rounds to a number of decimals, which would turn a small q-value into 0.
    plain = frame.replace([float("inf"), float("-inf")], None).astype(object)
    rows = plain.where(plain.notna(), None).to_dict("records")
    return [json.dumps(row, ensure_ascii=False, default=_iso_time) for row in rows]


def _iso_time(time: pd.Timestamp) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def _write_list(items: Iterable[str], file: TextIO, opening: str, closing: str) -> None:
    file.write(opening)
    for number, item in enumerate(items):
        file.write(f"{',' if number else ''}\n{item}")
    file.write(f"\n{closing}\n")


def _write_json(frames: Frames, file: TextIO) -> None:
    _write_list(itertools.chain.from_iterable(map(_records, frames)), file, "[", "]")


def _write_json_lines(frames: Frames, file: TextIO) -> None:
    for frame in frames:
        file.writelines(f"{record}\n" for record in _records(frame))


def _features(frame: pd.DataFrame) -> Iterator[str]:
    if GEOMETRY in frame:
        shapes = shapely.orient_polygons(frame[GEOMETRY].to_numpy())
    elif "lat" in frame and "lon" in frame:
        shapes = shapely.points(frame[["lon", "lat"]].to_numpy(float))
        shapes[frame["lat"].isna().to_numpy()] = None
    else:
        raise InputError("this result has no positions to write as GeoJSON: use .csv or .json")
    records = _records(frame.drop(columns=GEOMETRY, errors="ignore"))
    for shape, record in zip(shapely.to_geojson(shapes), records, strict=True):
        yield f'{{"type": "Feature", "geometry": {shape or "null"}, "properties": {record}}}'
    if extra := frame.attrs.get("shapes"):
        yield from _features(pd.DataFrame(extra))


def _write_geojson(frames: Frames, file: TextIO) -> None:
    features = itertools.chain.from_iterable(map(_features, frames))
    _write_list(features, file, '{"type": "FeatureCollection", "features": [', "]}")


def _write_parquet(frames: Frames, path: Path) -> None:
    # Without the frames' attrs, which may hold shapes.
    tables = (pa.table({name: pa.array(frame[name]) for name in frame}) for frame in frames)
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))


_TEXT_WRITERS: dict[str, Callable[[Frames, TextIO], None]] = {
    ".csv": _write_csv,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".geojson": _write_geojson,
}
