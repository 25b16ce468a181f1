"""The main paths in Firefox and WebKit. Playwright drives only its own builds of those."""

import shutil
import subprocess
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

WARM_PIXELS = """
  const canvas = document.querySelector("[role=tabpanel]:not([hidden]) canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, at) => at % 4 === 0 && red > data[at + 2] + 60).length;
"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@pytest.fixture
def webkit(monkeypatch):
    service, options = program("WebKitWebDriver"), webdriver.WebKitGTKOptions()
    options.binary_location = program(
        *map(str, Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser"))
    )
    options.add_argument("--automation")
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1300x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
            with webdriver.WebKitGTK(options, webdriver.WebKitGTKService(service)) as driver:
                yield driver
        finally:
            screen.terminate()


@pytest.mark.filterwarnings("ignore:setting remote_server_addr")  # Selenium itself does
@pytest.mark.parametrize("name", ["firefox", "webkit"])
def test_the_main_paths(request, report, name):
    driver = request.getfixturevalue(name)

    def find(selector):
        return driver.find_element("css selector", selector)

    def sees(text):
        panel = "[role=tabpanel]:not([hidden])"
        WebDriverWait(driver, 30, 0.1).until(lambda _: text in find(panel).text)
        WebDriverWait(driver, 30, 0.1).until(lambda _: driver.execute_script(WARM_PIXELS) > 10)

    driver.get(report.as_uri())
    sees("terms belong to a place")
    find("#search").send_keys("CUBS", webdriver.Keys.ENTER)
    sees("Center: Chicago")
    for tab, text in [("places", "within 50 km"), ("spheres", "2 terms on"), ("time", "Centered")]:
        find(f"#{tab}-tab").click()
        sees(text)
    find("#slider").send_keys(webdriver.Keys.END)
    sees("Centered on Pittsburgh")
    driver.back()
    driver.refresh()
    sees("2 terms on the map")
