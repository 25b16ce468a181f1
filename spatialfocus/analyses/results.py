"""DataFrames that can draw themselves: what the analyses return."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Self

import pandas as pd
from pandas.plotting import PlotAccessor
lazy from matplotlib.axes import Axes

lazy from spatialfocus.counts.counts import Counts


@dataclass(frozen=True)
class Origin:
    """The counts behind a result, and its terms as they were named, if they were."""

    counts: Counts
    names: Sequence[str] | None = None


class MapAccessor(PlotAccessor):
    """`result.plot()` draws its map. Given `x`, `y` or `kind`, it is pandas' own `plot`."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], Axes | None):
            arguments, options = arguments[1:], options | {"ax": arguments[0]}
        table = self._parent
        if arguments or options.keys() & {"x", "y", "kind"} or not set(table.needed) <= set(table):
            return super().__call__(*arguments, **options)
        return table.drawing().draw(options.pop("ax", None), table, **options)


class FitAccessor(MapAccessor):
    def decay(self, ax: Axes | None = None, *, term: str | None = None) -> Axes:
        """A term's observed rate against distance on log-log axes, with the fitted line."""
        table = self._parent
        return table.drawing().draw_decay(ax, table, term=term)


class Result(pd.DataFrame):
    """An ordinary DataFrame whose `plot` is a map. Its rows can be chosen or sorted first."""

    # The module that draws it, and the columns which that needs.
    module: ClassVar[str]
    needed: ClassVar[tuple[str, ...]]

    _metadata: ClassVar[list[str]] = ["_origin"]
    _origin: Origin | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, origin: Origin | None = None) -> Self:
        result = cls(table)
        result.attrs, result._origin = table.attrs, origin
        return result

    @property
    def plot(self) -> MapAccessor:
        return MapAccessor(self)

    def drawing(self) -> ModuleType:
        return importlib.import_module(f"spatialfocus.maps.{self.module}")

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def __getstate__(self) -> dict[str, Any]:
        # Counts hold rare terms, which must not travel with a pickled result.
        return super().__getstate__() | {"_origin": None}


class FitResult(Result):
    """`plot(ax=None, term=None, extent=None)` maps one term's rate, or else all the centers."""

    module = "focus"
    needed = ("term", "lat", "lon", "place", "alpha", "C", "count", "radius_km", "min_distance_km")

    @property
    def plot(self) -> FitAccessor:
        return FitAccessor(self)


class TrackResult(Result):
    """`plot(ax=None, extent=None)` maps the path, colored by time."""

    module = "tracks"
    needed = ("term", "start", "end", "lat", "lon", "place", "alpha", "count")


class SpheresResult(Result):
    """`plot(ax=None, extent=None)` maps each cell in its color."""

    module = "spheres"
    needed = ("term", "lat", "lon", "share", "color", "count")


class RatesResult(Result):
    """`plot(ax=None, term=None, extent=None)` shades each place by its index, a map for a term."""

    module = "rates"
    needed = ("term", "location", "lat", "lon", "total", "index")


class HomesResult(Result):
    """`plot(ax=None, extent=None)` outlines the terms' homes."""

    module = "homes"
    needed = ("term", "home", "share", "geometry")


class PatternsResult(Result):
    """`plot(ax=None, extent=None)` outlines the patterns' homes, over a list of their terms."""

    module = "patterns"
    needed = ("pattern", "home", "top_terms", "geometry")
