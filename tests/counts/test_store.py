import errno
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import spatialfocus
from spatialfocus import count, load_counts
from spatialfocus.counts import store
from spatialfocus.runtime.container import Container
from tests.counts.plain_counts import everything, plain_counts, random_log, read_back
from tests.refusals import refused

ROOT = Path(__file__).parents[2]
LOG = random_log(3, rows=900, days=4, users=60)
SPLIT = pd.Timestamp("2026-03-03", tz="UTC")
OLD, NEW = LOG[LOG["time"] < SPLIT], LOG[LOG["time"] >= SPLIT]


@pytest.fixture
def stored(tmp_path):
    count(OLD, tmp_path / "counts", keep=["device"])
    return tmp_path / "counts"


def contents(folder, **slicing):
    return read_back(load_counts(folder, **slicing).by_cell)


def test_appending_equals_counting_everything(stored):
    count(NEW, stored, append=True)
    assert contents(stored) == read_back(load_counts(LOG).by_cell)
    hourly = plain_counts(LOG, "phrase", hourly=True)
    assert everything(load_counts(stored).by_time(), hourly) == hourly


def test_a_term_that_becomes_common_only_now_is_whole(tmp_path):
    days = [
        LOG[:3].assign(
            query="rare", time=SPLIT + pd.Timedelta(days=day), user=[f"{day}{u}" for u in "abc"]
        )
        for day in range(4)
    ]
    count(days[0], tmp_path / "counts")
    assert not list(load_counts(tmp_path / "counts").by_cell.vocabulary(1))
    for day in days[1:]:
        count(day, tmp_path / "counts", append=True)
    [block] = load_counts(tmp_path / "counts").by_cell.vocabulary(12)
    assert (block.terms, block.term_totals.tolist()) == (["rare"], [12])


def test_stored_days_are_replaced_only_when_asked(stored):
    with refused("--append or --overwrite"):
        count(NEW, stored)
    with refused(r"2026-03-02.*--append --overwrite"):
        count(LOG, stored, append=True, since="2026-03-02")
    count(LOG, stored, append=True, overwrite=True, since="2026-03-02")
    assert contents(stored) == read_back(load_counts(LOG).by_cell)
    assert len(list(stored.glob("*.arrow"))) == 2 * 4


def test_a_stray_row_does_not_replace_its_whole_day(stored):
    with refused(r"would cut 100% .* 2026-03-0\d: .* name the days"):
        count([NEW, OLD[:1]], stored, append=True, overwrite=True)
    assert contents(stored) == read_back(load_counts(OLD).by_cell)


def test_the_rest_of_a_day_does_not_replace_its_first_hours(tmp_path):
    early = LOG["time"] < "2026-03-02 05:00Z"
    count(LOG[early], tmp_path / "counts")
    with refused("all of that day's logs"):
        count(LOG[~early], tmp_path / "counts", append=True, overwrite=True)


def test_logs_that_rotate_at_local_midnight_add_up(tmp_path):
    local_day = LOG["time"].dt.tz_convert("America/New_York").dt.date
    files = [rows for _, rows in LOG.groupby(local_day)]
    for day in range(4):
        window = {"since": f"2026-03-0{day + 1}T00:00Z", "until": f"2026-03-0{day + 2}T00:00Z"}
        count(files[day : day + 2], tmp_path / "counts", append=True, **window)
    assert contents(tmp_path / "counts") == read_back(load_counts(LOG).by_cell)


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        (NEW, {"unit": "word"}, "--unit phrase"),
        (NEW, {"where": "device=phone"}, "no --where"),
        (NEW, {"cell_size": 1.0}, "--cell-size 0.1"),
        (NEW.drop(columns="user"), {}, "user column"),
        (NEW.drop(columns="time"), {}, "must have times"),
    ],
)
def test_days_counted_another_way_are_refused(stored, log, options, cause):
    with refused(cause):
        count(log, stored, append=True, **options)


def test_slices_of_stored_counts_equal_slices_of_the_log(stored):
    for slicing in [{"where": "device=PHONE"}, {"since": "2026-03-02"}, {"within": "Boston, MA"}]:
        assert contents(stored, **slicing) == read_back(load_counts(OLD, **slicing).by_cell)
    assert contents(stored, unit="word") == plain_counts(OLD, "word")
    phones = plain_counts(OLD[OLD["device"] == "phone"], "word")
    assert contents(stored, unit="word", where="device=phone") == phones


@pytest.mark.parametrize(
    ("terms", "options", "cause"),
    [
        ("red sox tickets today", {}, "at most 3"),
        ("red", {"cell_size": 0.01}, "--cell-size 0.1"),
        (None, {"unit": "query"}, "--unit phrase"),
        ("red", {"since": "2026-03-01T06:00"}, "UTC midnights"),
        ("red", {"where": "browser=x"}, "--keep browser"),
        ("red", {"where": ["device=phone", "device=desk"]}, "cannot join"),
        ("red", {"aliases": {"sox": "red"}}, "--aliases"),
        ("red", {"since": "2030-01-01"}, "no rows are left"),
    ],
)
def test_questions_finer_than_what_was_stored_are_refused(stored, terms, options, cause):
    with refused(cause):
        spatialfocus.fit(stored, terms, **options)


def test_no_user_id_is_stored(stored):
    assert all(b"user-" not in file.read_bytes() for file in stored.iterdir())


def test_another_folder_is_never_written_into(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with refused("not stored counts"):
        count(OLD, tmp_path, overwrite=True)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_second_writer_is_turned_away(stored):
    with store.writing(stored), refused("another count is writing"):
        count(NEW, stored, append=True)


def test_a_full_disk_leaves_the_old_counts_and_nothing_else(stored, monkeypatch):
    before, files = contents(stored), set(stored.iterdir())

    def fill_up(_container, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Container, "write", fill_up)
    with refused("No space left"):
        count(NEW, stored, append=True)
    assert (contents(stored), set(stored.iterdir())) == (before, files)


KILLED_AT = """
import os, signal, sys, spatialfocus
log, folder, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
def count_down(event, arguments):
    global steps
    if event in ("os.rename", "os.remove") and folder in str(arguments):
        steps -= 1
        if steps == 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count_down)
spatialfocus.count(log, folder, append=True, overwrite=True, since="2026-03-02")
"""


def test_a_killed_append_leaves_the_old_counts_or_the_new(stored, tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    old, new = contents(stored), read_back(load_counts(LOG).by_cell)
    outcomes = []
    for step in (1, 4, 7, 8, 10):
        folder = shutil.copytree(stored, tmp_path / f"killed-{step}")
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_AT, tmp_path / "log.csv", folder, str(step)]
        )
        assert killed.returncode == -9
        outcomes.append([old, new].index(contents(folder)))
        count(LOG, folder, append=True, overwrite=True, since="2026-03-02")
        assert contents(folder) == new
        assert len(list(folder.glob("*.arrow"))) == 2 * 4
    assert set(outcomes) == {0, 1}


def test_counts_of_format_version_1_open_whole():
    log = pd.read_csv(ROOT / "tests/fixtures/counts-v1.csv", parse_dates=["time"])
    counts = load_counts(ROOT / "tests/fixtures/counts-v1")
    daily, hourly = plain_counts(log, "phrase"), plain_counts(log, "phrase", hourly=True)
    assert everything(counts.by_cell, daily) == daily
    assert everything(counts.by_time(), hourly) == hourly
    phones = plain_counts(log[log["device"] == "phone"], "phrase")
    assert everything(counts.where("device", ["phone"]).by_cell, phones) == phones


def test_the_documented_warehouse_query_gives_the_same_counts():
    terms, totals = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/scale.md").read_text(), re.S)
    database = duckdb.connect()
    names = {"time": "searched_at", "user": "user_id"}
    database.register(
        "searches", LOG.assign(time=LOG["time"].dt.tz_localize(None)).rename(columns=names)
    )
    view = load_counts(database.sql(terms).df(), totals=database.sql(totals).df()).by_cell
    expected = plain_counts(LOG, "query")
    assert everything(view, expected) == expected
