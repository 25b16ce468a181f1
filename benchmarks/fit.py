"""`fit`: its speed and likelihoods beside the paper's plain search, and its accuracy on real data.

python -m benchmarks.fit DATA FOLDER [--only speed quality accuracy sizes]
"""

import numpy as np
import pandas as pd

import spatialfocus
from benchmarks.measure import print_table, program, run, run_parts, timed
from tests import planting
from tests.plain_search import plain_search

COMMAND = program("spatialfocus")


def plain_fit(view, term, d0):
    cells = view.cells
    hits = view.named([term]).dense(0, len(cells))
    return timed(plain_search, cells.lat, cells.lon, hits, cells.totals, d0)


def speed(data, folder):
    posts, output = data / "posts/train.parquet", folder / "words.parquet"
    ours = run(COMMAND, "fit", posts, "--unit", "word", "--min-count", 20, "-o", output)
    fits, view = pd.read_parquet(output), spatialfocus.load_counts(posts, unit="word").by_cell
    sample = fits.sample(5, random_state=0)
    each = np.mean(
        [plain_fit(view, row.term, row.min_distance_km)[0] for row in sample.itertuples()]
    )
    row = {"words": len(fits), "cells": len(view.cells), "ours s": ours.seconds, "MB": ours.peak_mb}
    row |= {"plain s a word": each, "speed ratio": each * len(fits) / ours.seconds}
    print_table("All words of the posts, reading included", [row])


def quality(data, _folder):
    rows = []
    simulated = spatialfocus.Simulation(rows=1_000_000, seed=21).log()
    for name, source, size in [
        ("posts", data / "posts/train.parquet", 80),
        ("simulated", simulated, 120),
    ]:
        # Without users, so that no fit discounts repeats and both sides see the same counts.
        counts = spatialfocus.load_counts(source, unit="word", user_column="none")
        terms = pd.concat(pd.Series(b.term_totals, b.terms) for b in counts.by_cell.vocabulary(5))
        common = terms.nlargest(200).sample(size // 4, random_state=1)
        others = terms.drop(common.index).sample(size - len(common), random_state=1)
        fits = spatialfocus.fit(counts, [*common.index, *others.index])
        leads = np.array(
            [
                row.log_likelihood
                - plain_fit(counts.by_cell, row.term, row.min_distance_km)[1].log_likelihood
                for row in fits.itertuples()
            ]
        )
        rows.append(
            {
                "terms": name,
                "sampled": size,
                "counts": f"{fits['count'].min():.0f} to {fits['count'].max():,.0f}",
            }
            | {
                "within 0.5 or above %": 100 * np.mean(leads > -0.5),
                "worst": leads.min(),
                "best": leads.max(),
            }
        )
    print_table("Our log-likelihood less the plain search's", rows)


def accuracy(data, _folder):
    for source, truth in [
        ("nfl/searches.csv.gz", "nfl/centers.csv"),
        ("posts/train.parquet", "posts/city_centers.csv"),
    ]:
        plain, other = (
            spatialfocus.evaluate(data / source, data / truth, background=b) for b in (False, True)
        )
        table = pd.concat([plain[:1], other[:1].assign(method="focus --background"), plain[1:]])
        print_table(truth, table.to_dict("records"))


def sizes(data, folder):
    run(COMMAND, "count", data / "posts/train.parquet", "-o", folder / "posts", "--overwrite")
    places, random = (
        planting.towns(130_000, lat=(-50, 65), lon=(-180, 180), queries=10**7),
        np.random.default_rng(0),
    )
    hubs = {f"t{n}": planting.random_hub(places, random, random.uniform(0, 2)) for n in range(500)}
    rates = {term: planting.rates(places, [hub], 1000, 5.6) for term, hub in hubs.items()}
    planting.draw(places, rates, random).to_parquet(folder / "many-cells.parquet")
    jobs = {
        "--help": ["--help"],
        "one term from the posts' stored counts": ["fit", folder / "posts", "--term", "lagos"],
        f"500 simulated terms on {len(places):,} cells": ["fit", folder / "many-cells.parquet"],
    }
    results = {name: run(COMMAND, *arguments) for name, arguments in jobs.items()}
    print_table(
        "Whole processes", [{"job": n, "s": r.seconds, "MB": r.peak_mb} for n, r in results.items()]
    )


if __name__ == "__main__":
    run_parts(__doc__, speed, quality, accuracy, sizes)
