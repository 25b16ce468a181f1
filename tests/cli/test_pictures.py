import subprocess
import sys

import pytest

from tests.pictured import BOSTON, CHICAGO, START, TOWNS, plant, scattered

MAGIC = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "gif": b"GIF8", "html": b"<!doctype"}


@pytest.fixture
def log(tmp_path):
    rows = scattered(TOWNS, 2000, 25).assign(time=START)
    plant(rows, "red sox", BOSTON, 0.5, 1, 1)
    plant(rows, "cubs", CHICAGO, 0.5, 1, 2)
    rows.to_csv(tmp_path / "log.csv", index=False)
    return "log.csv"


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        (["map", "-t", "red sox"], "pdf"),
        (["map", "--extent", "us"], "png"),
        (["spheres", "-t", "red sox", "-t", "cubs"], "svg"),
        (["track", "-t", "cubs"], "png"),
        (["track", "-t", "cubs"], "gif"),
        (["report", "--title", "Rivals"], "html"),
    ],
)
def test_a_command_writes_its_picture(spatialfocus_command, log, tmp_path, arguments, kind):
    outcome = spatialfocus_command(*arguments, log, "-o", f"out.{kind}")
    assert (outcome.status, outcome.out) == (0, ""), outcome.err
    assert (tmp_path / f"out.{kind}").read_bytes().startswith(MAGIC[kind])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["map", "-o", "out.jpg"], "use .png, .svg or .pdf"),
        (["map", "-o", "out.png", "--extent", "1,2"], "--extent must be"),
        (["spheres", "-o", "out.gif"], "use .png, .svg or .pdf"),
        (["report", "-o", "out.csv"], "a report is a .html file"),
        (["report", "-o", "nowhere/out.html"], "does not exist"),
    ],
)
def test_a_bad_output_is_refused_before_the_input_is_read(spatialfocus_command, arguments, message):
    outcome = spatialfocus_command(*arguments, "missing.csv")
    assert outcome.status == 2
    assert message in outcome.err


def geoplot(folder, text, *flags):
    command = [sys.executable, "-c", "from spatialfocus_cli.geoplot import main; main()", *flags]
    return subprocess.run(command, input=text, cwd=folder, capture_output=True, text=True)


def test_geoplot_takes_the_original_flags(tmp_path):
    flags = ["--europe", "--proj=merc", "--grid=10", "--contour", "--png", "--pdf"]
    done = geoplot(tmp_path, "0\t0\t0.1\t0\n0\t0.2\t0.7\t0\n", *flags)
    assert done.returncode == 0, done.stderr
    for kind in ("png", "pdf"):
        assert (tmp_path / f"geoplot.{kind}").read_bytes().startswith(MAGIC[kind])


def test_geoplot_says_what_to_pipe_in(tmp_path):
    done = geoplot(tmp_path, "40.5,-73.5\n")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "--print-matrix" in done.stderr
    assert not list(tmp_path.iterdir())
