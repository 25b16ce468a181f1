"""`spheres`: where each of several rival terms holds sway."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy import shapely

from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.results import SpheresResult
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.places.geometry import within_date_line
lazy from spatialfocus.places.sphere import mean_position, wrap_longitude
lazy from spatialfocus.runtime.errors import InputError

DEFAULT_EXPONENT = 2.0
MAX_TERMS = 200
# Okabe and Ito's colors, which people with any common color blindness can tell apart.
_SAFE_COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442"]


@with_options
def spheres(
    source: Source,
    terms: Terms,
    *,
    exponent: Annotated[
        float, Option("N queries have N^C votes.", "C", within=(0.001, math.inf))
    ] = DEFAULT_EXPONENT,
    colors: Annotated[Sequence[str] | None, Option("One for each term.", "#RRGGBB")] = None,
    **counting: Unpack[InputKeywords],
) -> SpheresResult:
    """A row for each cell where any of the terms occurs: the winner, its share of votes, a color.

    A term with N queries in a cell has N^exponent votes, and the cell's color is the vote-weighted
    mean of the terms' `colors`. A tie goes to the term named first. `attrs["colors"]` maps each
    term to its color. Cells whose winner has too few users are left out.
    """
    names = as_terms(terms) or []
    if not 2 <= len(names) <= MAX_TERMS:
        raise InputError(f"spheres compares from 2 to {MAX_TERMS} terms: name each with --term")
    view = load_counts(source, names, **counting).by_cell
    view.named(names)  # reports the terms that are nowhere, which keep their colors
    found = view.lookup(names)
    colors = list(colors or palette(len(found)))
    if len(colors) != len(found) or not all(re.fullmatch("#[0-9a-fA-F]{6}", c) for c in colors):
        raise InputError(f"give {len(found)} colors such as #0072b2, one for each distinct term")
    order = np.lexsort((found.rows, -found.counts, found.cells))
    cells, first, numbers = np.unique(found.cells[order], return_index=True, return_inverse=True)
    winners = order[first]
    votes = (found.counts[order] / found.counts[winners][numbers]) ** exponent
    all_votes = np.bincount(numbers, votes)
    channels = _as_channels(colors)[found.rows[order]]
    mixed = np.add.reduceat(channels * votes[:, None], first) / all_votes[:, None]
    table = pd.DataFrame(
        {
            "lat": view.cells.lat[cells],
            "lon": view.cells.lon[cells],
            "term": np.array(found.terms, object)[found.rows[winners]],
            "share": 1 / all_votes,
            "color": list(map(_as_hex, mixed)),
            "count": found.counts[winners],
        }
    )
    shown = view.floor.allows(found.users[winners])
    if not shown.all():
        view.floor.say_hidden(
            f"{np.count_nonzero(~shown):,} of {len(shown):,} winners are left out"
        )
    table = table[shown].reset_index(drop=True)
    table.attrs = {"colors": dict(zip(found.terms, colors, strict=True))}
    table.attrs["cell_size"] = view.cells.cell_size
    return SpheresResult.of(table)


def territories(table: pd.DataFrame) -> pd.DataFrame:
    """From the result of `spheres`, a row per winning term with its territory as `geometry`."""
    shapes, rows = cell_shapes(table), []
    for term, color in table.attrs["colors"].items():
        if (won := (table["term"] == term).to_numpy()).any():
            geometry = within_date_line(shapely.union_all(shapes[won], grid_size=1e-6))
            rows.append({"term": term, "color": color, "cells": won.sum(), "geometry": geometry})
    return pd.DataFrame(rows, columns=["term", "color", "cells", "geometry"])


def cell_shapes(table: pd.DataFrame) -> np.ndarray:
    """The ground nearest to each row of `spheres`, up to a few times the usual spacing of rows.

    Longitudes run on past the date line where the rows do.
    """
    if table.empty:
        return np.empty(0, object)
    middle_lat, middle_lon = mean_position(table["lat"], table["lon"])
    squeeze = np.array([max(math.cos(math.radians(middle_lat)), 0.2), 1])
    lon = wrap_longitude(table["lon"].to_numpy(), around=middle_lon)
    points = shapely.points(np.column_stack([lon, table["lat"]]) * squeeze)
    gaps = shapely.STRtree(points).query_nearest(points, exclusive=True, return_distance=True)[1]
    reach = max(2 * np.quantile(gaps, 0.9) if len(gaps) else 0, table.attrs["cell_size"])
    world = shapely.box((middle_lon - 180) * squeeze[0], -90, (middle_lon + 180) * squeeze[0], 90)
    shapes = shapely.buffer(points, reach, quad_segs=4)
    if len(points) > 1:
        nearest = shapely.voronoi_polygons(
            shapely.multipoints(points), extend_to=world, ordered=True
        )
        shapes = shapely.intersection(shapes, shapely.make_valid(shapely.get_parts(nearest)))
    return shapely.transform(shapely.intersection(shapes, world), lambda xy: xy / squeeze)


def palette(count: int) -> list[str]:
    """Colors that are easy to tell apart: safe ones first, then each far from the others."""
    levels = np.linspace(20, 235, 8)
    options = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
    # Not near the white of the page or the black of its lines; the eye weighs green most.
    taken = [*_as_channels(["#ffffff", "#dddddd", "#000000", *_SAFE_COLORS])]
    while len(taken) < count + 3:
        gaps = ((options[:, None] - np.array(taken)) ** 2 @ [3, 4, 2]).min(axis=1)
        taken.append(options[gaps.argmax()])
    return list(map(_as_hex, taken[3 : count + 3]))


def _as_channels(colors: Sequence[str]) -> np.ndarray:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], float)


def _as_hex(channels: np.ndarray) -> str:
    return "#" + bytes(np.rint(channels).astype(np.uint8)).hex()
