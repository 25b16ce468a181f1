"""A tour of the analyses on a simulated log, with the findings beside the planted truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spatialfocus.analyses.distinctive import distinctive
from spatialfocus.analyses.fit import fit
from spatialfocus.analyses.spheres import spheres
from spatialfocus.analyses.track import track
from spatialfocus.analyses.trends import trends
from spatialfocus.counts.load import count, load_counts
from spatialfocus.places import nearest_names
from spatialfocus.places.sphere import distance_km
from spatialfocus.report.writing import write_report
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import with_options
from spatialfocus.simulation import Simulation, simulate
from spatialfocus.simulation.log import RowCount, Seed

LOG = "simulated-log.csv"
COUNTS = "simulated-counts"
REPORT = "report.html"
STORM = "hurricane zelda"
RIVALS = ["red sox", "yankees", "cubs", "dodgers", "mariners", "astros", "braves"]


@dataclass(frozen=True)
class Finding:
    title: str
    command: str
    table: pd.DataFrame


@with_options
def demo(folder: StrPath, *, rows: RowCount = Simulation.rows, seed: Seed = 0) -> Iterator[Finding]:
    """Simulate a log into `folder`, yield each finding as it is made, and write a report."""
    log, stored = Path(folder, LOG), Path(folder, COUNTS)
    if log.parent.is_file():
        raise InputError(f"{folder} is a file: name a folder for the demo")
    log.parent.mkdir(parents=True, exist_ok=True)
    truth = simulate(log, overwrite=True, rows=rows, seed=seed)
    count(log, stored, overwrite=True)
    counts = load_counts(stored)

    def planted(*kinds: str) -> list[str]:
        return truth.loc[truth["kind"].isin(kinds), "term"].unique().tolist()

    fits = fit(counts, planted("local", "national"))
    yield Finding(
        "Where each term belongs (a national term has no place)",
        f'fit {stored} --term "red sox"',
        _beside_truth(fits, truth)[
            ["term", "place", "error_km", "radius_km", "alpha", "true_alpha", "q_value"]
        ],
    )
    hubs = fit(counts, planted("multi-hub"), centers="auto")
    yield Finding(
        "Terms with several hubs",
        f"fit {stored} --term springfield --centers auto",
        _beside_truth(hubs, truth)[
            ["term", "center", "place", "share", "error_km", "alpha", "true_alpha"]
        ],
    )
    events = trends(counts).merge(_planted_events(truth), how="left")
    yield Finding(
        "Events, found without naming them",
        f"trends {stored}",
        events[["term", "kind", "true_kind", "start", "end", "place", "to_place"]],
    )
    path = track(counts, STORM, step="6h")
    yield Finding(
        "The storm's track, a day at a time",
        f'track {stored} --term "{STORM}"',
        _beside_path(path[::4], truth)[
            ["start", "count", "place", "error_km", "alpha", "true_alpha"]
        ],
    )
    lists = distinctive(counts, places=8, top=3)
    yield Finding(
        "What the busiest places search for",
        f"distinctive {stored}",
        lists.groupby("location", sort=False)["term"].agg(", ".join).reset_index(name="terms"),
    )
    yield Finding(
        "Spheres of influence",
        f'spheres {stored} --term "red sox" --term yankees',
        _strongholds(spheres(counts, RIVALS)),
    )
    write_report(
        counts, Path(folder, REPORT), RIVALS, tracked=[STORM], title="A simulated query log"
    )


def _beside_truth(fits: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each center with the nearest of its term's planted hubs."""
    pairs = fits.merge(truth.add_prefix("true_"), left_on="term", right_on="true_term")
    pairs["error_km"] = distance_km(
        pairs["lat"], pairs["lon"], pairs["true_lat"], pairs["true_lon"]
    )
    nearest = pairs.sort_values("error_km").drop_duplicates(["term", "center"])
    return nearest.sort_index().fillna({"true_alpha": 0})


def _beside_path(path: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each window with where the storm was in the middle of it."""
    path = path.dropna(subset="lat")
    storm = truth[truth["term"] == STORM]
    middles = path["start"] + (path["end"] - path["start"]) / 2
    true = storm.iloc[[np.argmin(abs(storm["time"] - middle)) for middle in middles]]
    errors = distance_km(path["lat"], path["lon"], true["lat"], true["lon"])
    return path.assign(error_km=errors, true_alpha=true["alpha"].to_numpy())


def _planted_events(truth: pd.DataFrame) -> pd.DataFrame:
    return truth[["term", "kind"]].drop_duplicates().rename(columns={"kind": "true_kind"})


def _strongholds(cells: pd.DataFrame) -> pd.DataFrame:
    best = cells.loc[cells.groupby("term")["count"].idxmax()]
    won = best["term"].map(cells["term"].value_counts())
    names = nearest_names(best["lat"], best["lon"])
    return pd.DataFrame({"term": best["term"], "cells_won": won, "stronghold": names})
