"""The usual names of columns, and finding them whatever their case, spacing or nesting."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from spatialfocus.places.matching import COLUMN_NAMES
from spatialfocus.reading.limits import SAMPLE_ROWS
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.report import shape_of
from spatialfocus.reading.values import filled, joined
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note
lazy from spatialfocus.reading.exports import Export, recognise
lazy from spatialfocus.reading.files import Files
lazy from spatialfocus.reading.formats.base import Format

# In order of preference.
USUAL_NAMES = {
    role: names.split()
    for role, names in {
        "text": "query searchterm searchquery querytext searchtext searchstring searchkeyword "
        "term keyword fulltext text searchterms searchphrase keywords search q tweet document",
        "url": "clientrequesturi queryparams requesturi requesturl querystring csuriquery "
        "request uri url pagelocation",
        "lat": "lat latitude clientlatitude",
        "lon": "lon lng longitude long clientlongitude",
        "point": "coordinates geometry geom wkt point geopoint latlon latlng latlong lonlat "
        "lnglat coords geotag location",
        "box": "bbox boundingbox",
        "ip": "ip clientip ipaddress ipaddr remoteaddr remoteip cip userip visitorip "
        "clientipaddress",
        "forwarded": "cfconnectingip httpcfconnectingip trueclientip xforwardedfor "
        "httpxforwardedfor forwardedfor xff xrealip httpxrealip",
        **COLUMN_NAMES,
        "time": "timestamp time datetime eventtimestamp edgestarttimestamp eventtime createdat "
        "querytime searchedat ts timestamputc timeutc timelocal timeiso8601 unixtime epoch "
        "date eventdate day hour",
        "year": "year yr",
        "month": "month yearmonth",
        "user": "user userid userpseudoid clientid authorid visitorid anonymousid anonid "
        "customerid username uid distinctid personid memberid accountid subscriberid profileid "
        "useruuid userkey userhash hasheduserid usertoken email emailaddress useremail "
        "customeremail emailhash hashedemail screenname phonenumber visitor fullvisitorid",
        "device": "deviceid cookieid cookie browserid installid installationid advertisingid "
        "idfa idfv gaid fingerprint",
        "session": "sessionid session sessionkey sessiontoken visitid",
        "count": "count searchcount querycount eventcount searches cnt countstar totalsearches "
        "numsearches numberofsearches totaluniquesearches uniquesearches searchvolume numqueries "
        "totalqueries occurrences",
        "total": "total",
        "agent": "useragent httpuseragent clientrequestuseragent csuseragent",
    }.items()
}
USUAL_NAMES["city"] += ["towncity"]  # Google Analytics, in British English
# Two columns of these roles are no reason to ask.
_FIRST_WILL_DO = {"agent", "device", "session", "forwarded", "year", "month", "box"}
_FIRST_WILL_DO |= set(COLUMN_NAMES) - {"city", "state", "country"}
_PROFILE = re.compile(
    r"(?i)(?:^|\.)(?:(?:author|profile)\.|(?:user|account|owner|author|profile)[._ ]?location$)"
)
# A collection of posts often has the keyword that found each post beside its text.
DOCUMENT_NAMES = [
    "fulltext",
    "text",
    "tweet",
    "document",
    "content",
    "post",
    "query",
    "body",
    "message",
]
# Inside a nested object these words mean something else, as in results.count.
_TOP_LEVEL_ONLY = ("count", "total", "year", "month")
_IDENTIFYING = {name for role in ("user", "device", "session", "ip") for name in USUAL_NAMES[role]}
_IDENTIFYING |= {*USUAL_NAMES["forwarded"], "gasessionid"}
_IDENTIFYING |= {"fullname", "firstname", "lastname", "surname", "customername", "streetaddress"}
_IDENTIFYING |= {"phone", "telephone", "mobilenumber", "mobilephone", "msisdn"}
_UNITS = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")
_AFFIXED = {
    "time": re.compile(r"(?i)(?:time(?:stamp)?|date_?time|created_at)[ _-](?:utc|gmt|\w\w?[sde]t)"),
    "lat": re.compile(r".*(?:[ _-][Ll]|[a-z]L)at(?:itude)?|.*[ _-]LAT(?:ITUDE)?"),
    "lon": re.compile(r".*(?:[ _-][Ll]|[a-z]L)(?:on|ng|ongitude)|.*[ _-]L(?:ON|NG|ONGITUDE)"),
}
_ROLES = {name: role for role, names in USUAL_NAMES.items() for name in names}
_ROLES |= dict.fromkeys(DOCUMENT_NAMES, "text")
_SHOWN = 300
# Where a header is missing, or an object is keyed by id, a name may be somebody's cell.
_LIKE_A_CELL = re.compile(r"\w@\w|\d[.,:]\d|\d{5}|(?:\d[a-f]+){3}|^\d+ \w+ \w")


@functools.lru_cache(maxsize=1 << 16)
def column_key(name: str) -> str:
    """A name without its case, punctuation and unit.

    >>> column_key(" Search Term"), column_key("Latitude (°)")
    ('searchterm', 'latitude')
    """
    return re.sub(r"[\W_]+", "", _UNITS.sub("", name).casefold()) or name.strip()


def unit_of(name: str) -> str:
    """What is in brackets at the end of a name."""
    found = _UNITS.search(name)
    return found[1].strip() if found else ""


def header_score(cells: Iterable[str], options: ReadOptions) -> int:
    """How many roles the cells would fill if they were a header."""
    named = {column_key(name): role for role, name in options.named_columns().items()}
    short = [cell for cell in cells if len(cell) < 100]
    keys = {column_key(part) for cell in short for part in (cell, cell.rpartition(".")[2])}
    return len({named.get(key) or _ROLES.get(key) for key in keys} - {None})


def identifies_users(column: str) -> bool:
    """Whether a column has a usual name for a person, a device, a session or an IP address."""
    parts = column.split(".")
    return any(column_key(".".join(parts[at:])) in _IDENTIFYING for at in range(len(parts)))


def is_of_a_profile(column: str) -> bool:
    """Whether a column tells where somebody says they live, rather than where the row was."""
    return bool(_PROFILE.search(column))


def _chosen(options: ReadOptions, role: str) -> str | None:
    return getattr(options, f"{role}_column", None)


def listing(names: Sequence[str]) -> str:
    masked = (shape_of(name) if _LIKE_A_CELL.search(name) else name for name in names[:_SHOWN])
    shown = dict.fromkeys(repr(name[:100])[1:-1] for name in masked)
    return ", ".join(shown) + (", ..." if len(names) > _SHOWN else "")


class MissingColumn(InputError):
    """A file has no column for a role that it needs."""


class Columns:
    """The columns of one file. What they hold is judged by the whole input, and not by the file."""

    def __init__(self, file: Format, files: Files, options: ReadOptions) -> None:
        self.file, self.files, self.options, self.source = file, files, options, file.name
        self.names = [*file.columns, *file.constants]
        self.export = file.export or recognise(file.columns) or Export("")
        self._samples: dict[str, pa.Array] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def is_named(self, role: str) -> bool:
        return _chosen(self.options, role) not in (None, "none")

    def find(
        self, role: str, besides: Sequence[str] = (), preferred: Sequence[str] = ()
    ) -> str | None:
        """The column that the user named for a role, or else the one with the most usual name."""
        name = _chosen(self.options, role)
        if name is not None:
            return None if name == "none" else self.require(name, f"--{role}-column")
        declared = [name for name in self.declared(role) if name not in besides]
        if declared or self.export.roles.get(role) == "":
            return next(iter(declared), None)
        return self._usual(role, besides, [*preferred, *USUAL_NAMES.get(role, [])])

    def declared(self, role: str) -> list[str]:
        """The columns that the file's maker has for a role."""
        return [name for name in self.export.roles.get(role, "").split() if name in self]

    def named(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        if name in self:
            return name
        key = column_key(name)
        whole = [column for column in self.names if column_key(column) == key]
        matches = whole or [c for c in self.names if column_key(c.rpartition(".")[2]) == key]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, asked_by: str) -> str:
        if (column := self.named(name)) is None:
            raise self.missing(f"column {name}", f"check {asked_by}")
        return column

    def missing(self, what: str, advice: str) -> InputError:
        found = listing(self.file.listed_columns) or "none"
        if self.file.export and not self.file.is_index:
            advice += ", or add a header line"
        elif not header_score(self.file.columns, self.options):
            advice += ", or add a header line if there is none"
            if any(map(_LIKE_A_CELL.search, self.file.columns)):
                found = listing(list(map(shape_of, self.file.columns)))
        return MissingColumn(f"{self.source} has no {what}: {advice}. Its columns are: {found}")

    def addresses(self) -> list[str]:
        """The columns of IP addresses, from the visitor's end to the server's."""
        chosen = self.options.ip_column is not None
        return list(filter(None, [None if chosen else self.find("forwarded"), self.find("ip")]))

    def scan(self, name: str) -> Iterator[pa.Array]:
        """All of a column, in pieces."""
        return (piece[name] for piece in self.files.scan(self.file, [name]))

    def sample(self, name: str) -> pa.Array:
        """The first values that are not missing, however far into the input they are."""
        if name not in self._samples:
            parts, rows = [], 0
            for values in self.scan(name):
                parts.append(filled(values))
                rows += len(values)
                if rows >= SAMPLE_ROWS and any(parts):
                    break
            self._samples[name] = joined(parts)
        return self._samples[name]

    def is_blank(self, name: str) -> bool:
        return not (self.files.has_pipe or self.sample(name))

    def first_rows(self, names: Sequence[str]) -> dict[str, pa.Array]:
        pieces, rows = [], 0
        for piece in self.files.scan(self.file, names):
            pieces.append(piece)
            if (rows := rows + len(piece[names[0]])) >= SAMPLE_ROWS:
                break
        return {name: joined([piece[name] for piece in pieces])[:SAMPLE_ROWS] for name in names}

    def _usual(self, role: str, besides: Sequence[str], usual: list[str]) -> str | None:
        taken = set(map(self.named, self.options.named_columns().values()))
        ranked: dict[tuple[int, int], list[str]] = {}
        for column in self.names:
            if column in besides or (
                column in taken and role not in ("ip", "forwarded", "agent", "year", "month")
            ):
                continue
            parts = column.split(".")
            is_position = role in (*COLUMN_NAMES, "lat", "lon", "point", "box")
            # A maker's nested fields are known, and those not declared tell of other things.
            top_level_only = role in _TOP_LEVEL_ONLY or self.export.marks
            if (is_position and is_of_a_profile(column)) or (top_level_only and parts[1:]):
                continue
            for depth in range(len(parts)):
                if (key := column_key(".".join(parts[depth:]))) in usual:
                    ranked.setdefault((depth, usual.index(key)), []).append(column)
            if role in _AFFIXED and _AFFIXED[role].fullmatch(column):
                ranked.setdefault((len(parts), len(usual)), []).append(column)
        best = ranked[min(ranked)] if ranked else []
        if len(best) > 1 and role not in _FIRST_WILL_DO:
            advice = f"choose with --{role}-column" if len(set(best)) > 1 else "rename one"
            raise InputError(
                f"{self.source} has several {role} columns ({listing(best)}): {advice}"
            )
        if role == "text" and len(ranked) > 1:
            others = [name for rank in sorted(ranked)[1:] for name in ranked[rank]]
            note(f"the text is in {best[0]}, not {listing(others)}: --text-column chooses another")
        return best[0] if best else None
