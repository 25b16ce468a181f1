"""How counting and fitting grow with a simulated log: 1, 10 and 100 million rows of CSV.

python -m benchmarks.scale FOLDER [--rows N ...]     (needs about 15 GB of disk)
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import spatialfocus
from benchmarks.measure import print_table, program, run, simulated_log

READING = """
import sys, spatialfocus
for block in spatialfocus.load_counts(sys.argv[1]).by_cell.vocabulary(int(sys.argv[2])):
    pass
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**6, 10**7, 10**8])
    arguments = parser.parse_args()
    command, rows = program("spatialfocus"), []
    for size in arguments.rows:
        log, stored = (
            simulated_log(arguments.folder, size),
            arguments.folder / f"counts-{size}-phrase",
        )
        counting = run(command, "count", log, "-o", stored, "--overwrite")
        # The same share of the log at each size, as an analyst would choose.
        fitting = run(
            command,
            "fit",
            stored,
            "--min-count",
            max(20, size // 200_000),
            "-o",
            arguments.folder / "fits.parquet",
        )
        reading = run(sys.executable, "-c", READING, stored, max(20, size // 200_000))
        one_term = run(command, "fit", stored, "--term", "cubs")
        terms = len(pd.read_parquet(arguments.folder / "fits.parquet"))
        rows.append(
            {
                "rows": f"{size:,}",
                "count s": counting.seconds,
                "µs a row": 1e6 * counting.seconds / size,
                "count MB": counting.peak_mb,
                "stored bytes a row": sum(file.stat().st_size for file in stored.iterdir()) / size,
                "cells": len(spatialfocus.load_counts(stored).by_cell.cells),
                "terms": terms,
                "fit s": fitting.seconds,
                "ms a term": 1e3 * fitting.seconds / terms,
                "fit MB": fitting.peak_mb,
                "of it reading s": reading.seconds,
                "reading MB": reading.peak_mb,
                "one term s": one_term.seconds,
            }
        )
    print_table("Counting phrases, and fitting them", rows)


if __name__ == "__main__":
    main()
