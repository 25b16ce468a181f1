"""The options that several analyses share."""

import math
from typing import Annotated

from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option

DEFAULT_MAX_Q = 0.05
DEFAULT_MIN_COUNT = 20
DEFAULT_RADIUS_KM = 50.0

type MinCount = Annotated[
    float, Option("Leave out rarer terms, unless named.", "N", within=(0, math.inf))
]
type MaxQ = Annotated[
    float,
    Option("The share of false discoveries to allow; 1 shows everything.", "Q", within=(1e-300, 1)),
]
type MinDistance = Annotated[
    float | None,
    Option(
        "d0: the rate is level within this of a center.",
        "KM",
        by_default="by the cells' size and spacing",
        within=(0.001, 5000),
    ),
]
type Background = Annotated[bool, Option("Add a fitted constant rate to the model.")]
type Centers = Annotated[int | str, Option("Centers for each term.", "K|auto")]
type Top = Annotated[int, Option("The most to list.", "N", within=(1, math.inf))]
type ByColumn = Annotated[
    str | None, Option("Take this column's values as the locations.", "COLUMN")
]
type RegionSpec = Annotated[
    StrPath | None,
    Option("Answer by countries, states, counties, urbanity, or a file's polygons.", "KIND|FILE"),
]
