"""The KDE method on the posts: python -m benchmarks.kde DATA [--only memory|settings|tune|local]"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.c_speed import feature_lines, write
from benchmarks.measure import print_table, program, run
from geoloc.kde import KDEGeolocator
from spatialfocus.places.sphere import distance_km

GRID = {"cell_size": 1, "sigma": 3}
SETTINGS = {
    "settings": [{}, GRID, GRID | {"kullback_leibler": True}, {"kde": False, "cell_size": 5}],
    "tune": [{"tune": True}],
    "local": [GRID | {"local_words": 20_000}, GRID | {"local_words": 3_000}],
}


def memory(posts, folder):
    training = write(folder / "train", feature_lines(posts / "train.parquet", True))
    documents, rows = feature_lines(posts / "validation.parquet", False), []

    def measure(job, *flags):
        finished = run(program("geoloc"), "-m", folder / "model", *flags)
        rows.append({"job": job, "seconds": finished.seconds, "peak MB": finished.peak_mb})

    for columns, sizes in [(3600, [1, 2_000]), (360, [500_000, 1_500_000])]:
        measure(f"train, {columns} columns", "--train", "-l", columns, training)
        for size in sizes:
            lines = (documents * (size // len(documents) + 1))[:size]
            measure(f"classify {size:,} posts", write(folder / "documents", lines))
    print_table("Memory", rows)


def accuracy(posts, folder, choices):
    training, checks = (
        pd.read_parquet(posts / f"{name}.parquet") for name in ("train", "validation")
    )
    rows = []
    for settings in choices:
        model = KDEGeolocator(centroid=True, **settings)
        model.fit(training["text"], training[["lat", "lon"]]).save(folder / "model")
        answers = model.locate(checks["text"])
        km = distance_km(*answers.points.T, checks["lat"].to_numpy(), checks["lon"].to_numpy())
        rows.append(
            {
                "settings": f"{settings or 'defaults'} {model.tuned_ or ''}",
                "features": f"{len(model.vocabulary_):,}",
                "model MB": (folder / "model").stat().st_size / 1e6,
                "median km": np.median(km),
                "mean km": km.mean(),
                "% within 161 km": 100 * np.mean(km <= 161),
                "% within the 90% radius": 100 * np.mean(km <= answers.radius_km),
            }
        )
    print_table("Accuracy on the validation posts, with centroids", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds posts/")
    parser.add_argument("--only", choices=["memory", *SETTINGS])
    arguments = parser.parse_args()
    posts, parts = (
        arguments.data / "posts",
        [arguments.only] if arguments.only else ["memory", *SETTINGS],
    )
    with tempfile.TemporaryDirectory() as scratch:
        if "memory" in parts:
            memory(posts, Path(scratch))
        if choices := [settings for part in parts for settings in SETTINGS.get(part, [])]:
            accuracy(posts, Path(scratch), choices)


if __name__ == "__main__":
    main()
