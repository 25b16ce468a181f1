"""The part that each column of one file plays."""

import dataclasses
import enum
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow.compute as pc

from spatialfocus.errors import InputError
from spatialfocus.reading.columns import (
    DOCUMENT_NAMES,
    USUAL_NAMES,
    Columns,
    column_key,
    identifies_users,
    unit_of,
)
from spatialfocus.reading.positions import Positions
from spatialfocus.reading.repetition import refuse_grouped_rows, stand_in_ids
from spatialfocus.reading.times import Clock, are_small_numbers, kind_of_numbers
from spatialfocus.reading.urls import search_parameters
from spatialfocus.reading.values import decimal_mark, present

ALL_COLUMNS = "*"
_DATE = r"^(\d{8}|\d{1,4}[./-]\w{1,3}[./-]\d{1,4})$"
_ORDERS = {"dmy": "day/month", "mdy": "month/day", "ymd": "year/month/day"}
_OTHER_ZONE = (
    r"(?!(?:GMT|UTC?)$)[A-Z]{1,4}T|(?:GMT|UTC) ?[-+−]0?[1-9].*|[A-Z][a-z]+/\w\w\w.*"
    r"|(?i:eastern|central|mountain|pacific).*"
)
_TWEET_TEXTS = ("extended_tweet.full_text", "note_tweet.text", "full_text", "text")


class Purpose(enum.Enum):
    QUERIES = enum.auto()  # a log or a table of counts
    TOTALS = enum.auto()  # places and their totals
    EXAMPLES = enum.auto()  # documents with positions
    DOCUMENTS = enum.auto()  # documents alone, every one of them


@dataclass
class Layout:
    """The query is in the first filled one of `texts`, in `url`, or in `events`."""

    texts: list[str] = field(default_factory=list)
    url: str | None = None
    parameters: tuple[str, ...] = ()
    body: str | None = None
    events: str | None = None
    tweets: bool = False
    agent: str | None = None
    positions: Positions | None = None
    time: str | None = None
    time_of_day: str | None = None
    dates_only: bool = False
    clock: Clock | None = None
    period: tuple[int | None, int | None] = (None, None)
    users: list[str] = field(default_factory=list)
    stand_in_ids: tuple[str, ...] = ()
    count: str | None = None
    total: str | None = None
    decimal: str | None = None
    is_table: bool = False
    keep: dict[str, str] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def find(cls, columns: Columns, purpose: Purpose, keep: Mapping[str, bool]) -> "Layout":
        """`keep` has the further columns to carry along, and whether each is required."""
        layout, options = cls(), columns.options
        if purpose != Purpose.TOTALS:
            layout._find_text(columns, purpose)
        if purpose != Purpose.DOCUMENTS:
            layout.positions = Positions.find(columns)
            layout.agent = None if options.keep_crawlers else columns.find("agent")
        filtered = options.since is not None or options.until is not None
        if filtered or purpose in (Purpose.QUERIES, Purpose.TOTALS):
            layout._find_time(columns)
        if filtered and not layout.time and purpose != Purpose.TOTALS:
            raise columns.missing("time column", "--since and --until need one (--time-column)")
        if purpose in (Purpose.QUERIES, Purpose.EXAMPLES):
            layout._find_users(columns)
        if purpose != Purpose.DOCUMENTS:
            layout._find_counts(columns, purpose)
        layout._find_others(columns, purpose, keep)
        if purpose == Purpose.QUERIES and not layout.is_table:
            layout._check_repetition(columns)
        return layout

    def _find_text(self, columns: Columns, purpose: Purpose) -> None:
        named = columns.is_named("text")
        if columns.are_tweets and not named:
            self.texts, self.tweets = [name for name in _TWEET_TEXTS if name in columns], True
        elif "event_params" in columns and not named and not columns.named("search_term"):
            self.events = "event_params"
        elif named or not (columns.is_named("url") or columns.options.query_parameter):
            preferred = () if purpose == Purpose.QUERIES else DOCUMENT_NAMES
            self.texts = list(filter(None, [columns.find("text", preferred=preferred)]))
        if self.texts or self.events:
            return
        self.url = columns.find("url")
        if self.url:
            self.body = columns.named("query_body")
            parameter = columns.options.query_parameter
            self.parameters = (
                (parameter,) if parameter else search_parameters(columns.sample(self.url))
            )
        else:
            usual = "query" if purpose == Purpose.QUERIES else "text"
            plain = ", or pass --format text" if purpose == Purpose.DOCUMENTS else ""
            raise columns.missing(f"{usual} column", f"name it with --text-column{plain}")

    def _find_time(self, columns: Columns, besides: Sequence[str] = ()) -> None:
        if not (first_choice := columns.find("time", besides)):
            return
        name, options = first_choice, columns.options
        date = next(filter(None, map(columns.named, ("date", "event_date", "day"))), None)
        parts = filter(None, map(columns.named, ("time", "hour")))
        clock = next((part for part in parts if _is_time_of_day(columns, part)), None)
        if date and clock and name in (date, clock):
            name, self.time_of_day = date, clock
        elif name == date and not columns.is_named("time"):
            name = columns.named("hour") or name
        sample = present(columns.sample(name)).drop_null()
        if not len(sample) and not columns.is_named("time") and self._is_empty(columns, name):
            return
        where = f"{name} of {columns.source}"
        small = column_key(name) in ("day", "hour") and _all_match(sample, r"^\d{1,3}$")
        if name == clock or small:
            raise InputError(
                f"{where} holds values like {sample[0]}, without a date: "
                "name another column with --time-column, or pass --time-column none"
            )
        numbers = kind_of_numbers(sample, where)
        if numbers == "unix" and are_small_numbers(sample):
            besides = [*besides, first_choice]
            if not columns.is_named("time") and columns.find("time", besides):
                return self._find_time(columns, besides)
            raise InputError(
                f"{where} holds numbers like {sample[0]}, which as Unix times would be before "
                "1973: write dates like 2024-03-15 or 2024-03, name another column with "
                "--time-column, or pass --time-column none"
            )
        self.time = name
        self.dates_only = not self.time_of_day and _all_match(sample, _DATE)
        if self.dates_only:
            options = options.for_whole_days(where)
        self.period = options.time_range()
        self.clock = Clock(where, options.timezone, options.date_order, numbers)
        if not options.date_order:
            orders = self.clock.possible_orders([sample])
            if len(orders) > 1 and columns.file.rereadable and name in columns.file.columns:
                pieces = columns.file.pieces([name])
                orders = self.clock.possible_orders(piece().columns[name] for piece in pieces)
            if len(orders) > 1:
                raise InputError(
                    f"dates like {sample[0]} in {where} could be "
                    f"{' or '.join(_ORDERS[order] for order in orders)}: pass "
                    + " or ".join(f"--date-order {order}" for order in orders)
                )
            self.clock = dataclasses.replace(self.clock, date_order=next(iter(orders), None))
        zone = unit_of(self.time_of_day or name)
        unsaid = not (options.timezone or self.dates_only) and re.fullmatch(_OTHER_ZONE, zone)
        if unsaid and self.clock.needs_zone(sample):
            raise InputError(
                f"the times in {where} are in {zone}: name that zone with --timezone, "
                "as in America/Chicago"
            )

    @staticmethod
    def _is_empty(columns: Columns, name: str) -> bool:
        if not columns.file.rereadable or name in columns.constants:
            return False
        pieces = columns.file.pieces([name])
        return not any(len(present(piece().columns[name]).drop_null()) for piece in pieces)

    def _find_users(self, columns: Columns) -> None:
        if columns.options.user_column == "none":
            return
        user, ip = columns.find("user"), columns.find("ip")
        users = [user, ip]
        if not columns.is_named("user"):
            # Google Analytics has a user_id only for those who signed in.
            user = columns.named("user_pseudo_id") or user
            others = [c for c in columns.names if column_key(c) in USUAL_NAMES["user"]]
            # One person has more sessions than addresses.
            users = [user, *others, columns.find("device"), ip or columns.find("session")]
        self.users = list(dict.fromkeys(filter(None, users)))

    def _find_counts(self, columns: Columns, purpose: Purpose) -> None:
        options = columns.options
        self.count = columns.find("count")
        if purpose == Purpose.TOTALS:
            self.count, self.total = None, columns.find("total") or self.count
            if not self.total:
                raise columns.missing("total column", "give each place's number of queries")
        elif purpose == Purpose.QUERIES:
            total = columns.find("total")
            terms = [column_key(name) for name in self.texts] == ["term"]
            asked = options.totals is not None or columns.is_named("total")
            self.is_table = asked or bool(self.count and (total or terms) and not self.users)
            if self.is_table and not self.count:
                raise columns.missing("count column", "a table of counts needs --count-column")
            if self.is_table:
                self.total, self.users = total, []
        if amounts := list(filter(None, [self.count, self.total])):
            assert self.positions
            coordinates = filter(None, [self.positions.lat, self.positions.lon])
            self.decimal = options.decimal or decimal_mark(
                map(columns.sample, coordinates),
                map(columns.sample, amounts),
                columns.file.delimiter,
            )

    def _check_repetition(self, columns: Columns) -> None:
        roles = self.roles()
        what, where = roles["text"], roles["position"]
        if self.users:
            self.stand_in_ids = stand_in_ids(columns, self.users[0], [what, where])
        elif not self.count and columns.options.count_column is None:
            refuse_grouped_rows(columns, [what, where, roles.get("time", [])])

    def _find_others(self, columns: Columns, purpose: Purpose, keep: Mapping[str, bool]) -> None:
        for name, required in keep.items():
            if name == ALL_COLUMNS:
                self.keep |= {column: column for column in columns.file.columns if column}
            elif required or columns.named(name):
                periods = " (only fit divides by month or day)" * (name in ("month", "day"))
                self.keep[name] = columns.require(name, f"its spelling{periods}")
        if purpose == Purpose.QUERIES:
            for name, column in self.keep.items():
                if column in (*self.users, columns.find("ip")) or identifies_users(column):
                    raise InputError(
                        f"{name} identifies users, so it cannot be kept in counts or results: "
                        "choose another column, or pick rows out with --where"
                    )
        for name, values in columns.options.conditions().items():
            if columns.named(name) or purpose != Purpose.TOTALS:
                self.where[columns.require(name, "--where")] = values

    def roles(self) -> dict[str, list[str]]:
        """The columns in use, by what they are used for."""
        roles: dict[str, Sequence[str | None]] = {
            "text": [*self.texts, self.url, self.body, self.events],
            "position": self.positions.columns() if self.positions else [],
            "time": [self.time, self.time_of_day],
            "user": self.users,
            "count": [self.count],
            "total": [self.total],
            "user agent": [self.agent],
            "other": [*self.keep.values(), *self.where],
        }
        return {role: list(filter(None, names)) for role, names in roles.items() if any(names)}

    def used_columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.roles().values() for name in names))


def _is_time_of_day(columns: Columns, name: str) -> bool:
    sample = present(columns.sample(name)).drop_null()
    hours = r"|^[012]?\d$" if column_key(name) == "hour" else ""
    return _all_match(sample, r"^\d\d?:\d\d" + hours)


def _all_match(sample: object, pattern: str) -> bool:
    matches = pc.match_substring_regex(sample, pattern)
    return matches.true_count > 9 * matches.false_count
