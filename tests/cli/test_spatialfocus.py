import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import click
import pandas as pd
import pytest

from spatialfocus.demo import demo
from spatialfocus.runtime.output import aligned, for_terminal
from spatialfocus_cli import geoloc, geoplot, spatialfocus

PROGRAM = Path(sys.executable).with_name("spatialfocus")
FILES = {
    "log.csv": "lat,lon,query\n42.3,-71.1,red sox\n41.9,-87.6,cubs\n",
    "daily.csv": "date,lat,lon,query\n2024-03-01,1,2,a\n2024-03-02,1,2,a\n",
    "empty.csv": "",
    "header.csv": "lat,lon,query\n",
    "no-query.csv": "lat,lon\n1,2\n",
    "far.csv": "lat,lon,query\n142.3,-271.1,a\n141.9,-287.6,b\n",
    "over.csv": "term,lat,lon,count,total\na,1,2,9,5\nb,1,3,1,5\n",
    "alone.csv": "term,lat,lon,count,total\na,1,2,2,5\na,1,3,1,5\n",
}


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit missing.csv", "missing.csv"),
        ("fit empty.csv", "empty"),
        ("fit header.csv", "no rows"),
        ("fit no-query.csv", "--text-column"),
        ("fit far.csv", "range"),
        ("fit over.csv", "total"),
        ("fit alone.csv", "--totals"),
        ("fit log.csv --term yankees", "'yankees'"),
        ("fit log.csv --terms-file empty.csv", "list of terms is empty"),
        ("fit log.csv --min-distance 0", "--min-distance"),
        ("fit log.csv -o out.xls", ".parquet"),
        ("fit log.csv -o nowhere/out.csv", "does not exist"),
        ("fit log.csv --memory-limit lots", "500MB"),
        ("fit log.csv --colour", "--colour"),
        ("fit log.csv --by month --by day", "--by takes one value"),
        ("fit daily.csv --until 2024-03-02T12:00", "whole days"),
        ("fit log.csv -o ./log.csv", "is an input too"),
        ("fit l*.csv -o log.csv", "is an input too"),
        ("fit . -o log.csv", "is an input too"),
        ("simulate -o log.csv", "--overwrite"),
        ("track log.csv", "--term"),
        ("track log.csv --term cubs", "time column"),
        ("trends log.csv", "time column"),
        ("distinctive log.csv --regions log.csv", "log.csv"),
        ("count log.csv -o empty.csv", "not stored counts"),
    ],
)
def test_bad_input_gets_one_line(spatialfocus_command, arguments, cause):
    outcome = spatialfocus_command(*arguments.split(), "--quiet")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


def test_no_result_replaces_stored_counts_or_standard_input(spatialfocus_command, tmp_path):
    assert spatialfocus_command("count", "log.csv", "-o", "counts").status == 0
    outcome = spatialfocus_command("fit", "counts", "-t", "cubs", "-o", "counts/counts.json")
    assert "holds stored counts" in outcome.err
    with (tmp_path / "log.csv").open() as log:
        piped = subprocess.run([PROGRAM, "fit", "-", "-o", log.name], stdin=log, check=False)
    assert piped.returncode == 2 and (tmp_path / "log.csv").read_text() == FILES["log.csv"]


def test_a_simulation_replaces_only_a_simulation(spatialfocus_command, tmp_path):
    command = ["simulate", "-o", "made.csv", "--rows", "50"]
    assert [spatialfocus_command(*command).status for _ in range(2)] == [0, 0]
    os.utime(tmp_path / "made.truth.csv", (0, 0))
    assert spatialfocus_command(*command).status == 2
    assert spatialfocus_command(*command, "--overwrite").status == 0


def test_a_failed_count_leaves_no_folder(spatialfocus_command, tmp_path):
    assert spatialfocus_command("count", "far.csv", "-o", "counts").status == 2
    assert not (tmp_path / "counts").exists()


def test_results_go_to_standard_output_and_notes_do_not(
    spatialfocus_command, simulated_counts, tmp_path
):
    (tmp_path / "terms.txt").write_text("\ufeffCubs\r\n\r\nlottery\r\n")
    arguments = ["fit", simulated_counts, "-t", "red sox", "--terms-file", "terms.txt"]
    outcome = spatialfocus_command(*arguments)
    assert outcome.table["place"].fillna("").tolist() == ["Boston, MA, US", "Chicago, IL, US", ""]
    assert "minimum distance 5.6 km" in outcome.err
    assert spatialfocus_command(*arguments, "--quiet").err == ""


def test_stored_days_are_not_cut_in_two(spatialfocus_command):
    assert spatialfocus_command("count", "daily.csv", "-o", "counts").status == 0
    fit = ["fit", "counts", "-t", "a", "--until"]
    assert "whole days" in spatialfocus_command(*fit, "2024-03-02T12:00").err
    assert spatialfocus_command(*fit, "2024-03-02", "--min-users", 1).table["count"].tolist() == [1]


def test_repeated_areas_add_up(spatialfocus_command, simulated_counts):
    def count(*states):
        areas = [f"--within={state}" for state in states]
        return spatialfocus_command("fit", simulated_counts, "-t", "lottery", *areas).table[
            "count"
        ][0]

    assert count("Texas", "Ohio") == count("Texas") + count("Ohio")


def test_the_demo_finds_its_planted_truth(spatialfocus_command, tmp_path):
    outcome = spatialfocus_command("demo", "-o", "tour", "--rows", 120_000)
    assert outcome.status == 0 and "warning" not in outcome.err.lower()
    assert any("red sox" in line and "Boston" in line for line in outcome.out.split("\n"))
    assert (tmp_path / "tour/report.html").stat().st_size > 10_000


def test_each_command_of_the_demo_gives_the_table_under_it(spatialfocus_command):
    findings = list(demo("tour", rows=60_000))
    assert len(findings) > 5
    for finding in findings:
        outcome = spatialfocus_command(*shlex.split(finding.command), "-o", "table.parquet")
        assert outcome.status == 0, outcome.err
        again = pd.read_parquet("table.parquet")
        assert aligned(for_terminal(again)) == aligned(for_terminal(finding.table))


def all_commands():
    for program in (spatialfocus.command, geoloc.command, geoplot.command):
        yield from [program, *getattr(program, "commands", {}).values()]


@pytest.mark.parametrize("command", list(all_commands()), ids=lambda command: command.name)
def test_every_help_has_an_example(command):
    assert "Example:" in command.get_help(click.Context(command))


@pytest.mark.parametrize("program", ["spatialfocus", "geoloc", "geoplot"])
def test_help_imports_no_heavy_library(program):
    imports = subprocess.run(
        [PROGRAM.with_name(program), "--help"],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "click" in imports
    assert not any(f" {name}\n" in imports for name in ("numpy", "pandas", "pyarrow", "numba"))


def test_a_closed_pipe_is_no_error(simulated_counts):
    command = [PROGRAM, "fit", simulated_counts, "--quiet", "--min-count", "40"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"term,center,lat,lon")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_interrupt_leaves_nothing_behind(tmp_path):
    before = set(tmp_path.iterdir())
    command = [PROGRAM, "simulate", "-o", tmp_path / "big.csv", "--rows", "8000000", "--quiet"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while set(tmp_path.iterdir()) == before and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
    assert set(tmp_path.iterdir()) == before
