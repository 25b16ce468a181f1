import shutil

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places.sphere import distance_km
from spatialfocus.report import timeline
from tests.pictured import BOSTON, START, TOWNS, eastern_log, plant
from tests.report.reader import ATLANTA, FORMULA, QUIET, SPELLINGS, Reader


@pytest.fixture(scope="session")
def report_log():
    """With a term that four users search for daily, and a user who lives far from all others."""
    log = eastern_log()
    for seed, term in enumerate([*SPELLINGS, FORMULA, "berlin", "boston"], 10):
        plant(log, term, TOWNS[2 + seed % 3], 0.02, 1, seed)
    plant(log, "berlin wall", BOSTON, 0.05, 0, 20)
    downtown = distance_km(log["lat"], log["lon"], *ATLANTA) < 4
    log.loc[downtown & (log.index % 2 == 0), "query"] = "marta"
    second_day = (log["time"] - START).dt.days == 1
    plant(log, "parade", ATLANTA, np.where(second_day, 0.3, 0.002), np.where(second_day, 2, 0), 40)
    days = [START + pd.Timedelta(days=day, hours=12) for day in range(4)]
    habit = [
        {"lat": BOSTON[0] + step / 10, "lon": BOSTON[1], "time": day, "user": f"patient-{user}"}
        for user in range(4)
        for step in range(3)
        for day in days
    ]
    hermit = {"lat": 47.123, "lon": -110.456, "time": days[0], "user": "hermit", "query": "cubs"}
    rows = [pd.DataFrame(habit).assign(query="rare illness"), pd.DataFrame([hermit])]
    return pd.concat([log, *rows], ignore_index=True).assign(ip="203.0.113.77")


@pytest.fixture(scope="session")
def report_counts(report_log):
    return spatialfocus.load_counts(report_log, unit="query", whole=True)


@pytest.fixture(scope="session")
def report(report_counts, tmp_path_factory):
    """It has room for one track, so the parade is an event without one."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    options = {"tracked": ["storm"], "title": "<i>East</i> $title"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timeline, "MAX_TRACKS", 1)
        spatialfocus.write_report(
            report_counts, path, ["red sox", "cubs", "rare illness"], **options
        )
    return path


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=20_000)
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def read(browser, report):
    """Opens a view. Any console message, error, dialog or request for more fails the test."""
    readers = []

    def open_view(view="", path=report, *, phone=False):
        readers.append(Reader(browser, path, view, phone))
        return readers[-1]

    yield open_view
    for reader in readers:
        reader.page.context.close()
    assert [trouble for reader in readers for trouble in reader.troubles] == []
