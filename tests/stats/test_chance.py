"""The model of chance, against SciPy and against noise of a known size."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import spatialfocus
from spatialfocus.stats.chance import Chance, log_probability
from spatialfocus.stats.evidence import weigh_evidence
from spatialfocus.stats.significance import poisson_interval
from tests import planting
from tests.habits import simulated_log
from tests.plain_search import haversine_km

PLACES = planting.towns(900, queries=2_000_000)


def negative_binomial(mean, clump, kappa):
    spread = clump - 1 + kappa * mean
    return stats.nbinom(mean / spread, 1 / (1 + spread))


@given(st.integers(0, 300), st.floats(0.01, 200), st.floats(1, 20), st.floats(0.01, 2))
def test_a_count_is_negative_binomial_or_has_a_longer_tail(count, mean, clump, kappa):
    plain = negative_binomial(mean, clump, kappa)
    ours = log_probability(float(count), mean, clump, kappa)
    assert ours >= plain.logpmf(count) - 1e-6
    if count <= 2 * mean:
        assert ours == pytest.approx(plain.logpmf(count), abs=1e-6)
    else:
        assert Chance(1, clump, kappa).upper_tail(count, mean, 1) >= plain.sf(count - 1) * 0.999


@pytest.mark.parametrize("mean", [6.0, 40.0, 5000.0])
def test_the_quick_tails_and_intervals_are_near_the_exact_ones(mean):
    counts = np.rint(mean + np.sqrt(mean) * np.array([1.0, 2.0, 3.0]))
    above = Chance().tails(counts, np.full(3, mean), np.ones(3))[0]
    assert above == pytest.approx(stats.poisson.sf(counts - 1, mean), rel=0.5)
    exact = stats.gamma.ppf(0.025, counts), stats.gamma.ppf(0.975, counts + 1)
    assert np.array(poisson_interval(counts)) == pytest.approx(np.array(exact), rel=0.01)


def test_evidence_is_the_negative_binomial_likelihood_ratio():
    totals, shape = (
        PLACES["total"].to_numpy(),
        np.log(planting.rates(PLACES, [(38, -95, 0.7)], 20_000, 6)),
    )
    hits = negative_binomial(totals * np.exp(shape), 1, 0.05).rvs(random_state=0).astype(float)

    def best(sloped):
        def loss(x):
            return (
                -negative_binomial(totals * np.exp(x[0] + sloped * x[1] * shape), 1, 0.1)
                .logpmf(hits)
                .sum()
            )

        return optimize.minimize(loss, [0 if sloped else -5, 1], method="Nelder-Mead").fun

    evidence = weigh_evidence(hits, totals, shape, Chance(1.0, 1.0, 0.1))[0]
    assert evidence == pytest.approx(best(0) - best(1), rel=0.2)
    assert weigh_evidence(hits, totals, shape, Chance())[1] == pytest.approx(0.05, rel=0.3)


@pytest.mark.parametrize(("unevenness", "scale"), [(0, 1), (0.5, 1), (0, 25)])
def test_noise_is_read_from_the_input_whatever_its_local_terms(unevenness, scale):
    random = np.random.default_rng(3)
    rates = {f"t{n}": np.full(len(PLACES), np.exp(random.uniform(-8, -5))) for n in range(80)}
    for n in range(15):
        rates[f"l{n}"] = planting.rates(PLACES, [planting.random_hub(PLACES, random, 1.5)], 4000, 6)
    table = planting.draw(PLACES, rates, random, unevenness)
    table[["count", "total"]] *= scale
    chance = Chance.of(spatialfocus.load_counts(table).by_cell)
    assert chance.unit == scale and chance.clump < 1.3
    assert chance.kappa == pytest.approx(unevenness**2, rel=0.4, abs=0.02)


@pytest.mark.parametrize(
    "habits", [["busy region", "faint slopes", "stray date"], ["paging", "default point"]]
)
def test_habits_make_no_false_discoveries_and_hide_few_local_terms(habits):
    log, truth = simulated_log("FR", habits, local=8)
    counts = spatialfocus.load_counts(log, unit="word")
    found = set(spatialfocus.fit(counts).dropna(subset="lat")["term"])
    assert len(found - set(truth["term"])) <= 1 and len(found) >= len(truth) - 1
    assert spatialfocus.distinctive(counts)["term"].str.startswith("national").sum() <= 2
    assert len(spatialfocus.trends(counts)) <= 1


def test_a_focus_must_matter_and_lie_among_the_data():
    places = PLACES.assign(total=PLACES["total"] * 500)
    rates = {
        "faint": planting.rates(places, [(38, -95, 0.02)], 10**8, 6),
        "slope": 0.001 * np.exp((places["lat"] - 38) / 12),
    }
    table = planting.draw(places, rates, np.random.default_rng(0))
    faint, slope = spatialfocus.fit(table, list(rates)).itertuples()
    assert np.isnan(faint.lat) and spatialfocus.fit(table, "faint", max_q=1)["lat"].notna().all()
    assert haversine_km(slope.lat, slope.lon, places["lat"], places["lon"]).min() < 100
