"""The linear method's accuracy, and its speed beside fastText if that is installed.

python -m benchmarks.geolocation DATA_FOLDER [accuracy] [small] [speed] [first-run]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import geoloc
from benchmarks.measure import print_table, program, run, timed
from spatialfocus.places import area
from spatialfocus.runtime.threads import thread_count

FASTTEXT = {"minn": 2, "maxn": 5, "dim": 64, "epoch": 5, "lr": 0.7, "verbose": 0}
ONE_TEXT = "stuck on the tube again"


def scores(validation, model):
    return geoloc.evaluate(validation, model).set_index("metric")["value"]


def accuracy(train, validation, _scratch):
    found = scores(validation, geoloc.train(train, regions="region"))
    print_table("All posts", [{"metric": name, "value": f"{v:.4g}"} for name, v in found.items()])


def small(train, validation, _scratch):
    """Both methods with their defaults, and no region labels."""
    train, validation = (
        pd.read_parquet(path).drop(columns="region") for path in (train, validation)
    )
    cases = {"5,000 posts": (train.sample(5000, random_state=0), validation)}
    for country in ("United States", "Brazil", "Japan"):
        inside = area(country).contains
        cases[country] = [p[inside(p["lat"], p["lon"])] for p in (train, validation)]
    cases["long documents, United States"] = [*map(long_documents, cases["United States"])]
    rows = []
    for name, (learned, checked) in cases.items():
        linear, kde = (scores(checked, geoloc.train(learned, method=m)) for m in ("linear", "kde"))
        rows.append(
            {"data": name, "texts": f"{len(learned):,}", "checked on": f"{len(checked):,}"}
            | {"linear median_km": linear["median_km"], "kde median_km": kde["median_km"]}
            | {"linear ece": linear["ece"], "linear radius_coverage": linear["radius_coverage"]}
        )
    print_table("Less data", rows)


def long_documents(posts, size=30):
    """Posts from the same position, joined `size` at a time."""
    turn = posts.groupby(["lat", "lon"]).cumcount() // size
    joined = posts.groupby(["lat", "lon", turn.rename("turn")])["text"].agg([" ".join, "size"])
    return joined[joined["size"] == size].rename(columns={"join": "text"}).reset_index()


def speed(train, validation, scratch):
    """Training is a whole process, from the Parquet file to a saved model."""
    posts, path = pd.read_parquet(validation), scratch / "model"
    geoloc.train(posts[:2000]).locate(posts["text"][:99])  # compiles the kernels if need be
    trained = run(program("geoloc"), "train", train, "-m", path, "--regions", "region")
    model = geoloc.load(path)
    contenders = {
        "geoloc": (
            trained,
            path,
            lambda: model.classes_[model.predict_proba(posts["text"]).argmax(1)],
        )
    }
    try:
        import fasttext
    except ImportError:
        print("fastText is not installed, so it is left out")
    else:
        theirs = scratch / "fasttext.bin"
        trained = run(sys.executable, "-m", __spec__.name, "--fasttext", train, theirs)
        peer = fasttext.load_model(str(theirs))

        def predict():
            labels = peer.predict(posts["text"].str.replace("\n", " ").tolist())[0]
            return [label[0].removeprefix("__label__") for label in labels]

        contenders["fastText"] = (trained, theirs, predict)
    rows = []
    for name, (trained, file, predict) in contenders.items():
        seconds, regions = min((timed(predict) for _ in range(3)), key=lambda pair: pair[0])
        rows.append(
            {"system": name, "training s": trained.seconds, "peak MB": trained.peak_mb}
            | {"model MB": file.stat().st_size / 1e6, "regions, posts/s": len(posts) / seconds}
            | {"top1": 100 * (posts["region"] == regions).mean()}
        )
    print_table(f"Speed on {thread_count()} threads (best of three for posts/s)", rows)
    classify = [program("geoloc"), "classify", "-m", path]
    one = sorted(run(*classify, "--text", ONE_TEXT).seconds for _ in range(5))[2]
    whole = run(*classify, validation, "-o", scratch / "answers.parquet").seconds
    print_table("geoloc classify", [{"one text s": one, f"{len(posts):,} posts s": whole}])


def first_run(_train, validation, scratch):
    """The cost of compiling, which is paid once on a machine."""
    pd.read_parquet(validation)[:1000].to_parquet(scratch / "few.parquet")
    command = [program("geoloc"), "train", scratch / "few.parquet", "-m", scratch / "few.model"]
    first, second = (run(*command, env={"NUMBA_CACHE_DIR": str(scratch)}) for _ in range(2))
    print_table("Training on 1,000 posts", [{"first s": first.seconds, "again s": second.seconds}])


def train_fasttext(train, path):
    import fasttext

    posts, lines = pd.read_parquet(train), Path(path).with_suffix(".txt")
    labelled = "__label__" + posts["region"] + " " + posts["text"].str.replace("\n", " ")
    lines.write_text("\n".join(labelled), encoding="utf-8")
    fasttext.train_supervised(str(lines), thread=thread_count(), **FASTTEXT).save_model(path)


def main(data, *chosen):
    parts = {"accuracy": accuracy, "small": small, "speed": speed, "first-run": first_run}
    files = [Path(data, "posts", f"{part}.parquet") for part in ("train", "validation")]
    for name in chosen or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](*files, Path(scratch))


if __name__ == "__main__":
    train_fasttext(*sys.argv[2:]) if sys.argv[1] == "--fasttext" else main(*sys.argv[1:])
