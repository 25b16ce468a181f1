import dataclasses
import errno
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus import count, load_counts
from spatialfocus.counts import packing, store
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.output import write_table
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

    def fill_up(_container, path, **_options):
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
    for step in (1, 7, 13, 14, 17):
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


@pytest.mark.parametrize("name", ["counts-v1", "format-1/counts"])
def test_counts_of_format_1_take_new_days(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures" / name, tmp_path / "counts")
    log = ROOT / "tests/fixtures" / {"counts-v1": "counts-v1.csv"}.get(name, "format-1/log.csv")
    log = pd.read_csv(log, parse_dates=["time"]).assign(query=lambda log: log["query"].str.lower())
    later = log.assign(time=log["time"] + pd.Timedelta(days=10))
    count(later, folder, append=True)
    counts, expected = load_counts(folder), plain_counts(pd.concat([log, later]), "phrase")
    assert everything(counts.by_cell, expected) == expected
    volume = counts.by_time().volume
    then, now = np.bincount(volume.layers > volume.layers.min() + 5 * 24, volume.counts)
    assert then == pytest.approx(now, rel=0.05)


@pytest.mark.parametrize("kind", ["users", "signed out", "rows", "no times", "table"])
def test_packing_changes_nothing(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MOST_BLOCK_ENTRIES", 50)
    log = {
        "users": LOG,
        "signed out": LOG.assign(user=LOG["user"].mask(LOG["time"] < "2026-03-01 12:00Z", "")),
        "rows": LOG.drop(columns="user"),
        "no times": LOG.drop(columns="time"),
        "table": LOG.drop(columns="user").assign(
            query=LOG["query"].str.title(), count=LOG.index % 4 / 2, total=9
        ),
    }[kind]
    count(log, tmp_path / "counts")
    both = load_counts(tmp_path / "counts", min_users=1), load_counts(log, min_users=1)
    for views in zip(
        *([c.by_cell, *([c.by_time()] if "time" in log else [])] for c in both), strict=True
    ):
        packed, plain = (TermCounts.join(list(view.vocabulary(0))) for view in views)
        np.testing.assert_equal(dataclasses.asdict(packed), dataclasses.asdict(plain))
        named = views[0].named(plain.terms[::-7])
        np.testing.assert_equal(named.counts, plain.take(range(len(plain))[::-7]).counts)


def test_any_flipped_bit_is_noticed_or_changes_nothing(tmp_path):
    count(LOG[LOG["time"] < "2026-03-02"], tmp_path / "counts", unit="word")

    def answers():
        counts = load_counts(tmp_path / "counts")
        views = counts.by_cell, counts.by_time()
        return [[*map(read_back, views)], counts.settings, views[0].cells.lat.tolist()]

    whole, random, noticed = answers(), np.random.default_rng(0), 0
    for file in sorted((tmp_path / "counts").glob("[!.]*")):
        content = file.read_bytes()
        for bit in random.integers(8 * len(content), size=60):
            flipped = bytearray(content)
            flipped[bit // 8] ^= 1 << bit % 8
            file.write_bytes(flipped)
            try:
                assert answers() == whole
            except InputError:
                noticed += 1
        file.write_bytes(content)
    assert noticed > 120


def test_no_result_is_written_into_stored_counts(stored):
    before, table = contents(stored), pd.DataFrame({"a": [1]})
    for name in ("counts.json", "fits.csv"):
        with refused("holds stored counts"):
            write_table(table, stored / name)
    with refused("holds stored counts"):
        count(NEW, stored / "inner")
    assert contents(stored) == before


@pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        ("Asia/Kolkata", "2026-03-01"),
        ("America/St_Johns", "2026-10-31"),  # half an hour off, with a day of 25 hours
        ("America/Santiago", "2026-09-05"),  # skips a midnight
        ("Australia/Lord_Howe", "2026-04-04"),  # moves its clocks by half an hour
    ],
)
def test_a_stores_days_follow_its_time_zone(zone, first_day, tmp_path):
    times = LOG["time"] + (pd.Timestamp(first_day, tz=zone) - pd.Timestamp("2026-03-01", tz="UTC"))
    log, dates = LOG.assign(time=times), times.dt.tz_convert(zone).dt.strftime("%F")
    for number, (_, rows) in enumerate(log.groupby(dates)):
        count(rows, tmp_path / "counts", append=True, timezone=None if number else zone)
    counts = load_counts(tmp_path / "counts", min_users=1)
    for (name, day), (date, rows) in zip(counts.segments("day"), log.groupby(dates), strict=True):
        assert name == date
        assert read_back(day.by_cell) == plain_counts(rows.drop(columns="time"), "phrase")
    assert contents(tmp_path / "counts") == read_back(load_counts(log, timezone=zone).by_cell)
    since = sorted(set(dates))[1]
    later = load_counts(log[dates >= since], timezone=zone)
    assert contents(tmp_path / "counts", since=since) == read_back(later.by_cell)
    assert set(counts.by_time().totals.layers) == {int(t.timestamp()) // 3600 for t in times}


def test_values_of_a_column_join_where_no_user_has_two(tmp_path):
    log = LOG.assign(device=LOG["user"].str[-1].map({"0": "bot", "1": "desk"}).fillna("phone"))
    count(log, tmp_path / "counts", keep=["device"])
    people = plain_counts(log[log["device"] != "bot"], "phrase")
    assert contents(tmp_path / "counts", where="device!=BOT", min_users=1) == people
    count(OLD, tmp_path / "desks", where="device!=phone")
    with refused("device!=phone"):
        count(NEW, tmp_path / "desks", append=True)


def test_a_day_without_a_word_is_stored(tmp_path):
    log = pd.concat([OLD, NEW.assign(query="?!")])
    count(log, tmp_path / "counts")
    assert contents(tmp_path / "counts") == read_back(load_counts(log).by_cell)
    assert load_counts(tmp_path / "counts").by_cell.named(["red"]).terms == ["red"]


KILLED_WHILE_COUNTING = """
import os, sys, spatialfocus
counts = spatialfocus.load_counts(sys.argv[1], memory_limit="1MB")
os._exit(1)
"""


def test_the_next_run_clears_a_killed_runs_temporary_folder(tmp_path, monkeypatch):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    subprocess.run([sys.executable, "-c", KILLED_WHILE_COUNTING, tmp_path / "log.csv"])
    [left] = temporary.iterdir()
    load_counts(LOG)
    assert not left.exists()
