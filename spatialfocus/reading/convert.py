"""From a file's raw columns to clean rows."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading import queries, report
from spatialfocus.reading.addresses import CLIENT, client_addresses
from spatialfocus.reading.columns import Columns
from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.layout import Layout, Purpose
from spatialfocus.reading.limits import MAX_QUERY_WORDS
from spatialfocus.reading.positions import Locators
from spatialfocus.reading.report import Report, RowFilter
from spatialfocus.reading.urls import USUAL_PARAMETERS, from_urls, is_asset
from spatialfocus.reading.values import MISSING, SUBTOTAL, on_distinct, to_amounts, to_ids, to_text
from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.text.hashes import hash_strings

KEEP = "keep:"

_RATE_PER_INDEX = 1e-4  # an index of 100 is a rate of 1%: only ratios matter, while rates are small

_NO_USER = (*MISSING, "anonymous", "guest", "false", "00000000-0000-0000-0000-000000000000")


def convert(
    raw: Raw, layout: Layout, purpose: Purpose, locators: Locators, of_file: Columns, origin: str
) -> tuple[pa.RecordBatch, Report]:
    """The usable rows of one piece, and an account of it. `origin` is unique to the piece."""
    account = Report()
    if raw.malformed and purpose == Purpose.DOCUMENTS:
        assert raw.first_malformed
        raise InputError(raw.first_malformed())
    if raw.malformed:
        account.skipped[report.MALFORMED] = raw.malformed
    columns, row_filter = raw.columns, RowFilter(raw.rows, account)
    for conditions, wanted in ((layout.where, True), (layout.where_not, False)):
        for name, values in conditions.items():
            matches = _matches(columns[name], name, values, account)
            row_filter.drop(pc.not_equal(matches, wanted), report.NOT_SELECTED)
    if layout.addresses:
        columns = columns | {CLIENT: client_addresses([columns[n] for n in layout.addresses])}
    for name in layout.subtotals:
        row_filter.drop(pc.match_substring_regex(to_text(columns[name]), SUBTOTAL), report.SUBTOTAL)
    result: dict[str, pa.Array | np.ndarray] = {}
    if purpose == Purpose.DOCUMENTS:
        result["text"] = _texts(columns, layout).fill_null("")
    elif purpose != Purpose.TOTALS:
        result["text"] = _texts(columns, layout)
        _sift_texts(result["text"], columns, layout, purpose, row_filter)
    if layout.positions:
        result |= layout.positions.read(columns, row_filter, locators, of_file)
    people = result.pop("people", None)
    if layout.timing:
        result["time"] = layout.timing.read(columns, row_filter)
    if layout.users:
        result["user"], result["signed_out"] = _users(
            [columns[name] for name in layout.users], layout, origin
        )
    for role, column in (("count", layout.count), ("total", layout.total)):
        if column:
            amounts = result[role] = to_amounts(columns[column], layout.decimal, column)
            row_filter.drop(~(np.isfinite(amounts) & (amounts >= 0)), report.BAD_COUNT)
    if layout.is_index:
        result["total"] = np.fmax(people, 1)
        result["count"] = result["total"] * result["count"] * _RATE_PER_INDEX
    if layout.count and not layout.is_table:
        row_filter.drop(result["count"] == 0, report.ZERO_COUNT)
    for name, column in layout.keep.items():
        result[KEEP + name] = to_text(columns[column]).fill_null("")
    users = np.where(result["signed_out"], 0, result["user"]) if layout.users else None
    row_filter.settle(users, result.get("total", result.get("count")), is_public=layout.is_index)
    batch = pa.record_batch(result)
    batch = batch if row_filter.alive.all() else batch.filter(row_filter.alive)
    account.kept = len(batch)
    return batch, account


def _matches(values: pa.Array, name: str, listed: list[str], account: Report) -> pa.Array:
    wanted = {value.casefold() for value in listed}

    def is_listed(distinct: pa.Array) -> pa.Array:
        found = [value.strip().casefold() for value in distinct.tolist()]
        seen = wanted.intersection(found)
        account.matches.update({f"{name}={v}": int(v.casefold() in seen) for v in listed})
        return pa.array([value in wanted for value in found], pa.bool_())

    return on_distinct(is_listed, to_text(values).fill_null(""))


def _texts(columns: Mapping[str, pa.Array], layout: Layout) -> pa.Array:
    (name, decode), *others = layout.texts.items()
    texts = decode(columns[name])
    for name, decode in others:
        if (lacking := pc.equal(texts, "").fill_null(True)).true_count:
            texts = pc.if_else(lacking, pc.coalesce(decode(columns[name]), texts), texts)
    return texts


def _sift_texts(
    texts: pa.Array,
    columns: Mapping[str, pa.Array],
    layout: Layout,
    purpose: Purpose,
    row_filter: RowFilter,
) -> None:
    row_filter.drop(texts.is_null(), layout.no_text)
    if layout.path:
        row_filter.drop(is_asset(columns[layout.path]), report.NOT_A_SEARCH)
    if len(layout.parameters) > len(USUAL_PARAMETERS):
        usual = from_urls(columns[next(iter(layout.texts))], USUAL_PARAMETERS)
        row_filter.report.usual_parameters = len(usual) - usual.null_count
    if layout.agent:
        row_filter.drop(queries.is_crawler(columns[layout.agent]), report.CRAWLER)
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    row_filter.drop(lengths == 0, report.NOT_UTF8 if layout.parameters else report.EMPTY_QUERY)
    row_filter.drop(pc.utf8_is_space(texts), report.EMPTY_QUERY)
    if purpose == Purpose.QUERIES and lengths.max(initial=0) > 2 * MAX_QUERY_WORDS:
        # Scripts without spaces have a word every few characters.
        words = pc.count_substring_regex(texts, r"[\p{Han}\p{Thai}]{1,4}|[\pL\pN\pM]{1,30}|\p{So}")
        row_filter.drop(pc.greater(words, MAX_QUERY_WORDS), report.LONG_QUERY)


def _users(columns: list[pa.Array], layout: Layout, origin: str) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each row's first id, or of its place if it has none; and which those are."""
    nobody = hash_strings(pa.array(_NO_USER + layout.stand_in_ids))
    hashes = hash_strings(columns[0] if layout.users[0] == CLIENT else to_ids(columns[0]))
    # A look-up by the low bits rules out nearly every row at once.
    maybe = np.zeros(1 << 16, bool)
    maybe[nobody.astype(np.uint16)] = True
    rows = np.flatnonzero(maybe[hashes.astype(np.uint16)])
    rows = rows[np.isin(hashes[rows], nobody)]
    for column in columns[1:]:
        hashes[rows] = hash_strings(to_ids(column.take(rows)))
        rows = rows[np.isin(hashes[rows], nobody)]
    if len(rows):
        places = pc.binary_join_element_wise(origin, to_text(pa.array(rows)), "\0")
        hashes[rows] = hash_strings(places)
    signed_out = np.zeros(len(hashes), bool)
    signed_out[rows] = True
    return hashes, signed_out
