"""The map of `rates`: each place shaded by a term's index there."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spatialfocus.maps import basemap
from spatialfocus.maps.colors import fills_of, index_colors, key_of_unknown
from spatialfocus.maps.lettering import Labels, headline, shortened
from spatialfocus.maps.marks import Marks
from spatialfocus.maps.shading import Shading
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note
from spatialfocus.stats.chance import FEW_PLACES

MOST_MAPS = 12


def draw(
    target: basemap.Target,
    table: pd.DataFrame,
    *,
    term: str | None = None,
    extent: Extent | None = None,
) -> Axes:
    """Several terms get a map each, on one scale. Returns the axes of the first."""
    terms = _terms(table, term, 1 if isinstance(target, Axes) else MOST_MAPS)
    table = table[table["term"].isin(terms)].dropna(subset=["lat", "index"])
    if table.empty:
        raise InputError("these rates have no places to draw: write them as a table")
    if "count" in table and "geometry" in table and table["location"].nunique() <= FEW_PLACES:
        # Among a few large areas, neighbours say little of one whose own count is hidden.
        hidden = table["count"].isna() & table["count"].notna().any()
        table = table.assign(index=table["index"].mask(hidden))
    everywhere = Marks.of_rows(table.drop_duplicates(["lat", "lon"]), "total")
    viewport = Viewport.parse(extent) if extent else everywhere.viewport()
    axes = basemap.lay_out_several(target, viewport.aspect, len(terms))
    lower_left = min(axes, key=lambda ax: (round(ax.get_position().y0, 3), ax.get_position().x0))
    colors = index_colors(lower_left, table["index"].max())
    for ax, name in zip(axes, terms, strict=True):
        rows = table[table["term"] == name]
        shading = Shading(ax, viewport, Marks.of_rows(rows, "total"), insets=not extent)
        index = rows["index"].to_numpy(float)
        shading.paint(fills_of(index, colors), index)
        entries = shading.legend(is_table=True) + key_of_unknown(table["index"].to_numpy(float))
        if ax is lower_left and entries:
            basemap.add_legend(ax, entries)
        if len(axes) > 1:
            ax.set(xticks=[], yticks=[])
        else:
            basemap.name_towns(ax, viewport, Labels(ax))
        headline(ax, f"“{shortened(name)}”", _highest(rows, 1 if len(axes) > 1 else 3))
    return axes[0]


def _terms(table: pd.DataFrame, term: str | None, most: int) -> list[str]:
    terms = [name for name in table["term"].unique() if term in (None, name)]
    if term is not None and not terms:
        raise InputError(f"{term!r} is not among the terms of this result")
    if len(terms) > most:
        note(f"the picture shows {most} of the {len(terms):,} terms: choose others with --term")
    return terms[:most]


def _highest(rows: pd.DataFrame, most: int) -> str:
    best = rows.iloc[np.argsort(-rows["index"].to_numpy(), kind="stable")]
    best = best.dropna(subset="index").drop_duplicates("location").head(most)
    named = (
        f"{shortened(str(place).removesuffix(', US'), 28)} {index:,.0f}"
        for place, index in zip(best["location"], best["index"], strict=True)
    )
    return "Highest: " + "  ·  ".join(named)
