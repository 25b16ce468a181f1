"""When each row was: which columns say so, and what they say."""

import calendar
import contextlib
import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading import report
from spatialfocus.reading.columns import Columns, column_key, unit_of
from spatialfocus.reading.report import shape_of
from spatialfocus.reading.times import DAY, Clock, are_small_numbers, kind_of_numbers, placeholders
from spatialfocus.reading.values import floats, mostly_match, on_distinct, present, to_ids, to_text
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note

type TimeUnit = Literal["hour", "day", "month", "year"]

_UNITS: tuple[TimeUnit, ...] = ("year", "month", "day", "hour")
_DATE = r"^(\d{8}|\d{1,4}[./-]\w{1,3}[./-]\d{1,4}|\w+\.? \d\d?,? \d{4}|\d\d? \w+ \d{4})$"
_YEAR = r"(?:1[7-9]|2[01])\d\d"
_PERIODS: dict[TimeUnit, str] = {
    "year": rf"^{_YEAR}$",
    "month": rf"(?i)^({_YEAR}([./-]\d\d?|0[1-9]|1[0-2]|[ -][a-z]{{3,9}})|[a-z]{{3,9}}[ -]{_YEAR})$",
}
_MONTH_NUMBERS = {name.lower(): str(n) for n, name in enumerate(calendar.month_abbr) if name}
_MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?$"
_ORDERS = {"dmy": "day/month", "mdy": "month/day", "ymd": "year/month/day"}
_UTC = re.compile(r"(?i)utc|gmt")
_OTHER_ZONE = re.compile(
    r"[A-Z]{1,4}T|[a-z]{1,2}[sde]t|(?:GMT|UTC) ?[-+−]0?[1-9].*|[A-Z][a-z]+/\w\w\w.*"
    r"|(?i:eastern|central|mountain|pacific).*"
)


@dataclass(frozen=True)
class Timing:
    """`dates` is one column, or those of the year, the month and perhaps the day.

    `unit` is the finest that the times tell, and `period` has the first second to keep and the
    first to leave out after it.
    """

    dates: tuple[str, ...]
    time_of_day: str | None
    unit: TimeUnit
    clock: Clock
    period: tuple[int | None, int | None]

    @property
    def columns(self) -> list[str]:
        return [*self.dates, *filter(None, [self.time_of_day])]

    @classmethod
    def find(cls, columns: Columns, besides: Sequence[str] = ()) -> Timing | None:
        name, parts = columns.find("time", besides), _calendar_columns(columns)
        if parts and (name in parts or not name) and columns.options.time_column != "none":
            return cls._of_parts(columns, parts)
        if not name and columns.options.time_column is None and not besides:
            month = columns.find("month")
            name = month if month and not _holds(columns, month, r"^(\d\d?|\D+)$") else None
        if not name or (not columns.is_named("time") and columns.is_blank(name)):
            return cls.find(columns, [*besides, name]) if name else None
        if any(_holds(columns, name, pattern) for pattern in _PERIODS.values()):
            return cls._of_parts(columns, [name])
        first_choice, (name, time_of_day) = name, _with_time_of_day(columns, name)
        sample, where = to_text(columns.sample(name)), f"{name} of {columns.files.name}"
        numbers = kind_of_numbers(sample, where)
        if numbers == "unix" and are_small_numbers(sample):
            if not columns.is_named("time") and (
                other := cls.find(columns, [*besides, first_choice])
            ):
                return other
            raise InputError(
                f"{where} holds numbers like {shape_of(sample[0].as_py())}, which as Unix times "
                "would be before 1973: write dates like 2024-03-15 or 2024-03, name another "
                "column with --time-column, or pass --time-column none"
            )
        options = columns.options
        dates_only = not time_of_day and _are_dates(columns, name)
        if dates_only:
            options = options.for_whole_days(where)
        header = time_of_day or name
        zone = unit_of(header) or re.sub(r"^.*[ _-]|^[^ _-]*$", "", header)
        timezone = "UTC" if _UTC.fullmatch(zone) else columns.export.timezone or options.timezone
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
        unit = _unit_of_dates(columns, name, clock) if dates_only else "hour"
        return cls((name,), time_of_day, unit, clock, options.time_range())

    @classmethod
    def _of_parts(cls, columns: Columns, parts: list[str]) -> Timing:
        options, where = columns.options, f"{', '.join(parts)} of {columns.files.name}"
        unit = "month" if _holds(columns, parts[0], _PERIODS["month"]) else _UNITS[len(parts) - 1]
        if unit == "hour":
            clock = Clock(where, options.timezone)
            return cls(tuple(parts[:3]), parts[3], unit, clock, options.time_range())
        period = options.for_whole_days(where).time_range()
        return cls(tuple(parts), None, unit, Clock(where, numbers="calendar"), period)

    def read(self, raw: Mapping[str, pa.Array], row_filter: report.RowFilter) -> np.ndarray:
        """Unix seconds, with the rows that have no good time dropped from the row_filter."""
        values, *parts = (raw[name] for name in self.dates)
        if parts:
            numbers = (to_text(_part_numbers(part)) for part in (values, *parts))
            values = pc.binary_join_element_wise(*numbers, "-")
        if self.time_of_day:
            days = pc.replace_substring_regex(to_text(values), r"[ T]00:00:00\S*$", "")
            hours = pc.replace_substring_regex(to_ids(raw[self.time_of_day]), r"^\d+$", r"\0:00")
            values = pc.binary_join_element_wise(days, hours, " ")
        seconds, (since, until) = self.clock.seconds(values), self.period
        if (unread := np.isnan(seconds) & row_filter.alive).any():
            cells = pc.if_else(unread, present(values), None).dictionary_encode()
            indices = cells.indices.fill_null(-1).to_numpy()
            row_filter.blame(report.BAD_TIME, cells.dictionary.tolist(), indices)
            row_filter.drop(unread, report.BAD_TIME)
        if self.unit in ("hour", "day"):
            row_filter.drop(placeholders(seconds), report.PLACEHOLDER_TIME)
        if since is not None:
            row_filter.drop(seconds < since, report.OUT_OF_PERIOD)
        if until is not None:
            row_filter.drop(seconds >= until, report.OUT_OF_PERIOD)
        kept = seconds if row_filter.alive.all() else np.where(row_filter.alive, seconds, 0)
        return kept.astype(np.int64)


def _holds(columns: Columns, name: str, pattern: str) -> bool:
    return mostly_match(to_ids(columns.sample(name)[:200]), pattern)


def _calendar_columns(columns: Columns) -> list[str]:
    """The columns of the year, month, day and hour, as far as the input has them."""
    parts: list[str] = []
    names = [columns.find("year"), columns.find("month"), *map(columns.named, ("day", "hour"))]
    tests = [lambda n: (n >= 1700) & (n < 2200), *[lambda n: (n >= 0) & (n < 32)] * 3]
    for name, fits in zip(names, tests, strict=True):
        if not name:
            break
        numbers = floats(_part_numbers(columns.sample(name)[:200]))
        if 2 * np.count_nonzero(fits(numbers)) <= len(numbers):
            break
        parts.append(name)
    if len(parts) == 1 and names[1]:
        if _holds(columns, names[1], _YEAR):
            return []  # a month such as 2024-03 says more than the year beside it
        if not columns.find("time"):
            note(f"{names[1]} holds no numbers or English names of months, so times are years")
    return parts


def _part_numbers(values: pa.Array) -> pa.Array:
    """Years, months, days or hours as whole numbers, or null."""

    def number(text: str) -> int | None:
        with contextlib.suppress(ValueError):
            value = float(_MONTH_NUMBERS.get(text[:3].lower(), text.partition(":")[0]))
            return int(value) if value.is_integer() and 0 <= value < 10_000 else None
        return None

    def numbers(distinct: pa.Array) -> pa.Array:
        return pa.array(map(number, present(distinct).fill_null("").tolist()), pa.int64())

    return on_distinct(numbers, values)


def _with_time_of_day(columns: Columns, name: str) -> tuple[str, str | None]:
    """The column that has the date, and the one with the time of day if that is another."""
    date = next(filter(None, map(columns.named, ("date", "event_date", "day"))), None)
    parts = filter(None, map(columns.named, ("time", "hour")))
    clock = next((part for part in parts if _is_time_of_day(columns, part)), None)
    if date and clock and name in (date, clock):
        name = date
    elif name == date and not columns.is_named("time"):
        name = columns.named("hour") or name
    if name == clock or (
        column_key(name) in ("day", "hour") and _holds(columns, name, r"^\d{1,3}$")
    ):
        shape = shape_of(to_text(columns.sample(name))[0].as_py())
        raise InputError(
            f"{name} of {columns.source} holds values like {shape}, without a date: "
            "name another column with --time-column, or pass --time-column none"
        )
    return name, clock if name == date else None


def _is_time_of_day(columns: Columns, name: str) -> bool:
    hours = r"|^[012]?\d$" if column_key(name) == "hour" else ""
    return _holds(columns, name, r"^\d\d?:\d\d" + hours)


def _are_dates(columns: Columns, name: str) -> bool:
    """Whether no value has a time of day, other than the midnight that pandas adds to dates."""
    if _holds(columns, name, _DATE):
        return True
    if not (columns.file.rereadable and _holds(columns, name, _MIDNIGHT)):
        return False
    distinct = (present(values.unique()) for values in columns.scan(name))
    return not any(pc.match_substring_regex(each, _MIDNIGHT).false_count for each in distinct)


def _unit_of_dates(columns: Columns, name: str, clock: Clock) -> TimeUnit:
    """Months and years are often written as their first days."""
    days: set[int] = set()
    for values in columns.scan(name):
        seconds = clock.seconds(values.unique())
        dates = (seconds[~np.isnan(seconds)] // DAY).astype("M8[D]")
        if not columns.file.rereadable or (dates.astype("M8[M]") != dates).any():
            return "day"
        days.update(dates.astype(int).tolist())
    dates = np.array(list(days), "M8[D]")
    return "day" if len(days) < 3 else "month" if (dates.astype("M8[Y]") != dates).any() else "year"


def _with_order(clock: Clock, columns: Columns, name: str) -> Clock:
    if clock.date_order or not clock.possible_orders([columns.sample(name)]):
        return clock
    if len(orders := clock.possible_orders(columns.scan(name))) > 1:
        raise InputError(
            f"the dates in {clock.column} could be "
            f"{' or '.join(_ORDERS[order] for order in orders)}: pass "
            + " or ".join(f"--date-order {order}" for order in orders)
        )
    return dataclasses.replace(clock, date_order=next(iter(orders), None))
