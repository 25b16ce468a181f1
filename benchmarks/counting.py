"""Counting a simulated CSV log with users, beside pandas, DuckDB and scikit-learn.

python -m benchmarks.counting FOLDER [--rows N] [--only PART ...]
"""

import argparse
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

import spatialfocus
from benchmarks.measure import print_table, program, run, simulated_log
from spatialfocus.places.regions import regions

# Each peer writes what `count` stores: distinct users by term, cell and day, and by hour, with the
# cells' totals and positions. They fold only case, which is all that this log needs.
PANDAS = """
import sys, numpy as np, pandas as pd
log = pd.read_csv(sys.argv[1], engine="pyarrow", keep_default_na=False)
row, column = (((degrees / 0.1) + 1e-9).astype(int) for degrees in (log.lat + 90, log.lon + 180))
log["cell"] = row * 3600 + column
log["term"], log["user"] = log["query"].str.lower(), pd.factorize(log["user"])[0]
log.groupby("cell")[["lat", "lon"]].mean().to_parquet(f"{sys.argv[2]}.positions")
for step in ("D", "h"):
    log["step"] = log.time.dt.floor(step)
    for name, keys in [("terms", ["term", "cell", "step"]), ("totals", ["cell", "step"])]:
        counts = log.groupby(keys, sort=False)["user"].nunique().reset_index()
        counts.to_parquet(f"{sys.argv[2]}.{name}.{step}")
        print(int(counts["user"].sum()))
"""
DUCKDB = """
import sys, duckdb
duckdb.execute('''COPY (
  SELECT term, cell, day, hour, count(DISTINCT "user") AS users, avg(lat) AS lat, avg(lon) AS lon
  FROM (SELECT lower(query) AS term, "user", lat, lon,
          floor((lat + 90) / 0.1 + 1e-9)::INT * 3600 + floor((lon + 180) / 0.1 + 1e-9)::INT AS cell,
          epoch_ms(time) // 86400000 AS day, epoch_ms(time) // 3600000 AS hour
        FROM read_csv($log))
  GROUP BY GROUPING SETS ((term, cell, day), (term, cell, hour), (cell, day), (cell, hour))
) TO $output (FORMAT parquet)''', {"log": sys.argv[1], "output": sys.argv[2]})
"""
# Less than `count` stores: no hours, no totals and no positions.
DUCKDB_DAILY = """
import sys, duckdb
duckdb.execute('''COPY (
  SELECT lower(query) AS term, epoch_ms(time) // 86400000 AS day,
    floor((lat + 90) / 0.1 + 1e-9)::INT * 3600 + floor((lon + 180) / 0.1 + 1e-9)::INT AS cell,
    count(DISTINCT "user") AS users
  FROM read_csv($log) GROUP BY ALL
) TO $output (FORMAT parquet)''', {"log": sys.argv[1], "output": sys.argv[2]})
"""
# Also less: it only reads the log and vectorises its queries.
VECTORIZER = """
import sys, pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
log = pd.read_csv(sys.argv[1], engine="pyarrow", keep_default_na=False)
CountVectorizer(ngram_range=(1, int(sys.argv[2])), binary=True).fit_transform(log["query"])
"""


def our_sums(folder):
    """The sums that the pandas script prints."""
    counts, sums = spatialfocus.load_counts(folder, min_users=1), []
    for view in (counts.by_cell, counts.by_time()):
        sums += [sum(block.counts.sum() for block in view.vocabulary(0)), view.totals.counts.sum()]
    return sums


def count(log, unit):
    folder = log.with_name(f"counts-{log.stem}-{unit}")
    command = program("spatialfocus"), "count", log, "-o", folder, "--unit", unit, "--overwrite"
    return run(*command), folder


def beside_peers(log, unit, peers):
    (ours, folder), rows = count(log, unit), []
    for name, script, last in peers:
        peer = run(sys.executable, "-c", script, log, last or log.with_name("peer"))
        if script is PANDAS and list(map(int, peer.output.split())) != our_sums(folder):
            raise SystemExit("pandas and spatialfocus disagree on the counts")
        rows.append(
            {"ours s": ours.seconds, "ours MB": ours.peak_mb, "peer": name}
            | {"peer s": peer.seconds, "peer MB": peer.peak_mb}
            | {"speed ratio": peer.seconds / ours.seconds}
        )
    print_table(f"Counting {log.name}, --unit {unit}", rows)


def by_area(log):
    """The same rows, with their county in place of their position."""
    counties, table = regions("counties"), pyarrow.csv.read_csv(log)
    found = counties.assign(table["lat"].to_numpy(), table["lon"].to_numpy())
    codes = pa.array([key.removeprefix("county:") for key in counties.keys])
    table = table.filter(found >= 0).append_column("fips", codes.take(found[found >= 0]))
    rows = []
    for name, others in [("coordinates", ["fips"]), ("county", ["lat", "lon"])]:
        pyarrow.csv.write_csv(table.drop_columns(others), file := log.with_name(f"{name}.csv"))
        ours = count(file, "phrase")[0]
        rows.append({"by": name, "s": ours.seconds, "MB": ours.peak_mb})
    print_table(f"Counting the phrases of {len(table):,} simulated rows", rows)


PARTS = {
    "bare": lambda log: beside_peers(
        log, "query", [("DuckDB, daily counts of terms only", DUCKDB_DAILY, None)]
    ),
    "query": lambda log: beside_peers(
        log,
        "query",
        [("pandas, the same counts", PANDAS, None), ("DuckDB, the same counts", DUCKDB, None)],
    ),
    "word": lambda log: beside_peers(log, "word", [("CountVectorizer", VECTORIZER, 1)]),
    "phrase": lambda log: beside_peers(log, "phrase", [("CountVectorizer", VECTORIZER, 3)]),
    "area": by_area,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](simulated_log(arguments.folder, arguments.rows))


if __name__ == "__main__":
    main()
