"""Reading counts: adding up their parts for some terms, or for all terms a block at a time."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.entries import Entries
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.packing import MOST_BLOCK_ENTRIES
from spatialfocus.counts.part import Part
from spatialfocus.counts.selection import Selection
from spatialfocus.counts.terms import LONGEST_PHRASE, holds_any, readable, spell
from spatialfocus.counts.units import Located, lay_out, locate
from spatialfocus.privacy import Floor
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, warn
from spatialfocus.runtime.threads import thread_map
from spatialfocus.text.hashes import hash_strings, number_keys, sample_of
from spatialfocus.text.words import as_strings

_HAS_SYMBOLS = re.compile(r"[+#$%=<>]")
_HASHES = 2**64
_TYPICAL_COUNT, _FEWEST_TYPICAL, _MOST_TYPICAL = 50, 100, 300
_BLOCK_ENTRIES = 1_000_000

type Sieve = Callable[[pa.Array], np.ndarray]


class View:
    """A slice of counts by cell and, if asked for, by layer.

    With `origin_hour`, a layer is an hour since then, and the counts are user-hours. With
    `by_segment`, it is a position in `Counts.segment_values()`.

    `totals` has each place's user-days, and `volume`, entry for entry, its distinct searches.
    """

    def __init__(
        self,
        counts: Selection,
        origin_hour: int | None = None,
        by_segment: bool = False,
        located: Located | None = None,
    ) -> None:
        self._counts, self._settings = counts, counts.settings
        self._hourly = origin_hour is not None
        self.floor: Floor = counts.floor
        units = lay_out(counts, located or locate(counts), origin_hour, by_segment)
        self.cells, self.totals, self.volume = units.cells, units.totals, units.volume
        self._units_of_slots = units.of_slots
        self._ways = self.totals.has_users + (self.totals.visitor_bits is not None)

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
        found = self._read_named(terms)
        excluded = holds_any(as_strings(terms), self._counts.excluded, self._counts.whole)
        if excluded.all():
            raise InputError("--exclude leaves out every named term")
        return found.take(np.flatnonzero(~excluded)) if excluded.any() else found

    def vocabulary(self, min_count: float) -> Iterator[TermCounts]:
        """All terms of at least `min_count` occurrences and enough users, a block at a time."""
        if self._settings.only_terms is not None:
            raise InputError("only named terms were counted: count again without naming any")
        return self._read_range(0, _HASHES, min_count, self._listed, self.floor)

    def typical_terms(self) -> TermCounts:
        """Some of the input's frequent words, which show what chance looks like. Never show them.

        They are picked by their hashes, so as to read little, and then by their counts.
        """
        return self._typical

    def sample_of_words(self, share: float, min_count: float) -> Iterator[TermCounts]:
        """Blocks of the words in a share of the hashes. Never show them: they ignore the floor."""
        return self._read_range(0, int(share * _HASHES), min_count, self._are_words, Floor(0))

    @functools.cached_property
    def _typical(self) -> TermCounts:
        found, first = self.totals.take([]), 0
        for stop in (_HASHES // 16, _HASHES // 4, _HASHES):
            for block in self._read_range(first, stop, _TYPICAL_COUNT, self._are_words, Floor(0)):
                found = TermCounts.join([found, block])
                most = np.argsort(-found.term_totals, kind="stable")[:_MOST_TYPICAL]
                found = found.take(np.sort(most))
            if len(found) >= _FEWEST_TYPICAL:
                break
            first = stop
        return found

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

    def _are_words(self, terms: pa.Array) -> np.ndarray:
        spaced = pc.match_substring(terms, " ").to_numpy(zero_copy_only=False)
        return ~spaced | self._settings.whole_queries

    def _listed(self, terms: pa.Array) -> np.ndarray:
        listed = ~holds_any(terms, self._counts.excluded, self._counts.whole)
        if self._counts.words_only:
            aliased = pc.is_in(terms, as_strings(list(self._settings.aliases.values())))
            listed &= self._are_words(terms) | aliased.to_numpy(zero_copy_only=False)
        return listed

    def _read_named(self, terms: list[str]) -> TermCounts:
        names = as_strings(terms)
        wanted = hash_strings(names)
        entries = self._read(lambda part: part.find(wanted, self._hourly))[0]
        # The terms as typed come last, without entries, so that a table's first spelling stays.
        typed = entries.find(wanted[:0])
        typed = replace(typed, terms=names, hashes=wanted, starts=np.zeros(len(names) + 1, int))
        entries = Entries.join([entries, typed])
        order = np.argsort(wanted)
        return self._add_up(entries, order[wanted[order].searchsorted(entries.hashes)], len(terms))

    def _read_range(
        self, first: int, stop: int, min_count: float, sieve: Sieve, floor: Floor
    ) -> Iterator[TermCounts]:
        """Stored parts are cut at powers of two of the hashes, so blocks are too."""
        parts = self._counts.sliced_parts
        size = max(_BLOCK_ENTRIES, MOST_BLOCK_ENTRIES * len(parts))
        step = _HASHES >> (sum(part.entries for part in parts) // size).bit_length()
        edges = [first, *range(first - first % step + step, stop, step), stop]
        read = functools.partial(self._read_block, min_count, sieve, floor)
        return filter(len, thread_map(read, itertools.pairwise(edges)))

    def _read_block(
        self, min_count: float, sieve: Sieve, floor: Floor, hashes: tuple[int, int]
    ) -> TermCounts:
        first, stop = hashes
        entries, sums = self._read(lambda part: part.between(first, stop - 1, self._hourly))
        numbers, distinct = number_keys(entries.hashes)
        sums = np.bincount(numbers, sums, len(distinct))
        # Most terms are rare, and need not be added up. Format 1 has the totals as the empty term.
        common = (sums >= min_count - 1e-6) & floor.allows(sums) & (sums > 0)
        common = np.flatnonzero(common & (distinct != hash_strings(as_strings([""]))))
        common = common[sieve(entries.terms.take(sample_of(numbers)[common]))]
        rows = np.full(len(distinct), -1)
        rows[common[np.argsort(distinct[common])]] = np.arange(len(common))
        block = self._add_up(entries, rows[numbers], len(common))
        listed = floor.allows(block.term_users)
        return block if listed.all() else block.take(np.flatnonzero(listed))

    def _read(self, read: Callable[[Part], Entries]) -> tuple[Entries, np.ndarray]:
        """Some terms of each part in turn, by unit, and their sums."""
        pieces = [read(part).in_units(units, self._ways) for part, units in self._units_of_slots]
        entries, sums = zip(*pieces, strict=True)
        return Entries.join(entries), np.concatenate(sums)

    def _add_up(self, entries: Entries, rows: np.ndarray, row_count: int) -> TermCounts:
        summed = entries.add_up(rows, row_count, len(self.totals.cells))
        layers, cells = self.totals.layers[summed.slots], self.totals.cells[summed.slots]
        user_bits, visitor_bits = [*summed.bits[: self._ways], None, None][:2]
        terms = readable(summed.terms, self._settings)
        return TermCounts(
            terms, summed.starts, layers, cells, summed.counts, user_bits, visitor_bits
        )
