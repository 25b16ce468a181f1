"""The account of what became of each row."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, warn

NOT_SELECTED = "left out by --where"
OUT_OF_PERIOD = "outside --since and --until"
NOT_A_SEARCH = "not a search"
CRAWLER = "from a crawler"
NOT_GEOTAGGED = "not geotagged"
ZERO_COUNT = "count of zero"
SUBTOTAL = "subtotal of other rows"
# A sound log is full of these, so they do not make it unusable.
ROUTINE = (NOT_SELECTED, OUT_OF_PERIOD, NOT_A_SEARCH, CRAWLER, NOT_GEOTAGGED, ZERO_COUNT, SUBTOTAL)

MALFORMED = "malformed line"
EMPTY_QUERY = "empty query"
NOT_UTF8 = "query not percent-encoded as UTF-8"
LONG_QUERY = "query too long"
NO_POSITION = "missing or unreadable position"
OUT_OF_RANGE = "coordinates out of range"
PLACEHOLDER = "placeholder position"
IMPRECISE = "located only to a country or state"
UNKNOWN_ADDRESS = "address not in the IP database"
UNKNOWN_PLACE = "unknown place name"
AMBIGUOUS_PLACE = "ambiguous place name"
BAD_TIME = "missing or unreadable time"
PLACEHOLDER_TIME = "placeholder time of 1970-01-01"
BAD_COUNT = "missing, negative or unreadable count"

ASSUMED_PLACE = "names taken as by far the largest place so called"
_NAMES_SHOWN = 5
_ADVICE = {
    NOT_A_SEARCH: ". If the query is in a URL, name its parameter with --query-parameter",
    BAD_TIME: ". Name another column with --time-column, or pass --time-column none",
    IMPRECISE: ". To use such rows, pass --keep-imprecise",
    PLACEHOLDER: ". To use such rows, pass --keep-imprecise",
    OUT_OF_RANGE: ". Positions must be degrees, within ±90 and ±180 rather than 0 to 360",
    AMBIGUOUS_PLACE: ". Add a state or country column",
    UNKNOWN_ADDRESS: ". Behind a proxy, name the visitor's address with --ip-column",
}


@dataclass
class Report:
    """Rows kept, rows skipped by cause, and rows by cause and place name. Reports add up."""

    kept: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    names: Counter[tuple[str, str]] = field(default_factory=Counter)
    matches: Counter[str] = field(default_factory=Counter)  # batches that meet each --where
    first: dict[str, str] = field(default_factory=dict)  # an example of each cause

    def add(self, other: Report) -> None:
        self.kept += other.kept
        self.skipped.update(other.skipped)
        self.names.update(other.names)
        self.matches.update(other.matches)
        self.first = other.first | self.first

    def examples(self, cause: str, min_rows: int = 1) -> str:
        """The first example of a cause, or the commonest place names behind it."""
        # An unreadable value is one row's, and in a shifted row it could be a user's id.
        if cause in self.first and (cause == MALFORMED or min_rows == 1):
            return self.first[cause]
        named = self.names.most_common()
        rows = [(name, n) for (why, name), n in named if why == cause and n >= min_rows]
        shown = [f"{name}: {n:,}" for name, n in rows[:_NAMES_SHOWN]]
        more = [f"{len(rows) - len(shown):,} more names"] if len(rows) > len(shown) else []
        return "; ".join(shown + more)

    def check(self, name: str, max_skipped: float) -> None:
        """Raise if nothing was kept or too much was unusable, and say what was skipped."""
        routine = [cause for cause in self.skipped if cause in ROUTINE]
        faults = [cause for cause in self.skipped if cause not in ROUTINE]
        unusable = sum(self.skipped[cause] for cause in faults)
        judged = self.kept + self.skipped[OUT_OF_PERIOD] + unusable
        if not self.kept and not self.skipped:
            raise InputError(f"{name} has no rows")
        if unmatched := [condition for condition, rows in self.matches.items() if not rows]:
            warn(f"no row of {name} has {' or '.join(unmatched)}: check --where")
        if not self.kept:
            advice = _ADVICE.get(self.skipped.most_common(1)[0][0], "")
            raise InputError(f"no row of {name} is left: {self._listing(self.skipped)}{advice}")
        if unusable > max_skipped * judged:
            advice = _ADVICE.get(max(faults, key=self.skipped.__getitem__), "")
            raise InputError(
                f"{unusable:,} of {judged:,} rows of {name} are unusable: {self._listing(faults)}"
                f"{advice}. See spatialfocus inspect, or pass --max-skipped 1 to use the rest"
            )
        if routine:
            note(f"left out of {name}: {self._listing(routine)}")
        if faults:
            warn(f"skipped {unusable:,} of {judged:,} rows of {name}: {self._listing(faults)}")
        if assumed := self.examples(ASSUMED_PLACE):
            warn(f"{ASSUMED_PLACE}: {assumed}")

    def _listing(self, causes: Iterable[str]) -> str:
        return "; ".join(
            f"{self.skipped[cause]:,} {cause}" + (f" ({names})" if names else "")
            for cause in sorted(causes, key=lambda cause: (-self.skipped[cause], cause))
            for names in [self.examples(cause)]
        )


class RowFilter:
    """Marks the rows of one batch to be left out, each under the first cause that applies."""

    def __init__(self, rows: int, report: Report) -> None:
        self.alive = np.ones(rows, bool)
        self.report = report

    def drop(self, rows: np.ndarray | pa.Array, cause: str) -> None:
        if isinstance(rows, pa.Array):
            if not rows.true_count:
                return
            rows = rows.fill_null(False).to_numpy(zero_copy_only=False)
        if dropped := np.count_nonzero(rows & self.alive):
            self.report.skipped[cause] += int(dropped)
            self.alive &= ~rows
