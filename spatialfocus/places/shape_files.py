"""Reading the user's files of areas: GeoJSON, GeoParquet, GIS formats, and tables of positions."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow.parquet as pq
lazy import pyogrio
lazy import pyproj
lazy import shapely

from spatialfocus.places.polygons import polygon_from_rings, repaired
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath

type AreaSource = StrPath | pd.DataFrame

# GDAL reads many more, but some of those, such as VRT, name other files or hosts to read from.
_GIS_SUFFIXES = (".shp", ".zip", ".gpkg", ".fgb", ".kml")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".parquet", ".geoparquet")
SUFFIXES = (".geojson", ".json", *_GIS_SUFFIXES, *_TABLE_SUFFIXES)
_LAT, _LON = ("lat", "latitude", "intptlat"), ("lon", "lng", "long", "longitude", "intptlong")
_GEOMETRY = ("geometry", "geom", "thegeom", "wkt", "outline")


@dataclass(frozen=True)
class Features:
    """Valid polygons or points in degrees, and for each field its text in each feature, or ""."""

    source: str
    shapes: np.ndarray
    fields: dict[str, list[str]]

    def field(self, *names: str) -> str | None:
        """The first of these fields that there is, whatever its case and punctuation."""
        return _first(list(self.fields), names)


def read_features(source: AreaSource) -> Features:
    is_file = isinstance(source, str | os.PathLike)
    name = str(source) if is_file else "the table of areas"
    try:
        shapes, fields = _read_file(Path(name)) if is_file else _from_table(source)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{name}: {error.with_flags}") from error
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RuntimeError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"{name} is not valid as a file of areas: {error}") from error
    texts = {str(key): list(map(_text, values)) for key, values in fields.items()}
    return Features(name, np.fromiter(shapes, object, len(shapes)), texts)


type _Read = tuple[list[Any], dict[str, Any]]


def _read_file(path: Path) -> _Read:
    path.stat()
    match path.suffix.lower():
        case ".parquet" | ".geoparquet":
            table = pq.read_table(path)
            geo = json.loads((table.schema.metadata or {}).get(b"geo", "{}"))
            geometry = geo.get("primary_column")
            crs = geo["columns"][geometry].get("crs") if geometry else None
            return _from_table(pd.DataFrame(table.to_pydict(), dtype=object), geometry, crs)
        case ".xlsx" | ".xls":
            return _from_table(
                pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False)
            )
        case suffix if suffix in _TABLE_SUFFIXES:
            options = {"dtype": str, "keep_default_na": False, "encoding_errors": "replace"}
            header = pd.read_csv(path, sep="\0", header=None, nrows=1, quoting=3, **options).iloc[
                0, 0
            ]
            return _from_table(pd.read_csv(path, sep=max(",;\t|", key=header.count), **options))
        case suffix if suffix in _GIS_SUFFIXES:
            return _from_gis(path)
    return _from_geojson(json.loads(path.read_bytes()))


def _from_gis(path: Path) -> _Read:
    layers = [name for name, kind in pyogrio.list_layers(path) if kind]
    drawn = [name for name, kind in pyogrio.list_layers(path) if "Polygon" in (kind or "")]
    if len(layers := drawn or layers) != 1:
        raise InputError(f"it has {len(layers)} layers of shapes: export the one that you want")
    meta, _, shapes, fields = pyogrio.raw.read(path, layer=layers[0], force_2d=True)
    return _in_degrees(shapely.from_wkb(shapes), meta["crs"]), dict(
        zip(meta["fields"], fields, strict=True)
    )


def _from_table(table: pd.DataFrame, geometry: str | None = None, crs: Any = None) -> _Read:
    names = list(map(str, table.columns))
    fields = {name: values.tolist() for name, (_, values) in zip(names, table.items(), strict=True)}
    if geometry := geometry or _first(names, _GEOMETRY):
        readers: dict[type, Any] = {bytes: shapely.from_wkb, str: shapely.from_wkt}
        values = [value if _text(value) else None for value in fields.pop(geometry)]
        shapes = [readers.get(type(value), lambda shape: shape)(value) for value in values]
        return _in_degrees(shapes, crs or getattr(table, "crs", None)), fields
    lat, lon = _first(names, _LAT), _first(names, _LON)
    if not (lat and lon):
        raise InputError("it needs lat and lon columns, or a geometry column")
    x, y = (
        [float(_text(value).replace(",", ".") or "nan") for value in fields.pop(name)]
        for name in (lon, lat)
    )
    return _in_degrees(np.where(np.isnan(np.add(x, y)), None, shapely.points(x, y)), None), fields


def _from_geojson(document: dict[str, Any]) -> _Read:
    features = document.get("features", [document])
    geometries = [feature.get("geometry", feature) for feature in features]
    crs = (document.get("crs") or {}).get("properties", {}).get("name", "")
    if crs and not crs.endswith(("CRS84", "4326")):
        shapes = _in_degrees([g and shapely.geometry.shape(g) for g in geometries], crs)
    else:
        shapes = list(map(_geojson_shape, geometries))
    rows = [{"id": feature.get("id")} | (feature.get("properties") or {}) for feature in features]
    keys = dict.fromkeys(key for row in rows for key in row)
    return shapes, {key: [row.get(key) for row in rows] for key in keys}


def _geojson_shape(geometry: dict[str, Any] | None) -> Any:
    match geometry:
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            return _in_degrees([shapely.Point(lon, lat)], None)[0]
        case {"type": "Polygon", "coordinates": [_, *_] as rings}:
            return polygon_from_rings(rings)
        case {"type": "MultiPolygon", "coordinates": polygons}:
            return shapely.union_all([polygon_from_rings(rings) for rings in polygons if rings])
        case {"type": "GeometryCollection", "geometries": members}:
            return repaired(shapely.union_all(list(map(_geojson_shape, members))))
    return shapely.Polygon()


def _in_degrees(shapes: Any, crs: Any) -> list[Any]:
    shapes = np.fromiter(shapes, object, len(shapes))
    if crs:
        to_degrees = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
        shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    if not (np.abs(shapely.get_coordinates(shapes[is_point])) <= [180, 90]).all():
        raise InputError(
            "its positions are not latitude and longitude in degrees: are they swapped?"
        )
    return [
        shape if point else repaired(shape) for shape, point in zip(shapes, is_point, strict=True)
    ]


def _first(names: list[str], wanted: tuple[str, ...]) -> str | None:
    plain = {_plain(name): name for name in reversed(names)}
    return next((plain[key] for key in map(_plain, wanted) if key in plain), None)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _text(value: Any) -> str:
    text = "" if value is None else str(value).strip()
    if isinstance(value, str):
        return text
    return "" if text in ("nan", "<NA>", "NaT") else text.removesuffix(".0")
