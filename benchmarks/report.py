"""The report on the posts: its size, the time to write it and to open it; and one map's time.

python -m benchmarks.report DATA     (DATA holds posts/ and nfl/; needs playwright and chromium)
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path
from unittest import mock

from playwright.sync_api import sync_playwright

import spatialfocus
from benchmarks.measure import print_table, program, run, timed
from spatialfocus.report import writing

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Milliseconds from the start of navigation until the first map has been painted.
DRAWN = """async () => {
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  if (!document.querySelector("#term-table tbody tr")) throw new Error("the table is empty");
  return performance.now();
}"""


def write(posts, path):
    """Seconds to count, to fit, and for all the rest."""
    counting, counts = timed(spatialfocus.load_counts, posts)
    fitting = []

    def timed_fit(*arguments, **keywords):
        seconds, fits = timed(spatialfocus.fit, *arguments, **keywords)
        fitting.append(seconds)
        return fits

    with mock.patch.object(writing, "fit", timed_fit):
        whole, fits = timed(spatialfocus.write_report, counts, path)
    rest = whole - sum(fitting)
    return {
        "terms": len(fits),
        "count (s)": counting,
        "fit (s)": sum(fitting),
        "the rest (s)": rest,
    }


def seconds_to_open(path):
    """Each time in a new browser, with nothing cached."""
    with sync_playwright() as driver:
        for _ in range(3):
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            page = browser.new_context(offline=True).new_page()
            page.goto(path.as_uri())
            yield page.evaluate(DRAWN) / 1000
            browser.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        # These runs also compile the kernels, if they are not cached.
        searches, picture = data / "nfl/searches.csv.gz", Path(folder, "map.png")
        run(program("spatialfocus"), "report", searches, "-o", path := Path(folder, "report.html"))
        drawn = run(program("spatialfocus"), "map", searches, "-t", "Chicago Bears", "-o", picture)
        row = write(data / "posts/train.parquet", path)
        row |= {"size (MB)": path.stat().st_size / 1e6}
        row |= {"opens in (s)": statistics.median(seconds_to_open(path))}
    print_table("The report on the posts", [row])
    print_table("One team's map, as a whole process", [{"seconds": drawn.seconds}])


if __name__ == "__main__":
    main()
