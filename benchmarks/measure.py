"""Timing whole processes and API calls, and printing the figures as Markdown."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


def program(name):
    """The path of one of our commands in the environment that runs the benchmark."""
    return str(Path(sys.executable).with_name(name))


def run(*command, env=None):
    """Run a process to its end; a failure stops the benchmark."""
    # A child starts with its parent's peak memory, so a small process in between does the asking.
    with tempfile.NamedTemporaryFile("r") as figures:
        process = subprocess.run(
            [sys.executable, "-S", "-c", _WATCHER, figures.name, *map(str, command)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
        )
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stderr}")
        seconds, peak = map(float, figures.read().split())
    return Run(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), process.stdout)


_WATCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(bool(status))
"""


def timed(function, *arguments, **keywords):
    """The seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def print_table(title, rows):
    """Print dicts with the same keys as a Markdown table."""

    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return "" if value is None else str(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *([*map(cell, row.values())] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def simulated_log(folder, rows, suffix=".csv"):
    """A simulated log of 30 days, which is written only if it is not there yet."""
    path = Path(folder, f"simulated-{rows}{suffix}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run(
            program("spatialfocus"),
            "simulate",
            "-o",
            path,
            "--rows",
            rows,
            "--days",
            30,
            "--seed",
            7,
        )
    return path


def run_parts(description, *parts):
    """The main program of a benchmark whose parts take the data folder and a scratch folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for name in arguments.only:
        by_name[name](arguments.data, arguments.folder)
