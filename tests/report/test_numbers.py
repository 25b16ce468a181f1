"""The numbers that the page shows, beside those of the functions."""

import re

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places import locate
from spatialfocus.places.atlas import areas_of
from spatialfocus.places.sphere import distance_km


def test_the_terms_are_those_of_fit(read, report_counts):
    fits = spatialfocus.fit(report_counts).set_index("term")
    reader = read("tab=terms&term=cubs")
    saved = reader.saved("Terms").assign(Term=lambda t: t["Term"].str.removeprefix("'"))
    saved = saved.set_index("Term").loc[fits.index]
    assert saved["Uses"].tolist() == fits["count"].tolist()
    assert saved["How local"].to_numpy() == pytest.approx(fits["locality"].to_numpy(), rel=0.006)
    cubs, text = fits.loc["cubs"], reader.text()
    assert f"Its home is {cubs.home}." in text
    assert f"{cubs.home_share:.0%} of its uses" in text
    assert f"Center: {cubs.place}" in text
    assert f"α: {cubs.alpha:.2f} (95%: {cubs.alpha_low:.2f} to {cubs.alpha_high:.2f})" in text


@pytest.mark.parametrize("term", ["red sox", "storm"])
def test_a_terms_places_are_those_of_rates(read, report_counts, term):
    rates = spatialfocus.rates(report_counts, term).dropna(subset="count").sort_values("lat")
    saved = read(f"tab=terms&term={term}").saved("by place")
    rows = [
        distance_km(rates["lat"], rates["lon"], *at).argmin() for at in saved.iloc[:, 1:3].values
    ]
    assert sorted(rows) == list(range(len(rates)))
    rates = rates.iloc[rows]
    assert saved[["Uses", "Out of"]].values.tolist() == rates[["count", "total"]].values.tolist()
    assert 100 * saved["How common"].to_numpy() == pytest.approx(
        rates["index"].to_numpy(), rel=0.03
    )


def test_a_place_has_its_terms_and_the_total_within_its_circle(read, report_counts):
    lists, cells = (
        spatialfocus.distinctive(report_counts, min_count=20),
        report_counts.by_cell.cells,
    )
    reader = read()
    for name in ("Boston, MA, US", "Philadelphia, PA, US"):
        reader.search(name)
        town, own = locate(name), lists[lists["location"] == name]
        within = cells.totals[distance_km(cells.lat, cells.lon, town.lat, town.lon) <= 50].sum()
        assert f"{within:,.0f} queries within 50 km" in reader.text()
        saved = reader.saved("Terms of")
        assert saved["Uses"].tolist() == own["count"].tolist()
        assert saved["How common"].to_numpy() == pytest.approx(own["lift"].to_numpy(), rel=0.006)
        links = reader.panel.get_by_role("table", name="Terms of").get_by_role("link")
        assert links.count() == len(own)


def test_the_steps_are_those_of_track(read, report_counts):
    reader = read("tab=time")
    saved = reader.saved("through time")
    path = spatialfocus.track(report_counts, "storm", window="24h", step="1h")
    assert saved["Center"].tolist() == path["place"].tolist()
    assert saved["Uses"].tolist() == path["count"].tolist()
    reader.page.get_by_role("slider").fill("40")
    assert f"Centered on {path['place'][40]}. Uses: {path['count'][40]:,.0f}." in reader.text()


def test_spheres_lead_where_the_function_says(read, report_counts):
    table, cells = (
        spatialfocus.spheres(report_counts, ["red sox", "cubs"]),
        report_counts.by_cell.cells,
    )
    totals = table.merge(pd.DataFrame({"lat": cells.lat, "lon": cells.lon, "total": cells.totals}))
    shares = totals.groupby("term")["total"].sum() / cells.totals.sum()
    saved = read("tab=spheres").saved("leads").set_index("Term")["Leads in"]
    assert saved.to_dict() == pytest.approx(shares.to_dict(), abs=0.03)


def test_data_by_area_is_shown_as_areas(read, tmp_path):
    codes = ["WI", "MN", "IL", "IA", "TX", "CA", "NY", "FL", "WA", "CO", "GA", "OH", "AK", "HI"]
    states = pd.DataFrame({"state": codes, "total": 100_000})
    bubbler = states.assign(term="bubbler", count=np.where(states["state"] == "WI", 900, 100))
    table = pd.concat([bubbler, states.assign(term="water", count=5000)])
    spatialfocus.write_report(table, tmp_path / "states.html")
    reader = read("tab=terms&term=bubbler", tmp_path / "states.html")
    assert {"Alaska", "Hawaii"} <= set(reader.words_on_map())
    picture = reader.picture()
    rows, columns = np.nonzero((picture[..., 0] > picture[..., 1] + 40) & (picture[..., 1] < 60))
    assert len(rows) > 1500
    for corner in (np.quantile([columns, rows], share, axis=1) for share in (0.25, 0.75)):
        tip = reader.tip_at(*corner)
        assert re.match(r"Wisconsin, US\n100,000 in total\nCount of this term: 900\n", tip)
    reader.search("wisconsin")
    assert reader.heading() == areas_of(["state:US-WI"]).names[0]
    assert reader.rows("Terms of")[0][:2] == ["bubbler", "900"]
