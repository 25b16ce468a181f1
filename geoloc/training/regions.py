"""Regions: named groups of positions, from labels, polygons or clustering."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import shapely

from geoloc.answers.sites import gather_sites, group_directions, nearest, occupied_cells
from spatialfocus.places.sphere import chord_to_km, distance_km, to_lat_lon, to_vectors
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import warn
from spatialfocus.text.words import as_strings
lazy from spatialfocus.places import Polygons, nearest_names, read_polygons

type RegionSource = int | StrPath | Iterable[object] | None

MOST_REGIONS = 5000
_LANDMARKS = 50_000
_MEDOID_SAMPLE = 4096
_MEDOID_CANDIDATES = 256


@dataclass(frozen=True)
class RegionSet:
    """Each region's name, medoid, nearest well-known place and median distance to the medoid.

    A position outside the `polygons` (hexadecimal WKB, if there are any) goes with the nearest
    landmark: a position whose region is known.
    """

    names: np.ndarray
    places: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    spread_km: np.ndarray
    counts: np.ndarray
    landmark_lat: np.ndarray
    landmark_lon: np.ndarray
    landmark_region: np.ndarray
    polygon_names: np.ndarray
    polygons: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    @property
    def are_placed(self) -> bool:
        return not np.isnan(self.lat).any()

    @property
    def labels(self) -> list[str]:
        """The names as text. They are whole numbers themselves if the given labels were."""
        return list(map(str, self.names))

    def assign(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """The number of the region that each position lies in, or nearest to."""
        landmarks = to_vectors(self.landmark_lat, self.landmark_lon)
        region = self.landmark_region[nearest(landmarks, lat, lon)].astype(np.int64)
        if not len(self.polygons):
            return region
        polygons = Polygons(list(self.polygon_names), shapely.from_wkb(self.polygons))
        inside = np.r_[self.number(self.polygon_names), -1][polygons.assign(lat, lon)]
        return np.where(inside >= 0, inside, region)

    def number(self, labels: Iterable[object]) -> np.ndarray:
        """The number of the region with each name, or -1."""
        names, labels = as_labels(self.labels), as_labels(labels)
        # pandas writes 55 as 55.0 in a column with a gap.
        plain = (
            pc.replace_substring_regex(each, r"^(-?\d+)\.0$", r"\1") for each in (labels, names)
        )
        found = pc.coalesce(pc.index_in(labels, names), pc.index_in(*plain))
        return np.array(found.fill_null(-1), np.int64)


NO_REGIONS = RegionSet(*[np.empty(0, object)] * 2, *[np.empty(0)] * 7, *[np.empty(0, object)] * 2)


def make_regions(
    lat: np.ndarray, lon: np.ndarray, source: RegionSource = None, seed: int = 0
) -> tuple[RegionSet, np.ndarray]:
    """Regions for positions, and the number of each position's region.

    `source` is a label per position, the path of a GeoJSON file of polygons, or the number of
    clusters to make; by default that number follows the number of positions.
    """
    if np.isnan(lat).any():
        return _labelled_regions(lat, source)
    names, polygon_names, outlines = None, [], []
    if source is None or isinstance(source, int | np.integer):
        count = usual_region_count(len(lat)) if source is None else int(source)
        if not 1 <= count <= MOST_REGIONS:
            raise InputError(f"the number of regions must be from 1 to {MOST_REGIONS:,}")
        region = cluster(lat, lon, count, seed)
    elif isinstance(source, str | os.PathLike):
        polygons = read_polygons(source)
        polygon_names, outlines = polygons.names, [shape.wkb_hex for shape in polygons.geometries]
        labels = as_labels([*polygon_names, None]).take(
            polygons.assign(lat, lon) % (len(outlines) + 1)
        )
        names, region = _number_labels(lat, lon, labels, f"lie in no polygon of {source}")
    else:
        names, region = _number_labels(lat, lon, _as_given(source), "have no region label")
    members = np.split(np.argsort(region, kind="stable"), np.cumsum(np.bincount(region))[:-1])
    medoids = np.array([rows[medoid(lat[rows], lon[rows])] for rows in members])
    to_medoid = distance_km(lat, lon, lat[medoids][region], lon[medoids][region])
    places = [str(place) for place in nearest_names(lat[medoids], lon[medoids])]
    landmarks, _ = gather_sites(lat, lon, region, _LANDMARKS)
    regions = RegionSet(
        names=np.array(_numbered_apart(places), object) if names is None else names,
        places=np.array(places, object),
        lat=lat[medoids],
        lon=lon[medoids],
        spread_km=np.array([np.median(to_medoid[rows]) for rows in members]),
        counts=np.bincount(region),
        landmark_lat=landmarks.lat,
        landmark_lon=landmarks.lon,
        landmark_region=landmarks.region,
        polygon_names=np.array(polygon_names, object),
        polygons=np.array(outlines, object),
    )
    return regions, region


def unplaced_regions(names: np.ndarray, counts: np.ndarray) -> RegionSet:
    """Regions that are only labels."""
    unknown = np.full(len(names), np.nan)
    described = {"lat": unknown, "lon": unknown, "spread_km": unknown, "counts": counts}
    return replace(NO_REGIONS, names=names, places=np.full(len(names), "", object), **described)


def _labelled_regions(lat: np.ndarray, source: RegionSource) -> tuple[RegionSet, np.ndarray]:
    if source is None or isinstance(source, int | np.integer | str | os.PathLike):
        raise InputError(
            "the texts have no lat and lon columns: name them with --lat-column and --lon-column, "
            "or name a column of labels to learn with --regions"
        )
    labels = _as_given(source)
    if labels.null_count:
        raise InputError(f"{labels.null_count:,} texts have neither a position nor a label")
    names, region = _number_labels(lat, lat, labels, "have no region label")
    return unplaced_regions(names, np.bincount(region)), region


def usual_region_count(examples: int) -> int:
    """As many regions as that many examples can tell apart, up to 128."""
    return int(np.clip(np.sqrt(examples), 1, 128))


def cluster(lat: np.ndarray, lon: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Spherical k-means into at most `count` clusters, numbered from 0, the largest first."""
    cell = occupied_cells(lat, lon, max(20_000, 10 * count))
    weights = np.bincount(cell).astype(float)
    points = group_directions(to_vectors(lat, lon), cell)
    # As k-means++, but by distance rather than its square: outliers get fewer clusters.
    random, gaps = np.random.default_rng(seed), np.full(len(points), 2.0)
    centers: list[np.ndarray] = []
    while len(centers) < count and gaps.any():
        centers.append(points[random.choice(len(points), p=gaps * weights / (gaps @ weights))])
        gaps = np.minimum(gaps, np.linalg.norm(points - centers[-1], axis=1))
    positions, middles = to_lat_lon(points), np.array(centers)
    for _ in range(20):
        group = np.unique(nearest(middles, *positions), return_inverse=True)[1]
        middles = group_directions(points, group, weights)
    return np.argsort(np.argsort(-np.bincount(group, weights), kind="stable"))[group][cell]


def medoid(lat: np.ndarray, lon: np.ndarray) -> int:
    """Which position has the least total distance to the rest (to a sample, if they are many)."""
    sample = np.arange(0, len(lat), -(-len(lat) // _MEDOID_SAMPLE))
    positions = lat[sample] + 1j * lon[sample]
    _, first, weights = np.unique(positions, return_index=True, return_counts=True)
    vectors = to_vectors(lat[sample[first]], lon[sample[first]])
    middle = np.median(np.repeat(vectors, weights, axis=0), axis=0)
    candidates = np.argsort(-vectors @ middle, kind="stable")[:_MEDOID_CANDIDATES]
    chords = np.sqrt(np.maximum(2 - 2 * vectors[candidates] @ vectors.T, 0))
    return int(sample[first[candidates[np.argmin(chord_to_km(chords) @ weights)]]])


def as_labels(labels: Iterable[object]) -> pa.Array:
    """Labels as strings, null where missing or blank."""
    if not isinstance(labels, pa.Array | pa.ChunkedArray):
        labels = pa.array(labels, from_pandas=True)
    strings = pc.utf8_trim_whitespace(as_strings(labels))
    return pc.if_else(pc.equal(strings, ""), None, strings)


def _as_given(labels: Any) -> pa.Array:
    """As `as_labels`, but whole numbers stay numbers, as in scikit-learn's `classes_`."""
    if not isinstance(labels, pa.Array | pa.ChunkedArray):
        labels = pa.array(labels, from_pandas=True)
    if pa.types.is_integer(labels.type) or pa.types.is_floating(labels.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return labels.cast(pa.int64())
    return as_labels(labels)


def _number_labels(
    lat: np.ndarray, lon: np.ndarray, labels: pa.Array, lack: str
) -> tuple[np.ndarray, np.ndarray]:
    if len(labels) != len(lat):
        raise InputError(f"there are {len(labels):,} region labels for {len(lat):,} texts")
    names = labels.drop_null().unique().sort()
    if not len(names):
        raise InputError(f"all of the texts {lack}: check the regions")
    if len(names) > MOST_REGIONS:
        raise InputError(
            f"there are {len(names):,} different regions, and at most {MOST_REGIONS:,} can be "
            "learned: name another column, or give a number of clusters"
        )
    region = np.array(pc.index_in(labels, names).fill_null(-1), np.int64)
    if (missing := region < 0).any():
        warn(f"{missing.sum():,} texts {lack}: each joins the region of its nearest neighbour")
        known, _ = gather_sites(lat[~missing], lon[~missing], region[~missing], _LANDMARKS)
        region[missing] = known.region[known.nearest(lat[missing], lon[missing])]
    return names.to_numpy(zero_copy_only=False), region


def _numbered_apart(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
