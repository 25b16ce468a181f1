"""Outlines from TopoJSON and shapefiles, and approximate ones where a source has none."""

import json

import numpy as np
import pandas as pd
import pyogrio
import shapely
from scipy.spatial import KDTree

from spatialfocus.places.polygons import polygon_from_rings


def read_topojson(path, layer):
    """A table of `id`, `name` and `outline`."""
    topology = json.loads(path.read_text())
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [(np.cumsum(arc, axis=0) * scale + shift).round(6) for arc in topology["arcs"]]

    def ring(indices):
        points = np.concatenate([arcs[i] if i >= 0 else arcs[~i][::-1] for i in indices])
        points[:, 0] = np.degrees(np.unwrap(np.radians(points[:, 0]))).round(6)
        points[:, 0] -= 360 * round(points[:, 0].mean() / 360)
        if abs(points[-1, 0] - points[0, 0]) > 180:  # Antarctica's coast goes round the pole
            points = np.concatenate([points, [[points[-1, 0], -90], [points[0, 0], -90]]])
        return points

    rows = []
    for geometry in topology["objects"][layer]["geometries"]:
        polygons = geometry["arcs"] if geometry["type"] == "MultiPolygon" else [geometry["arcs"]]
        name = geometry["properties"]["name"]
        if name == "Antarctica":  # its coast is stored as a hole in a ring at the pole
            polygons = [rings[-1:] for rings in polygons]
        pieces = [polygon_from_rings(list(map(ring, rings))) for rings in polygons]
        rows.append({"id": geometry.get("id"), "name": name, "outline": shapely.union_all(pieces)})
    return pd.DataFrame(rows)


def read_shapefile(path):
    meta, _, outlines, fields = pyogrio.raw.read(path)
    table = pd.DataFrame(dict(zip(meta["fields"], fields, strict=True)))
    shapes = shapely.from_wkb(outlines)
    return table.assign(
        outline=shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    )


def holders(outlines, lat, lon):
    """The index of the outline that holds each position, or is nearest to it."""
    points = shapely.points(lon, lat)
    found = np.full(len(points), -1)
    outline, point = shapely.STRtree(points).query(outlines, "intersects")
    found[point] = outline
    corners, owners = shapely.get_coordinates(shapely.segmentize(outlines, 0.02), return_index=True)
    found[found < 0] = owners[KDTree(corners).query(shapely.get_coordinates(points[found < 0]))[1]]
    return found


def share_out(outline, lat, lon, owners):
    """An outline divided among the owners of the towns in it: land goes with its nearest town."""
    towns = pd.DataFrame({"lon": lon, "lat": lat, "owner": owners}).drop_duplicates(["lat", "lon"])
    if towns["owner"].nunique() == 1:
        return {towns["owner"].iloc[0]: outline}
    sites = shapely.multipoints(towns[["lon", "lat"]].to_numpy())
    cells = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=outline, ordered=True))
    shares = {}
    for owner, rows in towns.groupby("owner").indices.items():
        pieces = shapely.get_parts(shapely.union_all(cells[rows]).intersection(outline))
        shares[owner] = shapely.union_all(pieces[shapely.area(pieces) > 0])
    return shares


def stored(outlines):
    """As WKB. A binary grid leaves the low bytes of each coordinate zero, which compresses well."""
    snapped = shapely.set_precision(np.asarray(outlines, object), 2**-9)
    return shapely.to_wkb(np.where(shapely.is_empty(snapped), None, snapped))
