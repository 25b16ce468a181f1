"""Reading counts: adding up their parts for some terms, or for all terms a block at a time."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.part import HOURS, MICRODEGREES
from spatialfocus.counts.selection import Part, Selection
from spatialfocus.counts.settings import Settings
from spatialfocus.counts.terms import EVERY_QUERY, LONGEST_PHRASE, readable, spell
from spatialfocus.privacy import Floor
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, warn
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.words import as_strings

_HAS_SYMBOLS = re.compile(r"[+#$%=<>]")
_HASHES = 2**64
_TYPICAL_COUNT, _FEWEST_TYPICAL, _MOST_TYPICAL = 50, 100, 300
_BLOCK_ENTRIES = 2_000_000
# Every block opens every part, which must not come to take longer than reading them.
_ENTRIES_WORTH_OPENING = 4000


class EmptySlice(InputError):
    def __init__(self, *_: object) -> None:
        super().__init__("no rows are left: widen --since, --until, --within or --where")


@dataclass(frozen=True)
class _Source:
    """A part, with the cell (-1 if sliced away) and the segment of each of its places."""

    part: Part
    cells: np.ndarray
    segments: np.ndarray | None


class View:
    """A slice of counts by cell and, if asked for, by layer.

    With `origin_hour`, a layer is an hour since then, and the counts are user-hours. With
    `by_segment`, it is a position in `Counts.segment_values()`.

    `totals` has each place's user-days, and `volume`, entry for entry, its distinct searches.
    """

    def __init__(
        self, counts: Selection, origin_hour: int | None = None, by_segment: bool = False
    ) -> None:
        self._counts, self._settings, self._origin_hour = counts, counts.settings, origin_hour
        self.floor: Floor = counts.floor
        self._sources, everywhere = _locate(counts, by_segment)
        totals = self._read_named([EVERY_QUERY])
        totals = totals.select(totals.counts > 0)
        occupied, renumbered = np.unique(totals.cells, return_inverse=True)
        if not len(occupied):
            raise EmptySlice
        number = np.full(len(everywhere) + 1, -1, np.int32)
        number[occupied] = np.arange(len(occupied))
        self._sources = [replace(source, cells=number[source.cells]) for source in self._sources]
        self.totals = replace(totals, cells=renumbered.astype(np.int32))
        self.volume = self._read_volume() if self._settings.has_user else self.totals
        # The mean position of a few users' rows could be someone's home, so nothing gets to see it.
        ids, users = everywhere.ids[occupied], self.totals.regroup(self.totals.cells).users
        lat, lon = np.where(
            self.floor.allows(users),
            (everywhere.lat[occupied], everywhere.lon[occupied]),
            counts.settings.grid.middle(ids),
        )
        self.cells = Cells(
            ids,
            lat,
            lon,
            self.volume.dense(0, len(occupied)),
            everywhere.cell_size,
        )

    def named(self, typed: Sequence[str]) -> TermCounts:
        """Terms as the user typed them. Unknown ones are left out, unless all of them are."""
        found = self.lookup(typed)
        present = found.term_totals > 0
        if not (self._counts.whole or self._settings.is_table):
            for term in filter(_HAS_SYMBOLS.search, typed):
                note(f"{term!r} is matched by its words alone: add --whole for exactly that query")
        unknown = ", ".join(repr(found.terms[term]) for term in np.flatnonzero(~present)[:10])
        if not present.any():
            hint = (
                "a table's terms are taken whole"
                if self._settings.is_table
                else "check the spelling"
            )
            raise InputError(f"the input does not hold {unknown}: {hint}")
        if unknown:
            warn(f"not in the input, so left out: {unknown}{', ...' * bool((~present).sum() > 10)}")
        return found.take(np.flatnonzero(present))

    def lookup(self, typed: Sequence[str]) -> TermCounts:
        """Terms as the user typed them, each once, including any that never occur."""
        settings, whole = self._settings, self._counts.whole or self._settings.is_table
        terms = list(dict.fromkeys(spell(typed, settings, whole=whole)))
        for term in terms:
            self._check_counted(term, whole)
        return self._read_named(terms)

    def vocabulary(self, min_count: float) -> Iterator[TermCounts]:
        """All terms of at least `min_count` occurrences and enough users, a block at a time."""
        if self._settings.only_terms is not None:
            raise InputError("only named terms were counted: count again without naming any")
        return self._read_range(0, _HASHES, min_count, self.floor, self._counts.words_only)

    def typical_terms(self) -> TermCounts:
        """Some of the input's frequent words, which show what chance looks like. Never show them.

        They are picked by their hashes, so as to read little, and then by their counts.
        """
        return self._typical

    @functools.cached_property
    def _typical(self) -> TermCounts:
        found, first = self.totals.take([]), 0
        for stop in (_HASHES // 16, _HASHES // 4, _HASHES):
            words = not self._settings.whole_queries
            for block in self._read_range(first, stop, _TYPICAL_COUNT, Floor(0), words):
                found = TermCounts.join([found, block])
                most = np.argsort(-found.term_totals, kind="stable")[:_MOST_TYPICAL]
                found = found.take(np.sort(most))
            if len(found) >= _FEWEST_TYPICAL:
                break
            first = stop
        return found

    def _read_range(
        self, first: int, stop: int, min_count: float, floor: Floor, words_only: bool
    ) -> Iterator[TermCounts]:
        size = max(_BLOCK_ENTRIES, _ENTRIES_WORTH_OPENING * len(self._sources))
        entries = sum(source.part.entries for source in self._sources) * (stop - first) // _HASHES
        blocks = 1 + entries // size
        edges = [first + (stop - first) * block // blocks for block in range(blocks + 1)]
        read = functools.partial(self._read_block, min_count, floor, words_only)
        return filter(len, thread_map(read, itertools.pairwise(edges)))

    def blocks(self, typed: Sequence[str] | None, min_count: float) -> Iterable[TermCounts]:
        """The named terms, or if there are none, the vocabulary."""
        return self.vocabulary(min_count) if typed is None else [self.named(typed)]

    def _check_counted(self, term: str, whole: bool) -> None:
        settings = self._settings
        if settings.is_table or term in (settings.only_terms or ()):
            return
        if settings.only_terms is not None:
            raise InputError(f"{term!r} is not among the terms that were counted")
        if whole != (settings.unit == "query"):
            raise InputError(
                "--whole needs counts made with --unit query"
                if whole
                else f"these counts hold whole queries, so cannot tell which contain {term!r}: "
                "add --whole to mean exactly that query, or count with --unit phrase"
            )
        longest = LONGEST_PHRASE if settings.unit == "phrase" else 1
        if not whole and term.count(" ") >= longest and term not in settings.aliases.values():
            raise InputError(
                f"{term!r} has {term.count(' ') + 1} words, and these counts hold terms of at most "
                f"{longest}: use the log itself"
            )

    def _read_named(self, terms: list[str]) -> TermCounts:
        wanted = hash_strings(as_strings(terms))
        names, pieces = list(terms), []
        for source in reversed(self._sources):  # so that a table's first spelling is left
            arrays = source.part.stored.open().arrays
            at = np.minimum(np.searchsorted(arrays["hashes"], wanted), len(arrays["hashes"]) - 1)
            rows = np.flatnonzero(arrays["hashes"][at] == wanted)
            pieces.append(self._entries(source, arrays, at[rows], rows))
            if self._settings.is_table:
                for row, name in zip(rows, arrays["terms"].take(at[rows]).tolist(), strict=True):
                    names[row] = name
        return self._add_up(as_strings(names), pieces[::-1])

    def _read_volume(self) -> TermCounts:
        pieces = []
        for source in self._sources:
            arrays = source.part.stored.open().arrays
            searches = arrays.get("searches")
            if searches is None:
                searches = _estimate_searches(arrays, self._settings)
            slots = np.flatnonzero(counts := searches[int(self._origin_hour is not None)])
            pieces.append(self._sliced(source, slots, [0 * slots, counts[slots]]))
        rows, layers, cells, counts = map(np.concatenate, zip(*pieces, strict=True))
        volume = TermCounts.from_entries([EVERY_QUERY], rows, layers, cells, counts)
        return replace(self.totals, counts=volume.counts)

    def _read_block(
        self, min_count: float, floor: Floor, words_only: bool, hash_range: tuple[int, int]
    ) -> TermCounts:
        lowest, highest = np.uint64(hash_range[0]), np.uint64(hash_range[1] - 1)
        opened, hashes, sums = [], [], []
        for source in self._sources:
            arrays = source.part.stored.open().arrays
            first = np.searchsorted(arrays["hashes"], lowest)
            stop = np.searchsorted(arrays["hashes"], highest, side="right")
            starts = arrays["starts"][first : stop + 1]
            running = np.cumsum(self._values(arrays)[starts[0] : starts[-1]], dtype=float)
            opened.append((source, arrays, first))
            hashes.append(arrays["hashes"][first:stop])
            sums.append(np.diff(np.concatenate([[0], running])[starts - starts[0]]))
        # Most terms are rare. These sums ignore the slice, so they drop no term that is not.
        distinct, numbers = np.unique(np.concatenate(hashes), return_inverse=True)
        common = (
            np.bincount(numbers, np.concatenate(sums))
            >= max(min_count, floor.users * (floor.users > 1)) - 1e-3
        )
        common &= distinct != hash_strings(as_strings([EVERY_QUERY]))
        row_of = np.where(common, np.cumsum(common) - 1, -1)
        rows_by_part = np.split(row_of[numbers], np.cumsum(list(map(len, hashes)))[:-1])
        pieces, names, named_rows = [], [], []
        for (source, arrays, first), rows in zip(opened, rows_by_part, strict=True):
            at = np.flatnonzero(rows >= 0)
            pieces.append(self._entries(source, arrays, first + at, rows[at]))
            names.append(arrays["terms"].take(first + at))
            named_rows.append(rows[at])
        once = np.unique(np.concatenate(named_rows), return_index=True)[1]
        terms = pa.concat_arrays(names).take(once)
        block = self._add_up(terms, pieces)
        listed = (block.term_totals >= min_count) & floor.allows(block.term_users)
        if words_only:
            aliased = pc.is_in(terms, as_strings(list(self._settings.aliases.values())))
            phrases = pc.and_not(pc.match_substring(terms, " "), aliased)
            listed &= ~phrases.to_numpy(zero_copy_only=False)
        return block.take(np.flatnonzero(listed))

    def _values(self, arrays: Any) -> np.ndarray:
        return arrays["hourly" if self._origin_hour is not None and "hourly" in arrays else "daily"]

    def _entries(
        self, source: _Source, arrays: Any, terms: np.ndarray, rows: np.ndarray
    ) -> list[Any]:
        """The row, layer, cell, count and user bits of these terms' entries within the slice."""
        starts = arrays["starts"][terms]
        lengths = arrays["starts"][terms + 1] - starts
        at = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        columns = [np.repeat(rows.astype(np.int32), lengths), self._values(arrays)[at]]
        if self._settings.has_user:
            columns.append(arrays["user_bits"][at])
        if self._has_signed_out:
            columns.append(arrays.get("visitor_bits", arrays["user_bits"])[at])
        return self._sliced(source, arrays["slots"][at], columns)

    @functools.cached_property
    def _has_signed_out(self) -> bool:
        return any("visitor_bits" in one.part.stored.open().arrays for one in self._sources)

    def _sliced(self, source: _Source, slots: np.ndarray, columns: list[Any]) -> list[Any]:
        rows, counts, *bits = columns
        places = slots // HOURS
        hours = slots - places * HOURS + source.part.day * HOURS
        cells = source.cells[places]
        keep = (cells >= 0) & (counts > 0)
        if self._counts.since_hour is not None:
            keep &= hours >= self._counts.since_hour
        if self._counts.until_hour is not None:
            keep &= hours < self._counts.until_hour
        if source.segments is not None:
            layers = source.segments[places]
        elif self._origin_hour is not None:
            layers = hours - self._origin_hour
        else:
            layers = np.zeros_like(hours)
        columns = [rows, layers, cells, counts, *bits]
        return columns if keep.all() else [column[keep] for column in columns]

    def _add_up(self, terms: pa.Array, pieces: list[list[Any]]) -> TermCounts:
        rows, layers, cells, counts, *bits = map(np.concatenate, zip(*pieces, strict=True))
        names = readable(terms, self._settings)
        return TermCounts.from_entries(names, rows, layers, cells, counts, *bits)


def _estimate_searches(arrays: Any, settings: Settings) -> np.ndarray:
    """Format 1 has no count of searches, but each has one word more than it has pairs of words."""
    words = pc.count_substring(arrays["terms"], " ").to_numpy() * (not settings.whole_queries) + 1
    words[arrays["terms"].index(EVERY_QUERY).as_py()] = 0
    words = np.repeat(words, np.diff(arrays["starts"]))
    size, searches = len(arrays["cells"]) * HOURS, []
    for name in ("daily", "hourly"):
        counts = arrays.get(name, arrays["daily"])
        users, one, two = (
            np.bincount(arrays["slots"], counts * (words == n), size) for n in range(3)
        )
        searches.append(np.maximum(one - two, users))
    return np.array(searches)


def _locate(counts: Selection, by_segment: bool) -> tuple[list[_Source], Cells]:
    """The cells of the slice's parts, at their mean positions, and each part's places in them."""
    parts = counts.sliced_parts
    if not parts:
        raise EmptySlice
    values = as_strings(counts.segment_values()) if counts.column else None
    cell_ids, sums, segments = [], [], []
    for part in parts:
        arrays = part.stored.open().arrays
        segment = np.zeros(len(arrays["cells"]), np.int32)
        if values is not None:
            segment = pc.index_in(arrays["segments"], values).fill_null(-1).to_numpy()
        cell_ids.append(arrays["cells"].copy())
        sums.append(arrays["position_sums"] * (segment >= 0))
        segments.append(segment)
    ids, numbers = np.unique(np.concatenate(cell_ids), return_inverse=True)
    weight, north, east = (np.bincount(numbers, row) for row in np.concatenate(sums, axis=1))
    lat, lon = (
        (np.rint(edge * MICRODEGREES) + offsets / np.maximum(weight, 1)) / MICRODEGREES
        for edge, offsets in zip(counts.settings.grid.corner(ids), (north, east), strict=True)
    )
    for area in counts.areas:
        numbers = np.where(area.contains(lat, lon)[numbers] & (numbers >= 0), numbers, -1)
    by_part = np.split(numbers.astype(np.int32), np.cumsum(list(map(len, cell_ids)))[:-1])
    sources = [
        _Source(part, np.where(segment >= 0, cells, -1), segment if by_segment else None)
        for part, cells, segment in zip(parts, by_part, segments, strict=True)
    ]
    return sources, Cells(ids, lat, lon, weight, counts.settings.cell_size)
