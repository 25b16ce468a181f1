"""The C-format files here are written by the reference, from simulated documents."""

import gzip

import numpy as np
import pytest

from geoloc.classic import blocks
from geoloc.classic.c_model import read_c_model
from geoloc.kde.scoring import Scoring, best_points
from spatialfocus.reading import sources
from tests.kde_reference import Reference, as_tokens, simulated_documents
from tests.refusals import refused

DOCUMENTS = [*simulated_documents(80), (10.5, 10.5, ["#END#", "#tag"]), (0, 0, ["nowhere"])]
QUERIES = [["boston1", "common1"], ["lagos3"], ["#END#"], ["alert0", "alert2"], ["nowhere"]]


@pytest.mark.parametrize("matrices", [True, False])
@pytest.mark.parametrize("sigma", [None, 3.0, 1.75, 8.0])
def test_a_c_model_gives_up_its_kernel_and_its_answers(tmp_path, monkeypatch, sigma, matrices):
    for module, name in [
        (sources, "HEAD_BYTES"),
        (sources, "BLOCK_BYTES"),
        (blocks, "BLOCK_BYTES"),
    ]:
        monkeypatch.setattr(module, name, 5000)
    reference = Reference(DOCUMENTS, 60, sigma, wrap=False)
    text = reference.c_model_text(matrices).encode()
    (tmp_path / "model").write_bytes(gzip.compress(text, 1) if matrices else text)
    model = read_c_model(tmp_path / "model")
    assert model.smoothing.sigma == sigma
    expected = [reference.centroid(*reference.best(words)) for words in QUERIES]
    found = best_points(model, as_tokens(QUERIES), Scoring(centroid=True))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_c_model_that_is_cut_anywhere_is_refused(tmp_path):
    text = Reference(DOCUMENTS, 12, None).c_model_text().encode()
    ends_of_sections = [text.index(name) for name in (b"#CENTROIDS#", b"#WORD# 3", b"#WORDMATRIX#")]
    for length in [*range(30, len(text), len(text) // 20), *ends_of_sections, len(text) - 3]:
        (tmp_path / "model").write_bytes(text[:length])
        with refused("truncated or damaged"):
            read_c_model(tmp_path / "model")
