import pandas as pd
import pytest

from spatialfocus.report.writing import write_report
from tests.pictured import BOSTON, START, eastern_log


@pytest.fixture(scope="session")
def report_log():
    """With a term that four users search for daily, and a user who lives far from all others."""
    days = [START + pd.Timedelta(days=day, hours=12) for day in range(4)]
    habit = [
        {"lat": BOSTON[0] + step / 10, "lon": BOSTON[1], "time": day, "user": f"patient-{user}"}
        for user in range(4)
        for step in range(3)
        for day in days
    ]
    hermit = {"lat": 47.123, "lon": -110.456, "time": days[0], "user": "hermit", "query": "cubs"}
    rows = [pd.DataFrame(habit).assign(query="rare illness"), pd.DataFrame([hermit])]
    return pd.concat([eastern_log(), *rows], ignore_index=True).assign(ip="203.0.113.77")


@pytest.fixture(scope="session")
def report(report_log, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    terms = ["red sox", "cubs", "rare illness"]
    options = {"tracked": ["storm", "rare illness"], "title": "<i>East</i> $title", "unit": "query"}
    write_report(report_log, path, terms, **options)
    return path
