"""Packing maps of rates, a few to a sheet, which the page unpacks only when one is looked at.

A map has a 16-bit code for each spot: twice the step of its rate on a log scale, plus 1 if the term
is in use there. Step 0 is an unknown rate, and step 1 all below the `lowest` multiple of the
overall rate. A sheet has the codes of its runs of equal spots, then their lengths.
"""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

MAPS_PER_SHEET = 64


class Steps(NamedTuple):
    per_doubling: int
    lowest: float


FINE, COARSE, ROUGH = Steps(16, 1 / 64), Steps(2, 1 / 4), Steps(1, 1 / 2)


def pack(
    ratios: np.ndarray,
    steps: Steps,
    details: Sequence[dict[str, Any]] | None = None,
    in_use: Any = False,
) -> dict[str, Any]:
    """A sheet of maps, each a row of rates over the term's overall rate."""
    levels = np.maximum(ratios, steps.lowest * 0.99, dtype=np.float32)
    np.log2(levels, out=levels)
    levels *= steps.per_doubling
    levels += 2 - steps.per_doubling * math.log2(steps.lowest)
    codes = np.fmax(levels, 0, out=levels).astype("<u2") * 2 + in_use
    changes = np.ones(codes.shape, bool)
    changes[:, 1:] = codes[:, 1:] != codes[:, :-1]
    starts = np.flatnonzero(changes)
    runs = np.concatenate([codes.ravel()[starts], np.diff(starts, append=codes.size).astype("<u2")])
    details = details or [{"spots": [], "counts": [], "curves": []}] * len(ratios)
    return {
        "maps": len(ratios),
        "perDoubling": steps.per_doubling,
        "lowest": steps.lowest,
        "runs": _deflated(runs.tobytes()),
        "details": _deflated(json.dumps(details, separators=(",", ":"), allow_nan=False).encode()),
    }


@dataclass
class Sheets:
    """The sheets of a report, whose maps are numbered through."""

    packed: list[dict[str, Any]] = field(default_factory=list)
    maps: int = 0
    size: int = 0

    def add(self, sheet: dict[str, Any]) -> range:
        """Returns the numbers of its maps."""
        first = self.maps
        self.maps += sheet.pop("maps")
        self.size += len(sheet["runs"]) + len(sheet["details"])
        self.packed.append(sheet | {"first": first})
        return range(first, self.maps)


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 2)).decode()
