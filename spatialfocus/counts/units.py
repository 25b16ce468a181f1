"""Laying a slice of counts out in *units*: the pairs of a layer and a place that have rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts import areas
from spatialfocus.counts.days import HOUR
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.part import MICRODEGREES, Arrays, Part
from spatialfocus.counts.selection import Selection
from spatialfocus.places.grid import Grid
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.words import as_strings
lazy from spatialfocus.places.areas import Areas


class EmptySlice(InputError):
    def __init__(self, *_: object) -> None:
        super().__init__("no rows are left: widen --since, --until, --within or --where")


@dataclass(frozen=True)
class Located:
    """Areas, or cells at their mean positions with their rows as `totals`.

    For each of a part's places, `numbers` has one of those or -1, and `segments` its segment.
    """

    cells: Cells
    numbers: list[np.ndarray]
    segments: list[np.ndarray]


@dataclass(frozen=True)
class Units:
    """The entries of `totals` and `volume` are the units. A part's slots each have one, or -1."""

    cells: Cells
    totals: TermCounts
    volume: TermCounts
    of_slots: list[tuple[Part, np.ndarray]]


def locate(counts: Selection, piles_apart: bool = False) -> Located:
    if not counts.sliced_parts:
        raise EmptySlice
    values = as_strings(counts.segment_values()) if counts.column else None
    places = [part.places() for part in counts.sliced_parts]
    cell_ids = np.concatenate([one["cells"] for one in places])
    segments = np.zeros(len(cell_ids), np.int32)
    if values is not None:
        named = pa.chunked_array([one["segments"] for one in places])
        segments = pc.index_in(named, values).fill_null(-1).to_numpy()
    kept = (segments >= 0) & ~np.isin(cell_ids, counts.set_aside or ())
    if counts.areas is not None:
        cells, numbers = _locate_areas(counts.areas, cell_ids, counts.settings.cell_size)
    else:
        sums = np.concatenate([one["position_sums"] for one in places], axis=1) * kept
        cell_ids = cell_ids if piles_apart else np.maximum(cell_ids, ~cell_ids)
        cells, numbers = _locate_cells(cell_ids, sums, counts.settings.grid)
    for extent in counts.within:
        kept &= _lie_within(cells, extent)[numbers]
    ends = np.cumsum([len(one["cells"]) for one in places])[:-1]
    return Located(cells, np.split(np.where(kept, numbers, -1), ends), np.split(segments, ends))


def _locate_cells(cell_ids: np.ndarray, sums: np.ndarray, grid: Grid) -> tuple[Cells, np.ndarray]:
    ids, numbers = np.unique(cell_ids, return_inverse=True)
    weight, north, east = (np.bincount(numbers, row) for row in sums)
    lat, lon = (
        (np.rint(edge * MICRODEGREES) + offsets / np.maximum(weight, 1)) / MICRODEGREES
        for edge, offsets in zip(grid.corner(np.maximum(ids, ~ids)), (north, east), strict=True)
    )
    return Cells(ids, lat, lon, weight, grid.cell_size), numbers


def _locate_areas(every: Areas, ids: np.ndarray, cell_size: float) -> tuple[Cells, np.ndarray]:
    order = np.argsort(known := areas.area_numbers(every.keys))
    cells = Cells(np.arange(len(every)), *every.middles, np.ones(len(every)), cell_size, every)
    return cells, order[known[order].searchsorted(ids)]


def _lie_within(cells: Cells, extent: Any) -> np.ndarray:
    """A cell goes by its mean position, and an area by most of its people."""
    if (own := cells.areas) is None:
        return extent.contains(cells.lat, cells.lon)
    return np.add.reduceat(extent.contains(own.lat, own.lon) * own.weights, own.starts[:-1]) > 0.5


def lay_out(
    counts: Selection, located: Located, origin_hour: int | None, by_segment: bool
) -> Units:
    settings, parts, size = counts.settings, counts.sliced_parts, len(located.cells)
    slots = list(thread_map(lambda part: part.slots(settings.whole_queries), parts))

    def keys_of(at: int) -> tuple[np.ndarray, np.ndarray]:
        """The slots of a part that are in the slice, and a key for each one's layer and place."""
        hours = slots[at]["hours"] + np.int64(settings.calendar.start(parts[at].day) // HOUR)
        places = located.numbers[at][slots[at]["places"]]
        kept = (places >= 0) & (slots[at]["totals"][-1] > 0)
        # A midnight can lie within an hour, but then each side of it is in another part.
        if counts.since is not None:
            kept &= (hours + 1) * HOUR > counts.since
        if counts.until is not None:
            kept &= hours * HOUR < counts.until
        if by_segment:
            places += located.segments[at][slots[at]["places"]].astype(np.int64) * size
        elif origin_hour is not None:
            places += (hours - origin_hour) * size
        return kept, places[kept]

    keys = _distinct(np.concatenate([_distinct(keys_of(at)[1]) for at in range(len(parts))]))
    if not len(keys):
        raise EmptySlice
    of_slots = []
    for at, part in enumerate(parts):
        kept, own = keys_of(at)
        units = np.full(len(kept), -1, np.int32)
        runs = np.flatnonzero(np.diff(own, prepend=own[:1] - 1))
        units[kept] = np.repeat(keys.searchsorted(own[runs]), np.diff(runs, append=len(own)))
        of_slots.append((part, units))
    totals, searches, bits = _add_up(of_slots, slots, len(keys), origin_hour is not None)
    layers, places = np.divmod(keys, size)
    occupied, cells = np.unique(places, return_inverse=True)
    starts = np.array([0, len(keys)])
    people = TermCounts(
        [""], starts, layers.astype(np.int32), cells.astype(np.int32), totals, *bits
    )
    volume = replace(people, counts=searches) if settings.has_user else people
    return Units(_shown(counts, located.cells, occupied, volume), people, volume, of_slots)


def _distinct(keys: np.ndarray) -> np.ndarray:
    keys = np.sort(keys)  # many times as fast as np.unique, which hashes
    return keys[np.diff(keys, prepend=keys[:1] - 1) > 0]


def _add_up(
    of_slots: list[tuple[Part, np.ndarray]], slots: list[Arrays], size: int, hourly: bool
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray | None]]:
    """Each unit's total, searches, and user and visitor bits."""
    # Apart for counted and for estimated searches, and with a last unit for the slots that have -1.
    totals, searches = np.zeros((2, 2, size + 1))
    bits = np.zeros((max(len(one["total_bits"]) for one in slots), size + 1), np.uint32)
    for (part, units), arrays in zip(of_slots, slots, strict=True):
        # A place's hours are neighbours, and `at` is slow.
        runs = np.flatnonzero(np.diff(units, prepend=-2))
        for name, sums in [("totals", totals), ("searches", searches)]:
            if name in arrays:
                counts = np.add.reduceat(arrays[name][-1 if hourly else 0], runs, dtype=float)
                np.add.at(sums[int(part.is_first_format)], units[runs], counts)
        for way, unit_bits in enumerate(bits):
            joined = np.bitwise_or.reduceat(arrays["total_bits"][-way], runs)
            np.bitwise_or.at(unit_bits, units[runs], joined)
    totals, further = totals[:, :-1], np.maximum(searches - totals, 0)[:, :-1]
    # Estimates are scaled to the counts, or the volume would step where those begin.
    if totals[0].any() and further[1].any():
        each = further.sum(axis=1) / totals.sum(axis=1)
        further[1] *= each[0] / each[1]
    return totals.sum(axis=0), (totals + further).sum(axis=0), [*bits[:, :-1], None, None][:2]


def _shown(counts: Selection, every: Cells, occupied: np.ndarray, volume: TermCounts) -> Cells:
    ids = every.ids[occupied]
    if every.areas is not None:
        shown, totals = areas.take(every.areas, occupied), volume.dense(0, len(ids))
        return Cells(ids, *shown.middles, totals, every.cell_size, shown)
    # The mean position of a few users' rows could be someone's home, so nothing gets to see it.
    lat, lon = np.where(
        counts.floor.allows(volume.users_by(volume.cells, len(ids))),
        (every.lat[occupied], every.lon[occupied]),
        counts.settings.grid.middle(np.maximum(ids, ~ids)),
    )
    return Cells(ids, lat, lon, volume.dense(0, len(ids)), every.cell_size)
