"""The geolocators' accuracy, and the linear method's speed beside fastText if that is installed."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from benchmarks.measure import print_table, program, run, run_parts, timed
from spatialfocus.runtime.threads import thread_count

FASTTEXT = {"minn": 2, "maxn": 5, "dim": 64, "epoch": 5, "lr": 0.7, "verbose": 0}
ONE_TEXT = "stuck on the tube again"


def dialects(data, _folder):
    users = pd.read_parquet(data / "dialects/geotext.parquet")
    third = np.arange(len(users)) % 3 == 0
    sets = {
        "Swiss": [data / f"dialects/swiss-{part}.parquet" for part in ("train", "test")],
        "GeoText": [users[~third], users[third]],
    }
    shown, rows = ["median_km", "mean_km", "radius_coverage", "mean_radius_km"], []
    for name, (learned, checked) in sets.items():
        for method in ("linear", "kde"):
            seconds, model = timed(geoloc.train, learned, method=method)
            scores = geoloc.evaluate(checked, model).set_index("metric").loc[shown]
            rows.append({"data": name, "method": method, **scores["value"], "training s": seconds})
        rows.append({"data": name, "method": "baseline", **scores["baseline"], "training s": None})
    print_table("Small sets", rows)


def accuracy(data, _folder):
    model = geoloc.train(data / "posts/train.parquet", regions="region")
    scores = geoloc.evaluate(data / "posts/validation.parquet", model)
    print_table("All posts", scores.to_dict("records"))


def speed(data, folder):
    """Training is a whole process, from the Parquet file to a saved model."""
    train, validation = (data / f"posts/{part}.parquet" for part in ("train", "validation"))
    posts, path = pd.read_parquet(validation), folder / "posts.model"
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
        theirs = folder / "fasttext.bin"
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
    whole = run(*classify, validation, "-o", folder / "answers.parquet").seconds
    print_table("geoloc classify", [{"one text s": one, f"{len(posts):,} posts s": whole}])


def train_fasttext(train, path):
    import fasttext

    posts, lines = pd.read_parquet(train), Path(path).with_suffix(".txt")
    labelled = "__label__" + posts["region"] + " " + posts["text"].str.replace("\n", " ")
    lines.write_text("\n".join(labelled), encoding="utf-8")
    fasttext.train_supervised(str(lines), thread=thread_count(), **FASTTEXT).save_model(path)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fasttext"]:
        train_fasttext(*sys.argv[2:])
    else:
        run_parts(__doc__, dialects, accuracy, speed)
