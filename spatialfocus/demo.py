"""A tour of the analyses on a simulated log, with the findings beside the planted truth."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialfocus.analyses.distinctive import distinctive
from spatialfocus.analyses.fit import fit
from spatialfocus.analyses.rates import rates
from spatialfocus.analyses.spheres import spheres
from spatialfocus.analyses.track import track
from spatialfocus.analyses.trends import trends
from spatialfocus.counts.load import count, load_counts
from spatialfocus.places.sphere import distance_km
from spatialfocus.report.writing import write_report
from spatialfocus.runtime.errors import InputError, flag_of
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import with_options
from spatialfocus.simulation.log import RowCount, Seed, Simulation, simulate

LOG = "simulated-log.csv"
COUNTS = "simulated-counts"
REPORT = "report.html"
STORM = "hurricane zelda"
RIVALS = ["red sox", "yankees", "cubs", "dodgers", "mariners", "astros", "braves"]


@dataclass(frozen=True)
class Finding:
    """`table` is what `command` gives, and `check` compares it with what was planted."""

    title: str
    command: str
    table: pd.DataFrame
    check: str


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

    def finding(
        title: str, analysis: Any, check: Callable | None = None, **options: Any
    ) -> Finding:
        words, table = [analysis.__name__, str(stored)], analysis(counts, **options)
        for keyword, values in options.items():
            for value in values if isinstance(values, list) else [values]:
                words += ["-t" if keyword == "terms" else flag_of(keyword), str(value)]
        return Finding(title, shlex.join(words), table, check(table, truth) if check else "")

    terms = ["red sox", "cubs", "mariners", "marta", "mardi gras", "lottery"]
    yield finding(
        "Where each term belongs (a national one has no place)", fit, _errors, terms=terms
    )
    hubs = ["portland", "springfield"]
    yield finding("Terms with several hubs", fit, _errors, terms=hubs, centers="auto")
    yield finding("Town and country", rates, terms="bart", regions="urbanity")
    yield finding("Events, found without naming them", trends, _planted_events)
    yield finding("The storm's track, day by day", track, _errors, terms=STORM, step="24h")
    yield finding("What the busiest places search for", distinctive, places=6, top=2)
    around = ["Connecticut", "Massachusetts", "Rhode Island"]
    yield finding(
        "Spheres of influence", spheres, terms=RIVALS[:2], regions="states", within=around
    )
    write_report(
        counts, Path(folder, REPORT), RIVALS, tracked=[STORM], title="A simulated query log"
    )


def _errors(found: pd.DataFrame, truth: pd.DataFrame) -> str:
    """Each center against the nearest of its term's hubs, or where its event was at the time."""
    errors = []
    for row in found.dropna(subset="lat").to_dict("records"):
        planted = truth[truth["term"] == row["term"]]
        if "start" in row:
            middle = row["start"] + (row["end"] - row["start"]) / 2
            planted = planted.iloc[[np.argmin(abs(planted["time"] - middle))]]
        errors.append(distance_km(row["lat"], row["lon"], planted["lat"], planted["lon"]).min())
    if not errors:
        return ""
    return f"The centers are a median of {np.nanmedian(errors):.0f} km from the planted ones."


def _planted_events(_found: pd.DataFrame, truth: pd.DataFrame) -> str:
    events = truth.dropna(subset="time").drop_duplicates("term")
    return f"Planted: {', '.join(events['term'] + ' (' + events['kind'] + ')')}."
