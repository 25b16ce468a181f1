"""Counts whose places are areas, and dividing counts among regions."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import shapely

from spatialfocus import count, load_counts
from spatialfocus.counts.partition import by_regions
from tests.counts.plain_counts import random_log, terms_of
from tests.refusals import refused

COUNTIES = {"48453": "Travis", "48201": "Harris", "25025": "Suffolk", "06075": "San Francisco"}
LOG = random_log(11, rows=900, users=200).drop(columns=["lat", "lon"])
LOG["fips"] = np.random.default_rng(0).choice(list(COUNTIES), len(LOG))
LOG = LOG[(LOG["fips"] != "06075") | (LOG["time"] >= "2026-03-03")]  # one that only comes later


def by_key(view):
    return {
        (block.terms[row], view.cells.areas.keys[cell]): count
        for block in view.vocabulary(0)
        for row, cell, count in zip(block.rows, block.cells, block.counts, strict=True)
    }


def plain(log):
    visits = {
        (term, f"county:{row.fips}", row.user, row.time.date())
        for row in log.itertuples()
        for term in terms_of(row.query, "word")
    }
    return Counter(visit[:2] for visit in visits)


def test_areas_are_counted_stored_and_appended(tmp_path):
    early, folder = LOG["time"] < "2026-03-03", tmp_path / "counts"
    count(LOG[early], folder, unit="word")
    count(LOG[~early], folder, append=True)
    fresh, stored = (load_counts(source, unit="word").by_cell for source in (LOG, folder))
    assert by_key(fresh) == by_key(stored) == plain(LOG)
    assert stored.cells.areas.names[-1] == "Travis County, TX, US"
    assert stored.cells.lat.tolist() == fresh.cells.lat.tolist()
    assert shapely.equals(stored.cells.areas.outlines, fresh.cells.areas.outlines).all()
    assert by_key(load_counts(folder, within="Texas").by_cell) == plain(LOG[LOG["fips"] > "48"])
    later = LOG.drop(columns="fips").assign(time=LOG["time"] + pd.Timedelta(days=9))
    with refused("column of areas"):
        count(later.assign(lat=1.0, lon=2.0), folder, append=True)
    with refused("kind 'county'"):
        count(later.assign(state="Texas"), folder, append=True)


def test_areas_go_whole_to_larger_regions_and_not_to_smaller():
    counts, states = by_regions(LOG, "states")
    texas = states.sums(states.view.volume.counts)[states.names.index("Texas, US")]
    assert (len(states.outlines), texas) == (3, counts.by_cell.cells.totals[2:].sum())
    with refused("too coarse"):
        by_regions(LOG.drop(columns="fips").assign(state="Texas"), "counties")


@pytest.mark.parametrize("stored_size", [None, 0.01, 0.1])
def test_rows_go_to_their_polygon_and_coarse_cells_are_refused(stored_size, tmp_path):
    log = random_log(12, rows=3000).drop(columns="user")
    log["lat"], log["lon"] = np.random.default_rng(1).uniform([50, 8], [50.1, 8.13], (3000, 2)).T
    boxes = {"a": shapely.box(8, 50, 8.04, 50.1), "b": shapely.box(8.04, 50, 8.1, 50.1)}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": box.__geo_interface__}
        for name, box in boxes.items()
    ]
    file, source = tmp_path / "shops.geojson", tmp_path / "counts" if stored_size else log
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    count(log, tmp_path / "counts", cell_size=stored_size)
    if stored_size == 0.1:
        with refused("too coarse"):
            by_regions(source, file)
        return
    counts, shops = by_regions(source, file, "rain", cell_size=stored_size or 0.1)
    rain = shops.view.named(["rain"])
    sums = np.bincount(shops.locations[shops.units(rain)] + 1, rain.counts)[1:]
    lon = log["lon"][log["query"].str.contains("rain")]
    assert (shops.names, sums.tolist()) == (
        ["a", "b"],
        np.histogram(lon, [8, 8.04, 8.1])[0].tolist(),
    )
    assert counts.by_cell.cells.totals.sum() == len(log)
