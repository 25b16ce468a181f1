"""The cell size and default points, on simulated logs."""

import numpy as np
import pandas as pd
import pytest

from spatialfocus import count, load_counts
from spatialfocus.places import cities
from spatialfocus.places.sphere import distance_km
from tests.counts.plain_counts import read_back


def city_log(rows, spread, seed=0):
    lat, lon = np.random.default_rng(seed).normal([48.21, 16.37], spread, (rows, 2)).T
    return pd.DataFrame({"lat": lat, "lon": lon, "query": "a", "time": 1_772_323_200})


def country_log(country, seed, rows=60_000, capital_share=0.0):
    """Rows in towns, with ten words that are each common near one of them."""
    random, towns = np.random.default_rng(seed), cities().query("country == @country")
    shares = towns["population"] / towns["population"].sum() * (1 - capital_share)
    shares.iloc[0] += capital_share
    log = towns[["lat", "lon"]].iloc[random.choice(len(towns), rows, p=shares)]
    log = log.reset_index(drop=True).assign(query=[f"w{n}" for n in random.integers(40, size=rows)])
    for number, home in enumerate(towns[1:20:2].itertuples()):
        km = distance_km(log["lat"], log["lon"], home.lat, home.lon)
        log.loc[random.random(rows) < 0.1 / np.maximum(km / 20, 1), "query"] = f"local{number}"
    return log


def cell_size(log, **keywords):
    return load_counts(log, **keywords).by_cell.cells.cell_size


def test_cells_follow_extent_and_density():
    assert cell_size(city_log(20_000, 0.05)) == 0.005
    assert cell_size(city_log(20_000, 0.3)) == 0.02
    assert cell_size(city_log(20_000, 2)) == cell_size(country_log("PL", 0, 9000)) == 0.1
    assert cell_size(city_log(600, 0.05)) == 0.02
    assert cell_size(city_log(20_000, 0.2).round(1)) == 0.1


def test_the_cell_size_depends_on_the_positions_alone_and_a_store_keeps_it(tmp_path):
    log = city_log(20_000, 0.05)
    assert cell_size(log.sort_values("lat"), terms="a", memory_limit="1MB") == 0.005
    count(log, tmp_path / "counts")
    count(city_log(900, 5).assign(time=1_773_000_000), tmp_path / "counts", append=True)
    assert cell_size(tmp_path / "counts") == 0.005


@pytest.mark.parametrize(("country", "point"), [("ES", (39.61, -2.52)), ("BR", (-10.01, -55.02))])
def test_a_default_point_is_set_aside_and_its_cells_real_rows_stay(
    country, point, tmp_path, caplog
):
    log = country_log(country, 1)
    log.loc[:39, ["lat", "lon"]] = point[0] + 0.005, point[1]
    real = log[:48_000]
    log.loc[48_000:, ["lat", "lon"]] = point
    count(log, tmp_path / "counts")
    for source in (log, tmp_path / "counts"):
        assert read_back(load_counts(source).by_cell) == read_back(load_counts(real).by_cell)
        kept = load_counts(source, keep_imprecise=True).by_cell.cells
        assert (kept.totals.sum(), kept.totals.max()) == (60_000, 12_040)
    assert "set aside 20% of the input" in caplog.text


@pytest.mark.parametrize("country", ["ES", "BR", "IN"])
def test_real_places_stay_however_large(country):
    capital = country_log(country, 2, capital_share=0.2)
    # A resort: far more of the log than its town has people, but with its own region's words.
    resort = country_log(country, 3)
    small = cities().query("country == @country").iloc[-1]
    km = distance_km(resort["lat"], resort["lon"], small["lat"], small["lon"])
    resort.loc[resort.index[np.argsort(km)[:4000]], ["lat", "lon"]] = small["lat"], small["lon"]
    for log in (capital, resort):
        assert load_counts(log).by_cell.cells.totals.sum() == len(log)
