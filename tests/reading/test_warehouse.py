"""The manual's SQL gives the raw log's fit, on DuckDB and on a PostgreSQL server."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places import cities
from spatialfocus.reading.positions import PLACEHOLDERS

PAGE = (Path(__file__).parents[2] / "docs/warehouse.md").read_text()
VIEW, *SELECTS = re.findall(r"```sql\n(.*?)```", PAGE, re.S)
TABLE = (
    "CREATE TABLE searches (query text, user_id int, lat float8, lon real, searched_at timestamp)"
)
TERMS = ["hoagie", "weather"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Simulated: one local query, signed-out rows, and every kind of row that must be left out."""
    rng, size = np.random.default_rng(0), 8000
    towns = cities(100_000).query("country == 'US'")[:60]
    users = rng.integers(1500, size=size)
    lat, lon = (
        towns[name].to_numpy()[users % 60] + rng.normal(0, 0.02, 1500)[users]
        for name in ("lat", "lon")
    )
    local = rng.random(size) < 0.6 / (1 + np.hypot(lat - 39.95, lon + 75.16))
    others = rng.choice(["weather", " Weather", "news", "maps", "mail"], size)
    times = pd.Timestamp("2025-05-01") + pd.to_timedelta(rng.integers(4 * 86_400, size=size), "s")
    rows = pd.DataFrame(
        {"query": np.where(local, "hoagie", others), "user_id": pd.array(users + 1, "Int64")}
        | {"lat": lat.round(4), "lon": lon.round(4), "searched_at": times}
    )
    rows.loc[::50, "user_id"] = None
    some = rows[:200].assign(query="hoagie")
    unusable = [
        some.assign(lat=lat, lon=lon) for lat, lon in [*PLACEHOLDERS, (None, None), (99, 9)]
    ]
    unusable += [some.assign(query=" "), some.assign(searched_at=pd.Timestamp(0))]
    secret = rows[1:10].assign(query="my own street", user_id=7)
    path = tmp_path_factory.mktemp("warehouse") / "searches.csv"
    pd.concat([rows, *unusable, secret]).to_csv(path, index=False)
    return path


def on_duckdb(log, outputs):
    database = duckdb.connect()
    database.execute(TABLE)
    database.execute("INSERT INTO searches SELECT * FROM read_csv(?)", [str(log)])
    database.execute(VIEW)
    for select, output in zip(SELECTS, outputs, strict=True):
        database.sql(select).write_csv(str(output))


def on_postgresql(log, outputs):
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(folders))):
        assert not os.environ.get("CI"), "CI must have PostgreSQL"
        pytest.skip("PostgreSQL is not installed")
    programs, user = Path(initdb).parent, "nobody" if os.geteuid() == 0 else None  # it refuses root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:

        def server(program, *arguments):
            subprocess.run(
                [programs / program, "-D", data, *arguments], check=True, user=user, cwd=data
            )

        if user:
            shutil.chown(data, user)
        server("initdb", "--no-sync", "--auth=trust", "--username=test", "--no-locale")
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c jit=off"
        server("pg_ctl", "start", "--wait", "-o", settings, "-l", f"{data}/log")
        try:
            script = [
                f"{TABLE};",
                f"\\copy searches FROM '{log}' CSV HEADER",
                "ANALYZE;",
                f"{VIEW};",
            ]
            script += [f"{select} \\g '{to}'" for select, to in zip(SELECTS, outputs, strict=True)]
            client = [programs / "psql", "-X", "--csv", "-v", "ON_ERROR_STOP=1"]
            address = f"postgresql://test@127.0.0.1:{port}/postgres"
            subprocess.run([*client, address], input="\n".join(script), text=True, check=True)
        finally:
            server("pg_ctl", "stop", "--mode=immediate")


@pytest.mark.parametrize("run", [on_duckdb, on_postgresql])
def test_the_recipe_gives_the_fit_of_the_raw_log(run, log, tmp_path):
    terms, totals = outputs = tmp_path / "terms.csv", tmp_path / "totals.csv"
    run(log, outputs)
    assert "my own street" not in terms.read_text()
    expected = spatialfocus.fit(log, TERMS, unit="query", cell_size=0.1).set_index("term")
    found = spatialfocus.fit(terms, TERMS, totals=totals, cell_size=0.1).set_index("term")
    assert found["count"].to_dict() == expected["count"].to_dict()
    focus = ["lat", "lon", "alpha"]
    assert found.loc["hoagie", focus].tolist() == pytest.approx(
        expected.loc["hoagie", focus].tolist(), abs=0.005
    )
    assert found.loc["hoagie", "lon"] == pytest.approx(-75.16, abs=0.7)
