"""When each row was: which columns say so, and what they say."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading import report
from spatialfocus.reading.columns import Columns, column_key, unit_of
from spatialfocus.reading.times import Clock, are_small_numbers, kind_of_numbers, placeholders
from spatialfocus.reading.values import mostly_match, present, to_text
from spatialfocus.runtime.errors import InputError

_DATE = r"^(\d{8}|\d{1,4}[./-]\w{1,3}[./-]\d{1,4})$"
_MIDNIGHT = r" 00:00(:00(\.0+)?)?$"
_ORDERS = {"dmy": "day/month", "mdy": "month/day", "ymd": "year/month/day"}
_UTC = re.compile(r"(?i)utc|gmt")
_OTHER_ZONE = re.compile(
    r"[A-Z]{1,4}T|[a-z]{1,2}[sde]t|(?:GMT|UTC) ?[-+−]0?[1-9].*|[A-Z][a-z]+/\w\w\w.*"
    r"|(?i:eastern|central|mountain|pacific).*"
)


class AmbiguousDates(InputError):
    """The dates of one file fit more than one order of day, month and year."""


@dataclass(frozen=True)
class Timing:
    """`period` has the first second to keep, and the first to leave out after it."""

    column: str
    time_of_day: str | None
    dates_only: bool
    clock: Clock
    period: tuple[int | None, int | None]

    @classmethod
    def find(cls, columns: Columns, besides: Sequence[str] = ()) -> Timing | None:
        if not (first_choice := columns.find("time", besides)):
            return None
        name, time_of_day = _with_time_of_day(columns, first_choice)
        sample, where = present(columns.sample(name)).drop_null(), f"{name} of {columns.source}"
        if not (len(sample) or columns.is_named("time")) and _all_are(columns, name, "^$"):
            return None
        numbers = kind_of_numbers(sample, where)
        if numbers == "unix" and are_small_numbers(sample):
            besides = [*besides, first_choice]
            if not columns.is_named("time") and columns.find("time", besides):
                return cls.find(columns, besides)
            raise InputError(
                f"{where} holds numbers like {sample[0]}, which as Unix times would be before "
                "1973: write dates like 2024-03-15 or 2024-03, name another column with "
                "--time-column, or pass --time-column none"
            )
        options = columns.options
        dates_only = not time_of_day and mostly_match(sample, _DATE)
        if options.timezone and not time_of_day and mostly_match(sample, _MIDNIGHT):
            dates_only = _all_are(columns, name, _MIDNIGHT)  # as pandas writes dates
        if dates_only:
            options = options.for_whole_days(where)
        header = time_of_day or name
        zone = unit_of(header) or re.sub(r"^.*[ _-]|^[^ _-]*$", "", header)
        timezone = "UTC" if _UTC.fullmatch(zone) else options.timezone
        clock = _with_order(Clock(where, timezone, options.date_order, numbers), columns, name)
        if (
            not (timezone or dates_only)
            and _OTHER_ZONE.fullmatch(zone)
            and clock.needs_zone(sample)
        ):
            raise InputError(
                f"the times in {where} are in {zone}: name that zone with --timezone, "
                "as in America/Chicago or UTC-5"
            )
        return cls(name, time_of_day, dates_only, clock, options.time_range())

    def read(self, raw: Mapping[str, pa.Array], row_filter: report.RowFilter) -> np.ndarray:
        """Unix seconds, with the rows that have no good time dropped from the row_filter."""
        values = raw[self.column]
        if self.time_of_day:
            days = pc.replace_substring_regex(to_text(values), r"[ T]00:00:00\S*$", "")
            hours = pc.replace_substring_regex(to_text(raw[self.time_of_day]), r"^\d+$", r"\0:00")
            values = pc.binary_join_element_wise(days, hours, " ")
        seconds, (since, until) = self.clock.seconds(values), self.period
        if len(unread := np.flatnonzero(np.isnan(seconds) & row_filter.alive)):
            for value in present(values.take(unread)).drop_null()[:1].tolist():
                row_filter.report.first[report.BAD_TIME] = f"such as {value[:60]!r}"
        row_filter.drop(np.isnan(seconds), report.BAD_TIME)
        row_filter.drop(placeholders(seconds), report.PLACEHOLDER_TIME)
        if since is not None:
            row_filter.drop(seconds < since, report.OUT_OF_PERIOD)
        if until is not None:
            row_filter.drop(seconds >= until, report.OUT_OF_PERIOD)
        kept = seconds if row_filter.alive.all() else np.where(row_filter.alive, seconds, 0)
        return kept.astype(np.int64)


def _with_time_of_day(columns: Columns, name: str) -> tuple[str, str | None]:
    """The column that has the date, and the one with the time of day if that is another."""
    date = next(filter(None, map(columns.named, ("date", "event_date", "day"))), None)
    parts = filter(None, map(columns.named, ("time", "hour")))
    clock = next((part for part in parts if _is_time_of_day(columns, part)), None)
    if date and clock and name in (date, clock):
        name = date
    elif name == date and not columns.is_named("time"):
        name = columns.named("hour") or name
    sample = present(columns.sample(name)).drop_null()
    if name == clock or (
        column_key(name) in ("day", "hour") and mostly_match(sample, r"^\d{1,3}$")
    ):
        raise InputError(
            f"{name} of {columns.source} holds values like {sample[0]}, without a date: "
            "name another column with --time-column, or pass --time-column none"
        )
    return name, clock if name == date else None


def _with_order(clock: Clock, columns: Columns, name: str) -> Clock:
    if clock.date_order:
        return clock
    sample = present(columns.sample(name)).drop_null()
    orders = clock.possible_orders([sample])
    if len(orders) > 1 and columns.file.rereadable and name in columns.file.columns:
        pieces = columns.file.pieces([name])
        orders = clock.possible_orders(piece().columns[name] for piece in pieces)
    if len(orders) > 1:
        raise AmbiguousDates(
            f"dates like {sample[0]} in {clock.column} could be "
            f"{' or '.join(_ORDERS[order] for order in orders)}: pass "
            + " or ".join(f"--date-order {order}" for order in orders)
        )
    return dataclasses.replace(clock, date_order=next(iter(orders), None))


def _all_are(columns: Columns, name: str, pattern: str) -> bool:
    """Whether the whole of a file is known to have no other value in a column."""
    if not columns.file.rereadable or name in columns.constants:
        return False
    values = (present(piece().columns[name]) for piece in columns.file.pieces([name]))
    return not any(pc.match_substring_regex(each, pattern).false_count for each in values)


def _is_time_of_day(columns: Columns, name: str) -> bool:
    sample = present(columns.sample(name)).drop_null()
    hours = r"|^[012]?\d$" if column_key(name) == "hour" else ""
    return mostly_match(sample, r"^\d\d?:\d\d" + hours)
