import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus import fit
from tests import planting
from tests.plain_search import binomial_log_likelihood, haversine_km, plain_search
from tests.refusals import refused

D0 = 6.0
PLACES = planting.towns()


def plant(places, count, seed, *, unevenness=0.0, national=0):
    """A table of counts with local terms, and their truth."""
    random = np.random.default_rng(seed)
    hubs = [planting.random_hub(places, random, random.uniform(0.5, 2)) for _ in range(count)]
    sizes = np.exp(random.uniform(np.log(200), np.log(3000), count))
    rates = {f"local {i}": planting.rates(places, [hubs[i]], sizes[i], D0) for i in range(count)}
    for i in range(national):
        rates[f"national {i}"] = np.full(len(places), np.exp(random.uniform(-9.5, -3)))
    truth = pd.DataFrame(hubs, columns=["true_lat", "true_lon", "true_alpha"])
    return planting.draw(places, rates, random, unevenness), truth.assign(term=list(rates)[:count])


def test_the_likelihood_is_exact_and_no_lower_than_the_plain_searchs():
    places, random = planting.towns(200, lat=(36, 44), lon=(-90, -78)), np.random.default_rng(4)
    rates = {
        f"{occurrences} {alpha}": planting.rates(
            places, [planting.random_hub(places, random, alpha)], occurrences, D0
        )
        for occurrences in (12, 300, 60_000)
        for alpha in (0.0, 0.4, 1.6)
    }
    table = planting.draw(places, rates, random)
    for row in fit(table, list(rates), min_distance=D0, max_q=1, min_users=1).itertuples():
        own = places.merge(table[table["term"] == row.term], how="left").fillna({"count": 0})
        lat, lon, s, n = (own[name].to_numpy(float) for name in ("lat", "lon", "count", "total"))
        assert row.log_likelihood > plain_search(lat, lon, s, n, D0).log_likelihood - 0.5
        p = row.C * np.maximum(haversine_km(row.lat, row.lon, lat, lon), D0) ** -row.alpha
        assert row.log_likelihood == pytest.approx(binomial_log_likelihood(s, n, p), abs=1e-4)
        constant = binomial_log_likelihood(s, n, s.sum() / n.sum())
        assert row.gain == pytest.approx(row.log_likelihood - constant, abs=1e-4)
        assert (row.count, row.peak_rate) == pytest.approx((s.sum(), row.C * D0**-row.alpha))


@pytest.mark.parametrize("unevenness", [0, 0.5])
def test_q_values_radii_and_intervals_mean_what_they_say(unevenness):
    table, truth = plant(PLACES, 300, seed=1, unevenness=unevenness, national=900)
    fits = fit(table, min_count=5, min_distance=D0)
    called = fits[fits["q_value"] < 0.05]
    local = called.merge(truth)
    assert len(local) >= 0.9 * len(truth)
    assert len(local) >= 0.95 * len(called)
    errors = haversine_km(local["lat"], local["lon"], local["true_lat"], local["true_lon"])
    assert (errors <= local["radius_km"] / 2).mean() < 0.9 <= (errors <= local["radius_km"]).mean()
    middle, width = (local["alpha_high"] + sign * local["alpha_low"] for sign in (1, -1))
    misses = abs(local["true_alpha"] - middle / 2) / (width / 2)
    assert (misses <= 0.5).mean() < 0.9 <= (misses <= 1).mean()
    assert (
        fits.loc[fits["q_value"] > 0.05, ["lat", "lon", "place", "radius_km"]].isna().all(axis=None)
    )
    assert fits["q_value"].is_monotonic_increasing


def test_pieces_of_one_phrase_are_listed_once_but_a_commoner_term_stays():
    random, places = np.random.default_rng(0), PLACES.drop(columns="total")
    shares = {"green bay": 0.3, "green bay tickets": 0.05, "portland": 0.2, "portland maine": 0.3}
    hubs = [planting.random_hub(PLACES, random, 1.2) for _ in range(2)]
    rows = [
        places.assign(query=query, count=PLACES["total"] // 20 + 1) for query in ("rain", "green")
    ]
    for (query, share), hub in zip(shares.items(), np.repeat(hubs, 2, axis=0), strict=True):
        rates = planting.rates(PLACES, [hub], 5000 * share, D0)
        rows.append(places.assign(query=query, count=random.poisson(rates * PLACES["total"])))
    log = pd.concat(rows)
    assert set(fit(log)["term"]) == {"rain", "green", "green bay", "portland", "portland maine"}
    assert {"bay", "maine", "bay tickets"} < set(fit(log, all_phrases=True)["term"])


@pytest.mark.parametrize(
    ("box", "hub"),
    [
        ({"lat": (-25, -10), "lon": (170, 190)}, (-17.5, 180.0, 1.0)),
        ({"lat": (80, 89), "lon": (-180, 180)}, (90.0, 0.0, 1.0)),
    ],
)
def test_centers_on_the_date_line_and_at_the_pole(box, hub):
    town = pd.DataFrame({"lat": [hub[0] - 0.35], "lon": [hub[1] - 0.15], "total": [300.0]})
    places = pd.concat([planting.towns(**box), town], ignore_index=True)
    rates = {"a": planting.rates(places, [hub], 20_000, D0)}
    [row] = fit(
        planting.draw(places, rates, np.random.default_rng(0)), "a", min_distance=D0
    ).itertuples()
    assert haversine_km(row.lat, row.lon, *hub[:2]) < 25
    assert row.alpha == pytest.approx(1, abs=0.08)


def test_a_background_rate_is_told_from_the_focus():
    random = np.random.default_rng(2)
    hub = planting.random_hub(PLACES, random, 2.0)
    table = planting.draw(PLACES, {"a": planting.rates(PLACES, [hub], 1500, D0) + 0.01}, random)
    plain, with_background = (
        fit(table, "a", min_distance=D0, background=b).iloc[0] for b in (False, True)
    )
    assert with_background["background"] == pytest.approx(0.01, rel=0.1)
    assert with_background["alpha_low"] < 2 < with_background["alpha_high"]
    assert plain["alpha"] < 1
    assert with_background["log_likelihood"] > plain["log_likelihood"] + 50


def test_the_default_minimum_distance_follows_the_scale_of_the_log(simulated_log):
    city = fit(simulated_log, "cubs", within="Chicago", cell_size=0.01).iloc[0]
    assert city["min_distance_km"] < 1
    assert haversine_km(city["lat"], city["lon"], 41.948, -87.656) < 4
    far_apart = pd.DataFrame({"lat": [10, 30, 50], "lon": 5, "query": "a"})
    assert fit(far_apart, "a")["min_distance_km"][0] == 25


@pytest.mark.parametrize("days", [1, 30])
@pytest.mark.parametrize("where", [(47.03, -103.07), (34.05, -118.24), (41.2, -73.2)])
def test_one_user_cannot_move_a_center(days, where):
    weak = spatialfocus.simulation.Planted(
        "sox", "local", 0.002, (spatialfocus.simulation.Hub(42.3, -71.1, 0.6),)
    )
    log = spatialfocus.Simulation(rows=100_000, days=30, planted=(weak,), brands=10).log()
    times = log["time"].min() + pd.to_timedelta(np.linspace(0, days, 100_000, endpoint=False), "D")
    bot = pd.DataFrame(
        {"time": times, "user": "bot", "lat": where[0], "lon": where[1], "query": "sox"}
    )
    before, after = fit(log, "sox").iloc[0], fit([log, bot], "sox").iloc[0]
    assert haversine_km(*before[["lat", "lon"]], *after[["lat", "lon"]]) <= before["radius_km"]


@pytest.mark.parametrize("days", [2, 3, 6, 10])
def test_one_user_cannot_make_a_national_term_local(simulated_log, days):
    people, random = simulated_log.drop_duplicates("user"), np.random.default_rng(days)
    dates = simulated_log["time"].min() + pd.to_timedelta(np.arange(days), "D")
    logs, terms = [simulated_log], [f"term{number}" for number in range(60)]
    for term in terms:
        users = people.iloc[random.choice(len(people), 61, replace=False)].assign(query=term)
        logs += [users[1:], users.iloc[[0] * days].assign(time=dates)]
    counts = spatialfocus.load_counts(pd.concat(logs), terms)
    for options in [{}, {"background": True}, {"centers": "auto"}]:
        assert fit(counts, terms, **options)["lat"].count() <= 2
    shown, hidden = (fit(counts, terms, max_q=q)[["alpha", "gain"]] for q in (1, 0.05))
    pd.testing.assert_frame_equal(shown, hidden)


@pytest.mark.parametrize("cells", [10, 50])
def test_a_term_of_one_cell_is_local_however_few_the_cells(cells):
    places = PLACES.sample(cells, random_state=0, ignore_index=True).assign(total=20_000)
    rates = {f"national {number}": np.full(cells, 0.01) for number in range(50)}
    rates["here"] = np.where(places.index == 3, 0.05, 0)
    fits = fit(planting.draw(places, rates, np.random.default_rng(0)))
    assert fits.dropna(subset="lat")["term"].tolist() == ["here"]


def test_weighting_every_row_alike_changes_no_statistic(simulated_log):
    log = simulated_log[:30_000].drop(columns="user")
    plain, weighted = (fit(rows, "red sox").iloc[0] for rows in (log, log.assign(count=25)))
    for column in ("alpha", "evidence", "radius_km", "alpha_low"):
        assert weighted[column] == pytest.approx(plain[column], rel=0.25)


def test_degenerate_terms_get_finite_answers():
    one_cell = np.where(PLACES.index == PLACES["total"].idxmax(), 0.05, 0)
    table = planting.draw(PLACES, {"here": one_cell}, np.random.default_rng(0))
    table = pd.concat([table, PLACES.assign(term="always", count=PLACES["total"])])
    here, always = fit(table, ["here", "always"]).itertuples()
    assert haversine_km(here.lat, here.lon, *PLACES.loc[one_cell > 0, ["lat", "lon"]].iloc[0]) < 12
    assert here.alpha_capped
    assert np.isnan(always.lat)
    assert (always.peak_rate, always.log_likelihood) == pytest.approx((1, 0), abs=1e-3)
    [alone] = fit(
        pd.DataFrame({"lat": 5, "lon": 5, "query": ["a", "b"]}), "a", min_users=1
    ).itertuples()
    assert (alone.alpha, alone.peak_rate, alone.q_value) == pytest.approx((0, 0.5, 1))
    with refused("does not hold 'never'"):
        fit(table, "never")


def test_a_fit_does_not_depend_on_how_its_term_is_spelled(simulated_log):
    """Users fall into buckets by a hash of the term."""
    fits = [
        spatialfocus.fit(simulated_log.assign(query=queries.str.replace("cubs", name)), name)
        for queries in [simulated_log["query"]]
        for name in ("aaa", "bbb", "ccc", "ddd")
    ]
    assert len(pd.concat(fits)[["lat", "lon", "radius_km"]].drop_duplicates()) == 1


def test_a_fit_depends_on_neither_threads_nor_the_other_terms(simulated_counts, monkeypatch):
    everything = fit(simulated_counts, min_count=150)
    monkeypatch.setenv("SPATIALFOCUS_THREADS", "3")
    pd.testing.assert_frame_equal(
        fit(simulated_counts, min_count=150), everything, check_exact=True
    )
    alone = fit(simulated_counts, "cubs").drop(columns="q_value")
    among = everything[everything["term"] == "cubs"].drop(columns="q_value")
    pd.testing.assert_frame_equal(alone, among.reset_index(drop=True), check_exact=True)


def test_segments_are_fitted_apart(simulated_log):
    log = simulated_log.assign(side=np.where(simulated_log["lon"] < -100, "west", "east"))
    fits = fit(log, "portland", by="side")
    assert fits[["side", "place"]].to_numpy().tolist() == [
        ["east", "Portland, ME, US"],
        ["west", "Portland, OR, US"],
    ]
    days = fit(simulated_log, "earthquake", by="day")
    assert days["day"].tolist() == ["2026-03-06"]


def test_evaluate_scores_the_model_and_the_baselines(simulation, simulated_counts):
    truth = simulation.truth().query("kind == 'local'")
    scores = spatialfocus.evaluate(simulated_counts, truth).set_index("method")
    assert scores.loc["focus", "within_161_km"] == len(truth)
    assert scores.loc["focus", "median_km"] < 15 < scores.loc["center_of_gravity", "median_km"]


def test_baselines_on_a_case_worked_by_hand():
    table = pd.DataFrame(
        {
            "term": "a",
            "lat": 0.0,
            "lon": [178, -179, -170, 10],
            "count": [3, 2, 2, 0],
            "total": [300, 2, 300, 99],
        }
    )
    truth = pd.DataFrame({"term": ["A"], "lat": [0.0], "lon": [180.0]})
    centers = spatialfocus.evaluate(table, truth, per_term=True, min_users=1).set_index("method")[
        "lon"
    ]
    assert centers["center_of_gravity"] == pytest.approx(-177.72, abs=0.01)
    assert centers[["median", "high_frequency_cell"]].tolist() == pytest.approx([-179, -179])


def habit(log, query, users, times, scatter):
    """Rows of a few users round a spot in South Dakota, far from everyone else."""
    random, rows = np.random.default_rng(0), users * times
    return pd.DataFrame(
        {
            "time": log["time"].sample(rows, random_state=0, replace=True).to_numpy(),
            "user": [f"far{row % users}" for row in range(rows)],
            "lat": random.normal(44.47, scatter, rows),
            "lon": random.normal(-103.85, scatter, rows),
            "query": query,
        }
    )


@pytest.mark.parametrize(("times", "scatter"), [(30, 0.1), (20_000, 0.05), (20_000, 0.3)])
def test_a_user_whose_position_varies_is_still_one_user(simulated_log, times, scatter):
    log = pd.concat([simulated_log, habit(simulated_log, "cubs lottery", 1, times, scatter)])
    before, after = (spatialfocus.fit(each, ["cubs", "lottery"]) for each in (simulated_log, log))
    moved = haversine_km(*before.loc[0, ["lat", "lon"]], *after.loc[0, ["lat", "lon"]])
    assert moved < before["radius_km"][0] and np.isnan(after["lat"][1])


@pytest.mark.parametrize("centers", [1, "auto"])
def test_no_center_gives_away_where_four_users_are(simulated_log, centers):
    elsewhere = simulated_log.sample(8, random_state=1).assign(query="rash")
    log = pd.concat([simulated_log[::20], elsewhere, habit(simulated_log, "rash", 4, 200, 0)])
    found = spatialfocus.fit(log, unit="query", centers=centers).query("term == 'rash'")
    named = spatialfocus.fit(log, "rash", centers=centers)
    assert len(found) and not (abs(pd.concat([found, named])["lon"] + 103.85) < 1).any()


def test_log_normal_flukes_on_a_lattice_are_no_foci():
    lat, lon = np.meshgrid(np.arange(30, 45, 0.5), np.arange(-110, -90, 0.5))
    places = pd.DataFrame({"lat": lat.ravel(), "lon": lon.ravel(), "total": 10_000.0})
    rates = {f"t{n}": np.full(len(places), 0.003) for n in range(500)}
    table = planting.draw(places, rates, np.random.default_rng(0), unevenness=1)
    assert spatialfocus.fit(table)["lat"].notna().sum() <= 1
