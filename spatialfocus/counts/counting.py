"""Counting the rows of one day, or of a share of its users, into the arrays of a part."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.days import HOUR
from spatialfocus.counts.part import KIND, MICRODEGREES, VERSION
from spatialfocus.counts.settings import Settings
from spatialfocus.counts.tables import Repeats, check_table
from spatialfocus.counts.tally import order_by, tally
from spatialfocus.counts.terms import query_terms
from spatialfocus.counts.volume import count_visits
from spatialfocus.places.grid import Grid
from spatialfocus.reading import KEEP
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.hashes import hash_strings, number_keys, number_rows, sample_of
from spatialfocus.text.words import Tokens, as_strings, normalise

# Of a cell of one degree: its sums of microdegrees must fit 63 bits.
_MOST_WEIGHT = 9e12
# Signed-out rows that are this close, about 100 m, may all be one person's.
_ONE_POSITION = Grid(0.001)

type Columns = Mapping[str, Any]


def count_rows(
    rows: Columns, settings: Settings, day: int, columns: list[pa.Array | None]
) -> tuple[list[Container], Repeats]:
    """A part for each of `columns`: apart for each of its values, or for None together."""
    queries = rows["text"].dictionary_encode()
    normalised = normalise(queries.dictionary, keep_contacts=settings.keep_contacts)
    terms, texts = query_terms(normalised, settings), queries.indices.to_numpy()
    rows, repeats = dict(rows), Repeats()
    if settings.has_time:
        rows["hour"] = rows["time"] // HOUR - settings.calendar.start(day) // HOUR
    if settings.is_table:
        kept = [rows[name] for name in rows if name.startswith(KEEP)]
        spots = number_rows(rows["lat"], rows["lon"], rows.get("area"), rows.get("time"), *kept)
        repeats = check_table(rows, spots, texts)
        rows |= _table_weights(rows, spots, terms, texts)
    elif settings.has_user:
        rows["searches"] = hash_strings(normalised, ignore_spaces=True)  # by text, not by row
    spellings = as_strings(queries.dictionary) if settings.is_table else None
    parts = [count_tokenized(rows, terms, texts, settings, column, spellings) for column in columns]
    return parts, repeats


def count_tokenized(
    rows: Columns,
    terms: Tokens,
    texts: np.ndarray,
    settings: Settings,
    segments: pa.Array | None = None,
    spellings: pa.Array | None = None,
) -> Container:
    """Count rows, of which row `i` has the terms of text `texts[i]`."""
    places, arrays = _places(rows, segments, settings)
    slots, arrays["places"], arrays["hours"] = _slots(places, rows.get("hour"))
    rules: dict[str, Any]
    if settings.has_user:
        # In the order of their slots, a user's rows lie close together in memory.
        order = order_by(slots)
        slots, texts, users = slots[order], texts[order], [one[order] for one in _users(rows)]
        # Users are hashes already, so adding a small number makes a hash of the pair.
        visits = number_keys(users[-1] + arrays["places"][slots])[0]
        queries = rows["searches"][texts]
        totals, searches, arrays["total_bits"] = count_visits(visits, slots, queries, users)
        steps = slice(1 + settings.has_time)
        arrays |= {"totals": _narrow(totals[steps]), "searches": _narrow(searches[steps])}
        rules = {"once_per": visits, "and_per_location": settings.has_time, "users": users}
    else:
        totals = np.bincount(slots, rows.get("total", rows.get("count")))
        arrays["totals"] = _narrow(totals[None])
        arrays["total_bits"] = np.empty((0, len(totals)), np.uint32)
        rules = {"once_per": np.arange(len(texts)), "weights": rows.get("count")}
    arrays |= _entries(terms, texts, slots, **rules)
    if spellings is not None:
        arrays["terms"] = _as_spelled(arrays["terms"], spellings)
    return Container(KIND, VERSION, {}, arrays)


def _users(rows: Columns) -> list[np.ndarray]:
    """The users that the rows prove and, if that differs, the most that they could be."""
    if not (signed_out := np.flatnonzero(rows["signed_out"])).size:
        return [rows["user"]]
    proven = rows["user"].copy()
    proven[signed_out] = _ONE_POSITION.cell(rows["lat"][signed_out], rows["lon"][signed_out])
    return [proven, rows["user"]]


def _table_weights(
    rows: Columns, spots: np.ndarray, terms: Tokens, texts: np.ndarray
) -> dict[str, np.ndarray]:
    """A table as a weighted log, where only the first row of a place and time has its total."""
    # Spellings of one term may share their users, so together they count for the total at most.
    term_of_text = np.full(len(terms), -1)
    term_of_text[np.diff(terms.offsets) > 0] = terms.ids
    pairs = number_rows(spots, term_of_text[texts])
    merged = np.bincount(pairs, rows["count"])[pairs]
    counts = rows["count"] * np.where(merged > rows["total"], rows["total"] / (merged + 1e-300), 1)
    is_first = np.diff(np.maximum.accumulate(spots), prepend=-1) > 0
    totals = rows["total"] * is_first
    return {"count": counts, "total": totals, "weight": np.maximum(totals, is_first)}


def _as_spelled(terms: pa.Array, spellings: pa.Array) -> pa.Array:
    """A table's terms in its own capitals and accents, so that results can be joined to it."""
    spellings = spellings.sort()
    same = pc.index_in(terms, normalise(spellings, keep_contacts=True))
    return pc.coalesce(spellings.take(same), terms)


def _places(
    rows: Columns, segments: pa.Array | None, settings: Settings
) -> tuple[np.ndarray, dict[str, Any]]:
    """Number the rows by cell or area and by segment, and describe those places."""
    cells = rows["area"] if settings.has_area else settings.grid.cell(rows["lat"], rows["lon"])
    for pile_lat, pile_lon in settings.piles:
        on_pile = (rows["lat"] == pile_lat) & (rows["lon"] == pile_lon)
        cells[on_pile] = ~cells[on_pile]
    places = number_rows(cells, segments)
    sample = sample_of(places)
    arrays = {"cells": cells[sample]}
    if not settings.has_area:
        arrays["position_sums"] = _position_sums(rows, places, cells[sample], settings.grid)
    if segments is not None:
        arrays["segments"] = as_strings(segments.take(sample))
    return places, arrays


def _position_sums(rows: Columns, places: np.ndarray, cells: np.ndarray, grid: Grid) -> np.ndarray:
    weights = rows.get("weight", rows.get("count"))
    south, west = (np.rint(edge * MICRODEGREES) for edge in grid.corner(np.maximum(cells, ~cells)))
    lon = np.where(rows["lon"] == 180, -180, rows["lon"])
    if weights is not None and np.bincount(places, weights).max() * grid.cell_size > _MOST_WEIGHT:
        raise InputError(
            f"a cell's daily count is above {_MOST_WEIGHT / grid.cell_size:.0e}: scale counts down"
        )
    # Whole numbers add up to the same in any order.
    whole = np.ones(len(places), np.int64) if weights is None else np.ceil(weights).astype(np.int64)
    sums = np.zeros((3, len(cells)), np.int64)
    np.add.at(sums[0], places, whole)
    for total, degrees, edge in [(sums[1], rows["lat"], south), (sums[2], lon, west)]:
        offsets = (np.rint(degrees * MICRODEGREES) - edge[places]).astype(np.int64)
        np.add.at(total, places, offsets * whole)
    return sums


def _slots(places: np.ndarray, hours: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The slot of each row, and the place and hour of each slot."""
    span = 1 if hours is None else int(hours.max()) + 1
    keys = places.astype(np.int64) * span + (0 if hours is None else hours)
    occupied = np.zeros(keys.max() + 1, bool)
    occupied[keys] = True
    slot_places, slot_hours = np.divmod(np.flatnonzero(occupied), span)
    slots = (np.cumsum(occupied, dtype=np.int32) - 1)[keys]
    return slots, _narrow(slot_places), slot_hours.astype(np.uint8)


def _entries(terms: Tokens, texts: np.ndarray, slots: np.ndarray, **rules: Any) -> dict[str, Any]:
    """Tally the terms that occur, in the order of their hashes."""
    hashes = hash_strings(terms.vocabulary)
    order = np.flatnonzero(np.bincount(terms.ids))
    order = order[np.argsort(hashes[order])]
    rank = np.empty(len(hashes), np.int32)
    rank[order] = np.arange(len(order))
    terms = replace(terms, vocabulary=terms.vocabulary.take(order), ids=rank[terms.ids])
    counted = tally(terms, slots, texts=texts, **rules)
    return {
        "terms": as_strings(terms.vocabulary),
        "hashes": hashes[order],
        "starts": counted.starts,
        "slots": counted.locations.copy(),
        "counts": _narrow(counted.counts),
        "bits": counted.user_bits.copy(),
    }


def _narrow(counts: np.ndarray) -> np.ndarray:
    """The counts in the smallest type that holds them exactly."""
    narrow = counts.astype(np.min_scalar_type(int(counts.max(initial=0))), order="C")
    return narrow if counts.dtype != float or np.array_equal(narrow, counts) else counts.copy()
