"""How a log is counted. Counts remember this, so that later days and questions agree with it."""

import re
from dataclasses import dataclass, field
from typing import Any

from spatialfocus.counts.days import Calendar
from spatialfocus.places.grid import Grid
from spatialfocus.runtime.errors import InputError

UNITS = ("word", "phrase", "query")
_SMALLEST_MEMORY_LIMIT = 10**6
_TRAITS = {
    "has_user": "user column",
    "is_table": "table of counts",
    "is_index": "Google Trends index",
    "has_area": "column of areas",
    "dates_only": "date-only column",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    unit: str = "phrase"
    cell_size: float = 0.1
    keep: tuple[str, ...] = ()
    keep_contacts: bool = False
    keep_imprecise: bool = False
    aliases: dict[str, str] = field(default_factory=dict)
    # The rows that were counted, as columns and their allowed values, or after "!" the others.
    where: dict[str, list[str]] = field(default_factory=dict)
    # Set when only these terms, and single words, were counted. Such counts are never stored.
    only_terms: tuple[str, ...] | None = None
    is_table: bool = False
    # A table whose counts were made from an index, such as Google Trends gives. It has no users.
    is_index: bool = False
    has_area: bool = False
    has_time: bool = False
    dates_only: bool = False
    has_user: bool = False
    # Where days start at midnight. None is UTC.
    timezone: str | None = None
    # Positions that may be default points, whose rows are counted apart from their cell's others.
    piles: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise InputError(f"the unit must be one of {', '.join(UNITS)}, not {self.unit!r}")
        Grid(self.cell_size)
        if not all(isinstance(column, str) for column in self.keep):
            raise InputError("name one column, as text: to divide by two, join them into one")
        if "*" in self.keep:
            raise InputError("name each column to keep: every one adds to the size of the counts")
        distinct = {column.casefold(): column for column in self.keep}
        object.__setattr__(self, "keep", tuple(distinct.values()))
        object.__setattr__(self, "piles", tuple(map(tuple, self.piles)))

    @property
    def whole_queries(self) -> bool:
        """Whether the terms are whole queries. Named terms are words in a row, in any unit."""
        return self.unit == "query" and self.only_terms is None

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.timezone)

    @property
    def grid(self) -> Grid:
        return Grid(self.cell_size)


def as_flag(setting: str, value: Any) -> str:
    """A setting as the user would give it, for messages."""
    if setting in _TRAITS:
        return f"{'a' if value else 'no'} {_TRAITS[setting]}"
    flag = f"--{setting.replace('_', '-')}"
    if setting == "where":
        value = " ".join(f"{column}={one}" for column, values in value.items() for one in values)
    if isinstance(value, dict):
        return f"{flag} of {len(value)} spellings"
    if isinstance(value, tuple):
        value = ", ".join(value)
    return f"no {flag}" if not value else flag if value is True else f"{flag} {value}"


def parse_bytes(size: str | int) -> int:
    """A size such as "500MB" or "2 GiB", in bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if match:
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        count = int(float(match[1]) * (1024 if match[3] else 1000) ** power)
        if count >= _SMALLEST_MEMORY_LIMIT:
            return count
    raise InputError(f"the memory limit must be a size such as 500MB or 4GB, not {size!r}")
