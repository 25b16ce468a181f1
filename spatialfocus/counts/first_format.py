"""Reading the parts of format 1, where the totals are the entries of the empty term."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from spatialfocus.counts.entries import Entries

_HOURS = 24  # its slots are 24 * place + hour, whether they have rows or not


def entries(arrays: Mapping[str, Any], hourly: bool) -> Entries:
    counts = arrays["hourly" if hourly and "hourly" in arrays else "daily"]
    none = np.empty((0, len(counts)), np.uint32)
    bits = arrays["user_bits"][None] if "user_bits" in arrays else none
    terms = arrays["terms"], arrays["hashes"], arrays["starts"]
    return Entries(*terms, arrays["slots"], counts, bits)


def slots(arrays: Mapping[str, Any], whole_queries: bool) -> dict[str, np.ndarray]:
    size, every_query = len(arrays["cells"]) * _HOURS, arrays["terms"].index("").as_py()
    own = slice(*arrays["starts"][every_query : every_query + 2])
    counts = [arrays[name] for name in ("daily", "hourly") if name in arrays]
    places, hours = np.divmod(np.arange(size, dtype=np.int32), _HOURS)
    totals = np.array([np.bincount(arrays["slots"][own], one[own], size) for one in counts])
    bits = np.zeros((int("user_bits" in arrays), size), np.uint32)
    bits[:, arrays["slots"][own]] = entries(arrays, False).bits[:, own]
    found = {
        "places": places,
        "hours": hours.astype(np.uint8),
        "totals": totals,
        "total_bits": bits,
    }
    if len(bits):
        # Searches were not counted, but each has one word more than it has pairs of words.
        spaces = pc.count_substring(arrays["terms"], " ").to_numpy() * (not whole_queries)
        signs = (spaces == 0).astype(np.int8) - (spaces == 1)
        signs[every_query] = 0
        signs = np.repeat(signs, np.diff(arrays["starts"]))
        searches = [np.bincount(arrays["slots"], signs * one.astype(float), size) for one in counts]
        found["searches"] = np.array(searches)
    return found
