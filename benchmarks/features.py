"""Every feature through the command line and the API, on a simulated world log and ten times it.

python -m benchmarks.features FOLDER [--rows N]

An API call is not the first in its process, so it
pays for neither imports nor loading kernels. Every job starts from the CSV file.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import print_table, program, run

SIMULATE = "spatialfocus simulate -o LOG --region world --seed 31"
STORM, TEAMS = "hurricane zelda", ["red sox", "yankees", "cubs"]
JOBS = [
    ("spatialfocus inspect LOG", "spatialfocus.inspect(LOG)"),
    (
        "spatialfocus count LOG -o OUT.counts --overwrite",
        "spatialfocus.count(LOG, OUT + '.counts', overwrite=True)",
    ),
    ("spatialfocus fit LOG -t cubs", "spatialfocus.fit(LOG, 'cubs')"),
    ("spatialfocus fit LOG", "spatialfocus.fit(LOG)"),
    ("spatialfocus fit LOG --background", "spatialfocus.fit(LOG, background=True)"),
    (
        "spatialfocus fit LOG --centers auto --min-count 100",
        "spatialfocus.fit(LOG, centers='auto', min_count=100)",
    ),
    (f"spatialfocus track LOG -t '{STORM}'", f"spatialfocus.track(LOG, {STORM!r})"),
    ("spatialfocus trends LOG", "spatialfocus.trends(LOG)"),
    ("spatialfocus rates LOG --regions countries", "spatialfocus.rates(LOG, regions='countries')"),
    ("spatialfocus patterns LOG", "spatialfocus.patterns(LOG)"),
    ("spatialfocus distinctive LOG", "spatialfocus.distinctive(LOG)"),
    (
        "spatialfocus spheres LOG -t 'red sox' -t yankees -t cubs",
        f"spatialfocus.spheres(LOG, {TEAMS})",
    ),
    (
        "spatialfocus map LOG -t cubs -o OUT.png",
        "spatialfocus.write_picture(spatialfocus.fit(LOG, 'cubs'), OUT + '.png')",
    ),
    ("spatialfocus report LOG -o OUT.html", "spatialfocus.write_report(LOG, OUT + '.html')"),
    (
        "geoloc prepare LOG -o OUT.parts --overwrite",
        "geoloc.prepare(LOG, OUT + '.parts', overwrite=True)",
    ),
    ("geoloc train LOG -m OUT.linear", "geoloc.train(LOG, OUT + '.linear')"),
    ("geoloc classify LOG -m OUT.linear -o OUT.csv", "geoloc.classify(LOG, OUT + '.linear')"),
    ("geoloc eval LOG -m OUT.linear", "geoloc.evaluate(LOG, OUT + '.linear')"),
    ("geoloc train LOG -m OUT.kde --method kde", "geoloc.train(LOG, OUT + '.kde', method='kde')"),
    ("geoloc classify LOG -m OUT.kde -o OUT.csv", "geoloc.classify(LOG, OUT + '.kde')"),
]
SECOND_CALL = """
import sys, time, geoloc, spatialfocus
call, small, large = sys.argv[1:]
for LOG in (small, small, large):
    OUT, start = LOG + ".out", time.perf_counter()
    eval(call)
    print(time.perf_counter() - start)
"""


def run_command(line, log, env=None):
    name, *words = shlex.split(line)
    words = [word.replace("LOG", str(log)).replace("OUT", f"{log}.out") for word in words]
    return run(program(name), *words, env=env)


def first_runs(log):
    for line in ("spatialfocus fit LOG", "spatialfocus demo -o OUT.demo"):
        with tempfile.TemporaryDirectory() as empty:
            first, second = (run_command(line, log, {"NUMBA_CACHE_DIR": empty}) for _ in range(2))
        yield {"job": line, "first s": first.seconds, "second s": second.seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--only", default="", help="just the jobs whose command has these words")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    logs = [arguments.folder / f"world-{arguments.rows * times}.csv" for times in (1, 10)]
    for log, times in zip(logs, (1, 10), strict=True):
        run_command(
            f"{SIMULATE} --rows {arguments.rows * times}",
            log,
        )
    rows = []
    for line, call in (job for job in JOBS if arguments.only in job[0]):
        apis = run(sys.executable, "-c", SECOND_CALL, call, *logs).output.split()[1:]
        row = {"job": f"`{line.replace(' LOG', '')}`"}
        for size, log, api in zip(("", "x10 "), logs, apis, strict=True):
            command = run_command(line, log)
            row |= {
                f"{size}command s": command.seconds,
                f"{size}API s": float(api),
                f"{size}MB": command.peak_mb,
            }
        rows.append(row)
        print(row, file=sys.stderr)
    if rows:
        print_table(f"A simulated log of {arguments.rows:,} rows, and of ten times as many", rows)
    if arguments.only in "first runs":
        print_table("With no compiled kernels, and again", [*first_runs(logs[0])])


if __name__ == "__main__":
    main()
