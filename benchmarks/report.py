"""The report on the posts: its time beside that of `fit`, its size and its time to draw; one map.

python -m benchmarks.report DATA [--only report|map]     (needs playwright and chromium)
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measure import print_table, program, run

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Milliseconds from the start of navigation until the frame after the first map is drawn.
DRAWN = """async () => {
  const drawn = () => document.querySelector("canvas")?.hasAttribute("width");
  while (!drawn()) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now();
}"""


def seconds_to_draw(path):
    """Each time in a new browser, with nothing cached."""
    with sync_playwright() as driver:
        for _ in range(3):
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            page = browser.new_context(offline=True).new_page()
            page.goto(path.as_uri())
            yield page.evaluate(DRAWN) / 1000
            browser.close()


def report(data, folder):
    command, posts, path = program("spatialfocus"), data / "posts", folder / "report.html"
    run(command, "report", posts / "validation.parquet", "-o", path)  # compiles the kernels
    fitted = run(command, "fit", posts / "train.parquet", "-o", folder / "fits.csv").seconds
    written = run(command, "report", posts / "train.parquet", "-o", path).seconds
    row = {
        "fit (s)": fitted,
        "report (s)": written,
        "ratio": written / fitted,
        "size (MB)": path.stat().st_size / 1e6,
        "draws in (s)": statistics.median(seconds_to_draw(path)),
    }
    print_table("The report on the posts, as whole processes", [row])


def one_map(data, folder):
    arguments = ["map", data / "nfl/searches.csv.gz", "-t", "Chicago Bears", "-o", folder / "a.png"]
    seconds = min(run(program("spatialfocus"), *arguments).seconds for _ in range(2))
    print_table("One team's map, as a whole process", [{"seconds": seconds}])


def main():
    parts = {"report": report, "map": one_map}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else parts:
            parts[name](options.data, Path(folder))


if __name__ == "__main__":
    main()
