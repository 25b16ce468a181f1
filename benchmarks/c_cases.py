"""Our answers beside those recorded from the C program: python -m benchmarks.c_cases DATA"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import print_table, program, run
from geoloc.kde.files import open_container, unpack

C_MODELS = {
    "model72-nokde.gz": ("expected/nokde.txt", "--classify --centroid --prior=0.2"),
    "model180-nomatrix.gz": ("expected/nomatrix.txt", "--classify"),
}


def compare_lines(ours, recorded):
    pairs = list(zip(ours.splitlines(), recorded.splitlines(), strict=True))
    different = [(number, *pair) for number, pair in enumerate(pairs, 1) if pair[0] != pair[1]]
    notes = [f"line {number}: {one!r}, recorded {other!r}" for number, one, other in different]
    return (
        len(different) <= len(pairs) / 100,
        f"{len(pairs) - len(different)} of {len(pairs)} lines",
        notes,
    )


def compare_matrices(ours, recorded, model_path):
    """Leave out the cells that mass reaches only by crossing the date line, and renormalise."""
    model, _ = unpack(open_container(model_path))
    window, (rows, columns) = model.smoothing.window, model.smoothing.shape
    kept = np.ones((rows, columns), bool)
    for row, column in zip(model.positions.row, model.positions.column, strict=True):
        crossed = [(column + step) % columns for step in window if not 0 <= column + step < columns]
        kept[max(row + window.start, 0) : row + window.stop, crossed] = False
    one, other = (
        np.loadtxt(text.splitlines()).reshape(-1, rows, columns)[:, kept]
        for text in (ours, recorded)
    )
    worst = abs(one / one.sum(1, keepdims=True) / (other / other.sum(1, keepdims=True)) - 1).max()
    return worst <= 1e-4, f"{kept.sum():,} of {kept.size:,} cells, within {worst:.1e}", []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds geoloc-c/")
    folder = parser.parse_args().data / "geoloc-c"
    geoloc, results = program("geoloc"), []

    def check(name, model, flags, documents, expected):
        ours = run(geoloc, "-m", model, *flags.split(), folder / documents).output
        recorded = (folder / expected).read_text()
        if "--print-matrix" in flags:
            passed, agreement, notes = compare_matrices(ours, recorded, model)
        else:
            passed, agreement, notes = compare_lines(ours, recorded)
        results.append(
            {"case": name, "passed": passed, "the same": agreement, "others": "; ".join(notes)}
        )

    with tempfile.TemporaryDirectory() as scratch, (folder / "cases.tsv").open() as cases:
        models = {}
        for case in csv.DictReader(cases, delimiter="\t"):
            flags = case["train_flags"]
            if flags not in models:
                models[flags] = Path(scratch, str(len(models)))
                words = [flag.replace("words=", f"words={folder}/") for flag in flags.split()]
                run(geoloc, "--train", "-m", models[flags], *words, folder / "train.txt.gz")
            name = Path(case["expected"]).stem
            check(name, models[flags], case["test_flags"], case["input"], case["expected"])
    for name, (expected, flags) in C_MODELS.items():
        check(name, folder / name, flags, "documents.txt", expected)
    print_table("Recorded cases", results)
    raise SystemExit(not all(result["passed"] for result in results))


if __name__ == "__main__":
    main()
