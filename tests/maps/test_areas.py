"""Maps of results by area, drawn from tables made by hand."""

import numpy as np
import pandas as pd
import pytest
import shapely

import spatialfocus
from spatialfocus.analyses.results import HomesResult, PatternsResult, RatesResult
from spatialfocus.places import outlines
from tests.maps.looking import color_at, texts_of
from tests.refusals import refused

MADISON, AUSTIN, FAIRBANKS = (43.6, -89.8), (31.3, -99.5), (65.5, -150)


@pytest.fixture(scope="module")
def states():
    known = outlines("states")
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(known.geometries)).T
    table = pd.DataFrame({"location": known.names, "lat": lat, "lon": lon, "total": 1000})
    table = table.assign(geometry=known.geometries).set_index("location", drop=False)
    return table[(table["lat"] > 19) & (table["lon"] < 0)]


def rates_of(states, term, home):
    return states.assign(term=term, index=np.where(states["location"].isin(home), 600, 60))


def test_a_state_is_shaded_by_its_index_and_far_states_go_in_insets(states):
    ax = RatesResult.of(rates_of(states, "bubbler", ["Wisconsin", "Alaska"])).plot()
    assert color_at(ax, *MADISON).sum() < 1 < 2 < color_at(ax, *AUSTIN).sum()
    assert -130 < ax.get_xlim()[0] < ax.get_xlim()[1] < -60
    insets = {inset.texts[0].get_text(): inset for inset in ax.child_axes if inset.texts}
    assert list(insets) == ["Alaska", "Hawaii"]
    lon = FAIRBANKS[1] + 360 * (insets["Alaska"].get_xlim()[0] > 0)
    assert color_at(insets["Alaska"], FAIRBANKS[0], lon) == pytest.approx(color_at(ax, *MADISON))


def test_each_term_gets_a_map_on_one_scale(states):
    both = [rates_of(states, "bubbler", ["Wisconsin"]), rates_of(states, "y'all", ["Texas"])]
    result = RatesResult.of(pd.concat(both))
    left, right = result.plot().figure.axes
    assert color_at(left, *MADISON) == pytest.approx(color_at(right, *AUSTIN))
    assert color_at(left, *MADISON).sum() < color_at(right, *MADISON).sum() - 1
    assert result.plot(term="y'all").get_title("left") == "“y'all”"


def test_places_without_outlines_are_dots(states):
    ax = RatesResult.of(rates_of(states, "bubbler", ["Wisconsin"]).drop(columns="geometry")).plot()
    assert ax.collections[0].get_offsets()[-1].tolist() == pytest.approx(MADISON[::-1], abs=1.5)


def test_homes_and_patterns_are_outlined_and_named(states):
    rows = states.loc[["Wisconsin", "Texas"]].rename(columns={"location": "home"})
    homes = HomesResult.of(rows.assign(term=["bubbler", "y'all"], share=0.5))
    patterns = PatternsResult.of(rows.assign(pattern=[1, 2], top_terms=["bubbler", "y'all"]))
    for result, entry in [(homes, "y'all: Texas"), (patterns, "Texas: y'all")]:
        ax = result.plot()
        blue, red, bare = (color_at(ax, *at) for at in [(45.7, -90.5), (33.3, -101), (38.5, -99)])
        assert blue[2] > blue[0] + 0.2 < red[0] > red[2] + 0.2
        assert bare.min() > 0.95
        assert entry in texts_of(ax)


def test_a_result_with_nothing_to_draw_says_so(tmp_path):
    empty = HomesResult.of(pd.DataFrame(columns=HomesResult.needed))
    with refused("as a table"):
        spatialfocus.write_picture(empty, tmp_path / "homes.png")
