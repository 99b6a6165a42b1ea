"""Drives a report in Chromium. Usage: browser.py SCENE MARKUP PAGE, with the pages of tooled.rs."""

import pathlib
import sys

from chromium import open_browser
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import Select, WebDriverWait

scene, markup, page = sys.argv[1:]


def find(selector: str) -> WebElement:
    return WebDriverWait(browser, 60).until(lambda it: it.find_element(By.CSS_SELECTOR, selector))


def texts(selector: str) -> list[str]:
    script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.innerText)"
    return browser.execute_script(script, selector)


def expect(selector: str, wanted: list[str]) -> None:
    assert texts(selector) == wanted, f"{selector} shows {texts(selector)}, not {wanted}"


def choose(name: str, label: str) -> None:
    Select(find(f"select[name={name}]")).select_by_visible_text(label)


def search(text: str) -> None:
    find("input").send_keys(Keys.CONTROL, "a")
    find("input").send_keys(Keys.BACKSPACE + text)


def reading() -> None:
    assert find("h1").text.startswith("DIFFERENCES"), find("h1").text
    assert markup in browser.title and markup in find("header p").text
    assert "the agent was lost" in find("#gaps").text and "gird" in find("#gaps").text

    choose("kind", "Cases with untested cells")
    expect(".matrix .case", ["old_node", "close", "stencil"])
    expect("td.not_run", ["?"])
    expect("td.unsupported", ["–"])
    find("td.not_run").click()
    assert "the agent was lost" in find(".detail").text
    choose("kind", "Cases that are clean")
    expect(".matrix .case", [])
    choose("kind", "All cases")

    choose("capability", "7.0")
    expect(".finding .case", ["old_node"])
    expect(".matrix td", ["B✗", "–"])
    choose("capability", "All capabilities")
    choose("cause", "build failure")
    expect(".finding .case", ["typo", "same_source"])
    find(".finding summary").click()
    assert 'identifier "x" is undefined' in find(".finding .message").text
    choose("cause", "All causes")

    search("<IMG")
    expect(".case", [markup, markup])
    expect(".finding .body", [])
    find(".matrix a").click()
    assert "4 of 256 elements differ" in find(".finding[open] .distance").text
    expect(".histogram span", ["1", "2–3", "4–7"])
    expect(".histogram b", ["3", "0", "1"])
    heights = "return [...document.querySelector('.places').children].map((it) => it.firstChild?.style.height)"
    bars = {at: it for at, it in enumerate(browser.execute_script(heights)) if it}
    assert bars == {16: "75%", 63: "25%"}, bars
    expect(".plain td", ["-fmad=false", markup])
    expect("del, ins", ["- mul.f32", "+ fma.rn.f32"])
    expect("img", [])

    narrow = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", narrow)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def gated() -> None:
    assert find(".lead").text.startswith("BLOCKED") and "mended_case" in find("#topic-1").text
    expect(".finding .standing", ["new", "new", "new", "known", "waived"])
    choose("kind", "Cases that fail the run")
    expect(".finding .case", ["old_node", "spin", "spin"])
    choose("kind", "All cases")
    search("waived")
    find(".finding summary").click()
    assert "a reason (until 2027-06-30" in find(".finding .body").text


def large() -> None:
    opened = browser.execute_script("return performance.getEntriesByName('shown')[0].startTime")
    expect(".tile b", ["200", "800", "100,000", "0"])
    assert len(texts("*")) < 10_000
    find("#matrix .pager button:last-child").click()
    expect("#matrix .pager span", ["Rows 26–50 of 1,000", "Columns 1–96 of 100"])
    find(".matrix a").click()
    assert find(".finding[open] .case").text == "case125"
    search("case995")
    choose("toolkit", "13.0")
    expect(".matrix td", ["A", "A", "B", "A"] * 5)
    filtered = browser.execute_script(
        """const [form, start] = [document.forms[0], performance.now()];
        form.reset();
        form.text.dispatchEvent(new Event("input"));
        return document.body.offsetHeight && performance.now() - start"""
    )
    size = pathlib.Path(page).stat().st_size / 1e6
    print(f"100,000 cells: {size:.1f} MB, opened in {opened:.0f} ms, filtered in {filtered:.0f} ms")


with open_browser() as browser:
    browser.get(pathlib.Path(page).as_uri())
    try:
        {"reading": reading, "gated": gated, "large": large}[scene]()
    finally:
        # A script's error would be here, and so would anything that the page tried to load.
        complaints = browser.get_log("browser")
        assert not complaints, complaints
