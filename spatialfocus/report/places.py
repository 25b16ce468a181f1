"""The report's places: towns, or the data's own areas, each with the terms that stand out there."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from spatialfocus.analyses.options import DEFAULT_RADIUS_KM
from spatialfocus.counts.terms import pieces
from spatialfocus.places import cities
from spatialfocus.places.areas import Areas
from spatialfocus.places.sphere import EARTH_RADIUS_KM, to_vectors
from spatialfocus.report.compact import counted, degrees, rounded, text
from spatialfocus.report.ground import Ground

MAX_PLACES = 1000
TERMS_PER_PLACE = 10
# Phrases that overlap, and whose counts are this alike, are taken to be parts of one.
_ALIKE = 0.6


def one_row_a_phrase(lists: pd.DataFrame) -> pd.DataFrame:
    """The rows of `distinctive` without those that run on from a higher one of the same place."""
    kept, listed = [], dict[str, list[tuple[tuple[str, ...], float]]]()
    rows = zip(lists["location"], pieces(lists["term"].tolist()), lists["count"], strict=True)
    for location, words, count in rows:
        higher = listed.setdefault(location, [])
        alike = (other for other, n in higher if min(n, count) >= _ALIKE * max(n, count))
        kept.append(not any(words[0] == other[-1] or words[-1] == other[0] for other in alike))
        higher.append((words, count))
    return lists[np.array(kept, bool)]


def describe_places(lists: pd.DataFrame, ground: Ground) -> list[dict[str, Any]]:
    """The locations of a result of `distinctive`, in its order, and then all the others."""
    areas = ground.view.cells.areas
    places = (_areas(areas, ground) if areas else _towns(lists, ground)).drop_duplicates("name")
    terms: dict[str, list[Any]] = {name: [] for name in lists["location"]}
    numbers = counted(lists["count"]), rounded(lists["expected"]), rounded(lists["lift"])
    for location, term, *row in zip(lists["location"], lists["term"], *numbers, strict=True):
        terms[location].append([text(term), *row])
    rank = places["name"].map({name: at for at, name in enumerate(terms)})
    places = places.loc[rank.sort_values(kind="stable").index]
    own_totals = places["name"].map(lists.groupby("location")["total"].first())
    columns = {
        "name": places["name"].tolist(),
        "lat": degrees(places["lat"]),
        "lon": degrees(places["lon"]),
        "spot": places["spot"].tolist(),
        "within": counted(places["within"]),
        "total": counted(places["within"] if areas else own_totals),
        "terms": [terms.get(name, []) for name in places["name"]],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _areas(areas: Areas, ground: Ground) -> pd.DataFrame:
    cells = ground.view.cells
    table = {"name": areas.names, "lat": cells.lat, "lon": cells.lon}
    table |= {"spot": ground.spot_of_place, "within": ground.shown_totals}
    return pd.DataFrame(table).iloc[ground.spots].sort_values("within", ascending=False)


def _towns(lists: pd.DataFrame, ground: Ground) -> pd.DataFrame:
    """Those that are listed or well known, each with the total within the radius of it."""
    known, view = cities(districts=False), ground.view
    towns = pd.concat([known[known["label"].isin(lists["location"])], ground.towns])
    towns = towns.drop_duplicates("label").reset_index(drop=True)
    chord = 2 * np.sin(DEFAULT_RADIUS_KM / EARTH_RADIUS_KM / 2)
    near = KDTree(view.cells.vectors).query_ball_point(
        to_vectors(towns["lat"], towns["lon"]), chord
    )
    members = [np.array(cells, int) for cells in near]
    totals = np.array([view.cells.totals[cells].sum() or np.nan for cells in members])
    users = [view.totals.users_of(cells) for cells in members]
    return towns.assign(name=towns["label"], spot=-1, within=view.floor.shown(totals, users))
