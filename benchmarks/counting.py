"""Counting a simulated CSV log with users, beside pandas, DuckDB and scikit-learn.

python -m benchmarks.counting FOLDER [--rows N]     (FOLDER is for the log and the counts)
"""

import argparse
import sys
from pathlib import Path

from benchmarks.measure import print_table, program, run, simulated_log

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


def our_sums(counts):
    """The sums that the pandas script prints."""
    import spatialfocus

    parts = [part.stored.open().arrays for part in spatialfocus.load_counts(counts).parts]
    sums = []
    for name in ("daily", "hourly"):
        everything = totals = 0
        for arrays in parts:
            term = arrays["terms"].index("").as_py()
            totals += int(arrays[name][arrays["starts"][term] : arrays["starts"][term + 1]].sum())
            everything += int(arrays[name].sum())
        sums += [everything - totals, totals]
    return sums


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--units", nargs="+", default=["query", "word", "phrase"])
    arguments = parser.parse_args()
    log, scratch = simulated_log(arguments.folder, arguments.rows), arguments.folder / "peer"
    peers = {
        "query": [
            ("pandas, the same counts", PANDAS, scratch),
            ("DuckDB, the same counts", DUCKDB, scratch),
            ("DuckDB, daily counts of terms only", DUCKDB_DAILY, scratch),
        ],
        "word": [("CountVectorizer", VECTORIZER, 1)],
        "phrase": [("CountVectorizer", VECTORIZER, 3)],
    }
    rows = []
    for unit in arguments.units:
        counts = arguments.folder / f"counts-{arguments.rows}-{unit}"
        ours = run(
            program("spatialfocus"), "count", log, "-o", counts, "--unit", unit, "--overwrite"
        )
        for name, script, last in peers[unit]:
            peer = run(sys.executable, "-c", script, log, last)
            if script is PANDAS and list(map(int, peer.output.split())) != our_sums(counts):
                raise SystemExit("pandas and spatialfocus disagree on the counts")
            rows.append(
                {"unit": unit, "ours s": ours.seconds, "ours MB": ours.peak_mb, "peer": name}
                | {"peer s": peer.seconds, "peer MB": peer.peak_mb}
                | {"speed ratio": peer.seconds / ours.seconds}
            )
    print_table(f"Counting {arguments.rows:,} simulated rows", rows)


if __name__ == "__main__":
    main()
