"""The browser that the tests of pages drive, and what they all ask of it."""

import os
import pathlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from selenium import webdriver
from selenium.common.exceptions import JavascriptException, TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import Select, WebDriverWait

T = TypeVar("T")
PATIENCE = 60
PHONE = (390, 844)
DESK = (1280, 800)
# Just too wide for the narrow layouts of the coordinator and of reports.
BETWEEN = [(1061, 800), (721, 800)]
KEEP_UNSTORED = "CacheControlNoStoreEnterBackForwardCache:level/restore-unless-cookie-change"
# The rules whose answer depends on the colours.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


class Browser(webdriver.Chrome):
    def wait(self, condition: Callable[[], T]) -> T:
        ignored = [JavascriptException]
        return WebDriverWait(self, PATIENCE, 0.05, ignored).until(lambda _: condition())

    def find(self, selector: str) -> WebElement:
        return self.wait(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)"
        return self.execute_script(script, selector)

    def expect(self, selector: str, wanted: list[str] | str) -> None:
        """A list is all that is there, and a text some part of it."""

        def holds() -> bool:
            texts = self.texts(selector)
            return wanted in "\n".join(texts) if isinstance(wanted, str) else texts == wanted

        try:
            self.wait(holds)
        except TimeoutException:
            sys.exit(f"{selector} shows {self.texts(selector)}, not {wanted}")

    def choose(self, name: str, label: str) -> None:
        Select(self.find(f"select[name={name}]")).select_by_visible_text(label)

    def search(self, text: str) -> None:
        self.find("input[type=search]").send_keys(Keys.CONTROL, "a")
        self.find("input[type=search]").send_keys(Keys.BACKSPACE + text)

    def press(self, *keys: str) -> WebElement:
        """Gives what has the focus afterwards."""
        ActionChains(self).send_keys(*keys).perform()
        return self.switch_to.active_element

    def open_file(self, path: pathlib.Path, place: str = "") -> None:
        self.get("about:blank")
        self.get(path.resolve().as_uri() + place)

    def resize(self, size: tuple[int, int]) -> None:
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def is_in_sight(self, selector: str) -> bool:
        script = """const box = arguments[0].getBoundingClientRect();
            return box.top >= -1 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth"""
        return self.execute_script(script, self.find(selector))

    def check_phone(self) -> None:
        """The page does not scroll sideways, nothing is cut off, and no headings run together."""
        for size in [*BETWEEN, PHONE]:
            self.resize(size)
            width = self.execute_script("return document.documentElement.scrollWidth")
            assert width <= size[0], (width, size)
        cut = self.execute_script(
            """return [...document.querySelectorAll("body *")]
            .filter((it) => it.scrollWidth > it.clientWidth + 1 && getComputedStyle(it).overflowX === "hidden")
            .map((it) => it.textContent)"""
        )
        assert not cut, cut
        crowded = self.execute_script(
            """const words = (cell) => {
              const range = new Range();
              range.selectNodeContents(cell);
              return range.getBoundingClientRect();
            };
            return [...document.querySelectorAll("table:not([role=grid]) th + th")]
            .filter((it) => it.checkVisibility() && words(it).left - words(it.previousSibling).right < 14)
            .map((it) => it.textContent)"""
        )
        assert not crowded, crowded
        self.resize(DESK)

    def check_accessibility(self) -> None:
        """By axe-core's rules, in light and in dark."""
        self.execute_script(pathlib.Path(os.environ["AXE_CORE"]).read_text())
        for scheme, rules in [("light", {}), ("dark", {"runOnly": COLOUR_RULES})]:
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            passed, faults = self.execute_script(
                """return axe.run({ ...arguments[0], preload: false }).then((it) => [
                  it.passes.map((rule) => rule.id),
                  it.violations.map((rule) => [rule.id, rule.nodes[0].html, rule.nodes[0].failureSummary]),
                ])""",
                rules,
            )
            assert not faults and "color-contrast" in passed, (scheme, faults)
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


@contextmanager
def open_browser(is_served: bool = False) -> Iterator[Browser]:
    """It ends with a look at the log, where a script's error is, and whatever a file tried to load."""
    options = webdriver.ChromeOptions()
    for argument in [
        "--headless=new",
        # Chromium's sandbox does not start as root, which is how CI runs.
        "--no-sandbox",
        "--disable-dev-shm-usage",
        # As in browsers that keep a page for Back even if it asks not to be stored.
        f"--enable-features=BackForwardCache,{KEEP_UNSTORED}",
    ]:
        options.add_argument(argument)
    # A test's own authority signs its coordinator's certificate.
    options.accept_insecure_certs = is_served
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Browser(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.resize(DESK)
        try:
            yield browser
        finally:
            log = browser.get_log("browser")
            complaints = [it for it in log if not (is_served and it["source"] == "network")]
            assert not complaints, complaints
