import contextlib
import os
import signal
import socket
import subprocess
import sys

import pandas as pd
import pytest

import spatialfocus
from tests.counts.plain_counts import read_back

distributed = pytest.importorskip("distributed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler on loopback, and its two worker processes."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port), *local]]
    commands += [["worker", address, "--nthreads", "1", "--no-nanny", *local]] * 2
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command], cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        for command in commands
    ]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_one_machines_results_though_a_worker_dies(
    cluster, simulated_log, simulated_counts, tmp_path
):
    address, client, workers = cluster
    # Each user's day is strewn over all the files.
    for number in range(3):
        simulated_log[number::3].to_csv(tmp_path / f"log-{number}.csv", index=False)

    class DieOnce(distributed.WorkerPlugin):
        """Kills the first worker that takes up a task once some rows have been sorted."""

        def transition(self, key, start, finish, **details):
            if finish == "executing" and any(tmp_path.glob("counts/.spilled-rows/*")):
                with contextlib.suppress(FileExistsError):
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(DieOnce())
    spatialfocus.count(tmp_path / "log-*.csv", tmp_path / "counts", cluster=address)
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    ours, theirs = (
        spatialfocus.load_counts(c, unit="word") for c in (simulated_counts, tmp_path / "counts")
    )
    assert read_back(theirs.by_cell) == read_back(ours.by_cell)
    pd.testing.assert_frame_equal(
        spatialfocus.fit(theirs, min_count=200, cluster=address),
        spatialfocus.fit(ours, min_count=200),
        rtol=1e-9,  # kernels compiled just now may round differently from cached ones
        atol=0,
    )


def test_a_local_cluster_starts_and_stops(simulated_counts):
    fits = spatialfocus.fit(simulated_counts, "cubs", cluster="local")
    assert fits["place"].tolist() == ["Chicago, IL, US"]


def test_an_unreachable_scheduler_is_one_clear_error(spatialfocus_command, simulated_counts):
    outcome = spatialfocus_command("fit", simulated_counts, "--cluster", f"127.0.0.1:{free_port()}")
    assert outcome.status == 2
    assert "cannot reach a Dask scheduler" in outcome.err
