"""Whole processes beside the C program: python -m benchmarks.c_speed DATA PATH_OF_C_GEOLOC

The C program needs two minutes to train. It classifies only a sample of the
posts, and its time for all of them is worked out from that, counting its load time once.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.measure import print_table, program, run
from spatialfocus.text.words import tokenize

FLAGS = "--longranularity=240", "--sigma=2.5", "--threshold=4"


def feature_lines(path, located):
    """The posts of a Parquet file as the C program's lines."""
    posts = pq.read_table(path)
    rows = tokenize(posts["text"], keep_contacts=True).to_lists()
    if located:
        positions = zip(posts["lat"].to_pylist(), posts["lon"].to_pylist(), rows, strict=True)
        rows = [[f"{lat:.6f}", f"{lon:.6f}", *words] for lat, lon, words in positions]
    return [",".join(row) + "\n" for row in rows]


def write(path, lines):
    path.write_text("".join(lines), encoding="utf-8")
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds posts/")
    parser.add_argument("peer", help="the C program")
    parser.add_argument("--every", type=int, default=20, help="the C program gets every Nth post")
    arguments = parser.parse_args()
    posts, every, rows = arguments.data / "posts", arguments.every, []

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        training = write(folder / "train", feature_lines(posts / "train.parquet", True))
        documents = feature_lines(posts / "validation.parquet", False)
        one, sample = write(folder / "one", documents[:1]), documents[::every]

        def ours(*flags):
            command = program("geoloc"), "-m", folder / "ours", *flags
            runs = [run(*command) for _ in range(3)]
            return statistics.median(each.seconds for each in runs), runs[0].output

        def theirs(*flags):
            finished = run(arguments.peer, "-m", folder / "theirs", *flags)
            return finished.seconds, finished.output

        def record(job, c_figure, our_figure):
            rows.append(
                {"job": job, "C": c_figure, "ours": our_figure, "C / ours": c_figure / our_figure}
            )

        flags = "--train", *FLAGS, training
        record("train, s", theirs(*flags)[0], ours(*flags)[0])
        record("model, MB", *((folder / name).stat().st_size / 1e6 for name in ("theirs", "ours")))
        c_load, _ = theirs("--classify", one)
        record("classify one post, s", c_load, ours("--classify", one)[0])
        c_sample, c_answers = theirs("--classify", write(folder / "sample", sample))
        c_each = (c_sample - c_load) / (len(sample) - 1)
        seconds, answers = ours("--classify", write(folder / "all", documents))
        record(f"classify {len(documents):,} posts, s", c_load + c_each * len(documents), seconds)

    print_table("Beside the C program (ours: median of three runs)", rows)
    pairs = list(zip(c_answers.split(), answers.split()[::every], strict=True))
    different = [pair for pair in pairs if pair[0] != pair[1]]
    print(f"\nC took {1000 * c_each:.1f} ms a post on {len(sample):,} posts.")
    print(f"{len(different)} of those answers differ (C, ours): {different}")


if __name__ == "__main__":
    main()
