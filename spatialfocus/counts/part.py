"""Counting the rows of one UTC day, or of a share of its users, into a part of the counts.

docs/formats.md describes the arrays of a part.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.settings import Settings
from spatialfocus.counts.tally import tally
from spatialfocus.counts.terms import EVERY_QUERY, query_terms
from spatialfocus.counts.volume import count_searches
from spatialfocus.places.grid import Grid
from spatialfocus.reading import KEEP
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.hashes import hash_strings, number_keys
from spatialfocus.text.words import Tokens, as_strings, normalise

KIND = "spatialfocus counts"
VERSION = 2
HOURS = 24
MICRODEGREES = 10**6
# Of a cell of one degree: its sums of microdegrees must fit 63 bits.
_MOST_WEIGHT = 9e12
# Sums of fractional counts may exceed their total by rounding alone.
_ROUNDING = 1 + 1e-6

# Signed-out rows that are this close, about 100 m, may all be one person's.
_ONE_POSITION = Grid(0.001)

Columns = Mapping[str, Any]


def count_part(rows: Columns, settings: Settings, column: str | None = None) -> Container:
    """Count rows of the reader's columns, apart for each value of the kept `column` if given."""
    queries = rows["text"].fill_null("").dictionary_encode()
    normalised = normalise(queries.dictionary, keep_contacts=settings.keep_contacts)
    terms = query_terms(normalised, settings)
    texts = queries.indices.to_numpy()
    segments = rows[KEEP + column].fill_null("") if column else None
    if settings.is_table:
        return _count_table(rows, terms, queries.dictionary, texts, segments, settings)
    if settings.has_user:
        rows = {**rows, "search": hash_strings(normalised, ignore_spaces=True)[texts]}
    return count_tokenized(rows, terms, texts, settings, segments)


def count_tokenized(
    rows: Columns,
    terms: Tokens,
    texts: np.ndarray,
    settings: Settings,
    segments: pa.Array | None = None,
) -> Container:
    """Count a log whose row `i` has the terms of text `texts[i]`."""
    vocabulary, total = _with_every_query(terms.vocabulary)
    ids = np.insert(terms.ids, terms.offsets[1:], total)
    terms = Tokens(vocabulary, ids, terms.offsets + np.arange(len(terms) + 1))
    weights: Any = rows.get("count")
    places, arrays = _places(rows, segments, weights, settings)
    slots = _slots(rows, places)
    if settings.has_user:
        # Users are hashes already, so adding a small number makes a hash of the pair.
        visits = _number(rows["user"] + places.astype(np.uint64))
        rules = {"once_per": visits, "and_per_location": settings.has_time, "users": _users(rows)}
        arrays["searches"] = _narrow(count_searches(visits, slots, rows["search"]))
    else:
        rules = {"once_per": np.arange(len(texts)), "weights": weights}
    arrays |= _entries(terms, texts, slots, **rules)
    return Container(KIND, VERSION, {}, arrays)


def hourly_totals(part: Container, counts: str) -> np.ndarray:
    """The part's `n` in each hour: in its "daily" counts or, if it has them, its "hourly"."""
    term = part.arrays["terms"].index(EVERY_QUERY).as_py()
    own = slice(*part.arrays["starts"][term : term + 2])
    weights = part.arrays.get(counts, part.arrays["daily"])[own]
    return np.bincount(part.arrays["slots"][own] % HOURS, weights, HOURS)


def _users(rows: Columns) -> list[np.ndarray]:
    """The users that the rows prove and, if that differs, the most that they could be."""
    if not (signed_out := np.flatnonzero(rows["signed_out"])).size:
        return [rows["user"]]
    proven = rows["user"].copy()
    proven[signed_out] = _ONE_POSITION.cell(rows["lat"][signed_out], rows["lon"][signed_out])
    return [proven, rows["user"]]


def _count_table(
    rows: Columns,
    terms: Tokens,
    spellings: pa.Array,
    texts: np.ndarray,
    segments: pa.Array | None,
    settings: Settings,
) -> Container:
    """Count a table as a weighted log, with a further row for the total of each place and time."""
    kept = [rows[name].fill_null("") for name in rows if name.startswith(KEEP)]
    spots = _number(rows["lat"], rows["lon"], rows.get("time"), *kept)
    first = np.unique(spots, return_index=True)[1]
    _check_totals(rows, spots, first, texts)
    both = np.concatenate([np.arange(len(spots)), first])
    located = {name: rows[name][both] for name in ("lat", "lon", "time") if name in rows}
    # Spellings of one term may share their users, so together they count for the total at most.
    term_of_text = np.full(len(terms), -1)
    term_of_text[np.diff(terms.offsets) > 0] = terms.ids
    pairs = _number(spots, term_of_text[texts])
    merged = np.bincount(pairs, rows["count"])[pairs]
    counts = rows["count"] * np.where(merged > rows["total"], rows["total"] / (merged + 1e-300), 1)
    weights = np.concatenate([counts, rows["total"][first]])
    position_weights = np.where(np.arange(len(both)) < len(spots), 0, np.maximum(weights, 1))
    segments = None if segments is None else segments.take(both)
    places, arrays = _places(located, segments, position_weights, settings)
    vocabulary, total = _with_every_query(terms.vocabulary)
    ids = np.append(terms.ids, total)
    with_total = Tokens(vocabulary, ids, np.append(terms.offsets, len(ids)))
    texts = np.concatenate([texts, np.full(len(first), len(terms))])
    arrays |= _entries(with_total, texts, _slots(located, places), weights=weights)
    arrays["terms"] = _as_spelled(arrays["terms"], as_strings(spellings))
    return Container(KIND, VERSION, {}, arrays)


def _with_every_query(vocabulary: pa.Array) -> tuple[pa.Array, int]:
    """The vocabulary with the totals' term in it, as a blank query may have put it, and where."""
    vocabulary = as_strings(vocabulary)
    if (found := vocabulary.index(EVERY_QUERY).as_py()) >= 0:
        return vocabulary, found
    return pa.concat_arrays([vocabulary, as_strings([EVERY_QUERY])]), len(vocabulary)


def _check_totals(rows: Columns, spots: np.ndarray, first: np.ndarray, texts: np.ndarray) -> None:
    def where(row: int) -> str:
        return f"{rows['lat'][row]:g},{rows['lon'][row]:g}"

    totals, expected = rows["total"], rows["total"][first][spots]
    for row in np.flatnonzero(~np.isclose(totals, expected, rtol=_ROUNDING - 1))[:1]:
        raise InputError(
            f"the place {where(row)} has the totals {expected[row]:g} and {totals[row]:g} for one "
            "time: give a place one total, or name the column that tells them apart with "
            "--time-column, --by, --where or `count --keep`"
        )
    pairs = _number(spots, texts)
    sums = np.bincount(pairs, rows["count"])[pairs]
    for row in np.flatnonzero(sums > totals * _ROUNDING)[:1]:
        raise InputError(
            f"the counts of one term at {where(row)} add up to {sums[row]:g}, above the total "
            f"{totals[row]:g}: look for repeated rows"
        )


def _as_spelled(terms: pa.Array, spellings: pa.Array) -> pa.Array:
    """A table's terms in its own capitals and accents, so that results can be joined to it."""
    spellings = spellings.sort()
    same = pc.index_in(terms, normalise(spellings, keep_contacts=True))
    return pc.if_else(pc.equal(terms, EVERY_QUERY), terms, pc.coalesce(spellings.take(same), terms))


def _places(
    rows: Columns, segments: pa.Array | None, weights: np.ndarray | None, settings: Settings
) -> tuple[np.ndarray, dict[str, Any]]:
    """Number the rows by cell and segment, and describe those places."""
    grid = settings.grid
    cells = grid.cell(rows["lat"], rows["lon"])
    places = _number(cells, segments)
    sample = np.zeros(places.max() + 1, np.int64)
    sample[places] = np.arange(len(places))
    south, west = (np.rint(edge * MICRODEGREES) for edge in grid.corner(cells[sample]))
    lon = np.where(rows["lon"] == 180, -180, rows["lon"])
    if weights is not None and np.bincount(places, weights).max() * grid.cell_size > _MOST_WEIGHT:
        raise InputError(
            f"a cell's daily count is above {_MOST_WEIGHT / grid.cell_size:.0e}: scale counts down"
        )
    # Whole numbers add up to the same in any order.
    whole = np.ones(len(places), np.int64) if weights is None else np.ceil(weights).astype(np.int64)
    sums = np.zeros((3, len(sample)), np.int64)
    np.add.at(sums[0], places, whole)
    for total, degrees, edge in [(sums[1], rows["lat"], south), (sums[2], lon, west)]:
        offsets = (np.rint(degrees * MICRODEGREES) - edge[places]).astype(np.int64)
        np.add.at(total, places, offsets * whole)
    arrays = {"cells": cells[sample], "position_sums": sums}
    if segments is not None:
        arrays["segments"] = as_strings(segments.take(sample))
    return places, arrays


def _slots(rows: Columns, places: np.ndarray) -> np.ndarray:
    hours = rows["time"] // 3600 % HOURS if "time" in rows else 0
    return places.astype(np.int64) * HOURS + hours


def _number(*columns: Any) -> np.ndarray:
    """Number the distinct combinations of the columns that are not None."""
    numbers = None
    for column in columns:
        if column is not None:
            if isinstance(column, pa.Array):
                column = column.dictionary_encode().indices.to_numpy()
            # Adding 0 turns -0.0 into 0.0, which has other bits.
            keys = (column + 0).astype(f"{column.dtype.kind}8", copy=False).view(np.int64)
            codes = number_keys(keys)[0]
            if numbers is not None:
                codes = number_keys(numbers.astype(np.int64) << 32 | codes)[0]
            numbers = codes
    assert numbers is not None
    return numbers


def _entries(terms: Tokens, texts: np.ndarray, slots: np.ndarray, **rules: Any) -> dict[str, Any]:
    """Tally the terms, in the order of their hashes."""
    hashes = hash_strings(terms.vocabulary)
    order = np.argsort(hashes)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    terms = replace(terms, vocabulary=terms.vocabulary.take(order), ids=rank[terms.ids])
    counted = tally(terms, slots, texts=texts, **rules)
    arrays = {
        "terms": as_strings(terms.vocabulary),
        "hashes": hashes[order],
        "starts": counted.starts,
        "slots": counted.locations.copy(),
    }
    arrays |= dict(zip(["daily", "hourly"], map(_narrow, counted.counts), strict=False))
    arrays |= dict(zip(["user_bits", "visitor_bits"], counted.user_bits.copy(), strict=False))
    return arrays


def _narrow(counts: np.ndarray) -> np.ndarray:
    """The counts in the smallest type that holds them exactly."""
    narrow = counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
    return narrow if np.array_equal(narrow, counts) else counts.copy()
