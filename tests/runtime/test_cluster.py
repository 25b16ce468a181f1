import contextlib
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places.regions import regions
from tests.counts.plain_counts import read_back

distributed = pytest.importorskip("distributed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler on loopback, and its three worker processes."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port), *local]]
    commands += [["worker", address, "--nthreads", "1", "--no-nanny", *local]] * 3
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command], cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        for command in commands
    ]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def kill_a_worker(client, when, mark):
    """Kill the first worker that takes up a task once `when()` is true."""

    class DieOnce(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if finish == "executing" and when():
                with contextlib.suppress(FileExistsError):
                    mark.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(DieOnce())


@pytest.mark.parametrize(("by_area", "files"), [(False, "*.arrow"), (True, "*.zst")])
def test_a_cluster_gives_one_machines_results_though_a_worker_dies(
    by_area, files, cluster, simulated_log, tmp_path
):
    """It dies while rows are sorted, or while they are counted, and another during the analyses."""
    address, client, workers = cluster
    log = simulated_log[::3]
    if by_area:
        states = regions("states")
        keys = np.array([*states.keys, ""])[states.assign(log["lat"], log["lon"])]
        log = log.drop(columns=["lat", "lon"]).assign(state=np.char.replace(keys, "state:US-", ""))
    # Each user's day is strewn over all the files.
    for number in range(3):
        log[number::3].to_csv(tmp_path / f"log-{number}.csv", index=False)
    spill = tmp_path / "theirs/.spilled-rows"
    kill_a_worker(client, lambda: any(spill.glob(files)), tmp_path / "killed")
    spatialfocus.count(tmp_path / "log-*.csv", tmp_path / "theirs", unit="word", cluster=address)
    assert sum(worker.poll() == -signal.SIGKILL for worker in workers) == 1
    spatialfocus.count(log, tmp_path / "ours", unit="word")
    ours, theirs = (spatialfocus.load_counts(tmp_path / name) for name in ("ours", "theirs"))
    assert (theirs.settings, theirs.settings.has_area) == (ours.settings, by_area)
    assert read_back(theirs.by_cell) == read_back(ours.by_cell)
    kill_a_worker(client, lambda: True, tmp_path / "killed again")
    for analysis in (spatialfocus.fit, spatialfocus.rates):
        pd.testing.assert_frame_equal(
            analysis(theirs, min_count=300, cluster=address),
            analysis(ours, min_count=300),
            rtol=1e-9,  # kernels compiled just now may round differently from cached ones
            atol=0,
        )
    assert sum(worker.poll() == -signal.SIGKILL for worker in workers) == 2


def test_a_local_cluster_starts_and_stops(simulated_counts):
    fits = spatialfocus.fit(simulated_counts, "cubs", cluster="local")
    assert fits["place"].tolist() == ["Chicago, IL, US"]


def test_an_unreachable_scheduler_is_one_clear_error(spatialfocus_command, simulated_counts):
    outcome = spatialfocus_command("fit", simulated_counts, "--cluster", f"127.0.0.1:{free_port()}")
    assert outcome.status == 2
    assert "cannot reach a Dask scheduler" in outcome.err
