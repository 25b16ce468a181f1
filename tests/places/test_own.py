import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely

from spatialfocus.places.matching import Cause, Matcher
from spatialfocus.places.own import read_areas
from spatialfocus.places.sphere import distance_km
from tests.refusals import refused

SHAPES = np.array([shapely.box(-88.5, 41, -87.5, 42), shapely.box(-104, 41.2, -103.9, 41.3)])
CODES, NAMES = ["007", "012"], ["Lakeside", "Prairie"]
ALBERS = pyproj.CRS("EPSG:5070")


def projected():
    to_metres = pyproj.Transformer.from_crs("OGC:CRS84", ALBERS, always_xy=True)
    return shapely.to_wkb(shapely.transform(SHAPES, to_metres.transform, interleaved=False))


def write(path):
    if path.suffix == ".parquet":
        geo = {"primary_column": "shape", "columns": {"shape": {"crs": ALBERS.to_json_dict()}}}
        table = pa.table({"code": CODES, "name": NAMES, "shape": projected()})
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    elif path.suffix == ".csv":
        pd.DataFrame({"code": CODES, "name": NAMES, "WKT": SHAPES}).to_csv(path, index=False)
    else:
        fields = [np.array(CODES, object), np.array(NAMES, object)]
        pyogrio.raw.write(
            path, projected(), fields, ["code", "name"], geometry_type="Polygon", crs="EPSG:5070"
        )
    return path


@pytest.mark.parametrize("suffix", [".geojson", ".shp", ".gpkg", ".parquet", ".csv"])
def test_every_format_gives_the_same_areas(tmp_path, suffix):
    ids = {"place": ["7", "12.0", "99"]}
    matcher = Matcher.learn(ids, {"place": "store"}, write(tmp_path / f"stores{suffix}"))
    matches = matcher.match(ids)
    assert (matches.names[:2], matches.causes) == (NAMES, [None, None, Cause.UNKNOWN])
    areas = matcher.areas(matches.keys[:2])
    assert shapely.hausdorff_distance(areas.outlines, SHAPES).max() < 1e-6
    # Chicago's people pull the first far from its middle; nobody is known to live in the second.
    assert distance_km(*areas.middles, [41.75, 41.25], [-87.85, -103.95]).max() < 12
    assert matcher.own.assign([41.5, 41.25, 0], [-88, -103.95, 0]).tolist() == [0, 1, -1]


def test_a_table_of_positions(tmp_path):
    path = tmp_path / "stores.csv"
    path.write_text("\ufeffStore;Latitude;Longitude;Population\nNA;10,0;20;30\nNA;14;20;10\nb;;;\n")
    own = read_areas(path, "store", ["NA"])
    assert own.areas.keys == ["own:NA"] and own.areas.middles[0] == pytest.approx([11], abs=0.01)
    with refused("--area-column"):
        own.assign([10], [20])


def test_the_field_of_ids_is_never_guessed():
    table = pd.DataFrame({"fid": [1, 2], "code": [2, 1], "lat": [0, 10], "lon": [5, 5]})
    assert read_areas(table, "code", ["1"]).find("1").lat == pytest.approx(10)
    with refused("fid and code"):
        read_areas(table, "store", ["1", "2"])
    with refused("no field"):
        read_areas(table, "store", ["x"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,x\n1,2\n", "lat and lon"),
        ("a.csv", "id,lat,lon\n1,-122,37\n", "swapped"),
        ("a.csv", "", "not valid"),
        ("a.gpkg", "nonsense", "not valid"),
        ("a.parquet", "nonsense", "not valid"),
        ("a.shp", None, "cannot read"),
    ],
)
def test_bad_files_are_refused(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with refused(message):
        read_areas(tmp_path / name)
