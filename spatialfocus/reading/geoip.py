"""Positions of IP addresses, from a database in MaxMind's format."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.reading.values import to_text
from spatialfocus.runtime.errors import InputError, import_extra
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.kernels import kernel
from spatialfocus.text.utf8 import as_strings, utf8_buffers

PRECISE_RADIUS_KM = 100

_UNKNOWN = (math.nan, math.nan, False)


class Locator:
    """Looks each address up once; and each /24 network once, where the database is no finer."""

    def __init__(self, paths: Sequence[StrPath]) -> None:
        """Some makers have one file for IPv4 and another for IPv6."""
        self._library = import_extra("maxminddb", "ip", "--geoip")
        self._readers = {path: self._open(path) for path in paths}
        self._lock = threading.Lock()
        self._results = [_UNKNOWN]
        self._numbers = {_UNKNOWN: 0}
        self._table = np.array(self._results)
        # Both hold indices into the results; the second adds 1, as its zeros take no memory.
        self._by_address: dict[str, int] = {}
        self._by_network = np.zeros(1 << 24, np.int32)

    def locate(self, addresses: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Latitude and longitude, NaN if unknown; and whether only a country or state is known."""
        addresses = as_strings(to_text(addresses))
        networks = _networks(*utf8_buffers(addresses))
        with self._lock:
            numbers = self._by_network[networks] - 1
            new = np.flatnonzero(numbers < 0)
            encoded = addresses.take(new).dictionary_encode()
            indices = encoded.indices.to_numpy()
            new_networks = np.empty(len(encoded.dictionary), np.int64)
            new_networks[indices] = networks[new]
            found = map(
                self._number, encoded.dictionary.tolist(), new_networks.tolist(), strict=False
            )
            numbers[new] = np.fromiter(found, np.int32)[indices]
            if len(self._table) < len(self._results):
                self._table = np.vstack([self._table, self._results[len(self._table) :]])
            lat, lon, coarse = self._table[numbers].T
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
        address = address.strip()
        if address.count(".") != 3 and ":" not in address:  # the library would complete 11.1.0
            return _UNKNOWN, 128
        longest = 0
        for path, reader in self._readers.items():
            try:
                record, prefix = reader.get_with_prefix_len(address)
            except (self._library.InvalidDatabaseError, UnicodeError, SystemError) as error:
                raise _damaged(path) from error
            except ValueError, TypeError:  # not an address, or IPv6 in a database without it
                record, prefix = None, 128
            longest = max(longest, prefix)
            if isinstance(record, dict):
                return _position(record), longest
        return _UNKNOWN, longest

    def _open(self, path: StrPath) -> Any:
        try:
            return self._library.open_database(path)
        except OSError as error:
            raise InputError(f"cannot read the IP database {path}: {error.strerror}") from error
        except (self._library.InvalidDatabaseError, ValueError, TypeError) as error:
            raise _damaged(path) from error


def _damaged(path: StrPath) -> InputError:
    return InputError(f"{path} is damaged or not an .mmdb database: download it again")


def _position(record: dict[str, Any]) -> tuple[float, float, bool]:
    location: Any = record["location"] if isinstance(record.get("location"), dict) else record
    try:
        lat = float(location.get("latitude", location.get("lat")))
        lon = float(location.get("longitude", location.get("lng")))
    except TypeError, ValueError:
        return math.nan, math.nan, True
    radius = location.get("accuracy_radius")
    precise = record.get("city") or (isinstance(radius, int) and radius < PRECISE_RADIUS_KM)
    return lat, lon, not precise


@kernel
def _networks(content: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The first three bytes of each plain IPv4 address, and 0 for anything else."""
    networks = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(networks)):
        network = byte = digits = dots = 0
        plain = True
        for at in range(bounds[row], bounds[row + 1]):
            digit = content[at] - ord("0")
            if content[at] == ord("."):
                plain &= digits > 0
                network, byte, digits, dots = network * 256 + byte, 0, 0, dots + 1
            else:
                plain &= 0 <= digit <= 9 and (byte > 0 or digits == 0) and byte * 10 + digit < 256
                byte, digits = byte * 10 + digit, digits + 1
        networks[row] = network if plain and digits > 0 and dots == 3 else 0
    return networks
