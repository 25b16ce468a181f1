"""How to read an input. Each field has the name of a command-line flag."""

import codecs
import datetime
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spatialfocus.errors import InputError
from spatialfocus.storage import StrPath

_MIDNIGHT = datetime.time()
_OFFSET = re.compile(r"(?i)(?:UTC|GMT)? ?([-+])([01]?\d)(?::?00)?")
_CHOICES = {
    "format": ("csv", "json", "parquet", "xlsx", "access-log", "text"),
    "date_order": ("dmy", "mdy", "ymd"),
    "point_order": ("lat,lon", "lon,lat"),
    "decimal": (".", ","),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is left as None is found from the input. A column called "none" is not used."""

    text_column: str | None = None
    url_column: str | None = None
    query_parameter: str | None = None
    lat_column: str | None = None
    lon_column: str | None = None
    point_column: str | None = None
    point_order: str | None = None
    ip_column: str | None = None
    city_column: str | None = None
    state_column: str | None = None
    country_column: str | None = None
    time_column: str | None = None
    user_column: str | None = None
    count_column: str | None = None
    total_column: str | None = None
    totals: Any = None
    geoip: StrPath | None = None
    timezone: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None
    keep_imprecise: bool = False
    keep_crawlers: bool = False
    max_skipped: float = 0.5
    since: str | float | datetime.date | None = None
    until: str | float | datetime.date | None = None
    where: str | Sequence[str] | Mapping[str, Any] = ()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} cannot be {value}: use {' or '.join(choices)}")
        if offset := _OFFSET.fullmatch(self.timezone or ""):
            # These names have their signs the other way round.
            name = f"Etc/GMT{'+' if offset[1] == '-' else '-'}{int(offset[2])}"
            object.__setattr__(self, "timezone", name)
        try:
            zoneinfo.ZoneInfo(self.timezone) if self.timezone else None
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"unknown time zone {self.timezone}: use a name such as America/New_York"
            ) from None
        try:
            codecs.decode(b"", self.encoding or "utf-8") + ""
        except (LookupError, TypeError):
            raise InputError(
                f"unknown encoding {self.encoding}: use a name such as cp1252 or utf-16"
            ) from None
        self.time_range()
        self.conditions()

    def time_range(self) -> tuple[int | None, int | None]:
        """`since` (inclusive) and `until` (exclusive) in Unix seconds."""
        since, until = self._instant("since"), self._instant("until")
        if since is not None and until is not None and since >= until:
            raise InputError(f"--since {self.since} must be earlier than --until {self.until}")
        return since, until

    def for_whole_days(self, holder: str) -> "ReadOptions":
        """The options for dates without times of day, which stay the same in every time zone."""
        days: dict[str, Any] = {}
        for name, end in zip(("since", "until"), self.time_range(), strict=True):
            if end is not None:
                moment = datetime.datetime.fromtimestamp(end, self._zone)
                if moment.time() != _MIDNIGHT:
                    raise InputError(
                        f"{holder} has dates without times of day: "
                        "give --since and --until whole days"
                    )
                days[name] = moment.date()
        return replace(self, timezone=None, **days)

    @property
    def _zone(self) -> datetime.tzinfo:
        return zoneinfo.ZoneInfo(self.timezone) if self.timezone else datetime.UTC

    def conditions(self) -> dict[str, list[str]]:
        """`where` as columns and their allowed values. A row must match in every column."""
        allowed: dict[str, list[str]] = {}
        if isinstance(self.where, Mapping):
            allowed = {
                column: list(map(str, value if isinstance(value, list | tuple | set) else [value]))
                for column, value in self.where.items()
            }
        else:
            for condition in [self.where] if isinstance(self.where, str) else self.where:
                column, equals, value = condition.partition("=")
                if not (column and equals) or value.startswith("="):
                    raise _not_an_equality(condition)
                allowed.setdefault(column.strip(), []).append(value.strip())
        for column, values in allowed.items():
            # Names are matched without their punctuation, so "device!" would mean "device".
            if column.endswith(tuple("!<>~^$*|≠≤≥")):
                raise _not_an_equality(f"{column}={','.join(values)}")
        return allowed

    def _instant(self, name: str) -> int | None:
        value = getattr(self, name)
        if value is None or isinstance(value, int | float):
            return value if value is None else int(value)
        text = str(value).strip().removesuffix(" UTC")
        if text.isdigit() and len(text) in (9, 10):
            return int(text)
        try:
            moment = datetime.datetime.fromisoformat(
                text + {4: "-01-01", 7: "-01"}.get(len(text), "")
            )
        except ValueError:
            raise InputError(
                f"--{name} {value} is not understood: write 2024-03-31 or 2024-03-31T18:00"
            ) from None
        return int(moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp())


def _not_an_equality(condition: str) -> InputError:
    return InputError(
        f"--where {condition} is not understood, as the only operator is a single =: "
        "write COLUMN=VALUE, once for each value to keep"
    )
