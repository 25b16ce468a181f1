"""Processor time to read a simulated log in each format, and the reader's kernels beside libraries.

python -m benchmarks.reading [--rows 1000000] [--only formats|kernels] [--folder DIR]
"""

import argparse
import csv
import io
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.access_log import write_database, write_log
from benchmarks.measure import print_table
from spatialfocus.places import cities
from spatialfocus.reading import ReadOptions, open_rows


def seconds(function, *arguments):
    """The least processor time of three runs, so that compiling and imports do not count."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def write_inputs(folder, rows):
    rng = np.random.default_rng(0)
    towns = cities().query("country == 'US'")[:2000].sample(rows, replace=True, random_state=0)
    log = pd.DataFrame(
        {
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(rows), "s"),
            "user": [f"u{user}" for user in rng.integers(rows // 4, size=rows)],
            "query": [f"word{word} near me" for word in rng.zipf(1.3, rows) % 50_000],
        }
    )
    city, state = (towns["label"].str.split(", ").str[at].to_numpy() for at in (0, -2))
    log.assign(state=state).to_csv(folder / "states.csv", index=False)
    log.assign(city=city, state=state).to_csv(folder / "cities.csv", index=False)
    log = log.assign(lat=towns["lat"].to_numpy(), lon=towns["lon"].to_numpy())
    log.to_csv(folder / "plain.csv", index=False)
    log.to_csv(folder / "quoted.csv", index=False, quoting=csv.QUOTE_ALL)
    lines = log["query"].mask(log.index % 4 == 0, log["query"] + ", now\nor later")
    log.assign(query=lines).to_csv(folder / "line-breaks.csv", index=False)
    log.to_parquet(folder / "log.parquet")
    log.to_json(folder / "log.jsonl", orient="records", lines=True, date_format="iso")
    (folder / "500-files").mkdir()
    for number, part in log[: rows // 4].groupby(lambda row: row % 500):
        part.to_json(
            folder / f"500-files/{number}.jsonl", orient="records", lines=True, date_format="iso"
        )
    write_log(folder / "access.log", rows, write_database(folder / "city.mmdb", rng), rng)


def read(path, geoip):
    return sum(map(len, open_rows(path, ReadOptions(geoip=geoip)).batches()))


def formats(folder):
    names = "plain.csv quoted.csv line-breaks.csv states.csv cities.csv log.parquet log.jsonl"
    for name in [*names.split(), "500-files", "access.log"]:
        geoip = folder / "city.mmdb" if name == "access.log" else None
        yield {"input": name, "seconds": seconds(read, folder / name, geoip)}


def kernels(folder):
    from spatialfocus.reading.formats import quotes
    from spatialfocus.reading.sql import evaluate
    from spatialfocus.reading.urls import USUAL_PARAMETERS, from_urls, is_asset

    with (folder / "access.log").open() as file:
        urls = pa.array([line.split('"')[1] for line in file])

    def with_libraries(batch):
        """Even so, it takes the first parameter in a URL rather than the preferred one."""
        names = "|".join(USUAL_PARAMETERS)
        pattern = rf"(?:^|[?&])(?:{names})=(?P<value>[^&# ][^&#]*?)(?:[&#]|$| HTTP/[\d.]+$)"
        values = pc.replace_substring(pc.extract_regex(batch, pattern).flatten()[0], "+", " ")
        return pc.if_else(is_asset(batch), None, evaluate("try(url_decode(value))", values))

    batches = [urls[start : start + 17_000] for start in range(0, len(urls), 17_000)]  # as read
    yield {
        "job": "queries from URLs",
        "seconds": seconds(lambda: [from_urls(batch, USUAL_PARAMETERS) for batch in batches]),
        "library": "RE2 and DuckDB's url_decode",
        "its seconds": seconds(lambda: list(map(with_libraries, batches))),
    }
    for name in ("quoted.csv", "line-breaks.csv"):
        data = (folder / name).read_bytes()
        text = data.decode()
        yield {
            "job": f"checking the quotes of {name}",
            "seconds": seconds(quotes.last_record_end, data, ",", 5),
            "library": "csv, strict",
            "its seconds": seconds(
                lambda t: sum(map(len, csv.reader(io.StringIO(t), strict=True))), text
            ),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["formats", "kernels"])
    parser.add_argument("--folder", type=Path, help="keep the simulated files here, and reuse them")
    arguments = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / "access.log").exists():
            write_inputs(folder, arguments.rows)
        for part in (formats, kernels):
            if arguments.only in (None, part.__name__):
                print_table(f"{part.__name__}, {arguments.rows:,} rows", list(part(folder)))


if __name__ == "__main__":
    main()
