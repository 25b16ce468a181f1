"""The map of `patterns`: each one's home, over a list of their most telling terms."""

import pandas as pd
from matplotlib.axes import Axes

from spatialfocus.maps import basemap
from spatialfocus.maps.homes import MOST_DRAWN, draw_outlines
from spatialfocus.maps.lettering import headline, shortened
from spatialfocus.maps.viewport import Extent


def draw(target: basemap.Target, table: pd.DataFrame, *, extent: Extent | None = None) -> Axes:
    rows = table.head(MOST_DRAWN)
    homes = [shortened(str(home), 28) for home in rows["home"]]
    legend = [
        shortened(f"{home}: {terms}", 52)
        for home, terms in zip(homes, rows["top_terms"], strict=True)
    ]
    typical = [str(terms).partition(", ")[0] for terms in rows["top_terms"]]
    ax = draw_outlines(
        target, rows["geometry"], [1] * len(rows), typical, range(len(rows)), legend, extent
    )
    some = f"The first {len(rows)} of {len(table):,}. " * (len(rows) < len(table))
    headline(
        ax,
        "Patterns",
        f"{some}Groups of terms that are used in the same places, each with a typical one",
    )
    return ax
