"""The user's own areas."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely

from spatialfocus.places.areas import Area, Areas
from spatialfocus.places.gazetteer import Place
from spatialfocus.places.names import plain_id
from spatialfocus.places.people import People, living_in
from spatialfocus.places.polygons import Polygons
from spatialfocus.places.shape_files import AreaSource, Features, read_features
from spatialfocus.places.sphere import mean_position
from spatialfocus.runtime.errors import InputError

_NAME_FIELDS = ("name", "name_en", "region", "label", "title", "admin")
_POPULATION_FIELDS = ("population", "pop", "people", "weight")
_MOST_POINTS = 16


@dataclass(frozen=True)
class OwnAreas:
    source: str
    by_id: dict[str, Area]

    @functools.cached_property
    def areas(self) -> Areas:
        return Areas.of(list(self.by_id.values()))

    @property
    def people(self) -> np.ndarray:
        return np.array([area.people.counts.sum() for area in self.by_id.values()])

    def area(self, key: str) -> Area:
        return self.by_id[plain_id(key.removeprefix("own:"))]

    def find(self, text: str) -> Place | None:
        if (area := self.by_id.get(plain_id(text))) is None:
            return None
        people = area.people
        lat, lon = mean_position(people.lat, people.lon, people.counts)
        return Place(area.name, lat, lon, "own", max(round(people.counts.sum()), 1), key=area.key)

    def assign(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        """The index of the area whose outline holds each position, or -1."""
        if not shapely.is_geometry(self.areas.outlines).any():
            raise InputError(
                f"{self.source} has positions but no outlines, so rows cannot be put in its areas: "
                "name the column of their ids with --area-column"
            )
        return Polygons(self.areas.names, self.areas.outlines).assign(lat, lon)


def read_areas(source: AreaSource, heading: str = "", ids: Sequence[str] = ()) -> OwnAreas:
    """The areas of a file. Features that share an id are one area.

    Their ids are the field that holds most of the `ids` of the column `heading`; with no such
    column, their names.
    """
    features = read_features(source)
    labels = features.fields[_id_field(features, heading, ids)] if heading else _names(features)
    named = features.field(*_NAME_FIELDS[:2])
    counted = features.field(*_POPULATION_FIELDS)
    members = defaultdict(list)
    for row in np.flatnonzero(~shapely.is_empty(features.shapes)):
        if labels[row]:
            members[plain_id(labels[row])].append(row)
    if not members:
        raise InputError(f"{features.source} holds no polygon and no position")
    # Names serve only where they tell the areas apart.
    names = [features.fields[named][rows[0]] if named else "" for rows in members.values()]
    if not all(names) or len(set(names)) < len(names):
        names = [labels[rows[0]] for rows in members.values()]
    areas = {}
    for name, (code, rows) in zip(names, members.items(), strict=True):
        shapes = features.shapes[rows]
        counts = [features.fields[counted][row] if counted else "" for row in rows]
        people = People.join(list(map(_people, shapes, counts, strict=True)))
        drawn = shapes[shapely.get_dimensions(shapes) == 2]
        outline = shapely.union_all(drawn) if len(drawn) else None
        areas[code] = Area(f"own:{labels[rows[0]]}", name, outline, people.gathered(_MOST_POINTS))
    return OwnAreas(features.source, areas)


def read_polygons(source: AreaSource) -> Polygons:
    """The polygons of a file, repaired, and cut at the date line.

    Each is named by its `name` field or the like, or else by its number. Features that share a
    name become one polygon.
    """
    features, parts = read_features(source), defaultdict(list)
    for name, shape in zip(_names(features), features.shapes, strict=True):
        if shape.area:
            parts[name].append(shape)
    if not parts:
        raise InputError(f"{features.source} holds no polygon: give a Polygon or MultiPolygon")
    return Polygons(list(parts), np.array([shapely.union_all(part) for part in parts.values()]))


def _people(shape: shapely.Geometry, count: str) -> People:
    people = living_in(shape, _MOST_POINTS) if shape.area else People.at(shape.y, shape.x)
    if not count.replace(".", "", 1).isdecimal():
        return people
    return People(
        people.lat, people.lon, people.counts * (max(float(count), 1e-9) / people.counts.sum())
    )


def _id_field(features: Features, heading: str, ids: Sequence[str]) -> str:
    wanted, namesake = set(map(plain_id, ids)) - {""}, features.field(heading)
    matched = {
        name: len(wanted & set(map(plain_id, texts))) for name, texts in features.fields.items()
    }
    best = [name for name, count in matched.items() if count == max(matched.values()) > 0]
    if namesake and (matched[namesake] or not wanted):
        return namesake
    if not best:
        listed = ", ".join(name for name, texts in features.fields.items() if any(texts))
        raise InputError(
            f"no field of {features.source} holds the ids in {heading}: its fields are "
            f"{listed or 'none'}; check --area-column"
        )
    if len({tuple(map(plain_id, features.fields[name])) for name in best}) > 1:
        raise InputError(
            f"the ids in {heading} fit the fields {' and '.join(best)} of {features.source} "
            f"alike: call the right one {heading}"
        )
    return best[0]


def _names(features: Features) -> list[str]:
    fields = features.fields
    usual = [features.field(name) for name in (*_NAME_FIELDS, "id")]
    for name in [*usual, *(name for name in fields if "name" in name.lower())]:
        if name and all(fields[name]):
            return fields[name]
    for texts in fields.values():
        if all(texts) and len(set(texts)) == len(texts) and not any("." in text for text in texts):
            return texts
    partly = fields.get(features.field("name") or "", [""] * len(features.shapes))
    return [name or str(number) for number, name in enumerate(partly, 1)]
