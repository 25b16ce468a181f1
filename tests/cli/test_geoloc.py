"""`geoloc prepare`, `train`, `classify` and `eval`, as a user runs them on simulated posts."""

import io
import json
import logging
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import geoloc
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.progress import logger
from spatialfocus_cli.geoloc import main
from tests.simulated_posts import CITIES, simulated_posts

POSTS, NEW_POSTS = simulated_posts(1500, seed=1), simulated_posts(400, seed=2)
METRICS = "top1 top3 top5 macro_f1 weighted_f1 macro_precision macro_recall median_km mean_km"
METRICS += " acc_161 acc_500 acc_1000 acc_2500 medoid_median_km oracle_median_km ece"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """The table that a command prints, or with `fails` its one line of complaint."""
    monkeypatch.chdir(tmp_path)
    NEW_POSTS.to_csv("new.csv", index=False)

    def call(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["geoloc", *line.split(), *map(str, more)])
        terminate = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as stop:
            main()
        signal.signal(signal.SIGTERM, terminate)
        logger.handlers.clear()
        logger.setLevel(logging.NOTSET)
        out, err = capsys.readouterr()
        assert stop.value.code == 2 * fails, err
        return err.splitlines()[-1] if fails else pd.read_csv(io.StringIO(out)) if out else None

    return call


@pytest.fixture(scope="module", params=["linear", "kde"])
def any_model(request, model, tmp_path_factory):
    if request.param == "linear":
        return model
    path = tmp_path_factory.mktemp("kde") / "model"
    geoloc.train(POSTS, path, method="kde", sigma=1, user_column="none")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("linear") / "model"
    geoloc.train(POSTS, path, user_column="none")  # twenty authors would leave wide margins
    return path


def test_eval_agrees_with_the_rows_of_classify(run, any_model):
    rows = run("classify new.csv -m", any_model)
    assert list(rows) == ["lat", "lon", "place", "radius_km", "region", "probability"]
    scores = run("eval new.csv -m", any_model).set_index("metric")["value"]
    errors = distance_km(rows["lat"], rows["lon"], NEW_POSTS["lat"], NEW_POSTS["lon"])
    assert set(METRICS.split()) < set(scores.index)
    assert scores["top1"] == pytest.approx(100 * (rows["region"] == NEW_POSTS["region"]).mean())
    assert scores["top1"] > 62
    assert scores["mean_km"] == pytest.approx(errors.mean(), rel=1e-4)
    assert scores["radius_coverage"] == pytest.approx(
        100 * np.mean(errors <= rows["radius_km"]), abs=1
    )
    assert scores["radius_coverage"] == pytest.approx(90, abs=5)


def test_the_tables_of_regions_and_of_calibration(run, model):
    regions = run("eval new.csv --table regions -m", model).set_index("region")
    assert regions["texts"].to_dict() == NEW_POSTS["region"].value_counts().to_dict()
    assert distance_km(*regions.loc["suva", ["lat", "lon"]], *CITIES["suva"]) < 15
    assert regions["place"]["boston"] == "Boston, MA, US" and (regions["f1"] > 50).all()
    assert run("eval new.csv --table calibration -m", model)["texts"].sum() == 400


def test_rows_stay_aligned_with_the_lines_of_a_file(run, any_model):
    Path("texts.txt").write_text("fenway chowder\n\n🎉\njollof wahala\n", encoding="utf-8")
    rows = run("classify texts.txt -m", any_model)
    assert list(rows["region"][[0, 3]]) == ["boston", "lagos"]
    assert (rows["radius_km"][[1, 2]] > 5000).all()


def test_top_k_and_kept_columns(run, model):
    rows = run("classify new.csv --top-k 9 --keep user --keep region -m", model)
    assert list(rows["rank"][:5]) == [1, 2, 3, 4, 1] and rows["document"].max() == 400
    assert rows.groupby("document")["probability"].sum().to_numpy() == pytest.approx(1, abs=1e-3)
    assert rows.groupby("document")["probability"].is_monotonic_decreasing.all()
    assert list(rows["input_region"][::4]) == list(NEW_POSTS["region"])


def test_abstaining_leaves_the_unsure_answers_empty(run, model):
    rows = run("classify new.csv --min-confidence 0.8 -m", model)
    assert rows["lat"].isna().equals(rows["probability"] < 0.8)
    assert rows["region"].isna().equals(rows["lat"].isna())
    scores = run("eval new.csv --min-confidence 0.8 -m", model).set_index("metric")["value"]
    assert scores["answered"] == pytest.approx(60, abs=7) and scores["top1"] > 97


def test_explanations_name_the_planted_word(run, any_model):
    rows = run("classify --explain -m", any_model, "--text", "ban Danfo det", "--text", "")
    assert rows["words"][0].startswith("danfo +") and pd.isna(rows["words"][1])


def test_a_user_is_located_from_all_their_texts(run, any_model):
    rows = run("classify new.csv --by user --explain -m", any_model)
    assert list(rows["user"]) == list(NEW_POSTS["user"].unique()) and rows["texts"].sum() == 400
    assert (rows["region"].str[0] == rows["user"].str[0]).all()
    scores = run("eval new.csv --by user -m", any_model).set_index("metric")["value"]
    assert (scores["documents"], scores["top1"], scores["acc_161"]) == (20, 100, 100)


def test_repeats_add_no_confidence_and_blank_users_stand_alone(model):
    posts = pd.DataFrame({"text": ["ban"] * 12, "user": ["", "", *["a"] * 10]})
    rows = geoloc.classify(posts, model, by="user")
    assert list(rows["texts"]) == [1, 1, 10] and rows["probability"].nunique() == 1


def test_credible_areas_hold_the_truth_as_often_as_stated(run, model):
    NEW_POSTS[:150].to_csv("new.csv")
    run("classify new.csv --coverage 0.8 -o areas.geojson -m", model)
    features = json.loads(Path("areas.geojson").read_text(encoding="utf-8"))["features"]
    areas = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.is_valid(areas).all()
    inside = shapely.contains_xy(areas, NEW_POSTS["lon"][:150], NEW_POSTS["lat"][:150])
    assert inside.mean() == pytest.approx(0.8, abs=0.09)


def test_a_map_of_one_document(run, model):
    assert len(run("classify --text kava --plot map.png -m", model)) == 1
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "one document" in run("classify new.csv --plot other.png -m", model, fails=True)


def test_a_cluster_gives_the_same_rows(model):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        rows = geoloc.classify(NEW_POSTS, model, cluster=cluster.scheduler_address)
    assert rows.equals(geoloc.classify(NEW_POSTS, model))


def test_regions_from_file_names(run):
    Path("posts").mkdir()
    for number, (_, posts) in enumerate(POSTS[:400].groupby("region")):
        rows = [
            {"text": p.text, "coordinates": [str(p.lon), str(p.lat)]} for p in posts.itertuples()
        ]
        Path(f"posts/c_{number}.json").write_text("\n".join(map(json.dumps, rows)))
    run("train posts -m model")
    assert run("classify -m model --text jollof")["region"][0] == "c_1"
    # These texts have other labels, so their regions must follow from their positions.
    assert run("eval new.csv -m model").set_index("metric")["value"]["top1"] > 60


def test_regions_from_polygons_or_clusters(run):
    halves = {"west": shapely.box(-100, -60, 20, 60), "east": shapely.box(20, -60, 180, 60)}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in halves.items()
    ]
    Path("halves.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    run("train new.csv -m model --regions halves.geojson")
    assert list(run("classify -m model --text jollof --text kava")["region"]) == ["west", "east"]
    regions = geoloc.load("model").regions_
    assert regions.names[regions.assign(np.array([6.0]), np.array([21.0]))] == ["east"]
    run("train new.csv -m model --regions 4")
    assert run("classify -m model --text jollof")["region"][0] == "Lagos, NG"


def test_feature_lines(run):
    lines = [f"{p.lat},{p.lon},{p.text.replace(' ', ',')}" for p in NEW_POSTS.itertuples()]
    Path("lines.txt").write_text("\n".join(lines), encoding="utf-8")
    run("train lines.txt --feature-lines --method kde -m model")
    assert geoloc.load("model").pretokenized
    scores = run("eval lines.txt --feature-lines -m model").set_index("metric")["value"]
    assert scores["median_km"] < 161


def test_prepare_accounts_for_every_row_and_lets_no_text_leak(run):
    twins = POSTS[:300].assign(text=POSTS["text"][:300].str.upper() + "  https://t.co/x")
    bad = POSTS[:6].assign(text=["", " ", "https://t.co/a", "www.a.org http://b.c", "x", "y"])
    bad.loc[4:, "lat"] = [95, np.nan]
    pd.concat([POSTS, twins, POSTS[:25], bad]).to_csv("raw.csv", index=False)
    report = run("prepare raw.csv -o data --user-column none").set_index("detail")["rows"]
    assert report.sum() == 1831
    assert list(report[["empty text", "only a URL", "duplicate text and position"]]) == [2, 2, 25]
    parts = pd.concat(
        {p: pd.read_parquet(f"data/{p}.parquet") for p in ("train", "validation", "test")}
    )
    parts = parts.reset_index(0, names="part").reset_index(drop=True)
    assert list(parts) == ["part", "text", "lat", "lon", "region", "user"] and len(parts) == 1800
    shares = pd.crosstab(parts["region"], parts["part"], normalize="index")
    assert np.allclose(shares[["train", "validation", "test"]], [0.8, 0.1, 0.1], atol=0.01)
    same = parts["text"].str.lower().str.removesuffix("  https://t.co/x")
    assert parts.groupby(same)["part"].nunique().max() == 1
    assert "--overwrite" in run("prepare raw.csv -o data", fails=True)
    first = pd.read_parquet("data/test.parquet")
    assert first.equals(geoloc.prepare("raw.csv", user_column="none").test)
    assert not first.equals(geoloc.prepare("raw.csv", user_column="none", seed=1).test)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train new.csv -m new.csv", "exists and is no model"),
        ("train new.csv -m missing/model", "does not exist"),
        ("train new.csv -m m --regions county", "has no column county"),
        ("train new.csv -m m --regions 0", "number of regions"),
        ("train new.csv -m m --sigma 2", "no setting 'sigma'"),
        ("train new.csv -m m --epochs 0", "at least 1"),
        ("classify -m MODEL", "either an INPUT or --text"),
        ("classify -m missing --text a", "cannot open missing"),
        ("classify -m MODEL --text a --coverage 90", "between 0 and 1"),
        ("classify -m MODEL --text a --top-k 0", "at least 1"),
        ("eval new.csv -m MODEL --regions user", "no text has a label of the model"),
        ("trian", "No such command"),
    ],
)
def test_bad_usage_gets_one_line(run, model, line, message):
    assert message in run(line.replace("MODEL", str(model)), fails=True)
    assert pd.read_csv("new.csv").shape == NEW_POSTS.shape and not Path("m").exists()


def test_help_imports_nothing_heavy():
    check = "import sys, spatialfocus_cli.geoloc; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
