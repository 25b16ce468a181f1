"""How to read an input."""

import codecs
import datetime
import os
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from copy import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal, TypedDict, Unpack

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, check_keywords, keywords_of

_MIDNIGHT = datetime.time()
# Names are matched without their punctuation, so "lat>" would be taken for "lat".
_CONDITION = re.compile(r"(?s)\s*([^=]*[^=\s!<>~^$*|≠≤≥])\s*(!?)=(.*)")
_OFFSET = re.compile(r"(?i)(?:UTC|GMT)? ?([-+])([01]?\d)(?::?00)?")


type Time = str | float | datetime.date


def _column(holds: str) -> Option:
    return Option(f"The column of {holds}.", "NAME")


class ReadKeywords(TypedDict, total=False):
    """Whatever is left out is found from the input."""

    since: Annotated[Time | None, Option("Only rows from this date or time on.", "TIME")]
    until: Annotated[Time | None, Option("Only rows before this date or time.", "TIME")]
    where: Annotated[
        str | Sequence[str] | Mapping[str, Any],
        Option(
            "Only rows with this value, or with != without it. Give several values or columns.",
            "COLUMN=VALUE",
            (),
        ),
    ]
    geoip: Annotated[
        StrPath | Sequence[StrPath] | None,
        Option("Locate IP addresses with this file, or several.", "DATABASE.mmdb", ()),
    ]
    totals: Annotated[Any, Option("Every place's total, for a table of counts.", "FILE")]
    text_column: Annotated[
        str | None, _column("queries or texts. Columns go by their usual names; 'none' ignores one")
    ]
    url_column: Annotated[str | None, _column("URLs that hold the query")]
    query_parameter: Annotated[str | None, Option("The URL parameter with the query.", "NAME")]
    lat_column: Annotated[str | None, _column("latitudes")]
    lon_column: Annotated[str | None, _column("longitudes")]
    point_column: Annotated[str | None, _column("points: WKT, WKB, GeoJSON or pairs")]
    point_order: Annotated[Literal["lat,lon", "lon,lat"] | None, Option("The order of a pair.")]
    ip_column: Annotated[str | None, _column("IP addresses")]
    city_column: Annotated[str | None, _column("city names")]
    state_column: Annotated[str | None, _column("state names or codes")]
    country_column: Annotated[str | None, _column("country names or codes")]
    area_column: Annotated[
        str | None, _column("areas: names or ids of a built-in kind, or of --areas")
    ]
    areas: Annotated[
        Any, Option("Your own areas: polygons, or a table of ids and positions.", "FILE")
    ]
    time_column: Annotated[str | None, _column("times")]
    user_column: Annotated[str | None, _column("user ids")]
    count_column: Annotated[str | None, _column("counts, which weight the rows")]
    total_column: Annotated[str | None, _column("totals, in a table of counts")]
    timezone: Annotated[str | None, Option("Of times with no offset.", "ZONE", by_default="UTC")]
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option("For dates like 01/02/2024.")]
    decimal: Annotated[Literal[".", ","] | None, Option("The decimal mark, for counts like 1,234.")]
    encoding: Annotated[str | None, Option("The text's encoding.", "NAME", by_default="UTF-8")]
    format: Annotated[
        Literal["csv", "json", "parquet", "xlsx", "access-log", "text"] | None,
        Option("Override the detected format."),
    ]
    sheet: Annotated[str | None, Option("The sheet of a workbook.", "NAME")]
    keep_imprecise: Annotated[
        bool, Option("Keep rows at a placeholder, or located only to a country.", default=False)
    ]
    keep_crawlers: Annotated[bool, Option("Keep crawlers' requests.", default=False)]
    skip_unreadable: Annotated[
        bool, Option("Go on past files that are damaged or lack a column.", default=False)
    ]
    max_skipped: Annotated[
        float, Option("Fail if more of the rows are unusable.", "SHARE", 0.5, within=(0, 1))
    ]


class ReadOptions(SimpleNamespace):
    """The `ReadKeywords`, checked, as attributes."""

    def __init__(self, **keywords: Unpack[ReadKeywords]) -> None:
        check_keywords(ReadKeywords, dict(keywords))
        defaults = {name: one.option.default for name, one in keywords_of(ReadKeywords).items()}
        super().__init__(defaults | dict(keywords))
        self.geoip: Any
        self.geoip = (
            (self.geoip,) if isinstance(self.geoip, str | os.PathLike) else tuple(self.geoip or ())
        )
        self.timezone: str | None
        if offset := _OFFSET.fullmatch(self.timezone or ""):
            # These names have their signs the other way round.
            name = f"Etc/GMT{'+' if offset[1] == '-' else '-'}{int(offset[2])}"
            self.timezone = name
        try:
            zoneinfo.ZoneInfo(self.timezone) if self.timezone else None
        except KeyError, ValueError, OSError:
            raise InputError(
                f"unknown time zone {self.timezone}: use a name such as America/New_York"
            ) from None
        try:
            codecs.decode(b"", self.encoding or "utf-8") + ""
        except LookupError, TypeError:
            raise InputError(
                f"unknown encoding {self.encoding}: use a name such as cp1252 or utf-16"
            ) from None
        self.time_range()
        self.conditions()

    def from_any_folder(self) -> ReadOptions:
        """With whole paths, as a cluster's workers have other working folders."""

        def whole(path: Any) -> Any:
            if isinstance(path, list | tuple):
                return list(map(whole, path))
            return (
                Path(path).expanduser().absolute() if isinstance(path, str | os.PathLike) else path
            )

        return replace(
            self, **{name: whole(getattr(self, name)) for name in ("geoip", "totals", "areas")}
        )

    def named_columns(self) -> dict[str, str]:
        """The columns that the user chose, by role."""
        given = ((key, name) for key, name in vars(self).items() if isinstance(name, str))
        return {key.removesuffix("_column"): name for key, name in given if key.endswith("_column")}

    def time_range(self) -> tuple[int | None, int | None]:
        """`since` (inclusive) and `until` (exclusive) in Unix seconds."""
        since, until = self._instant("since"), self._instant("until")
        if since is not None and until is not None and since >= until:
            raise InputError(f"--since {self.since} must be earlier than --until {self.until}")
        return since, until

    def for_whole_days(self, holder: str) -> ReadOptions:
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
        """The columns of `where` with their allowed values. A row must match in every column."""
        return {name: values for name, values in self._where().items() if name[-1] != "!"}

    def exclusions(self) -> dict[str, list[str]]:
        """The columns of `where` with the values that `!=` rules out."""
        return {name[:-1]: values for name, values in self._where().items() if name[-1] == "!"}

    def _where(self) -> dict[str, list[str]]:
        """The values by column, with the "!" of a negation at the end of the column's name."""
        conditions = [self.where] if isinstance(self.where, str) else self.where
        if isinstance(conditions, Mapping):
            conditions = [
                f"{column}={one}"
                for column, value in conditions.items()
                for one in (value if isinstance(value, list | tuple | set) else [value])
            ]
        found: dict[str, list[str]] = {}
        for condition in conditions:
            match = _CONDITION.fullmatch(condition)
            if not match or (match[3].startswith("=") and not isinstance(self.where, Mapping)):
                raise InputError(
                    f"--where {condition} is not understood, as the only operators are = and !=: "
                    "write COLUMN=VALUE or COLUMN!=VALUE, once for each value"
                )
            found.setdefault(match[1] + match[2], []).append(match[3].strip())
        return found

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
