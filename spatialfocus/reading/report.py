"""The account of what became of each row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spatialfocus.privacy import DEFAULT_MIN_USERS, may_quote
from spatialfocus.reading.swaps import Swaps
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note, warn

NOT_SELECTED = "left out by --where"
OUT_OF_PERIOD = "outside --since and --until"
NOT_A_SEARCH = "not a search"
CRAWLER = "from a crawler"
NOT_GEOTAGGED = "with no position"
OUTSIDE_AREAS = "outside --areas"
ZERO_COUNT = "count of zero"
SUBTOTAL = "subtotal of other rows"
# A sound log is full of these, so they do not make it unusable.
ROUTINE = (
    NOT_SELECTED,
    OUT_OF_PERIOD,
    NOT_A_SEARCH,
    CRAWLER,
    NOT_GEOTAGGED,
    OUTSIDE_AREAS,
    ZERO_COUNT,
    SUBTOTAL,
)

MALFORMED = "malformed line"
EMPTY_QUERY = "empty query"
NOT_UTF8 = "query not percent-encoded as UTF-8"
LONG_QUERY = "query too long"
NO_POSITION = "unreadable position"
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
_CELLS_SHOWN = 5
_CELLS_KEPT = 200  # for each cause and batch
_ADVICE = {
    NOT_A_SEARCH: ". If the query is in a URL, name its parameter with --query-parameter",
    BAD_TIME: ". Name another column with --time-column, or pass --time-column none",
    IMPRECISE: ". To use such rows, pass --keep-imprecise",
    PLACEHOLDER: ". To use such rows, pass --keep-imprecise",
    OUT_OF_RANGE: ". Positions must be degrees, within ±90 and ±180: "
    "if these are projected, as in metres, convert them to WGS 84",
    AMBIGUOUS_PLACE: ". Add a state or country column",
    UNKNOWN_ADDRESS: ". Behind a proxy, name the visitor's address with --ip-column",
}


def shape_of(cell: str) -> str:
    """What a message may show of any cell.

    >>> shape_of("pat1@example.org")
    'xxx#@xxxxxxx.xxx'
    """
    return re.sub(r"[^\W\d]", "x", re.sub(r"\d", "#", cell[:40]))


@dataclass
class Culprit:
    """The rows that have one troublesome cell, and who stands behind them."""

    rows: int = 0
    users: set[int] = field(default_factory=set)  # a few of their hashes
    amount: float = 0  # stands for users where the input has none

    def add(self, other: Culprit) -> None:
        self.rows += other.rows
        self.amount += other.amount
        if len(self.users) < DEFAULT_MIN_USERS:
            self.users |= other.users


@dataclass
class Report:
    """Rows kept, rows skipped by cause, and the cells behind some causes. Reports add up."""

    kept: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    culprits: dict[tuple[str, str], Culprit] = field(default_factory=dict)  # by cause and cell
    matches: Counter[str] = field(default_factory=Counter)  # batches that meet each --where
    first_malformed: str = ""
    swaps: Swaps = field(default_factory=Swaps)
    usual_parameters: int = 0  # rows with one, in a log taken to have none
    unreadable: dict[str, str] = field(default_factory=dict)  # files passed over, and why

    def add(self, other: Report) -> None:
        self.kept += other.kept
        self.skipped.update(other.skipped)
        self.matches.update(other.matches)
        self.swaps.add(other.swaps)
        self.usual_parameters += other.usual_parameters
        self.unreadable = other.unreadable | self.unreadable
        self.first_malformed = self.first_malformed or other.first_malformed
        for key, culprit in other.culprits.items():
            self.culprits.setdefault(key, Culprit()).add(culprit)

    def examples(self, cause: str) -> str:
        """The commonest cells behind a cause, or only their shape if they could give one away."""
        if cause == MALFORMED:
            return self.first_malformed
        cells = {cell: culprit for (why, cell), culprit in self.culprits.items() if why == cause}
        ranked = sorted(cells, key=lambda cell: -cells[cell].rows)
        quotable = [c for c in ranked if may_quote(c, int(len(cells[c].users) + cells[c].amount))]
        if ranked and not quotable:
            return (
                "too rare to show"
                if cause == ASSUMED_PLACE
                else f"shaped like {shape_of(ranked[0])!r}"
            )
        shown = [f"{repr(cell)[1:-1]}: {cells[cell].rows:,}" for cell in quotable[:_CELLS_SHOWN]]
        return "; ".join(shown + ["others"] * (len(ranked) > len(shown)))

    def check(self, name: str, max_skipped: float) -> None:
        """Raise if nothing was kept or too much was unusable, and say what was skipped."""
        routine = [cause for cause in self.skipped if cause in ROUTINE]
        faults = [cause for cause in self.skipped if cause not in ROUTINE]
        unusable = sum(self.skipped[cause] for cause in faults)
        judged = self.kept + self.skipped[OUT_OF_PERIOD] + unusable
        for file, reason in sorted(self.unreadable.items()):
            warn(f"passed over what could not be read of {file}: {reason}")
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
        self._blamed: list[tuple[str, Sequence[str], np.ndarray, np.ndarray]] = []

    def blame(self, cause: str, cells: Sequence[str], indices: np.ndarray) -> None:
        """Remember each row's cell, by its index or -1 for none, for the examples of a cause."""
        rows = np.flatnonzero(self.alive & (indices >= 0))
        self._blamed.append((cause, cells, rows, indices[rows]))

    def settle(
        self, users: np.ndarray | None, amounts: np.ndarray | None, *, is_public: bool
    ) -> None:
        """Report the blamed cells, now that it is known who stands behind each row."""
        for cause, cells, rows, indices in self._blamed:
            sizes = np.bincount(indices)
            for index in np.argsort(-sizes)[: min(np.count_nonzero(sizes), _CELLS_KEPT)]:
                own = rows[indices == index]
                culprit = Culprit(len(own))
                if is_public:
                    culprit.amount = DEFAULT_MIN_USERS
                elif users is not None:
                    culprit.users = set(np.unique(users[own])[:DEFAULT_MIN_USERS].tolist())
                else:
                    culprit.amount = len(own) if amounts is None else np.nansum(amounts[own])
                self.report.culprits.setdefault((cause, cells[index][:80]), Culprit()).add(culprit)

    def drop(self, rows: np.ndarray | pa.Array, cause: str) -> None:
        if isinstance(rows, pa.Array):
            if not rows.true_count:
                return
            rows = rows.fill_null(False).to_numpy(zero_copy_only=False)
        if dropped := np.count_nonzero(rows & self.alive):
            self.report.skipped[cause] += int(dropped)
            self.alive &= ~rows
