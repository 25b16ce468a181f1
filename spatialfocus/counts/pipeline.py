"""Counting rows in bounded memory, with the same steps on threads as on a cluster."""

from pathlib import Path

import pyarrow as pa

from spatialfocus.counts.counting import count_rows
from spatialfocus.counts.packing import write_packed
from spatialfocus.counts.part import Part
from spatialfocus.counts.scratch import ContainerRef, Scratch, new_path
from spatialfocus.counts.settings import Settings
from spatialfocus.counts.shuffle import DayShard, Run, gather, plan_shares, sort_run
from spatialfocus.counts.tables import Repeats, refuse_copies
from spatialfocus.reading import KEEP, Report, Rows
from spatialfocus.runtime.cluster import Workers
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.text.hashes import number_rows, sample_of
lazy from spatialfocus.places.regions import Regions

REGION = "the region"
# Shares of the memory limit. Libraries and the reader's buffers need the rest.
_FOR_WAITING_ROWS = 0.4
_FOR_COUNTING = 0.4
_FOR_ONE_RUN = 0.015


def sort_rows(
    rows: Rows, settings: Settings, folder: Path, memory_limit: int, workers: Workers
) -> list[Run]:
    """Read all rows into runs, which spill into `folder`."""
    scratch = Scratch(folder, int(memory_limit * _FOR_WAITING_ROWS))
    run_bytes = int(memory_limit * _FOR_ONE_RUN)
    if not workers.remote:
        return list(workers.map(sort_run, gather(rows.batches(), run_bytes), settings, scratch))
    runs: list[Run] = []
    reports = []
    shares = rows.shares(workers.size)
    with progress_bar("reading", len(shares), " shares") as bar:
        for more, report in workers.map(_sort_share, shares, settings, scratch, run_bytes):
            runs += more
            reports.append(report)
            bar.update()
    rows.finish(reports)
    return runs


def count_runs(
    runs: list[Run],
    settings: Settings,
    results: Scratch | Path,
    memory_limit: int,
    workers: Workers,
    regions: Regions | None = None,
) -> list[Part]:
    """Count into a scratch for now, or into a folder to be stored.

    With `regions`, count only by the column `REGION`, which has the index of each row's.
    """
    threads = 1 if workers.remote else workers.size  # on a cluster, the limit is for each worker
    shares = plan_shares(runs, memory_limit * _FOR_COUNTING / threads, workers.size)
    parts: list[Part] = []
    repeats = []
    with progress_bar("counting", len(shares), " parts") as bar:
        for more, repeated in workers.map(_count_share, shares, settings, results, regions):
            parts += more
            repeats.append(repeated)
            bar.update()
    refuse_copies(repeats)
    return parts


def _sort_share(
    settings: Settings, scratch: Scratch, run_bytes: int, rows: Rows
) -> tuple[list[Run], Report]:
    runs = [sort_run(settings, scratch, table) for table in gather(rows.batches(), run_bytes)]
    return runs, rows.report


def _count_share(
    settings: Settings, results: Scratch | Path, regions: Regions | None, share: DayShard
) -> tuple[list[Part], Repeats]:
    rows = share.rows()
    if not len(rows["lat"]):
        return [], Repeats()
    # A user may have two values of a column in a day, so its parts would not add up to the whole.
    columns = [None, *settings.keep]
    segments = [rows[KEEP + column] if column else None for column in columns]
    if regions:
        positions = number_rows(rows["lat"], rows["lon"])
        sample = sample_of(positions)
        found = regions.assign(rows["lat"][sample], rows["lon"][sample])
        columns, segments = [REGION], [pa.array(found[positions])]
    counted, repeats = count_rows(rows, settings, share.day, segments)
    parts = []
    for column, one in zip(columns, counted, strict=True):
        if isinstance(results, Scratch):
            held = results.hold(one)
        else:
            held = ContainerRef(new_path(results), one.kind, one.version)
            write_packed(one, held.path, with_hashes=settings.is_table)
        entries = len(one.arrays["slots"])
        parts.append(Part(share.day, column, entries, held, isinstance(results, Path)))
    return parts, repeats
