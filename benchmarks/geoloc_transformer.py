"""Fine-tune the real XLM-R on as many posts as a CPU can manage, beside the linear method.

python -m benchmarks.geoloc_transformer DATA_FOLDER MODEL_FOLDER
"""

import sys
import time
from pathlib import Path

import pandas as pd

import geoloc
from benchmarks.measure import print_table

REGIONS, TRAINING_POSTS, VALIDATION_POSTS = 10, 2400, 1000
SHORT_RECIPE = {"epochs": 1, "batch_size": 16, "learning_rate": 4e-5, "freeze_embeddings": True}
PARTS = ("train", "validation")
SHOWN = ["top1", "top5", "macro_f1", "median_km", "ece", "radius_coverage"]


def main(data, folder):
    train, validation = (pd.read_parquet(data / f"posts/{part}.parquet") for part in PARTS)
    chosen = train["region"].drop_duplicates().sort_values().sample(REGIONS, random_state=0)
    train = train[train["region"].isin(chosen)].sample(TRAINING_POSTS, random_state=0)
    validation = validation[validation["region"].isin(chosen)]
    validation = validation.sample(VALIDATION_POSTS, random_state=0)
    rows = []
    for method, path, settings in [("transformer", folder, SHORT_RECIPE), ("linear", None, {})]:
        start = time.process_time()
        model = geoloc.train(train, path, method=method, regions="region", **settings)
        seconds = time.process_time() - start
        scores = geoloc.evaluate(validation, model).set_index("metric")["value"]
        rows.append({"method": method, "training CPU s": seconds, **scores[SHOWN]})
    print_table(f"{TRAINING_POSTS:,} posts from {REGIONS} regions drawn at random", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
