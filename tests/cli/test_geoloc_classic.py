import gzip
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from geoloc.classic import blocks
from spatialfocus.places.sphere import distance_km
from spatialfocus.reading import sources
from spatialfocus.runtime.container import Container
from spatialfocus_cli.geoloc_classic import command
from tests.kde_reference import Reference, as_lines, simulated_documents
from tests.refusals import refused

TRAINING, HELD_OUT = simulated_documents(200), simulated_documents(210, seed=1)
HELD_OUT[0][2].extend(["unseen"] * 3)
PROGRAM = [sys.executable, "-c", "from spatialfocus_cli.geoloc import main; main()"]


def geoloc(arguments, standard_input=None):
    runner = CliRunner()
    return runner.invoke(
        command, arguments, standard_input, catch_exceptions=False, standalone_mode=False
    ).stdout


def points(output):
    return np.loadtxt(output.splitlines(), delimiter=",")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.txt").write_text(as_lines(TRAINING))
    Path("heldout.txt").write_text(as_lines(HELD_OUT))
    Path("documents.txt").write_text(as_lines(HELD_OUT[:30], located=False))
    Path("stop.txt").write_text("common1\r\nboston2")


@pytest.mark.parametrize(
    ("training", "setup", "testing", "choices"),
    [
        ("--train", (360, 3.0), "", {}),
        ("-r -l72 -n -N", (72, None), "-C -l 72 -u -p 0.2", {"unknown": True, "prior": 0.2}),
        (
            "--train --long=90 --sigma=5 --thr=12 --stopwords=stop.txt --modelfile=m",
            (90, 5.0, 12, {"common1", "boston2"}),
            "--classify --kullback-leibler -m m",
            {"kullback_leibler": True},
        ),
    ],
)
def test_the_flags_mean_what_they_do_in_the_c_program(training, setup, testing, choices):
    assert geoloc(f"{training} train.txt") == ""
    reference = Reference(TRAINING, *setup)
    known = [words for *_, words in HELD_OUT[:30] if set(words) & set(reference.mass)]
    lines = "".join(",".join(words) + "\n" for words in known)
    cells = [reference.best(words, **choices) for words in known]
    expected = "".join("{:g},{:g}\n".format(*reference.middle(*cell)) for cell in cells)
    assert geoloc(testing, lines) == expected
    centroids = [reference.centroid(*cell) for cell in cells]
    np.testing.assert_allclose(points(geoloc(f"{testing} -c", lines)), centroids, atol=1e-3)


def test_eval_reports_every_hundredth_document_across_blocks(monkeypatch):
    geoloc("--train -l 72 train.txt")
    for module, name in [
        (sources, "HEAD_BYTES"),
        (sources, "BLOCK_BYTES"),
        (blocks, "BLOCK_BYTES"),
    ]:
        monkeypatch.setattr(module, name, 3000)
    reference = Reference(TRAINING, 72, 3.0)
    cells = [reference.best(words) for *_, words in HELD_OUT]
    answers = np.array([reference.middle(*cell) for cell in cells])
    km = (
        distance_km(*answers.T, *np.float32([row[:2] for row in HELD_OUT]).T) * 6372.795 / 6371.0088
    )
    progress = [
        f"{n}: {answers[n - 1][0]:g},{answers[n - 1][1]:g}\t{km[n - 1]:g}\t"
        f"{cells[n - 1][0] * 72 + cells[n - 1][1]}\trunning mean: {km[:n].mean():g}"
        for n in (100, 200)
    ]
    assert geoloc("--eval -l 72 heldout.txt").splitlines() == [
        *progress,
        "--------------------------",
        "DATA POINTS: 210",
        f"MEAN DISTANCE: {km.mean():g}",
        f"MEDIAN DISTANCE: {np.median(km):g}",
        "--------------------------",
    ]


def test_print_matrix_gives_each_document_its_grid_from_south_to_north():
    geoloc("--train -l 36 -S 8 train.txt")
    printed = geoloc("-M -l 36", "lagos1 common1\n\n").splitlines()
    reference = Reference(TRAINING, 36, 8.0)
    expected = np.vstack([reference.posterior(["lagos1", "common1"]), reference.posterior([])])
    np.testing.assert_allclose(np.loadtxt(printed, delimiter="\t"), expected, rtol=1e-4)


def test_standard_input_and_gzip_work_in_every_mode():
    geoloc("--train -l 72 -m plain train.txt")
    geoloc("--train -l 72 -m piped", gzip.compress(Path("train.txt").read_bytes()))
    for mode, name in [("--classify", "documents.txt"), ("--eval", "heldout.txt")]:
        expected = geoloc(f"{mode} -m plain {name}")
        Path("zipped").write_bytes(gzip.compress(Path(name).read_bytes()))
        assert geoloc(f"{mode} -m piped zipped") == expected
        assert geoloc(f"{mode} -m piped -", Path(name).read_bytes()) == expected


def test_positions_at_the_edges_and_the_origin_are_kept():
    geoloc("--train -n -l 72", "90,180,pole\n0,0,origin\n-90,-180,other\n")
    assert geoloc("-l 72", "pole\norigin") == "87.5,-177.5\n2.5,2.5\n"


def test_documents_with_no_known_feature_are_pointed_out(caplog):
    geoloc("--train -l 72 train.txt")
    geoloc("-l 72", "lagos1\tlagos2\n")
    assert "1 of 1 documents have no feature that the model knows" in caplog.text


def test_a_missing_truncated_or_foreign_model_is_refused():
    geoloc("--train -l 72 -m whole train.txt")
    Path("cut").write_bytes(Path("whole").read_bytes()[:-100])
    Path("empty").touch()
    Path("picture").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    Container("other", 1, {}, {"a": np.zeros(1)}).save("other")
    whole = Container.load("whole", {"kde geolocator": 2})
    wrong = {**whole.arrays, "count_positions": whole.arrays["count_positions"].astype(int) + 999}
    Container(whole.kind, 1, whole.settings, wrong).save("scrambled")
    Container(whole.kind, 3, whole.settings, whole.arrays).save("newer")
    causes = {"absent": "cannot open absent", "cut": "truncated", "other": "not a kde"}
    causes |= dict.fromkeys(["empty", "picture", "train.txt"], "not a geoloc model")
    for name, cause in (causes | {"scrambled": "damaged", "newer": "upgrade"}).items():
        with refused(cause):
            geoloc(f"-m {name} documents.txt")


def test_the_model_cannot_take_the_place_of_the_training_file():
    with refused("overwrite"):
        geoloc("--train -m ./train.txt train.txt")
    assert Path("train.txt").read_text() == as_lines(TRAINING)


def test_failed_or_interrupted_training_leaves_the_earlier_model():
    geoloc("--train -l 72 train.txt")
    earlier, names = Path("model72.gz").read_bytes(), set(Path().iterdir())
    training = [*PROGRAM, "--train", "-l", "72"]
    failed = subprocess.run(training, input="1,2,a\nb\n", text=True, capture_output=True)
    assert failed.returncode == 2
    assert failed.stderr.startswith("geoloc: error: line 2 of standard input")
    with subprocess.Popen(training, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"1,2,a\n" * 100_000)  # more than a pipe holds, so it is reading
        process.stdin.flush()
        process.send_signal(signal.SIGTERM)
        process.stdin.close()
    assert process.returncode == 130
    assert Path("model72.gz").read_bytes() == earlier
    assert set(Path().iterdir()) == names


def test_classifying_imports_neither_numba_nor_pandas():
    geoloc("--train -l 72 train.txt")
    script = (
        "import sys; from geoloc import classic as c; "
        "print(*c.classify('documents.txt', 'model72.gz'), {'numba', 'pandas'} & {*sys.modules})"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert output == geoloc("-l 72 documents.txt") + " set()\n"
