"""Run every benchmark in turn: python -m benchmarks DATA FOLDER [--c-geoloc PATH]

DATA holds the real data, and FOLDER gets simulated logs. It takes about an hour on two cores.
"""

import argparse
import subprocess
import sys


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("folder")
    parser.add_argument("--c-geoloc", metavar="PATH", help="the C program, to time it too")
    arguments = parser.parse_args()
    data, folder = arguments.data, arguments.folder
    benchmarks = [
        ["features", folder],
        ["fit", data, folder],
        ["calibration", data, folder],
        ["homes", data, folder],
        ["analyses", data, folder],
        ["counting", folder],
        ["scale", folder],
        ["access_log", "--folder", folder],
        ["report", data],
        ["geolocation", data, folder],
        ["kde", data],
        ["c_cases", data],
        *([["c_speed", data, arguments.c_geoloc]] if arguments.c_geoloc else []),
    ]
    for name, *words in benchmarks:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *words], check=True)


if __name__ == "__main__":
    main()
