import matplotlib
import pytest

import spatialfocus
from tests.pictured import eastern_log

matplotlib.use("agg")


@pytest.fixture(scope="module")
def counts():
    return spatialfocus.load_counts(eastern_log(), unit="query", whole=True)


@pytest.fixture(autouse=True)
def close_figures():
    from matplotlib import pyplot

    yield
    pyplot.close("all")
