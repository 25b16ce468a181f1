"""Counting a simulated access log, IP look-ups included, against a plain Python script.

python -m benchmarks.access_log [--lines 5000000] [--folder DIR]
"""

import argparse
import functools
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote_plus, unquote_plus

import pandas as pd

from benchmarks.measure import print_table, program, run

NETWORKS = 20_000
VISITORS = 300_000
BROWSERS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    f"Chrome/{version}.0.0.0 Safari/537.36"
    for version in range(100, 139)
]
CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
LINE = re.compile(
    r'(\S+) \S+ \S+ \[([^:]+):[^\]]*\] "GET /search\?q=([^& ]+)[^"]*" \d+ \S+ "[^"]*" "([^"]*)"'
)


def write_database(path, rng):
    """A /22 network for each of many cities, with records shaped like GeoLite2 City's."""
    from mmdb_writer import MMDBWriter
    from netaddr import IPSet

    from spatialfocus.places import cities

    writer = MMDBWriter(database_type="Simulated-City")
    languages = ["de", "en", "es", "fr", "ja", "pt-BR", "ru", "zh-CN"]
    starts = (11 << 24) + 1024 * rng.choice(100_000, NETWORKS, replace=False)
    for start, city in zip(starts.tolist(), cities().itertuples(), strict=False):
        country = {"iso_code": city.country, "names": dict.fromkeys(languages, city.country)}
        record = {
            "city": {"names": dict.fromkeys(languages, city.name)},
            "country": country,
            "registered_country": country,
            "location": {"latitude": city.lat, "longitude": city.lon, "accuracy_radius": 20},
        }
        writer.insert_network(IPSet([f"{dotted(start)}/22"]), record)
    writer.to_db_file(str(path))
    return starts


def dotted(address):
    return ".".join(map(str, address.to_bytes(4, "big")))


def write_log(path, lines, starts, rng):
    """A week of requests by simulated visitors; four in five are searches."""
    import spatialfocus

    visitors = starts[(NETWORKS * rng.random(VISITORS) ** 3).astype(int)]
    addresses = list(map(dotted, (visitors + rng.integers(1, 1024, VISITORS)).tolist()))
    spatialfocus.simulate(path.with_name("queries.parquet"), rows=200_000)
    queries = list(map(quote_plus, pd.read_parquet(path.with_name("queries.parquet"))["query"]))
    seconds = pd.date_range("2024-03-04", periods=7 * 86_400, freq="s")
    times = seconds.strftime("%d/%b/%Y:%H:%M:%S +0000").tolist()
    agents = [*BROWSERS, CRAWLER]
    who, what = (rng.integers(0, size, lines).tolist() for size in (VISITORS, len(queries)))
    with path.open("w") as file:
        for line, (visitor, query) in enumerate(zip(who, what, strict=True)):
            target = f"/search?q={queries[query]}&page=1" if line % 5 else f"/item/{query}"
            file.write(
                f"{addresses[visitor]} - - [{times[line * len(times) // lines]}] "
                f'"GET {target} HTTP/1.1" 200 {query} "https://example.com/" '
                f'"{agents[visitor % len(agents)]}"\n'
            )


def plain_script(log, database):
    """Users per query, cell and day, as one would write it without this project."""
    import maxminddb

    reader = maxminddb.open_database(database)

    @functools.cache
    def cell(address):
        location = reader.get(address)["location"]
        return int((location["latitude"] + 90) * 10) * 3600 + int(
            (location["longitude"] + 180) * 10
        )

    rows = []
    with Path(log).open() as file:
        for line in file:
            if (match := LINE.match(line)) and "bot" not in match[4]:
                rows.append((match[1], match[2], unquote_plus(match[3]).lower(), cell(match[1])))
    frame = pd.DataFrame(rows, columns=["user", "day", "query", "cell"])
    frame.groupby(["query", "cell", "day"])["user"].nunique()
    print(frame.groupby(["cell", "day"])["user"].nunique().sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--folder", type=Path, help="keep the simulated files here, and reuse them")
    parser.add_argument("--plain", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plain:
        return plain_script(*arguments.plain)
    from spatialfocus import load_counts

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        log, database = folder / f"access-{arguments.lines}.log", folder / "city.mmdb"
        if not log.exists():
            import numpy as np

            rng = np.random.default_rng(0)
            write_log(log, arguments.lines, write_database(database, rng), rng)
        count = [program("spatialfocus"), "count", "--geoip", database, "--overwrite"]
        count += ["-o", Path(scratch, "counts")]
        with log.open() as file:
            Path(scratch, "start.log").write_text("".join(file.readlines(100_000)))
        run(*count, Path(scratch, "start.log"))  # compiles the kernels
        plain = run(sys.executable, "-m", "benchmarks.access_log", "--plain", log, database)
        results = [("plain script, whole queries", plain, int(plain.output))]
        for unit in ("query", "phrase"):
            ours = run(*count, log, "--unit", unit)
            total = int(load_counts(Path(scratch, "counts")).by_cell.cells.totals.sum())
            results.append((f"spatialfocus count --unit {unit}", ours, total))
    print_table(
        f"A simulated access log of {arguments.lines:,} lines",
        [
            {"system": name, "seconds": result.seconds, "peak MB": result.peak_mb}
            | {"times as fast": plain.seconds / result.seconds, "user-days": f"{total:,}"}
            for name, result, total in results
        ],
    )


if __name__ == "__main__":
    main()
