"""The report in headless Chromium, with the network off."""

import shutil

import pytest

from tests.pictured import MARKUP, MATH, SCRIPT

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, report):
    """Fails the test on any console message, error, dialog, or request but for the file itself."""
    context = browser.new_context(offline=True, viewport={"width": 1300, "height": 900})
    page, troubles = context.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda sent: sent.url == report.as_uri() or troubles.append(sent.url))
    page.goto(report.as_uri())
    yield page
    context.close()
    assert troubles == []


def column(page, number):
    return page.locator(f"#term-table td:nth-child({number})").all_text_contents()


def picture(page, name):
    """What a map shows, once it has been drawn."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(f"#{name} canvas").evaluate("(canvas) => canvas.toDataURL()")


def test_search_sort_and_pick_a_term(page):
    assert len(column(page, 1)) == 7
    page.get_by_role("button", name="Count").click()
    counts = [int(text.replace(",", "")) for text in column(page, 4)]
    assert counts == sorted(counts, reverse=True)
    page.get_by_role("button", name="Count").click()
    assert column(page, 1)[-1] == "weather"

    before = picture(page, "term-map")
    page.get_by_label("Search terms").fill("CÚB")
    assert column(page, 1) == ["cubs"]
    page.get_by_role("button", name="cubs").click()
    expect(page.locator("#term-verdict")).to_contain_text("Chicago")
    assert page.locator("#decay circle").count() > 3
    assert picture(page, "term-map") != before
    page.get_by_label("Search terms").fill("illness")
    expect(page.locator("#term-status")).to_contain_text("No term matches")


def test_pan_zoom_and_pick_a_place(page):
    page.get_by_role("tab", name="Places").click()
    canvas, home = page.locator("#place-map canvas"), picture(page, "place-map")
    page.get_by_role("button", name="Zoom in").click()
    zoomed = picture(page, "place-map")
    canvas.drag_to(canvas, source_position={"x": 99, "y": 99}, target_position={"x": 300, "y": 99})
    assert len({home, zoomed, picture(page, "place-map")}) == 3
    page.get_by_role("button", name="Reset the view").click()
    assert picture(page, "place-map") == home

    canvas.click(position={"x": 5, "y": 150})
    expect(page.locator("#place-name")).to_contain_text(", IL, US")
    page.locator("#place-choice").select_option("Boston, MA, US")
    page.locator("#place-table").get_by_role("button", name="red sox").click()
    expect(page.locator("#term-verdict")).to_contain_text("Boston")


def test_move_the_slider(page):
    page.get_by_role("tab", name="Time").click()
    expect(page.locator("#track-verdict")).to_contain_text(", IL, US")
    before, slider = picture(page, "time-map"), page.get_by_role("slider")
    slider.fill(slider.get_attribute("max"))
    expect(page.locator("#track-verdict")).to_contain_text("Pittsburgh")
    expect(page.locator("#window")).to_have_text("Mar 4, 2026, 00:00 to Mar 5, 00:00 UTC")
    assert picture(page, "time-map") != before
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#window")).to_contain_text("Mar 1")
    page.get_by_role("button", name="Pause").click()


def test_choose_spheres(page):
    page.get_by_role("tab", name="Spheres").click()
    rivals, before = page.locator("#sphere-table td:first-child"), picture(page, "sphere-map")
    expect(rivals).to_have_text(["red sox", "cubs"])
    page.get_by_label("Add a term").fill("sto")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Remove cubs").click()
    expect(rivals).to_have_text(["red sox", "storm"])
    assert picture(page, "sphere-map") != before


def test_the_keyboard_alone_is_enough(page):
    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.evaluate("(wanted) => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"the Tab key does not reach {selector}")

    def next_part():
        page.locator("[role=tab][aria-selected=true]").focus()
        page.keyboard.press("ArrowRight")

    tab_to("th.count button")
    page.keyboard.press("Enter")
    assert column(page, 1)[0] == "weather"
    tab_to("#term-table td button")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#term-name")).to_contain_text(
        column(page, 1)[column(page, 1).index("red sox") - 1]
    )

    next_part()
    tab_to("#place-map canvas")
    for key in ["+"] + ["ArrowLeft"] * 12 + ["ArrowUp"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#place-name")).to_contain_text(", IL, US")

    next_part()
    next_part()
    tab_to("#slider")
    page.keyboard.press("End")
    expect(page.locator("#track-verdict")).to_contain_text("Pittsburgh")


def test_every_part_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="cubs").click()
    expect(page.locator("#term-map")).to_be_in_viewport()
    for tab in page.get_by_role("tab").all():
        tab.click()
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    expect(page.locator("#left-out")).to_contain_text("fewer than 5 users")


def test_queries_stay_text(page):
    for term in (SCRIPT, MARKUP, MATH):
        page.get_by_role("button", name=term, exact=True).click()
        expect(page.locator("#term-name")).to_contain_text(term)
    page.get_by_role("tab", name="Places").click()
    page.locator("#place-choice").select_option("Philadelphia, PA, US")
    expect(page.locator("#place-table td").first).to_have_text(MARKUP)
    assert page.title() == page.locator("h1").text_content() == "<i>East</i> $title"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
