"""Laying a slice of counts out in *units*: the pairs of a layer and a place that have rows."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from spatialfocus.counts.days import HOUR
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.part import MICRODEGREES, Arrays, Part
from spatialfocus.counts.selection import Selection
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.words import as_strings


class EmptySlice(InputError):
    def __init__(self, *_: object) -> None:
        super().__init__("no rows are left: widen --since, --until, --within or --where")


@dataclass(frozen=True)
class Located:
    """Places at their mean positions, with their rows as `totals`.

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
    cell_ids, sums, segments = [], [], []
    for part in counts.sliced_parts:
        arrays = part.places()
        segment = np.zeros(len(arrays["cells"]), np.int32)
        if values is not None:
            segment = pc.index_in(arrays["segments"], values).fill_null(-1).to_numpy()
        if counts.set_aside:
            segment = np.where(np.isin(arrays["cells"], counts.set_aside), -1, segment)
        cell_ids.append(arrays["cells"].copy())
        sums.append(arrays["position_sums"] * (segment >= 0))
        segments.append(segment)
    ids = np.concatenate(cell_ids)
    ids, numbers = np.unique(ids if piles_apart else np.maximum(ids, ~ids), return_inverse=True)
    weight, north, east = (np.bincount(numbers, row) for row in np.concatenate(sums, axis=1))
    corners = counts.settings.grid.corner(np.maximum(ids, ~ids))
    lat, lon = (
        (np.rint(edge * MICRODEGREES) + offsets / np.maximum(weight, 1)) / MICRODEGREES
        for edge, offsets in zip(corners, (north, east), strict=True)
    )
    kept = np.concatenate(segments) >= 0
    for area in counts.within:
        kept &= area.contains(lat, lon)[numbers]
    by_part = np.split(np.where(kept, numbers, -1), np.cumsum(list(map(len, cell_ids)))[:-1])
    return Located(Cells(ids, lat, lon, weight, counts.settings.cell_size), by_part, segments)


def lay_out(
    counts: Selection, located: Located, origin_hour: int | None, by_segment: bool
) -> Units:
    settings, parts, size = counts.settings, counts.sliced_parts, len(located.cells)
    slots = [part.slots(settings.whole_queries) for part in parts]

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
        units[kept] = keys.searchsorted(own)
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
        for name, sums in [("totals", totals), ("searches", searches)]:
            if name in arrays:
                counts = arrays[name][-1 if hourly else 0].astype(float)
                np.add.at(sums[int(part.is_first_format)], units, counts)
        for way, unit_bits in enumerate(bits):
            np.bitwise_or.at(unit_bits, units, arrays["total_bits"][-way])
    totals, further = totals[:, :-1], np.maximum(searches - totals, 0)[:, :-1]
    # Estimates are scaled to the counts, or the volume would step where those begin.
    if totals[0].any() and further[1].any():
        each = further.sum(axis=1) / totals.sum(axis=1)
        further[1] *= each[0] / each[1]
    return totals.sum(axis=0), (totals + further).sum(axis=0), [*bits[:, :-1], None, None][:2]


def _shown(counts: Selection, every: Cells, occupied: np.ndarray, volume: TermCounts) -> Cells:
    ids = every.ids[occupied]
    # The mean position of a few users' rows could be someone's home, so nothing gets to see it.
    lat, lon = np.where(
        counts.floor.allows(volume.users_by(volume.cells, len(ids))),
        (every.lat[occupied], every.lon[occupied]),
        counts.settings.grid.middle(np.maximum(ids, ~ids)),
    )
    return Cells(ids, lat, lon, volume.dense(0, len(ids)), every.cell_size)
