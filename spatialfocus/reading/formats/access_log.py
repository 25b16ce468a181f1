"""The common and combined log formats of Apache and nginx."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.addresses import public_addresses
from spatialfocus.reading.formats.base import Raw
from spatialfocus.reading.formats.delimited import read_fields, split_records
from spatialfocus.reading.formats.lines import TextFormat
from spatialfocus.reading.sources import Source, TextBlock
from spatialfocus.runtime.errors import InputError

_LINE = re.compile(
    r"(?:(?P<host>\S+) )??(?P<ip>(?:\S+, ){0,20}\S+) (?:-|unknown) [^\[\n]{1,200} "
    r'\[(?P<time>\d\d/\w{3}/\d{4}:[^\]]*)\] "(?P<request>[^"]*)" (?P<status>\d{3}) (?P<bytes>\S+)'
    r'(?: "(?P<referer>[^"]*)" "(?P<user_agent>[^"]*)"(?: "(?P<forwarded_for>[^"]*)")?)?'
)
# Where each column lies, counted from the address, when a line is split at unquoted spaces.
_FIELDS = {"host": -1, "ip": 0, "time": 3, "request": 5, "status": 6, "bytes": 7}
_FIELDS |= {"referer": 8, "user_agent": 9, "forwarded_for": 10}
_MOST_FIELDS = 40


class AccessLog(TextFormat):
    description = "web server access log"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        first = first_request(source.head())
        if first is None:
            raise InputError(f"{self.name} is not in the common or combined log format")
        self.columns = [name for name in _FIELDS if first[name] is not None]
        self.shift = first["host"] is not None
        self.fields = {name: _FIELDS[name] + self.shift for name in self.columns}
        line = first.string.replace(first["ip"], "-", 1)
        self.width = max(max(self.fields.values()) + 1, len(next(split_records(line, " "))))
        if "user_agent" in self.columns and (at := self._forwarded_field(source.head())):
            self.fields["forwarded_for"] = at
            self.columns = list(self.fields)

    def _forwarded_field(self, head: bytes) -> int | None:
        """Which of the fields that a site has added holds its visitors' addresses."""
        if self.width == self.fields["user_agent"] + 1:
            return None
        lines = _percent_escapes(head[: 1 << 18]).decode(errors="replace").splitlines()
        rows = [r for line in lines if len(r := next(split_records(line, " "), [])) == self.width]
        for at in range(self.fields["user_agent"] + 1, min(self.width, _MOST_FIELDS)):
            # A server's own address is the same on every line.
            if len(public_addresses(pa.array([row[at] for row in rows], pa.string()))) > 2:
                return at
        return None

    def parse(self, block: TextBlock, names: Sequence[str]) -> Raw:
        data = _percent_escapes(block.data)
        wanted = {name: self.fields[name] for name in names}
        wanted |= {"time": 3 + self.shift, "zone": 4 + self.shift}
        table, invalid = read_fields(data, self.width, list(wanted.values()), " ")
        table = table.rename_columns(list(wanted))
        irregular = [line for row in invalid for line in row.text.splitlines() if line.strip()]
        if pc.all(pc.starts_with(table["time"], "[")).as_py() is False:
            table, irregular = table[:0], list(filter(str.strip, data.decode().split("\n")))
        time = pc.ascii_trim(pc.binary_join_element_wise(table["time"], table["zone"], " "), "[]")
        table = table.set_column(list(wanted).index("time"), "time", time).select(list(names))
        matches = list(filter(None, map(_LINE.match, irregular)))
        if matches:
            others = {name: [match[name] for match in matches] for name in names}
            table = pa.concat_tables([table, pa.table(others, table.schema)])
        raw = Raw.of(table, names)
        raw.malformed = len(irregular) - len(matches)
        raw.first_malformed = lambda: f"{self.name} has lines that are not in its log format"
        return raw


def first_request(head: bytes) -> re.Match[str] | None:
    lines = _percent_escapes(head[: 1 << 16]).decode(errors="replace").splitlines()[:20]
    return next(filter(None, map(_LINE.match, lines)), None)


def _percent_escapes(data: bytes) -> bytes:
    """Write the servers' backslash escapes as a URL would, so that no quote is left in a field."""
    if b"\\" not in data:
        return data
    return data.replace(b"\\\\", b"%5C").replace(b'\\"', b"%22").replace(b"\\x", b"%")
