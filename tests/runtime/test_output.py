import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spatialfocus import write_table
from spatialfocus.runtime.output import aligned
from tests.refusals import refused

TABLE = pd.DataFrame(
    {
        "term": ["=1+1", "東京", "null"],
        "lat": [-1.5, 35.7, np.nan],
        "lon": [2.0, 139.7, np.nan],
        "q_value": [1e-40, 0.5, 1.0],
    }
)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1))
@example("=cmd|' /C calc'!A0")
@example("'quoted")
@example("a\r=1+1")
def test_csv_text_is_never_a_formula_and_can_be_had_exactly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "guarded.csv"
    write_table(pd.DataFrame({"term": [text], "lon": [-3.0]}), path)
    with path.open(encoding="utf-8", newline="") as file:
        _, (cell, number) = csv.reader(file)
    assert cell[0] not in "=+-@\t\r"
    assert (cell.removeprefix("'"), number) == (text, "-3")


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".parquet", pd.read_parquet),
        (".json", lambda path: pd.DataFrame(json.loads(path.read_text("utf-8")))),
        (
            ".jsonl",
            lambda path: pd.DataFrame(map(json.loads, path.read_text("utf-8").splitlines())),
        ),
    ],
)
def test_other_formats_are_exact_also_when_streamed(tmp_path, suffix, read):
    write_table([TABLE[:1], TABLE[1:]], tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(read(tmp_path / f"out{suffix}"), TABLE, check_exact=True)


def test_geojson_puts_longitude_first_and_has_no_point_for_no_position(tmp_path):
    write_table(TABLE, tmp_path / "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text("utf-8"))["features"]
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [2, -1.5]}
    assert features[2]["geometry"] is None


def test_a_narrow_terminal_gets_the_main_columns(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "20")
    write_table(TABLE)
    assert capsys.readouterr().out.split("\n")[0].split() == ["term", "q_value"]


def test_an_unknown_extension_is_refused(tmp_path):
    with refused(r"use \.csv"):
        write_table(TABLE, tmp_path / "out.xls")


def test_terminal_tables_align_wide_letters_and_disarm_escapes():
    table = pd.DataFrame({"term": ["東京", "\x1b[2Jx"], "n": [1, 20]})
    assert aligned(table).split("\n") == ["term    n", "東京    1", " [2Jx  20"]
