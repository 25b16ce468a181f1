"""Refusing a table of counts that contradicts or repeats itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.privacy import may_quote
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.hashes import number_rows

# Sums of fractional counts may exceed their total by rounding alone.
_ROUNDING = 1e-6
_TOO_UNLIKELY = 1e-12


@dataclass(frozen=True)
class Repeats:
    """Of the terms that some rows list more than once for one place and time.

    Such rows add up, as those of a column that was not named should. But those differ, and copies
    do not. `copy` describes one that looks like a copy.
    """

    copy: str | None = None
    any_differ: bool = False


def refuse_copies(repeats: Sequence[Repeats]) -> None:
    """Refuse a table in which every repeated row looks like a copy."""
    if not any(one.any_differ for one in repeats):
        for copy in sorted(one.copy for one in repeats if one.copy)[:1]:
            raise _copied(copy)


def check_table(rows: Mapping[str, Any], spots: np.ndarray, texts: np.ndarray) -> Repeats:
    """Check rows that are numbered by their place and time, and by their texts."""
    first = np.unique(spots, return_index=True)[1]
    totals, expected = rows["total"], rows["total"][first][spots]
    for row in np.flatnonzero(~np.isclose(totals, expected, rtol=_ROUNDING))[:1]:
        raise InputError(
            f"the place {_place(rows, row)} has the totals {expected[row]:g} and {totals[row]:g} "
            "for one time: give a place one total, or name the column that tells them apart with "
            "--time-column, --by, --where or `count --keep`"
        )
    pairs = number_rows(spots, texts)
    sums = np.bincount(pairs, rows["count"])[pairs]
    for row in np.flatnonzero(sums > totals * (1 + _ROUNDING))[:1]:
        raise InputError(
            f"the counts of one term {_place(rows, row)} add up to {sums[row]:g}, above the "
            f"total {totals[row]:g}: look for repeated rows"
        )
    repeated = np.flatnonzero((np.bincount(pairs)[pairs] > 1) & (sums > 0))
    return _find_copies(rows, repeated, spots, pairs) if len(repeated) else Repeats()


def _find_copies(
    rows: Mapping[str, Any], repeated: np.ndarray, spots: np.ndarray, pairs: np.ndarray
) -> Repeats:
    spots, counts = spots[repeated], rows["count"][repeated]
    equals = number_rows(pairs[repeated], counts)
    times = np.bincount(equals)[equals]
    # Ones and zeros are equal too often to tell anything.
    copies = np.flatnonzero((times > 1) & (counts != 1) & (counts != 0))
    # Where a place has only copies, that can be too unlikely whatever the other places have: two
    # Poisson counts near n are equal once in sqrt(4 pi n) times.
    log_chance = -np.bincount(spots, np.log1p(4 * np.pi * counts) / 2 * (1 - 1 / times))
    certain = (log_chance < np.log(_TOO_UNLIKELY)) & (np.bincount(spots, times == 1) == 0)
    for row in repeated[copies[certain[spots[copies]]][:1]]:
        raise _copied(_describe(rows, row))
    example = _describe(rows, repeated[copies[0]]) if len(copies) else None
    return Repeats(example, bool((times == 1).any()))


def _place(rows: Mapping[str, Any], row: int) -> str:
    """Only roughly, as a small place could be one person's."""
    return f"near {rows['lat'][row]:.1f},{rows['lon'][row]:.1f}"


def _describe(rows: Mapping[str, Any], row: int) -> str:
    term = rows["text"][row].as_py()[:60]
    return f"{repr(term) if may_quote(term, rows['count'][row]) else 'one'} {_place(rows, row)}"


def _copied(row: str) -> InputError:
    return InputError(
        f"the table has some rows twice, such as {row}: remove the repeats, or name the column "
        "that tells them apart with --time-column, --by, --where or `count --keep`"
    )
