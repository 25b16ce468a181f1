import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.colors import to_rgb
from PIL import Image

import spatialfocus
from spatialfocus import InputError
from spatialfocus.maps import lettering
from spatialfocus.maps.colors import COLORS
from tests.maps.looking import color_at, texts_of
from tests.pictured import BOSTON, CHICAGO, FIJI, MATH, TOWNS, plant, scattered
from tests.refusals import refused


def test_a_term_is_darkest_at_its_center_which_is_marked(counts):
    fits = spatialfocus.fit(counts, "red sox")
    ax = fits.plot(extent="us")
    dots = ax.collections[0]
    darkest = dots.get_facecolors()[:, :3].sum(axis=1).argmin()
    assert dots.get_offsets()[darkest].tolist() == pytest.approx(BOSTON[::-1], abs=0.5)
    (marker,) = [line for line in ax.lines if line.get_markersize() > 10]
    assert marker.get_xydata() == pytest.approx(fits[["lon", "lat"]].to_numpy())
    assert {"“red sox”, at home in Boston", "fitted rate", "Distance from the center (km)"} <= set(
        texts_of(ax)
    )


def test_the_decay_curve_follows_the_planted_rate(counts):
    ax = spatialfocus.fit(counts).plot.decay(term="RED SOX")
    (observed,) = [line for line in ax.lines if line.get_marker() == "o"]
    km, rate = observed.get_data()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.median(rate / (0.3 * 20 / np.maximum(km, 20))) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("analysis", ["fit", "track", "spheres"])
def test_plot_draws_on_the_axes_it_is_given(counts, analysis):
    options = {"step": "24h"} if analysis == "track" else {}
    result = getattr(spatialfocus, analysis)(counts, ["red sox", "cubs"], **options)
    figure, (left, right) = pyplot.subplots(1, 2)
    assert result.plot(right) is right
    assert figure.axes == [left, right]
    assert not left.has_data()
    assert right.get_xlim()[0] < CHICAGO[1] < BOSTON[1] < right.get_xlim()[1]
    assert {"red sox", "cubs"} <= set(texts_of(right))


def test_a_result_is_still_an_ordinary_dataframe(counts):
    fits = spatialfocus.fit(counts)
    assert fits.plot.scatter(x="count", y="alpha").get_xlabel() == "count"
    assert fits.plot(x="count", y="gain").get_xlabel() == "count"
    assert len(fits[["count", "alpha"]].plot().lines) == 2
    ax = fits.sort_values("count").query("term == 'cubs'").plot()
    assert ax.get_title("left").startswith("“cubs”")
    assert len(pd.concat([fits, fits]).merge(fits, on="term")) == 2 * len(fits)


def test_a_pickled_result_leaves_its_counts_behind(counts):
    fits = spatialfocus.fit(counts, "red sox")
    pickled = pickle.dumps(fits)
    assert b"cubs" not in pickled
    pd.testing.assert_frame_equal(pickle.loads(pickled), fits)
    assert "Where the terms belong" in texts_of(pickle.loads(pickled).plot())


def test_the_analyses_do_not_import_matplotlib():
    code = "import sys, spatialfocus as s; s.fit(s.Simulation(rows=999).log()); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "spatialfocus.analyses.fit" in modules
    assert "matplotlib" not in modules


def test_a_term_with_no_focus_says_so():
    log = scattered(TOWNS, 3000, 25)
    plant(log, "lottery", BOSTON, 0.1, 0, 1)
    ax = spatialfocus.fit(log, "lottery").plot()
    assert any(text.startswith("No focus") for text in texts_of(ax))
    assert len(ax.figure.axes) == 1


def test_a_term_of_few_users_has_no_map_and_a_lone_user_no_dot():
    log = scattered(TOWNS, 3000, 25)
    log.loc[:3, "query"] = "secret"
    log.loc[4, ["lat", "lon"]] = 36.0, -78.0
    with refused("takes 5 users"):
        spatialfocus.fit(log, "secret").plot()
    dots = spatialfocus.fit(log, "weather").plot().collections[0].get_offsets()
    assert np.hypot(*(dots - [-78, 36]).T).min() > 2


def test_a_state_with_no_use_of_a_term_is_not_painted_as_interested():
    rows = [("NY", "rivka", 900), ("NJ", "rivka", 400), ("OH", "rivka", 9), ("PA", "rivka", 2)]
    others = [(state, "mary", 9000) for state in ("NY", "NJ", "OH", "PA", "VA")]
    table = pd.DataFrame(rows + others, columns=["state", "term", "count"])
    for analysis in (spatialfocus.fit, spatialfocus.rates):
        ax = analysis(table, "rivka").plot()
        blank, ohio = (np.ptp(color_at(ax, *at)) for at in [(41.4, -78.6), (40.7, -83.7)])
        assert blank < 0.03 < ohio
        assert "too little use to say" in texts_of(ax)


def test_maps_cross_the_date_line():
    log = scattered([FIJI, (-18.1, 178.4), (-17, -178.5)], 6000, 40)
    plant(log, "kava", FIJI, 0.5, 1.2, 1)
    ax = spatialfocus.fit(log, "kava").plot()
    x = ax.collections[0].get_offsets()[:, 0]
    assert 175 < x.min() < 179 < 181 < x.max() < 185
    assert "180°" in [label.get_text() for label in ax.get_xticklabels()]
    ax = spatialfocus.spheres(log, ["kava", "weather"], colors=["#ff0000", "#0000ff"]).plot()
    for lon in (178.4, 181.5):
        red, _, blue = color_at(ax, -17.9 if lon < 180 else -17.2, lon)
        assert blue > red + 0.2


def test_spheres_take_the_winners_colors(counts):
    table = spatialfocus.spheres(counts, ["red sox", "cubs"], colors=["#ff0000", "#0000ff"])
    cells = table.plot(extent="us").collections[0]
    fills, won = cells.get_facecolors(), (table["term"] == "cubs") & (table["share"] > 0.5)
    assert (fills[won, 2] > fills[won, 0]).all()
    assert cells.get_paths()[0].contains_point(table[["lon", "lat"]].to_numpy()[0])


def test_a_track_is_drawn_and_animated(counts, tmp_path):
    path = spatialfocus.track(counts, "storm", step="24h")
    ax = path.plot()
    assert ax.collections[1].get_offsets().data == pytest.approx(path[["lon", "lat"]].to_numpy())
    assert ax.figure.axes[1].lines[0].get_ydata() == pytest.approx(path["alpha"].to_numpy())
    spatialfocus.write_picture(path, tmp_path / "storm.gif")
    with Image.open(tmp_path / "storm.gif") as animation:
        assert animation.n_frames == len(path) == 4


def test_dollars_and_underscores_are_text(tmp_path):
    log = scattered(TOWNS, 3000, 25)
    plant(log, MATH, BOSTON, 0.5, 1, 1)
    plant(log, "_nolegend_", CHICAGO, 0.5, 1, 2)
    terms = {"terms": [MATH, "_nolegend_"], "whole": True}
    fits = spatialfocus.fit(log, **terms)
    # Read as mathematics, the term's \frac would fail to parse.
    for result in (fits, fits.head(1), spatialfocus.spheres(log, **terms)):
        spatialfocus.write_picture(result, tmp_path / "map.svg")
        assert any(MATH in text for text in texts_of(result.plot()))
    legend = spatialfocus.spheres(log, **terms).plot().get_legend()
    assert [text.get_text() for text in legend.get_texts()] == terms["terms"]


@pytest.mark.parametrize("term", ["渋谷です", "มาก", "मुंबई लोकल"])
def test_each_letter_gets_a_font_that_has_it(term):
    def letters(path):
        return set(map(chr, font_manager.get_font(path).get_charmap()))

    noto = [f.fname for f in font_manager.fontManager.ttflist if f.name.startswith("Noto Sans")]
    if not any(set(term) <= letters(path) for path in noto):
        pytest.skip("no Noto font for this script is installed")
    families = lettering.verbatim(term)["fontfamily"]
    paths = [font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families]
    assert set(term) <= set().union(*map(letters, paths))


def test_a_letter_that_no_font_has_is_reported_once(caplog):
    for _ in range(2):
        lettering.verbatim("\U000e0fff")
    assert caplog.text.count("install the Noto fonts") == 1


def test_rate_colors_darken_steadily():
    luminance = [np.dot(to_rgb(color), [0.2126, 0.7152, 0.0722]) for color in COLORS.colors[::8]]
    assert (np.diff(luminance) < 0).all()


def test_only_results_can_be_drawn(counts, tmp_path):
    fits = spatialfocus.fit(counts, "cubs")
    for table, name in [(pd.DataFrame(fits), "a.png"), (fits, "a.gif"), (fits, "no/a.png")]:
        with pytest.raises(InputError):
            spatialfocus.write_picture(table, tmp_path / name)
    with refused("not among"):
        spatialfocus.write_picture(fits, tmp_path / "a.png", term="red sox")
    assert not list(tmp_path.iterdir())
