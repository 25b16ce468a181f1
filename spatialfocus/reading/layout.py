"""The part that each column of one file plays."""

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading import queries, report
from spatialfocus.reading.addresses import CLIENT
from spatialfocus.reading.columns import (
    DOCUMENT_NAMES,
    USUAL_NAMES,
    Columns,
    MissingColumn,
    column_key,
    identifies_users,
)
from spatialfocus.reading.limits import SAMPLE_ROWS
from spatialfocus.reading.positions import Positions
from spatialfocus.reading.queries import Decoder
from spatialfocus.reading.repetition import refuse_grouped_rows, stand_in_ids, subtotal_columns
from spatialfocus.reading.timing import Timing
from spatialfocus.reading.urls import from_urls, search_parameters
from spatialfocus.reading.values import ROUNDED, decimal_mark, mostly_match, to_text
from spatialfocus.runtime.errors import InputError

ALL_COLUMNS = "*"
_ESCAPED = r"%(?:20|[C-Fc-f][0-9A-Fa-f]%[89ABab])"


class Purpose(enum.Enum):
    QUERIES = enum.auto()  # a log or a table of counts
    TOTALS = enum.auto()  # places and their totals
    EXAMPLES = enum.auto()  # documents with positions
    LABELLED = enum.auto()  # documents, with positions if the input has them
    DOCUMENTS = enum.auto()  # documents alone, every one of them


@dataclass
class Layout:
    """The query is in the first of `texts` that gives one."""

    texts: dict[str, Decoder] = field(default_factory=dict)
    no_text: str = report.EMPTY_QUERY  # why a row would have none
    parameters: tuple[str, ...] = ()  # where the queries are in URLs
    path: str | None = None  # where those lack their paths
    agent: str | None = None
    positions: Positions | None = None
    timing: Timing | None = None
    addresses: list[str] = field(default_factory=list)  # what CLIENT is made of
    users: list[str] = field(default_factory=list)
    stand_in_ids: tuple[str, ...] = ()
    count: str | None = None
    total: str | None = None
    decimal: str | None = None
    subtotals: list[str] = field(default_factory=list)
    is_table: bool = False
    is_index: bool = False
    keep: dict[str, str] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)
    where_not: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def find(cls, columns: Columns, purpose: Purpose, keep: Mapping[str, bool]) -> Layout:
        """`keep` has the further columns to carry along, and whether each is required."""
        layout, options = cls(), columns.options
        if purpose != Purpose.TOTALS:
            layout._find_text(columns, purpose)
        if purpose != Purpose.DOCUMENTS:
            try:
                layout.positions = Positions.find(columns)
            except MissingColumn:
                if purpose != Purpose.LABELLED:
                    raise
            layout.agent = None if options.keep_crawlers else columns.find("agent")
        filtered = options.since is not None or options.until is not None
        if filtered or purpose in (Purpose.QUERIES, Purpose.TOTALS):
            layout.timing = Timing.find(columns)
        if filtered and not layout.timing and purpose != Purpose.TOTALS:
            raise columns.missing("time column", "--since and --until need one (--time-column)")
        if purpose in (Purpose.QUERIES, Purpose.EXAMPLES, Purpose.LABELLED):
            layout._find_users(columns)
        if purpose != Purpose.DOCUMENTS:
            layout._find_counts(columns, purpose)
        uses_client = CLIENT in [*layout.users, layout.positions and layout.positions.ip]
        layout.addresses = columns.addresses() if uses_client else []
        layout._find_others(columns, purpose, keep)
        if purpose == Purpose.QUERIES:
            layout._check_repetition(columns)
        return layout

    def _find_text(self, columns: Columns, purpose: Purpose) -> None:
        named, export, parameter = (
            columns.is_named("text"),
            columns.export,
            columns.options.query_parameter,
        )
        in_urls = not named and (columns.is_named("url") or parameter or columns.declared("url"))
        if not (named or in_urls):
            self.texts = {name: read for name, read in export.texts.items() if name in columns}
        if self.texts:
            self.no_text = export.no_text
        elif not in_urls and (
            name := columns.find(
                "text", preferred=() if purpose == Purpose.QUERIES else DOCUMENT_NAMES
            )
        ):
            is_escaped = purpose == Purpose.QUERIES and _is_escaped(columns.sample(name))
            self.texts = {name: queries.from_escaped if is_escaped else queries.as_written}
        elif name := columns.find("url"):
            self.parameters = (
                (parameter,)
                if parameter
                else search_parameters(columns.scan(name), columns.files.name)
            )
            self.texts = {name: functools.partial(from_urls, parameters=self.parameters)}
            self.no_text, self.path = report.NOT_A_SEARCH, columns.find("path")
        else:
            usual = "query" if purpose == Purpose.QUERIES else "text"
            plain = ", or pass --format text" if purpose == Purpose.DOCUMENTS else ""
            raise columns.missing(f"{usual} column", f"name it with --text-column{plain}")

    def _find_users(self, columns: Columns) -> None:
        if columns.options.user_column == "none":
            return
        user, client = columns.find("user"), CLIENT if columns.addresses() else None
        users = [user, client]
        if not columns.is_named("user"):
            others = [c for c in columns.names if column_key(c) in USUAL_NAMES["user"]]
            # One person has more sessions than addresses.
            users = [
                user,
                *columns.declared("user"),
                *others,
                columns.find("device"),
                client or columns.find("session"),
            ]
        users = [client if name in columns.addresses() else name for name in users]
        self.users = list(dict.fromkeys(filter(None, users)))
        self.addresses = columns.addresses()
        if all(map(columns.is_blank, self.roles().get("user", []))):
            self.users = []
        for name in self.roles().get("user", [])[:1]:
            if mostly_match(to_text(columns.first_rows([name])[name][:100]), ROUNDED):
                raise InputError(
                    f"a spreadsheet has rounded the ids in {name} of {columns.source} to forms "
                    "like 1.2E+11: export them again, or pass --user-column none"
                )

    def _find_counts(self, columns: Columns, purpose: Purpose) -> None:
        options = columns.options
        self.count = columns.find("count")
        if purpose == Purpose.TOTALS:
            self.count, self.total = (
                None,
                columns.find("total") or self.count or columns.named("population"),
            )
            if not self.total:
                raise columns.missing("total column", "give each place's number of queries")
        elif purpose == Purpose.QUERIES:
            total = columns.find("total")
            terms = [column_key(name) for name in self.texts] == ["term"]
            asked = options.totals is not None or columns.is_named("total")
            self.is_table = asked or bool(self.count and (total or terms) and not self.users)
            self.is_index = columns.file.is_index
            if self.is_index and options.totals is not None:
                raise InputError(f"{columns.source} is an index, which has no use for --totals")
            if self.is_table and not self.count:
                raise columns.missing("count column", "a table of counts needs --count-column")
            if self.is_table:
                self.total, self.users = total, []
        if amounts := list(filter(None, [self.count, self.total])):
            pair = self.positions and self.positions.coordinates
            coordinates = filter(None, [pair.lat, pair.lon] if pair else [])
            self.decimal = options.decimal or decimal_mark(
                map(columns.sample, coordinates),
                map(columns.sample, amounts),
                columns.file.delimiter,
            )

    def _check_repetition(self, columns: Columns) -> None:
        roles = self.roles()
        what, where = roles["text"], roles["position"]
        if self.count and not self.users:
            # The subtotals among a table's terms are its totals.
            used = [name for name in self.used_columns() if self.is_table or name not in what]
            self.subtotals = subtotal_columns(columns, self.count, self.decimal, used)
        elif self.users:
            self.stand_in_ids = stand_in_ids(columns, roles["user"][0], [what, where])
        elif columns.options.count_column is None:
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
                if column in (*self.users, *columns.addresses()) or identifies_users(column):
                    raise InputError(
                        f"{name} identifies users, so it cannot be kept in counts or results: "
                        "choose another column, or pick rows out with --where"
                    )
        self.where, self.where_not = (
            {
                columns.require(name, "--where"): values
                for name, values in conditions.items()
                if columns.named(name) or purpose != Purpose.TOTALS
            }
            for conditions in (columns.options.conditions(), columns.options.exclusions())
        )

    def roles(self) -> dict[str, list[str]]:
        """The columns in use, by what they are used for."""
        roles: dict[str, Sequence[str | None]] = {
            "text": [*self.texts, self.path],
            "position": self.positions.columns() if self.positions else [],
            "time": self.timing.columns if self.timing else [],
            "user": self.users,
            "count": [self.count],
            "total": [self.total],
            "user agent": [self.agent],
            "other": [*self.keep.values(), *self.where, *self.where_not, *self.subtotals],
        }
        return {
            role: [
                column
                for name in filter(None, names)
                for column in (self.addresses if name == CLIENT else [name])
            ]
            for role, names in roles.items()
            if any(names)
        }

    def used_columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.roles().values() for name in names))


def _is_escaped(sample: pa.Array) -> bool:
    """Whether queries are still written as they were in URLs."""
    texts = to_text(sample[:SAMPLE_ROWS])
    escapes, spaces = (pc.match_substring_regex(texts, pattern) for pattern in (_ESCAPED, " "))
    return bool(escapes.true_count > spaces.true_count)
