"""Tables of counts: giving each row its place's total, and checking the totals."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from spatialfocus.privacy import may_quote
from spatialfocus.reading.convert import KEEP
from spatialfocus.reading.formats.base import BATCH_ROWS
from spatialfocus.reading.report import shape_of
from spatialfocus.reading.values import SUBTOTAL
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note

_PLACE = ["lat", "lon"]
_FEW_ONES = 0.05
_DECIMALS = 5  # a metre: two files may write one place with different numbers of digits


def with_summed_totals(table: pa.Table, name: str) -> list[pa.RecordBatch]:
    """Take a place's total, at each time step and in each segment, to be the sum of its counts."""
    if len(pc.unique(table["text"])) < 2:
        raise InputError(
            f"{name} has one term and no totals, so its share of each place is unknown: "
            "name a column with --total-column, or list every place's total in a file for --totals"
        )
    frame = table.to_pandas()
    is_subtotal = frame["text"].str.match(SUBTOTAL)
    parts = frame.assign(terms=frame["count"] * ~is_subtotal, total=frame["count"] * is_subtotal)
    sums = parts.groupby(_keys(frame), sort=False)[["terms", "total"]].transform("sum")
    if is_subtotal.any() and (sums["total"] >= sums["terms"] * (1 - 1e-9))[is_subtotal].all():
        note(f"the rows of {name} called {frame['text'][is_subtotal].iloc[0]} are its totals")
        frame = frame.assign(total=sums.max(axis=1))
        frame.loc[is_subtotal, ["text", "count"]] = None, 0.0
    else:
        note(f"{name} has no totals, so each place's total is the sum of its counts")
        frame["total"] = sums.sum(axis=1)
    return _batches(frame, table.schema)


def with_listed_totals(table: pa.Table, totals: pa.Table, name: str) -> list[pa.RecordBatch]:
    """Take the totals from a list of places, which are added as rows without a term."""
    frame, places = (t.to_pandas().round(dict.fromkeys(_PLACE, _DECIMALS)) for t in (table, totals))
    keys = [key for key in _keys(frame) if key in places]
    # A total that only repeats, as beside each of a place's terms, is not to be added up.
    whole = _keys(places)
    if len(distinct := places.drop_duplicates()) == len(places.drop_duplicates(whole)):
        places = distinct
    places = places.groupby(keys, as_index=False, sort=False)["total"].sum()
    own = frame.pop("total") if "total" in frame else None
    frame = frame.merge(places, "left", keys)
    if own is not None:
        frame["total"] = frame["total"].fillna(own)
    if len(unlisted := frame[frame["total"].isna()]):
        raise InputError(
            f"--totals lacks the place{' or time' * ('time' in keys)} of {len(unlisted):,} rows of "
            f"{name}, first for {_term(*unlisted[['text', 'count']].iloc[0])}: "
            "list every place, written in the same way"
        )
    if "time" in frame and "time" not in keys and (times := frame["time"].nunique()) > 1:
        note(
            f"--totals has no time column, so each total is used for every one of the {times:,} "
            f"time steps of {name}: if they are totals of the whole period, pass --time-column none"
        )
    # Totals that do not vary, such as populations, hold at every time step and in every segment.
    if steps := [key for key in _keys(frame) if key not in keys]:
        places = places.merge(frame[steps].drop_duplicates(), "cross")
    return _batches(pd.concat([frame, places.assign(count=0.0)]), table.schema)


def added_up_by_area(table: pa.Table) -> list[pa.RecordBatch]:
    """Give each row the total of all the places in its area."""
    frame = table.to_pandas()
    keys = [key for key in _keys(frame) if key not in _PLACE]
    totals = frame.drop_duplicates(_keys(frame)).groupby(keys, as_index=False)["total"].sum()
    whole = frame.groupby([*keys, "text"], as_index=False, dropna=False, sort=False)
    sums = whole.agg({"count": "sum", "lat": "first", "lon": "first"})
    return _batches(sums.merge(totals, on=keys), table.schema)


def checked(
    batches: Iterable[pa.RecordBatch], name: str, *, listed: bool
) -> Iterator[pa.RecordBatch]:
    """Refuse counts above their totals, and a table that hides the places without its term."""
    terms: set[str] = set()
    shows_absence, rows, ones = listed, 0, 0
    for batch in batches:
        excess = batch.filter(pc.greater(batch["count"], pc.multiply(batch["total"], 1 + 1e-9)))
        if len(excess):
            row = excess[:1].to_pylist()[0]
            raise InputError(
                f"{name} has a count of {row['count']:g} above its total of {row['total']:g}, for "
                f"{_term(row['text'], row['count'])}: "
                "a total is the number of all queries of that place and time"
            )
        if not shows_absence:
            rows, ones = rows + len(batch), ones + pc.less_equal(batch["count"], 1).true_count
            terms.update(pc.unique(batch["text"])[:2].tolist())
            shows_absence = len(terms) > 1 or bool(pc.equal(batch["count"], 0).true_count)
        yield batch
    # Where many places have the term once, about as many would have none.
    if terms and not shows_absence and ones <= _FEW_ONES * rows:
        note(f"{name} has one term and no count of 0, so it is taken to list every place")
    elif terms and not shows_absence:
        raise InputError(
            f"{name} has one term and only the places where it occurs, but the others matter too: "
            "add them as rows with a count of 0, or list every place in a file for --totals"
        )


def _term(text: str, count: float) -> str:
    return repr(text[:60]) if may_quote(text, int(count)) else f"a term like {shape_of(text)!r}"


def _keys(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if name in (*_PLACE, "area", "time") or name.startswith(KEEP)]


def _batches(frame: pd.DataFrame, schema: pa.Schema) -> list[pa.RecordBatch]:
    if "total" not in schema.names:
        schema = schema.append(pa.field("total", pa.float64()))
    return pa.Table.from_pandas(frame, schema, preserve_index=False).to_batches(BATCH_ROWS)
