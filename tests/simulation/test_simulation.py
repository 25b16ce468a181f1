import pandas as pd
import pytest

from spatialfocus import Simulation, fit, simulate
from tests.plain_search import haversine_km


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "log.parquet"])
def test_a_seed_gives_one_log_with_its_truth_beside_it(tmp_path, name):
    simulate(tmp_path / name, rows=2000, seed=5)
    written = (pd.read_parquet if "parquet" in name else pd.read_csv)(tmp_path / name)
    assert written["query"].tolist() == Simulation(rows=2000, seed=5).log()["query"].tolist()
    assert written["query"].tolist() != Simulation(rows=2000, seed=6).log()["query"].tolist()
    assert "red sox" in pd.read_csv(tmp_path / "log.truth.csv")["term"].tolist()


def test_the_log_has_heavy_users_and_a_rhythm_in_local_time(simulated_log):
    by_user = simulated_log["user"].value_counts()
    assert by_user.max() > 50 * by_user.median()
    local_hour = (simulated_log["time"].dt.hour + (simulated_log["lon"] / 15).round()) % 24
    assert (local_hour == 16).sum() > 5 * (local_hour == 4).sum()
    assert simulated_log["time"].is_monotonic_increasing


def test_planted_terms_are_recovered_worldwide():
    simulation = Simulation(rows=400_000, region="world", brands=100)
    truth = simulation.truth().query("kind == 'local'").reset_index()
    fits = fit(simulation.log(), truth["term"], min_distance=5.6)
    errors = haversine_km(fits["lat"], fits["lon"], truth["lat"], truth["lon"])
    assert (errors <= 1.5 * fits["radius_km"]).all()
    assert (fits["alpha"] - truth["alpha"]).abs().median() < 0.06
