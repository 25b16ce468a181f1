"""The report in Chromium, by what a reader sees."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import spatialfocus
from tests.pictured import BOSTON, CHICAGO, MARKUP, MATH, SCRIPT, TOWNS, plant, scattered
from tests.report.reader import ATLANTA, FORMULA, SPELLINGS

expect = pytest.importorskip("playwright.sync_api").expect

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
TABS = ["Findings", "Terms", "Places", "Spheres", "Time", "Notes"]


def test_it_opens_on_findings_in_plain_words(read):
    reader = read()
    assert re.fullmatch(r"\d+ of \d+ terms belong to a place", reader.heading())
    assert not re.search("α|q-value|Evidence", reader.text())
    homes = {term: home for term, home, *_ in reader.rows("The most local terms")}
    assert re.search("Chicago|Illinois", homes["cubs"])
    assert "weather" not in homes
    assert {row[0] for row in reader.rows("Events")} == {"storm", "parade"}
    assert any(re.match("(?s)(Chicago|Illinois).*cubs", row[0]) for row in reader.rows("Patterns"))
    assert {"cubs", "red sox"} <= set(" · ".join(reader.words_on_map()).split(" · "))
    reader.press("cubs", "link")
    assert reader.heading() == "cubs"


def test_a_term_is_found_however_it_is_typed(read):
    reader = read()
    for term, spellings in SPELLINGS.items():
        for typed in spellings:
            reader.search(typed)
            assert reader.heading() == term
    reader.search("rare illness")
    expect(reader.page.locator("header")).to_contain_text("20 or more and at least 5 users")


def test_enter_takes_the_very_term_whatever_the_sort(read):
    reader = read("tab=terms")
    reader.press("Uses")
    assert [row[0] for row in reader.rows("Terms")][:1] == ["weather"]
    reader.search("berlin")
    assert reader.heading() == "berlin"
    assert [row[0] for row in reader.rows("Terms")] == ["berlin", "berlin wall"]
    reader.press("Spheres", "tab")
    reader.page.get_by_label("Add a term").fill("berlin")
    reader.page.keyboard.press("Enter")
    assert [row[0] for row in reader.rows("leads")] == ["red sox", "cubs", "berlin"]


def test_one_search_finds_places_or_says_why_not(read):
    reader = read()
    reader.search("chicago")
    assert reader.heading() == "Chicago, IL, US"
    reader.search("boston")
    assert reader.heading() == "Boston, MA, US"
    reader.press("red sox", "link")
    assert reader.heading() == "red sox"
    reader.search("nashville")
    assert reader.heading() == "Nashville, TN, US"
    assert "nothing to show" in reader.text()
    reader.search("Ulaanbaatar")
    expect(reader.page.locator("header")).to_contain_text("Nor does any place")


def test_the_address_holds_the_view(read):
    reader = read("tab=terms")
    page = reader.page
    reader.press("Term")
    reader.search("berlin w")
    terms = reader.text()
    reader.press("Spheres", "tab")
    reader.press("Remove cubs")
    spheres = reader.text()
    reader.press("Time", "tab")
    page.get_by_role("slider").fill("1")
    time = reader.text()
    page.wait_for_url(re.compile("time=2026"))
    page.reload()
    assert reader.text() == time
    assert read(page.url.partition("#")[2]).text() == time
    page.go_back()
    assert reader.text() == spheres
    page.go_back()
    page.go_back()
    assert reader.text() == terms
    assert page.get_by_label("Search terms and places").input_value() == "berlin w"


def test_an_address_that_names_nothing_known_says_so(read):
    reader = read("tab=terms&term=gone&sort=nothing&pattern=99&place=Atlantis&follow=x&rivals=y")
    for tab, message in [("Terms", "No term"), ("Places", "no such"), ("Time", "does not follow")]:
        reader.press(tab, "tab")
        assert message in reader.text()


def test_tables_and_maps_can_be_saved(read):
    reader = read("tab=terms&term=cubs")
    saved = set(reader.saved("Terms")["Term"])
    assert {f"'{FORMULA}", "günaydın", SCRIPT, MARKUP} <= saved
    with reader.page.expect_download() as download:
        reader.press("Save as image")
    assert download.value.suggested_filename == "Where-cubs-is-used.png"
    image, shown = np.asarray(Image.open(download.value.path()).convert("RGB")), reader.picture()
    assert image.shape[0] > 2 * shown.shape[0]
    reds = [(one[..., 0].astype(int) - one[..., 2] > 60).sum() for one in (image, shown)]
    assert reds[0] > 3 * reds[1] > 100


def test_zooming_closes_in_on_the_center_and_survives_a_new_window_size(read):
    reader = read("tab=terms&term=red sox")
    assert "Boston" in reader.words_on_map()
    for _ in range(6):
        reader.press("Zoom in")
    before, box = reader.words_on_map(), reader.map.bounding_box()
    offset = np.subtract(before["Boston"], [box["width"] / 2, box["height"] / 2])
    assert np.hypot(*offset) < 60
    reader.page.set_viewport_size({"width": 1100, "height": 700})
    after, box = reader.words_on_map(), reader.map.bounding_box()
    assert after.keys() & {word for word in before if word.endswith(" km")}
    assert np.subtract(after["Boston"], [box["width"] / 2, box["height"] / 2]) == pytest.approx(
        offset, abs=1
    )
    size = reader.map.evaluate("(canvas) => [canvas.width, canvas.height]")
    assert size == pytest.approx([box["width"], box["height"]], abs=1)


def test_a_busy_place_where_few_used_the_term_is_not_called_empty(read):
    reader = read("tab=terms&term=berlin wall")
    x, y = reader.words_on_map()["New York City"]
    tips = [reader.tip_at(x + step, y) for step in range(-60, 61, 8)]
    busy = [tip for tip in tips if re.search(r"\d\d queries", tip)]
    assert any("Few people, or none, used this term here" in tip for tip in busy)
    assert not any("Fewer than 5 users" in tip for tip in busy)


def test_a_capped_alpha_is_marked(read):
    reader = read("tab=terms&statistics=yes&sort=-alpha")
    rows = {row[0]: row for row in reader.rows("Terms")}
    assert next(iter(rows)) == "marta"
    assert rows["marta"][5] == "at the cap"


def test_each_of_three_centers_is_named(read, tmp_path):
    log = scattered(TOWNS, 6000, 25)
    for seed, town in enumerate([BOSTON, CHICAGO, ATLANTA]):
        plant(log, "hub", town, 0.4, 2, seed)
    spatialfocus.write_report(log, tmp_path / "hubs.html", centers=3)
    reader = read("tab=terms", tmp_path / "hubs.html")
    rows = {row[0]: row for row in reader.rows("Terms")}
    assert set(rows["hub"][1].split("; ")) == {"Boston", "Chicago", "Atlanta"}
    reader.press("hub", "link")
    assert {"Boston", "Chicago", "Atlanta"} <= set(reader.words_on_map())


def test_a_term_leads_only_where_it_is_used_and_is_named_there(read):
    reader = read("tab=spheres&rivals=marta")
    x, y = reader.words_on_map()["marta"]
    assert "“marta” leads" in reader.tip_at(x, y)
    picture = reader.picture()
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 100)
    assert len(rows)
    assert np.hypot(columns - x, rows - y).max() < 40
    reader.press("Remove marta")
    assert "Add two or more" in reader.text()


def test_an_event_without_a_track_is_still_itself(read):
    reader = read("tab=time")
    assert reader.heading() == "storm"
    reader.press("Play")
    expect(reader.panel).to_contain_text("Centered on Pittsburgh")
    reader.press("parade", "link")
    assert reader.heading() == "parade"
    assert "flared up around Atlanta, GA, US, Mar 2, 2026" in reader.text()
    assert "Atlanta" in reader.words_on_map()
    expect(reader.page.get_by_role("slider")).to_be_hidden()


def test_a_long_list_grows_without_rebuilding_its_rows(read, tmp_path):
    places = pd.DataFrame(TOWNS, columns=["lat", "lon"])
    table = places.merge(pd.DataFrame({"term": [f"t{n}" for n in range(3100)]}), "cross")
    spatialfocus.write_report(table.assign(count=10, total=40_000), tmp_path / "long.html")
    reader = read("tab=terms", tmp_path / "long.html")
    first = reader.page.get_by_role("link", name="t0", exact=True).element_handle()
    reader.panel.get_by_role("table", name="Terms").evaluate("""async (table) => {
      for (let frame = 0; frame < 200 && table.rows.length <= 3000; frame++) {
        table.parentElement.scrollTop = 1e9;
        await new Promise(requestAnimationFrame);
      }
    }""")
    assert reader.panel.locator("tr").count() > 3000
    assert first.evaluate("(link) => link.isConnected")


def test_the_keyboard_alone_is_enough(read):
    reader = read()
    keyboard = reader.page.keyboard
    keyboard.press("Tab")
    keyboard.type("berlin")
    for key in ("ArrowUp", "ArrowDown", "Enter"):
        keyboard.press(key)
    assert reader.heading() == "berlin"
    reader.page.get_by_role("tab", name="Terms").press("ArrowRight")
    for _ in range(30):
        keyboard.press("Tab")
        if reader.map.evaluate("(canvas) => canvas === document.activeElement"):
            break
    before = reader.picture()
    for key in ("+", "ArrowLeft"):
        keyboard.press(key)
    assert (reader.picture() != before).any()


def test_on_a_phone_results_come_into_view_and_a_swipe_scrolls(read):
    reader = read("tab=terms", phone=True)
    page = reader.page
    page.get_by_role("link", name="weather").tap()
    expect(reader.map).to_be_in_viewport(ratio=0.8)
    reader.search("cub", enter=False)
    page.get_by_role("option", name="cubs").tap()
    assert reader.heading() == "cubs"
    expect(reader.map).to_be_in_viewport(ratio=0.8)

    touch = page.context.new_cdp_session(page)

    def drag(*fingers):
        box = reader.map.bounding_box()
        for step in range(9):
            points = [
                {"x": 150 + x + step * right, "y": box["y"] + 150 + step * down, "id": x}
                for x, right, down in fingers
            ]
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    words, top = reader.words_on_map(), page.evaluate("scrollY")
    drag((0, -6, 0), (40, 6, 0))
    assert (reader.words_on_map() != words, page.evaluate("scrollY")) == (True, top)
    words = reader.words_on_map()
    drag((0, 0, -12))
    page.wait_for_function("(top) => scrollY > top + 40", arg=top)
    assert reader.words_on_map() == words

    for tab, link in [("Places", "Atlanta, GA, US"), ("Time", "parade")]:
        reader.press(tab, "tab")
        page.get_by_role("link", name=link).tap()
        assert reader.heading() == link
        expect(reader.panel.locator("h2")).to_be_in_viewport()
    for tab in TABS:
        reader.press(tab, "tab")
        reader.settle()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.skipif(not AXE.exists(), reason="axe-core comes with `npm install`")
def test_axe_finds_no_serious_fault(read):
    reader = read()
    reader.page.evaluate(AXE.read_text("utf-8"))
    check = """async () => (await axe.run({ preload: false })).violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""
    for tab in TABS:
        reader.press(tab, "tab")
        reader.settle()
        assert reader.page.evaluate(check) == []
    reader.search("b", enter=False)
    assert reader.page.evaluate(check) == []


def test_queries_stay_text(read):
    reader = read("tab=terms")
    for term in (SCRIPT, MARKUP, MATH):
        reader.press(term, "link")
        assert reader.heading() == term
    reader.search("philadelphia")
    assert MARKUP in [row[0] for row in reader.rows("Terms of")]
    assert reader.page.title() == reader.page.locator("h1").text_content() == "<i>East</i> $title"
    assert (reader.page.locator("img").count(), reader.page.locator("script").count()) == (0, 5)
