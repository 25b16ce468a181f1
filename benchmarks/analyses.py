"""Several centers, tracks, trends and distinctive terms: their speed, and what they find.

python -m benchmarks.analyses DATA FOLDER [--only speed hubs storms real]
"""

from unittest import mock

import numpy as np
import pandas as pd

import spatialfocus
from benchmarks.measure import print_table, program, run, run_parts, simulated_log, timed
from spatialfocus.counts.windows import Timeline
from spatialfocus.model import centers
from tests import planting
from tests.plain_search import haversine_km, plain_search

COMMAND = program("spatialfocus")
ROWS = 10_000_000
D0 = 5.6


def speed(_data, folder):
    stored = folder / f"counts-{ROWS}-phrase"
    if not stored.exists():
        run(COMMAND, "count", simulated_log(folder, ROWS), "-o", stored)
    jobs = [
        ("track -t yankees", lambda c: spatialfocus.track(c, "yankees"), plain_track),
        (
            "fit -t skyjet --centers 5",
            lambda c: spatialfocus.fit(c, "skyjet", centers=5),
            plain_k_means,
        ),
        ("distinctive --places 0", lambda c: spatialfocus.distinctive(c, places=0), None),
        ("trends", spatialfocus.trends, None),
    ]
    counts, rows = spatialfocus.load_counts(stored), []
    spatialfocus.fit(counts, "cubs", centers=2)  # loads the kernels and the totals
    for words, call, baseline in jobs:
        process = run(COMMAND, *words.split(), stored)
        seconds, result = timed(call, counts)
        plain = baseline(counts, result) if baseline else None
        rows.append(
            {"job": words, "rows": len(result), "command s": process.seconds, "MB": process.peak_mb}
            | {"API s": seconds, "plain s": plain, "speed ratio": plain and plain / seconds}
        )
    print_table(f"From the stored counts of {ROWS:,} simulated rows", rows)
    print_table(
        "What trends found", result[["term", "kind", "place", "to_place"]].to_dict("records")
    )


def plain_track(counts, path):
    """The plain search in each window, timed on five."""
    view = counts.by_time()
    cells, numbers = view.cells, np.arange(len(view.cells))
    hits, totals = (Timeline.of(one, 0, numbers) for one in (view.named(["yankees"]), view.volume))
    starts = [int(start.timestamp()) // 3600 for start in path["start"].sample(5, random_state=0)]
    windows = [
        (hits.by_cell(start, start + 24), totals.by_cell(start, start + 24)) for start in starts
    ]
    return len(path) * np.mean(
        [timed(plain_search, cells.lat, cells.lon, *one, D0)[0] for one in windows]
    )


def plain_k_means(counts, fits):
    """The plain search in each k-means step that we take, timed on one step."""
    with mock.patch.object(
        centers._Term, "_refit", autospec=True, side_effect=centers._Term._refit
    ) as steps:
        spatialfocus.fit(counts, "skyjet", centers=5)
    cells, seconds = counts.by_cell.cells, 0
    hits = counts.by_cell.named(["skyjet"]).dense(0, len(cells))
    distances = haversine_km(
        fits[["lat"]].to_numpy(), fits[["lon"]].to_numpy(), cells.lat, cells.lon
    )
    owners = np.nanargmin(distances, axis=0)
    for own in (owners == center for center in np.unique(owners)):
        seconds += timed(
            plain_search, cells.lat[own], cells.lon[own], hits[own], cells.totals[own], D0
        )[0]
    return seconds * steps.call_count


def hubs(_data, _folder):
    cells = spatialfocus.load_counts(
        spatialfocus.Simulation(rows=1_000_000, seed=4).log(), ["a"]
    ).by_cell.cells
    places, rows = pd.DataFrame({"lat": cells.lat, "lon": cells.lon, "total": cells.totals}), []
    for unevenness in (0.0, 0.5):
        random = np.random.default_rng(8)
        planted = {f"t{n}": planting.hubs_apart(places, random, n % 5 + 1) for n in range(200)}
        rates = {
            term: planting.rates(places, own, 400 * len(own), D0) for term, own in planted.items()
        }
        fits = spatialfocus.fit(planting.draw(places, rates, random, unevenness), centers="auto")
        found = dict(list(fits.groupby("term")))
        errors = [
            haversine_km(lat, lon, found[term]["lat"], found[term]["lon"]).min()
            for term, own in planted.items()
            for lat, lon, _ in own
        ]
        right = np.mean([len(found[term]) == len(own) for term, own in planted.items()])
        rows.append(
            {
                "unevenness": unevenness,
                "right K %": 100 * right,
                "hubs within 50 km %": 100 * np.mean(np.array(errors) < 50),
            }
        )
    print_table("200 simulated terms with 1 to 5 hubs of 400 occurrences", rows)


def storms(_data, _folder):
    rows = []
    for days, per_window in [(30, 8), (30, 15), (30, 50), (10, 15), (10, 50)]:
        tracks = [planting.storm_errors(per_window, days, seed) for seed in (1, 2, 3)]
        smooth, rough = (pd.concat(each)["error_km"].median() for each in zip(*tracks, strict=True))
        rows.append(
            {
                "days": days,
                "queries a window": per_window,
                "default km": smooth,
                "unsmoothed km": rough,
            }
        )
    print_table("Median error of a simulated storm's track, over three seeds", rows)


def real(data, _folder):
    shadow = pd.read_csv(data / "eclipse/path.csv", parse_dates=["time"])
    rough, smooth = (
        spatialfocus.track(
            data / "eclipse/mentions.csv.gz", "eclipse", window="1h", smoothing=smoothing
        )
        for smoothing in (0, None)
    )
    rows = []
    for row, place in zip(rough.itertuples(), smooth["place"], strict=True):
        part = shadow[shadow["time"].between(row.start, row.end)]
        km = haversine_km(row.lat, row.lon, part["lat"], part["lon"]).min() if len(part) else None
        rows.append(
            {
                "UTC": f"{row.start:%H:%M}",
                "unsmoothed": row.place,
                "km to the shadow": km,
                "default": place,
            }
        )
    print_table("The eclipse, hourly", rows)

    posts = spatialfocus.load_counts(data / "posts/train.parquet")
    fits = spatialfocus.fit(posts, ["santiago", "valencia", "london", "córdoba"], centers="auto")
    named = fits["place"].fillna("held back") + fits["share"].map(" ({:.0%})".format)
    print_table(
        "Hubs in the posts",
        named.groupby(fits["term"]).agg("; ".join).reset_index(name="hubs").to_dict("records"),
    )
    lists = spatialfocus.distinctive(posts)
    lists = lists[lists["location"].str.match("New York|Lagos|Mumbai|São Paulo|Tokyo")]
    print_table(
        "Distinctive terms in the posts",
        lists.groupby("location")["term"].agg(", ".join).reset_index().to_dict("records"),
    )

    homes, searches = (
        pd.read_csv(data / "nfl/centers.csv"),
        pd.read_csv(data / "nfl/searches.csv.gz"),
    )
    cells = spatialfocus.spheres(searches, homes["term"], cell_size=0.001)
    nearest = [
        np.argmin(haversine_km(h.lat, h.lon, cells["lat"], cells["lon"]))
        for h in homes.itertuples()
    ]
    most = searches.groupby(["lat", "lon"])["count"].max()
    row = {"winner has the most searches": sorted(cells["count"]) == sorted(most[most > 0])}
    row["teams that win their home county"] = (
        cells["term"].to_numpy()[nearest] == homes["term"]
    ).sum()
    print_table("Spheres of the 32 teams", [row])


if __name__ == "__main__":
    run_parts(__doc__, speed, hubs, storms, real)
