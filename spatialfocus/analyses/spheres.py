"""`spheres`: where each of several rival terms holds sway."""

from __future__ import annotations

import colorsys
import itertools
import math
import re
from collections.abc import Sequence
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy import shapely

from spatialfocus.analyses.options import RegionSpec
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.locations import Locations, divide
lazy from spatialfocus.analyses.results import SpheresResult
lazy from spatialfocus.counts.matrix import Cells, TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.view import View
lazy from spatialfocus.model.smoother import Smoother
lazy from spatialfocus.places.geometry import within_date_line
lazy from spatialfocus.places.sphere import mean_position, wrap_longitude
lazy from spatialfocus.runtime.errors import InputError

DEFAULT_EXPONENT = 2.0
MAX_TERMS = 200
_SQUARES_ACROSS = 30
_FAINT = 0.5
# Okabe and Ito's colors, which people with any common color blindness can tell apart.
_SAFE_COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442"]


@with_options
def spheres(
    source: Source,
    terms: Terms,
    *,
    regions: RegionSpec = None,
    exponent: Annotated[
        float, Option("A rate r has r^C votes.", "C", within=(0.001, math.inf))
    ] = DEFAULT_EXPONENT,
    colors: Annotated[Sequence[str] | None, Option("One for each term.", "#RRGGBB")] = None,
    **counting: Unpack[InputKeywords],
) -> SpheresResult:
    """A row for each place or region where a term leads: the winner, its share of votes, a color.

    A term with the smoothed rate r has r^exponent votes, and the place's color is the vote-weighted
    mean of the terms' `colors`. A tie goes to the term named first. A term leads only where it is
    in use, and its `count` is empty where it has too few users. `attrs["colors"]` maps each term
    to its color.
    """
    names = as_terms(terms) or []
    if not 2 <= len(names) <= MAX_TERMS:
        raise InputError(f"spheres compares from 2 to {MAX_TERMS} terms: name each with --term")
    counts, locations = divide(source, names, counting, regions=regions)
    view = locations.view
    view.named(names)  # reports the terms that are nowhere, which keep their colors
    found = view.lookup(names)
    colors = list(colors or palette(len(found)))
    if len(colors) != len(found) or not all(re.fullmatch("#[0-9a-fA-F]{6}", c) for c in colors):
        raise InputError(f"give {len(found)} colors such as #0072b2, one for each distinct term")
    allowed = view.floor.allows(found.term_users)
    for term in np.array(found.terms, object)[~allowed & (found.term_totals > 0)]:
        view.floor.say_hidden(f"{term!r} is left out")
    rates, count, used = _by_location(locations, found.select(allowed[found.rows]))
    winners = rates.argmax(axis=0)
    led = np.flatnonzero(used[winners, np.arange(len(locations))])
    votes = (rates[:, led] / rates[winners[led], led]) ** exponent
    lat, lon = locations.positions
    table = pd.DataFrame(
        {
            "lat": lat[led],
            "lon": lon[led],
            "term": pd.array(found.terms, "str")[winners[led]],
            "share": 1 / votes.sum(axis=0),
            "color": list(map(_as_hex, (votes / votes.sum(axis=0)).T @ _as_channels(colors))),
            "count": np.nan if counts.settings.is_index else count[winners[led], led],
            "location": pd.array(locations.partition.names, "str")[led],
        }
    )
    outlines = locations.partition.outlines
    if outlines is not None and shapely.is_geometry(outlines).any():
        table["geometry"] = outlines[led]
    if table.empty:
        view.floor.say_hidden("no term leads anywhere")
    table.attrs = {"colors": dict(zip(found.terms, colors, strict=True))}
    table.attrs["cell_size"] = view.cells.cell_size
    return SpheresResult.of(table)


def _by_location(
    locations: Locations, found: TermCounts
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By term and location: the rate, the count or NaN, and whether the term is in use."""
    view, pairs = locations.view, locations.gather(found)
    pairs = pairs.select(view.floor.allows(pairs.users))
    count = np.full((len(found), len(locations)), np.nan)
    count[pairs.rows, pairs.cells] = pairs.counts
    rates = locations.means(Smoother.of(view).rates(found.regroup(found.cells)))
    if not locations.are_places:
        return np.where(count > 0, count / locations.totals, rates), count, count > 0
    return rates, count, Usage(view).of(found, rates)


class Usage:
    """Tells where terms are in use, and so may be said to lead.

    A term needs enough users in the place. One too thin to have them may borrow from those nearby,
    unless the term is faint there.
    """

    def __init__(self, view: View) -> None:
        cells, self._floor = view.cells, view.floor
        span = np.ptp(np.quantile(cells.vectors, [0.02, 0.98], axis=0), axis=0).max()
        self._squares = squares_of(
            cells, max(math.degrees(span) / _SQUARES_ACROSS, cells.cell_size)
        )
        self._whole = cells.totals.sum()
        self._highest_thin_rate = 2 * max(view.floor.users, 1) / cells.totals

    def of(self, hits: TermCounts, rates: np.ndarray) -> np.ndarray:
        """By term and place, like the smoothed `rates`."""
        nearby = hits.regroup(self._squares[hits.cells])
        supported = np.zeros((len(hits), self._squares.max() + 1), bool)
        supported[nearby.rows, nearby.cells] = self._floor.allows(nearby.users)
        used = supported.take(self._squares, axis=1) & (rates < self._highest_thin_rate)
        used &= rates >= _FAINT * hits.term_totals[:, None] / self._whole
        used[hits.rows, hits.cells] |= self._floor.allows(hits.users)
        return used


def squares_of(cells: Cells, degrees: float) -> np.ndarray:
    """A number for each cell, which it shares with the others in its square."""
    corners = np.floor(cells.lat / degrees) * 1e9 + np.floor(cells.lon / degrees)
    return np.unique(corners, return_inverse=True)[1]


def territories(table: pd.DataFrame) -> pd.DataFrame:
    """From the result of `spheres`, a row per winning term with its territory as `geometry`."""
    shapes, rows = place_shapes(table), []
    for term, color in table.attrs["colors"].items():
        if (won := (table["term"] == term).to_numpy()).any():
            geometry = within_date_line(shapely.union_all(shapes[won], grid_size=1e-6))
            rows.append({"term": term, "color": color, "cells": won.sum(), "geometry": geometry})
    return pd.DataFrame(rows, columns=["term", "color", "cells", "geometry"])


def place_shapes(table: pd.DataFrame) -> np.ndarray:
    """Each row's outline, or else the ground nearest to it, up to a few times the rows' spacing.

    Longitudes run on past the date line where the rows do.
    """
    if table.empty:
        return np.empty(0, object)
    if "geometry" in table and table["geometry"].notna().any():
        return table["geometry"].to_numpy()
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
    muted = itertools.product(np.arange(36) / 36, (0.35, 0.55, 0.75), (130, 175, 220))
    options = np.array([colorsys.hsv_to_rgb(*color) for color in muted])
    # Not near the page's white, the grey of no answer or the black of lines; green weighs most.
    taken = [*_as_channels(["#ffffff", "#cccccc", "#000000", *_SAFE_COLORS])]
    while len(taken) < count + 3:
        gaps = ((options[:, None] - np.array(taken)) ** 2 @ [3, 4, 2]).min(axis=1)
        taken.append(options[gaps.argmax()])
    return list(map(_as_hex, taken[3 : count + 3]))


def _as_channels(colors: Sequence[str]) -> np.ndarray:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], float)


def _as_hex(channels: np.ndarray) -> str:
    return "#" + bytes(np.rint(channels).astype(np.uint8)).hex()
