"""Someone who reads the report in Chromium, with the network off."""

import io

import numpy as np
import pandas as pd
from PIL import Image

ATLANTA = (33.75, -84.39)
FORMULA = '=cmd|"x",1'
# Each term, and how a reader might type it.
SPELLINGS = {
    "günaydın": ["GÜNAYDIN", "gunaydin"],
    "było": ["bylo"],
    "i'm": ["i’m"],
    "nowplaying": ["#nowplaying"],
    "são paulo": ['"são paulo"', "“Sao  Paulo”"],
}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Notes on each canvas the words that were last written on it, and where.
_WATCH_WORDS = """{
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
    (this.canvas.words ??= {})[text] = [x, y];
    fillText.call(this, text, x, y, ...rest);
  };
  const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, "width");
  Object.defineProperty(HTMLCanvasElement.prototype, "width", {
    ...width, set(value) { this.words = {}; width.set.call(this, value); } });
}"""
_SETTLED = """() => !document.querySelector("[aria-busy]") &&
  new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))"""


class Reader:
    def __init__(self, browser, path, view, phone):
        size = {"width": 360, "height": 640} if phone else {"width": 1300, "height": 900}
        context = browser.new_context(offline=True, viewport=size, has_touch=phone, is_mobile=phone)
        context.add_init_script(_WATCH_WORDS)
        self.page, self.troubles = context.new_page(), []
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda trouble: self.troubles.append(trouble))
        own = (path.as_uri(), "data:", "blob:")
        self.page.on("request", lambda to: to.url.startswith(own) or self.troubles.append(to.url))
        self.page.goto(f"{path.as_uri()}#{view}")
        self.panel = self.page.locator("[role=tabpanel]:visible")
        self.map = self.panel.locator("canvas")
        self.settle()

    def settle(self):
        self.page.wait_for_function(_SETTLED)

    def search(self, text, *, enter=True):
        box = self.page.get_by_role("combobox", name="Search terms and places")
        box.fill(text)
        if enter:
            box.press("Enter")

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def text(self):
        self.settle()
        return self.panel.inner_text().replace("\u2068", "").replace("\u2069", "")

    def heading(self):
        return self.panel.locator("h2").first.inner_text().strip("“”")

    def rows(self, table):
        self.settle()
        lines = self.panel.get_by_role("table", name=table).locator("tbody tr")
        return lines.evaluate_all("(rows) => rows.map((r) => [...r.cells].map((c) => c.innerText))")

    def saved(self, table):
        holder = self.panel.get_by_role("table", name=table).locator("../..")
        with self.page.expect_download() as download:
            holder.get_by_role("button", name="Save as CSV").click()
        return pd.read_csv(download.value.path(), keep_default_na=False, na_values=[""])

    def words_on_map(self):
        self.settle()
        return self.map.evaluate("(canvas) => canvas.words")

    def picture(self):
        self.settle()
        return np.asarray(Image.open(io.BytesIO(self.map.screenshot())).convert("RGB")).astype(int)

    def tip_at(self, x, y):
        box = self.map.bounding_box()
        self.page.mouse.move(box["x"] + x, box["y"] + y)
        return self.panel.locator(".tip").text_content().replace("\u2068", "").replace("\u2069", "")
