"""Positions of IP addresses, from a database in MaxMind's format."""

import math
import re
import threading
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.errors import InputError, import_extra
from spatialfocus.reading.values import to_text
from spatialfocus.storage import StrPath

PRECISE_RADIUS_KM = 100

_UNKNOWN = (math.nan, math.nan, False)
# The first address in a field, which may also hold a port, brackets or the proxies' addresses.
_BARE_ADDRESS = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}\b|(?<![\w:])[0-9a-f]{4}:[0-9a-f:]+", re.I)


class Locator:
    """Looks each address up once; and each /24 network once, where the database is no finer."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self._library = import_extra("maxminddb", "ip", "--geoip")
        try:
            self._reader = self._library.open_database(path)
        except OSError as error:
            raise InputError(f"cannot read the IP database {path}: {error.strerror}") from error
        except (self._library.InvalidDatabaseError, ValueError, TypeError) as error:
            raise self._damaged() from error
        self._lock = threading.Lock()
        self._results = [_UNKNOWN]
        self._numbers = {_UNKNOWN: 0}
        self._table = np.array(self._results)
        # Both hold indices into the results; the second adds 1, as its zeros take no memory.
        self._by_address: dict[str, int] = {}
        self._by_network = np.zeros(1 << 24, np.int32)

    def locate(self, addresses: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Latitude and longitude, NaN if unknown; and whether only a country or state is known."""
        encoded = to_text(addresses).fill_null("").dictionary_encode()
        networks = _networks(encoded.dictionary)
        with self._lock:
            numbers = self._by_network[networks] - 1
            new = np.flatnonzero(numbers < 0)
            pending = zip(
                encoded.dictionary.take(new).tolist(), networks[new].tolist(), strict=True
            )
            numbers[new] = [self._number(address, network) for address, network in pending]
            if len(self._table) < len(self._results):
                self._table = np.vstack([self._table, self._results[len(self._table) :]])
            lat, lon, coarse = self._table[numbers[encoded.indices.to_numpy()]].T
        return lat, lon, coarse > 0

    def _number(self, address: str, network: int) -> int:
        if number := self._by_network[network]:
            return number - 1
        if address in self._by_address:
            return self._by_address[address]
        result, prefix = self._look_up(address)
        number = self._numbers.setdefault(result, len(self._results))
        if number == len(self._results):
            self._results.append(result)
        if network and prefix <= 24:
            size = 1 << (24 - prefix)
            first = network - network % size
            self._by_network[max(first, 1) : first + size] = number + 1
        else:
            self._by_address[address] = number
        return number

    def _look_up(self, address: str) -> tuple[tuple[float, float, bool], int]:
        try:
            bare = _BARE_ADDRESS.search(address)
            record, prefix = self._reader.get_with_prefix_len(bare[0] if bare else "")
        except (self._library.InvalidDatabaseError, UnicodeError, SystemError) as error:
            raise self._damaged() from error
        except (ValueError, TypeError):  # not an address, or IPv6 in a database without it
            return _UNKNOWN, 128
        return _position(record) if isinstance(record, dict) else _UNKNOWN, prefix

    def _damaged(self) -> InputError:
        return InputError(f"{self.path} is damaged or not an .mmdb database: download it again")


def _position(record: dict[str, Any]) -> tuple[float, float, bool]:
    location: Any = record["location"] if isinstance(record.get("location"), dict) else record
    try:
        lat = float(location.get("latitude", location.get("lat")))
        lon = float(location.get("longitude", location.get("lng")))
    except (TypeError, ValueError):
        return math.nan, math.nan, True
    radius = location.get("accuracy_radius")
    precise = record.get("city") or (isinstance(radius, int) and radius < PRECISE_RADIUS_KM)
    return lat, lon, not precise


def _networks(addresses: pa.Array) -> np.ndarray:
    """The first three bytes of each plain IPv4 address, and 0 for anything else."""
    byte = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
    plain = pc.match_substring_regex(addresses, rf"^{byte}(?:\.{byte}){{3}}$")
    parts = pc.split_pattern(pc.if_else(plain, addresses, "0.0.0.0"), ".").flatten()
    return parts.cast(pa.int32()).to_numpy().reshape(-1, 4) @ np.array([1 << 16, 1 << 8, 1, 0])
