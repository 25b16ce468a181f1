import contextlib
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import atomic_path
from tests.refusals import refused

ARRAYS = {
    "matrix": np.arange(6, dtype=np.float16).reshape(2, 3).T,
    "flags": np.array([True, False]),
}


@pytest.mark.parametrize("compress", [False, True])
def test_a_container_comes_back_as_it_went(tmp_path, compress):
    arrays = ARRAYS | {"words": pa.array(["東京", ""])}
    Container("thing", 1, {"size": 3}, arrays).save(tmp_path / "file", compress=compress)
    loaded = Container.load(tmp_path / "file", {"thing": 1})
    assert loaded.settings == {"size": 3}
    assert loaded.arrays["words"].tolist() == ["東京", ""]
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)


def test_files_that_cannot_be_opened_say_why(tmp_path):
    path = tmp_path / "file"
    with refused("cannot open"):
        Container.load(path, {"thing": 1})
    Container("thing", 2, {}, ARRAYS).save(path)
    with refused("newer release"):
        Container.load(path, {"thing": 1})
    with refused("not a model file"):
        Container.load(path, {"model": 2})
    path.write_bytes(path.read_bytes()[:-20])
    with refused("truncated"):
        Container.load(path, {"thing": 2})


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize("compress", [False, True])
def test_no_flipped_bit_changes_what_is_read(tmp_path, compress):
    path, words = tmp_path / "file", pa.array(["left out", "東京", "", "red sox"])[1:]
    arrays = {"numbers": np.arange(40.0), "words": words}
    Container("thing", 1, {"size": 3}, arrays).save(path, compress=compress)
    content = path.read_bytes()
    for at in range(len(content)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        with contextlib.suppress(InputError):
            loaded = Container.load(path, {"thing": 1})
            assert (loaded.settings, loaded.arrays["words"]) == ({"size": 3}, words)
            assert loaded.arrays["numbers"].tolist() == list(range(40))


KILLED = """
import os, sys
from spatialfocus.runtime.files import atomic_path
with atomic_path(sys.argv[1]) as draft:
    draft.write_text("half")
    os._exit(1)
"""


def test_the_next_run_clears_a_killed_runs_draft_and_no_living_ones(tmp_path):
    with atomic_path(tmp_path / "slow") as slow:
        slow.write_text("whole")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed"])
        assert len(list(tmp_path.iterdir())) == 2
        with atomic_path(tmp_path / "next") as draft:
            draft.write_text("whole")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["next", "slow"]
