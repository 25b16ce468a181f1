import numpy as np
import pytest

from spatialfocus.analyses.decay import decays
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.places.sphere import destination
from spatialfocus.privacy import Floor


def decay_along_a_line(km, counts, alpha, constant):
    lat, lon = destination(0.0, 0.0, 90.0, km)
    cells, at = (
        Cells(np.arange(len(km)), lat, lon, np.full(len(km), 100.0), 0.1),
        counts.nonzero()[0],
    )
    hits = TermCounts.from_entries(["a"], 0 * at, 0 * at, at, counts[at])
    return decays(PowerLaw(*np.array([[0], [0], [alpha], [constant]]), 10), cells, hits, Floor())[0]


def test_bands_of_an_exact_model_lie_on_its_line_however_wide():
    km = np.geomspace(1, 5000, 300)
    found = decay_along_a_line(km, 100 * 9 * np.maximum(km, 10) ** -1.5, 1.5, 9)
    assert len(found.counts) > 5
    assert found.counts.min() >= 5
    assert found.totals.sum() == 300 * 100
    assert found.rates == pytest.approx(9 * found.distance_km**-1.5, rel=1e-4)
    assert found.line == pytest.approx(9 * np.maximum(found.line_km, 10) ** -1.5)


@pytest.mark.parametrize(("far", "expected"), [(0, [50, 7, 0]), (2, [50, 9])])
def test_the_far_band_is_empty_or_else_joins_the_last(far, expected):
    found = decay_along_a_line(np.array([5.0, 100, 1000]), np.array([50.0, 7, far]), 1, 5)
    assert found.counts.tolist() == expected
