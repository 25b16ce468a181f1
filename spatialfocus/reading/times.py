"""Unix seconds from the many ways to write a time."""

import datetime
import functools
import re
import zoneinfo
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from dateutil import parser

from spatialfocus.reading.values import (
    ROUNDED,
    floats,
    may_hold,
    mostly_match,
    on_distinct,
    plain_numbers,
    present,
    to_ids,
    to_text,
    try_cast,
)
from spatialfocus.runtime.errors import InputError

DAY = 86_400
_EARLIEST, _LATEST = -2_208_988_800, 7_258_118_400  # 1900 and 2200
_EARLIEST_YEAR = -8_520_336_000  # 1700
_EARLIEST_UNIX = 1e8  # 1973: a smaller number is a duration, a month or a placeholder
_SPREADSHEET_1970 = 25_569
_SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 to 2100

# Web servers, Twitter and BigQuery write big files, so their layouts get the quick way.
_MACHINE_LAYOUTS = {
    r"^\d\d/\w{3}/\d{4}:": "%d/%b/%Y:%H:%M:%S %z",
    r"^\w{3} \w{3} .* \d{4}$": "%a %b %d %H:%M:%S %z %Y",
    r"^\d{4}-.* UTC$": "%Y-%m-%d %H:%M:%S UTC",
}
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:^|[\sT:,_])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)"
    r"(?:[.,]\d+)?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>[a-z]{1,5}\b)?\s*"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?(?P<after>.*?)(?:\(.*\))?$"
)
_WITHOUT_COLONS = (
    (
        r"^((?:19|20)\d\d[01]\d[0-3]\d)T?([0-2]\d)([0-5]\d)([0-5]\d)?(Z|[-+]\d+)?$",
        r"\1 \2:\3:0\4\5",
    ),
    (r":0(\d\d)(Z|[-+]\d+)?$", r":\1\2"),
    (r":0(Z|[-+]\d+)?$", r":00\1"),
    (r"^(\d{4}-\d\d-\d\d|(?:19|20)\d\d[01]\d[0-3]\d)[T -]?([0-2]\d)(Z?)$", r"\1 \2:00\3"),
)
_COMPACT = (
    r"^(19[7-9]|20[0-4])\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?$"
)
_SHORT_FIRST = re.compile(r"(\d\d?)[./ -]\s?(\d\d?)[./ -]\s?(\d\d|\d{4})\.?")
_TWO_DIGITS_EACH = re.compile(r"(?:\d\d\D+){2}\d\d\.?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[./年-]\s?(\d\d?)(?:[./月-]\s?(\d\d?)[.日]?)?|(\d\d)(\d\d))")


@dataclass(frozen=True)
class Clock:
    """How one column writes its times.

    `numbers` is "unix", "spreadsheet", "compact" (20240315) or "calendar" (2024 and 202403).
    """

    column: str
    timezone: str | None = None
    date_order: str | None = None
    numbers: str = "unix"

    def seconds(self, values: pa.Array) -> np.ndarray:
        """Whole Unix seconds as floats, NaN where missing or unreadable."""
        seconds = self._seconds(values)
        earliest = _EARLIEST_YEAR if self.numbers == "calendar" else _EARLIEST
        return np.where((seconds >= earliest) & (seconds < _LATEST), seconds, np.nan)

    def _seconds(self, values: pa.Array) -> np.ndarray:
        if pa.types.is_date(values.type):
            values = values.cast(pa.timestamp("s"))
        if pa.types.is_timestamp(values.type):
            per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[values.type.unit]
            ticks = values.cast(pa.int64()).fill_null(_EARLIEST * per_second - 1).to_numpy()
            seconds = (ticks // per_second).astype(float)
            return seconds if values.type.tz else self._from_local(seconds)
        if self.numbers == "calendar":
            return floats(on_distinct(self._from_calendar, values))
        if self.numbers != "compact":
            for kind in (pa.int64(), pa.float64()):
                if (numbers := try_cast(values, kind)) is not None:
                    return self._from_numbers(numbers)
        text = to_text(values)
        if may_hold(text, b"]"):  # Java names the zone after its offset
            text = pc.replace_substring_regex(text, r"(Z|[-+][\d:]+)\[[^]]*\]$", r"\1")
        for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.timestamp("ns", "UTC")):
            if (times := try_cast(text, kind)) is not None:
                return self._seconds(times)
        return floats(on_distinct(self._from_distinct, text))

    def _from_calendar(self, text: pa.Array) -> pa.Array:
        text = pc.replace_substring_regex(present(to_ids(text)), r"^(\d{4})(\d\d)$", r"\1-\2")
        text = pc.replace_substring_regex(text, r"^\d{4}$", r"\0-01")
        days = (_parse_day(date, None) if date else None for date in text.tolist())
        return pc.multiply(pa.array(days, pa.float64()), DAY)

    def _from_distinct(self, text: pa.Array) -> pa.Array:
        for shape, layout in _MACHINE_LAYOUTS.items():
            if pc.match_substring_regex(text[:1], shape).true_count:
                times = pc.strptime(text, layout, "s", error_is_null=True)
                if not times.null_count:
                    return times.cast(pa.int64())
        return pa.array(self._from_text(text))

    def _from_numbers(self, numbers: pa.Array) -> np.ndarray:
        values = floats(numbers)
        if self.numbers == "spreadsheet":
            return self._from_local(np.round((values - _SPREADSHEET_1970) * DAY))
        if (small := values < _EARLIEST_UNIX).any():
            values = np.where(small, np.nan, values)
        if not (values >= 1e11).any():
            return np.floor(values)
        # From 1973 on, each unit has its own range of sizes.
        per_second = 1000 ** np.searchsorted([1e11, 1e14, 1e17], values, "right")
        if pa.types.is_integer(numbers.type):  # too many digits for a float
            exact = numbers.fill_null(0).to_numpy() // per_second
            return np.where(np.isnan(values), np.nan, exact)
        return np.floor(values / per_second)

    def _from_text(self, text: pa.Array) -> np.ndarray:
        if pc.string_is_ascii(text).false_count:
            text = pc.utf8_normalize(text, "NFKC")
        text = pc.ascii_trim(text, " \t[]")
        numbers = plain_numbers(pc.replace_substring(text, ",", "."))
        dates, time_of_day, offset = self._split(text)
        days = on_distinct(lambda d: pa.array(map(self._day, d.tolist()), pa.float64()), dates)
        local = floats(days) * DAY + time_of_day
        seconds = np.where(np.isnan(offset), self._from_local(local), local - offset)
        if self.numbers == "compact":
            return seconds
        return np.where(np.isnan(numbers), seconds, self._from_numbers(pa.array(numbers)))

    def _split(self, text: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The date of each text, its seconds since midnight, and any offset from UTC."""
        if pc.match_substring(text, ":").false_count:
            spelled = text
            for pattern, replacement in _WITHOUT_COLONS:
                spelled = pc.replace_substring_regex(spelled, pattern, replacement)
            text = pc.if_else(pc.match_substring(text, ":"), text, spelled)
        found = pc.extract_regex(text, _CLOCK)
        part = dict(zip([field.name for field in found.type], found.flatten(), strict=True))
        hour, minute, second, hours, minutes = (
            np.nan_to_num(floats(pc.if_else(pc.equal(part[name], ""), None, part[name])))
            for name in ("hour", "minute", "second", "hours", "minutes")
        )
        half, zone = pc.ascii_upper(part["half"]), pc.ascii_upper(part["zone"])
        hour = np.where(_among(half, "A", "P"), hour % 12 + 12 * _among(half, "P"), hour)
        time_of_day = hour * 3600 + minute * 60 + second
        time_of_day[(time_of_day > DAY) | (minute > 59) | (second > 60)] = np.nan
        offset = (hours * 3600 + minutes * 60) * np.where(_among(part["sign"], "-"), -1, 1)
        known = _among(part["sign"], "+", "-") | _among(zone, "Z", "UTC", "GMT", "UT")
        if not self.timezone and (named := zone.filter(~known & ~_among(zone, "")).drop_null()):
            raise InputError(
                f"the times in {self.column} end in {named[0]}, and such names are not unique: "
                "name the zone with --timezone, as in America/Chicago"
            )
        dates = pc.binary_join_element_wise(part["before"], part["after"], " ")
        return pc.coalesce(dates, text), time_of_day, np.where(known, offset, np.nan)

    def _day(self, text: str) -> int | None:
        text = text.strip(" ,@")
        if (day := _parse_day(text, self.date_order)) is None and (orders := _orders(text)):
            raise InputError(
                f"a date in {self.column} "
                + (f"is not {self.date_order}" if self.date_order else "could be read in two ways")
                + ": write all dates alike, and name their order with --date-order "
                + " or ".join(orders)
            )
        return day

    def _from_local(self, seconds: np.ndarray) -> np.ndarray:
        if self.timezone is None or self.timezone == "UTC":
            return seconds
        known = (seconds >= _EARLIEST) & (seconds < _LATEST)
        # Arrow has a zone database of its own, which may not be the one that --since goes by.
        # Clocks change only at quarter hours.
        quarters = pa.array(np.where(known, seconds, 0) // 900 * 900).dictionary_encode()
        zone, start = zoneinfo.ZoneInfo(self.timezone), datetime.datetime(1970, 1, 1)
        moments = (start + datetime.timedelta(seconds=at) for at in quarters.dictionary.tolist())
        offsets = np.array(list(map(zone.utcoffset, moments)), "m8[s]").astype(float)
        return np.where(known, seconds - offsets[quarters.indices.to_numpy()], np.nan)

    def needs_zone(self, values: pa.Array) -> bool:
        """Whether any of the times is local, rather than a Unix time or one with an offset."""
        east, west = (replace(self, timezone=f"Etc/GMT{sign}1").seconds(values) for sign in "-+")
        return bool((east < west).any())

    def possible_orders(self, samples: Iterable[pa.Array]) -> list[str]:
        """The orders of day, month and year that fit, reading on only until one is left."""
        possible: list[str] = []
        dates: set[str] = set()
        for values in samples:
            text = to_text(values)
            found = pc.extract_regex(text, r"^\s*(?P<date>(?:\d\d?[./ -]\s?){2}\d{2,4})\b")
            for date in pc.unique(found.flatten()[0].drop_null()).tolist():
                orders = _orders(date)
                possible = [order for order in possible if order in orders] or possible or orders
                dates.add(date)
            # Nearly any 25-03-14 could start with its year, but read wrongly a log spans decades.
            spans = {order: _span(dates, order) for order in possible}
            if spans.get("ymd", 0) > min(spans.values(), default=0):
                possible.remove("ymd")
            if len(possible) == 1:
                break
        return possible


def kind_of_numbers(sample: pa.Array, column: str) -> str:
    """What a number means in a column of times, judged by the values that are present."""
    if pc.match_substring_regex(sample, ROUNDED).true_count:
        raise InputError(
            f"a spreadsheet has rounded the times in {column} to forms like 1.7E+09: "
            "export them again, or pass --time-column none"
        )
    if mostly_match(sample, _COMPACT):
        return "compact"
    numbers = plain_numbers(pc.replace_substring(sample, ",", "."))
    numbers = numbers[~np.isnan(numbers)]
    first, last = _SPREADSHEET_DAYS
    return (
        "spreadsheet" if len(numbers) and first <= numbers.min() <= numbers.max() < last else "unix"
    )


def are_small_numbers(sample: pa.Array) -> bool:
    """Whether most values, zeros aside, are numbers too small to be Unix times."""
    numbers = plain_numbers(pc.replace_substring(sample, ",", "."))
    small = numbers[numbers != 0] < _EARLIEST_UNIX
    return bool(2 * small.sum() > len(small))


def placeholders(seconds: np.ndarray) -> np.ndarray:
    """Where the time is zero as some zone writes it, unless the times do go back that far."""
    early = seconds < _EARLIEST_UNIX
    if early.any() and abs(seconds[early]).max() < DAY:
        return early & ((seconds >= _EARLIEST_UNIX).any() or np.ptp(seconds[early]) == 0)
    return np.zeros_like(early)


def _among(values: pa.Array, *choices: str) -> np.ndarray:
    return pc.is_in(values, pa.array(choices)).to_numpy(zero_copy_only=False)


def _orders(text: str) -> list[str]:
    if not _SHORT_FIRST.fullmatch(text):
        return []
    orders = ["dmy", "mdy"] + ["ymd"] * bool(_TWO_DIGITS_EACH.fullmatch(text))
    return [order for order in orders if _parse_day(text, order) is not None]


def _span(dates: Iterable[str], order: str) -> int:
    days = [day for date in dates if (day := _parse_day(date, order)) is not None]
    return max(days) - min(days)


@functools.lru_cache(maxsize=1 << 14)
def _parse_day(text: str, order: str | None) -> int | None:
    """Days since 1970."""
    try:
        if match := _YEAR_FIRST.fullmatch(text):
            date = datetime.date(*[*map(int, filter(None, match.groups())), 1][:3])
        elif match := _SHORT_FIRST.fullmatch(text):
            if order is None:
                return None
            year, month, day = (int(match[order.index(part) + 1]) for part in "ymd")
            date = datetime.date(year + (year < 70) * 100 + (year < 100) * 1900, month, day)
        elif len(text) < 50 and re.search("[A-Za-z]{3}", text):
            # A missing year would be taken from the default, and is then out of range.
            date = parser.parse(text, default=datetime.datetime(4, 1, 1), ignoretz=True).date()
        else:
            return None
    except ValueError, OverflowError:
        return None
    return (date - datetime.date(1970, 1, 1)).days
