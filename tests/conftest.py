import io
import logging
import signal
import sys
from dataclasses import dataclass

import hypothesis
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.runtime.progress import logger

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("quick")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, na_values=[""])


@pytest.fixture
def spatialfocus_command(capsys, monkeypatch, tmp_path):
    """Run `spatialfocus ...` in this process, in a temporary folder."""
    from spatialfocus_cli.common import run
    from spatialfocus_cli.spatialfocus import command

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
        try:
            with pytest.raises(SystemExit) as stop:
                run(command, list(map(str, arguments)))
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            logger.handlers.clear()
            logger.setLevel(logging.NOTSET)
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def simulation():
    return spatialfocus.Simulation(rows=200_000, days=10, seed=11)


@pytest.fixture(scope="session")
def simulated_log(simulation):
    return simulation.log()


@pytest.fixture(scope="session")
def simulated_counts(simulated_log, tmp_path_factory):
    """The folder of the simulated log's stored counts."""
    folder = tmp_path_factory.mktemp("stored") / "counts"
    spatialfocus.count(simulated_log, folder)
    return folder
