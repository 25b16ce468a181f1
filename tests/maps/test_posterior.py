import numpy as np
import pandas as pd
import pytest

from spatialfocus.maps.matrix import draw_matrix, read_matrix
from spatialfocus.maps.posterior import draw_posterior
from tests.refusals import refused


def printed(matrix):
    return [("\t".join(f"{value:g}" for value in row) + "\r\n").encode() for row in matrix]


def peaked(row, column):
    matrix = np.full((36, 72), 1e-9)
    matrix[row, column] = 1
    return matrix


@pytest.mark.parametrize("options", [{}, {"mercator": True, "grid": 30}, {"contour": True}])
def test_a_matrix_runs_from_south_to_north_and_west_to_east(options):
    ax = draw_matrix(None, read_matrix(printed(peaked(11, 66))), **options)
    ax.figure.canvas.draw()
    ax.lines[-1].set_visible(False)
    assert ax.lines[-1].get_xydata().tolist() == [[152.5, -32.5]]
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3]
    south, north = (ax.transData.transform((152.5, lat)).astype(int) for lat in (-32.5, 32.5))
    assert pixels[south[1], south[0]].mean() < 120 < 220 < pixels[north[1], north[0]].mean()


def test_of_several_matrices_the_first_is_read(caplog):
    matrix = read_matrix(printed(peaked(1, 2)) + printed(peaked(3, 4)))
    np.testing.assert_array_equal(matrix, peaked(1, 2))
    assert "2 matrices" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "empty"),
        ([b"40.5,-73.5\n"], "no matrix"),
        (printed(peaked(0, 0))[:20], "row 21 of"),
        ([b"a\tb\n"], "row 1 of"),
        ([b"nan\t1\n"], "probabilities"),
        ([b"0\t0\n"], "probabilities"),
        ([b"0\t" * 10_000], "limit"),
    ],
)
def test_what_is_no_matrix_is_refused(lines, message):
    with refused(message):
        read_matrix(lines)


@pytest.mark.parametrize("radius_km", [300, np.nan])
def test_a_posterior_is_framed_on_its_likely_sites(radius_km):
    sites = pd.DataFrame(
        {"lat": [-17, -18, 50], "lon": [179, -179, 0], "probability": [0.7, 0.3, 1e-9]}
    ).assign(reach_km=30)
    answer = pd.Series({"lat": -17, "lon": 179, "radius_km": radius_km})
    ax = draw_posterior(None, sites, answer, "bula $x^2$")
    assert 150 < ax.get_xlim()[0] < 179 < 181 < ax.get_xlim()[1] < 210
    assert len(ax.collections[0].get_paths()) == 2
    assert len(ax.get_legend().get_texts()) == (2 if radius_km > 0 else 1)
