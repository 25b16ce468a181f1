"""Bringing together the rows that must be counted together: those of one user and day.

Rows are held in runs, each sorted by day, and hashed to buckets by user. A share of the work is a
range of buckets within one day, which it collects from every run.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.areas import area_numbers
from spatialfocus.counts.scratch import ContainerRef, Scratch
from spatialfocus.counts.settings import Settings
from spatialfocus.reading import KEEP
from spatialfocus.runtime.container import Container
from spatialfocus.text.words import as_strings

BANDS_PER_DEGREE = 100
BANDS = 360 * BANDS_PER_DEGREE + 1
_BUCKETS = 4096
# The memory that counting needs at its peak, if no query repeats.
_BYTES_PER_ROW = 200
_BYTES_PER_TEXT_BYTE = {"query": 5, "word": 10, "phrase": 40}


@dataclass(frozen=True)
class Spread:
    """How many rows lie in each band of latitude and of longitude, and the queries behind them."""

    bands: np.ndarray
    rows: np.ndarray
    queries: int

    @classmethod
    def of(cls, rows: Mapping[str, Any]) -> Spread:
        counts = np.array([np.bincount(band(rows[a]), minlength=BANDS) for a in ("lat", "lon")])
        weights = None if "user" in rows else rows.get("total", rows.get("count"))
        queries = len(rows["lat"]) if weights is None else int(np.ceil(weights).sum())
        return cls(bands := np.flatnonzero(counts), counts.ravel()[bands], queries)


def band(degrees: np.ndarray) -> np.ndarray:
    return ((degrees + 180) * BANDS_PER_DEGREE).astype(np.intp)


@dataclass(frozen=True)
class Run:
    rows: ContainerRef
    memory_by_day: dict[int, float]
    spread: Spread
    area_keys: list[str]


@dataclass(frozen=True)
class DayShard:
    day: int
    buckets: range
    runs: list[ContainerRef]

    def rows(self) -> dict[str, Any]:
        pieces: dict[str, list[Any]] = {}
        for held in self.runs:
            run = held.open()
            chosen = self._find(run)
            for name, array in run.arrays.items():
                if name not in ("day", "bucket"):
                    piece = array[chosen] if isinstance(chosen, slice) else array.take(chosen)
                    pieces.setdefault(name, []).append(piece)
        return {
            name: (np.concatenate if isinstance(same[0], np.ndarray) else pa.concat_arrays)(same)
            for name, same in pieces.items()
        }

    def _find(self, run: Container) -> slice | np.ndarray:
        first, stop = np.searchsorted(
            run.arrays["day"], np.array([self.day, self.day + 1], np.int32)
        )
        buckets = run.arrays["bucket"][first:stop]
        edges = np.array([self.buckets.start, self.buckets.stop], buckets.dtype)
        if len(self.buckets) == _BUCKETS:
            return slice(first, stop)
        if run.settings["by_bucket"]:
            return slice(*first + np.searchsorted(buckets, edges))
        return first + np.flatnonzero((buckets >= edges[0]) & (buckets < edges[1]))


def gather(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """Join batches into tables of about `size` bytes."""
    waiting, held = [], 0
    for batch in batches:
        if batch.num_rows:
            waiting.append(batch)
            held += batch.nbytes
        if held >= size:
            yield pa.Table.from_batches(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def sort_run(settings: Settings, scratch: Scratch, table: pa.Table) -> Run:
    columns = {
        name: as_strings(table[name])
        if name == "text" or name.startswith(KEEP)
        else table[name].to_numpy(zero_copy_only=False)
        for name in table.column_names
        if name != "area"
    }
    area_keys = []
    if settings.has_area:
        areas = table["area"].dictionary_encode().combine_chunks()
        columns["area"] = area_numbers(areas.dictionary)[areas.indices.to_numpy()]
        area_keys = areas.dictionary.take(areas.indices.unique()).tolist()
    days = (
        settings.calendar.day(columns["time"]) if settings.has_time else np.zeros(len(table), int)
    )
    columns |= {
        "day": days.astype(np.int32),
        "bucket": _buckets(columns, settings).astype(np.uint16),
    }
    first_day = int(days.min())
    elapsed = (days - first_day).astype(np.min_scalar_type(days.max() - first_day))
    unit = "word" if settings.only_terms is not None else settings.unit
    text_bytes = pc.binary_length(columns["text"]).to_numpy()
    memory = np.bincount(elapsed, text_bytes * _BYTES_PER_TEXT_BYTE[unit] + _BYTES_PER_ROW)
    # In memory a share can pick out its rows, but from disk it should read one stretch.
    by_bucket = not scratch.has_room(table.nbytes)
    if by_bucket or (elapsed[1:] < elapsed[:-1]).any():
        # NumPy sorts small integers in linear time.
        order = np.lexsort((columns["bucket"], elapsed) if by_bucket else (elapsed,))
        columns = {name: array.take(order) for name, array in columns.items()}
    return Run(
        scratch.hold(Container("rows", 1, {"by_bucket": by_bucket}, columns)),
        {first_day + int(day): memory[day] for day in np.flatnonzero(memory)},
        Spread.of(columns),
        area_keys,
    )


def _buckets(columns: dict[str, Any], settings: Settings) -> np.ndarray:
    if settings.has_user:
        return columns["user"].astype(np.uint16) & _BUCKETS - 1
    if settings.is_table or "count" in columns:
        # A place's total is taken once, and fractions must be added in one order.
        places = columns.get("area", settings.grid.cell(columns["lat"], columns["lon"]))
        return places % (_BUCKETS - 3)
    return np.arange(len(columns["lat"])) * _BUCKETS // len(columns["lat"])


def plan_shares(runs: list[Run], memory_each: float, at_least: int) -> list[DayShard]:
    """Cut the days into shares that can each be counted in `memory_each` bytes."""
    memory_by_day: Counter[int] = Counter()
    for run in runs:
        memory_by_day.update(run.memory_by_day)
    if memory_by_day.total() > memory_each / 4:  # enough work to keep every worker busy
        memory_each = min(memory_each, 1.01 * memory_by_day.total() / at_least)
    shares = []
    for day, memory in sorted(memory_by_day.items()):
        holding = [run.rows for run in runs if day in run.memory_by_day]
        count = min(math.ceil(memory / memory_each), _BUCKETS)
        edges = [_BUCKETS * share // count for share in range(count + 1)]
        shares += [DayShard(day, range(*edges[i : i + 2]), holding) for i in range(count)]
    return shares
