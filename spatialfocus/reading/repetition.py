"""What the repeats among a log's first rows give away: hidden counts, subtotals, a shared id."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.columns import Columns, column_key, listing
from spatialfocus.reading.limits import SAMPLE_ROWS
from spatialfocus.reading.values import SUBTOTAL, mostly_match, present, to_amounts, to_ids, to_text
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note

# A log that should have so many pairs of equal rows has none once in 20,000 times.
_TELLING_PAIRS = 10
_MOST_COLUMNS = 50
_COUNT = r"^[<>~]?\d[\d,. ]*[KkM]?$"
_STAND_IN_IDS = ("0", "-1")
_CROWD = 10


def refuse_grouped_rows(columns: Columns, roles: Sequence[Sequence[str]]) -> None:
    """Refuse the result of a GROUP BY whose counts have an unusual name: as a log it is flat.

    `roles` has the columns of the text, those of the position, and those of the time.
    """
    used = [name for names in roles for name in names]
    others = [name for name in dict.fromkeys(columns.file.columns) if name and name not in used]
    if not 0 < len(others) <= _MOST_COLUMNS or not (rows := _first_rows(columns, used)):
        return
    groups = [_numbered(rows, names) for names in roles if names]
    # Nobody logs one query alone, but tables of one disease or product are common.
    is_one_term = not groups[0].any() and not _equal_pairs(_numbered(rows, used))
    is_one_term &= len(np.unique(groups[1])) >= _TELLING_PAIRS
    if not is_one_term and _expected_pairs(groups) < _TELLING_PAIRS:
        return
    if not (rows := _first_rows(columns, used + others)):
        return
    amounts = [name for name in others if _are_amounts(name, rows[name])]
    groups = [_numbered(rows, names) for names in roles if names]
    groups += [_numbered(rows, [name]) for name in others if name not in amounts]
    repeats = _equal_pairs(np.unique(np.array(groups), axis=1, return_inverse=True)[1])
    if amounts and (is_one_term or _expected_pairs(groups) >= _TELLING_PAIRS * (1 + 2 * repeats)):
        raise InputError(
            f"hardly a query occurs twice in one place of {columns.source}, so its rows look "
            f"counted already: name their counts with --count-column (perhaps {listing(amounts)}), "
            "and any totals with --total-column, "
            "or pass --count-column none if each row is one query"
        )


def subtotal_columns(
    columns: Columns, count: str, decimal: str | None, besides: Sequence[str]
) -> list[str]:
    """The columns in which the rows called Total add up to all the others, as after a ROLLUP."""
    names = [name for name in dict.fromkeys(columns.file.columns) if name and name not in besides]
    if not 0 < len(names) <= _MOST_COLUMNS or count in columns.file.constants:
        return []
    found = []
    rows = _first_rows(columns, [count, *names])
    for name, values in rows.items():
        if (labelled := pc.match_substring_regex(values, SUBTOTAL)).true_count:
            counts = np.nan_to_num(to_amounts(rows[count], decimal, count))
            others, subtotals = np.bincount(labelled.to_numpy(zero_copy_only=False), counts, 2)
            # The first rows may end before the last subtotal.
            if math.isclose(others, subtotals, rel_tol=1e-6 if len(values) < SAMPLE_ROWS else 0.2):
                found.append(name)
    return found


def stand_in_ids(columns: Columns, user: str, roles: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The ids 0 and -1, where they stand for all who did not sign in and not for one user."""
    ids = to_ids(columns.first_rows([user])[user])
    found = []
    for stand_in in _STAND_IN_IDS:
        own = pc.equal(ids, stand_in).fill_null(False)
        if own.true_count < _CROWD:
            continue
        others = pc.value_counts(present(ids.filter(pc.invert(own))).drop_null()).field("counts")
        if own.true_count < _CROWD * (pc.max(others).as_py() or 1):
            continue
        # A robot too may have most rows, but it does not ask many things from many places.
        rows = _first_rows(columns, [user, *(name for names in roles for name in names)])
        mine = own.to_numpy(zero_copy_only=False)
        spreads = (np.unique(_numbered(rows, names)[mine]) for names in roles if rows)
        if rows and all(len(spread) >= _CROWD // 2 for spread in spreads):
            note(f"the {user} {stand_in} of {columns.source} is a crowd, so it is taken as missing")
            found.append(stand_in)
    return tuple(found)


def _first_rows(columns: Columns, names: Sequence[str]) -> dict[str, pa.Array]:
    """A sample of the columns as text, or nothing if any has lists or objects in it."""
    sample = columns.first_rows(names)
    if any(pa.types.is_nested(values.type) for values in sample.values()):
        return {}
    return {name: to_text(values).fill_null("") for name, values in sample.items()}


def _numbered(rows: dict[str, pa.Array], names: Sequence[str]) -> np.ndarray:
    """A number for each distinct combination of values in these columns."""
    codes = [rows[name].dictionary_encode().indices.to_numpy() for name in names if name in rows]
    if not codes:
        return np.zeros(len(next(iter(rows.values()))), int)
    return np.unique(np.array(codes), axis=1, return_inverse=True)[1].ravel()


def _equal_pairs(numbers: np.ndarray) -> int:
    sizes = np.bincount(numbers.ravel())
    return int(sizes @ (sizes - 1)) // 2


def _expected_pairs(groups: Sequence[np.ndarray]) -> float:
    """How many pairs of rows would be equal in all the groups, if those were independent."""
    pairs = max(math.comb(len(groups[0]), 2), 1)
    return pairs * math.prod(_equal_pairs(numbers) / pairs for numbers in groups)


def _are_amounts(name: str, values: pa.Array) -> bool:
    """Numbers that vary, and are neither identifiers nor the numbers of the rows."""
    if column_key(name).endswith("id") or not mostly_match(present(values).drop_null(), _COUNT):
        return False
    row_numbers = ([str(row + first) for row in range(len(values))] for first in (0, 1))
    return len(values.unique()) > 1 and values.tolist() not in row_numbers
