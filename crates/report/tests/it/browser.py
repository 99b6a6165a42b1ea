"""Drives reports in Chromium. Usage: browser.py FOLDER MARKUP, with the pages of tooled.rs."""

import pathlib
import sys

from chromium import PHONE, open_browser
from selenium.webdriver.common.keys import Keys

folder, markup = pathlib.Path(sys.argv[1]), sys.argv[2]


def reading() -> None:
    browser.open_file(folder / "reading.html")
    assert browser.find("h1").text.startswith("DIFFERENCES")
    assert markup in browser.title and markup in browser.find(".origin").text
    browser.expect("#gaps", "the agent was lost")
    browser.expect("#gaps", "gird")

    browser.choose("kind", "Cases not covered")
    browser.expect(".matrix .case", ["close", "stencil"])
    browser.find("td.not_run").click()
    browser.expect(".detail", "the agent was lost")
    browser.choose("kind", "Clean cases")
    browser.expect(".matrix .case", [])
    browser.choose("kind", "All cases")

    browser.choose("capability", "7.0")
    browser.expect(".finding .case", ["old_node"])
    browser.expect(".matrix tbody td", ["B✗", "–"])
    browser.expect(".reduced", [markup])
    browser.expect(".reduced + dl dd", ["12.4, 12.6", "7.0", "13.0"])
    browser.choose("capability", "All capabilities")
    browser.choose("cause", "build failure")
    browser.expect(".finding .case", ["typo", "same_source"])
    browser.find(".finding summary").click()
    browser.expect(".finding .message", 'identifier "x" is undefined')
    browser.choose("cause", "All causes")

    browser.search("<IMG")
    browser.expect(".case", [markup, markup])
    browser.expect(".finding[open] .distance", "4 of 256 elements differ")
    browser.expect(".histogram span", ["1", "2–3", "4–7"])
    browser.expect(".histogram b", ["3", "0", "1"])
    heights = "return [...document.querySelector('.places').children].map((it) => it.firstChild?.style.height)"
    bars = {at: it for at, it in enumerate(browser.execute_script(heights)) if it}
    assert bars == {16: "75%", 63: "25%"}, bars
    browser.expect(".plain td", ["-fmad=false", markup])
    browser.expect("del, ins", ["- mul.f32", "+ fma.rn.f32"])
    browser.expect(".source mark", [f"5{markup}"])
    assert len(browser.texts(".source i")) == 7
    browser.find(".paste button").click()
    assert browser.execute_script("return String(getSelection())").startswith("[[waiver]]")
    browser.expect("img", [])
    browser.check_phone()
    browser.check_accessibility()


def standings() -> None:
    browser.open_file(folder / "gated.html", "#finding-1")
    # The first on the page, though the run's first finding is a known one.
    browser.expect(".finding[open] .case", ["old_node"])
    assert browser.texts(".finding .case")[0] == "old_node"
    browser.expect(".finding .standing", ["new", "new", "new", "known", "waived"])
    browser.expect("h1", "3 new findings")
    browser.expect("#topic-1 .lead", "3 new findings, 1 known, 1 waived and 1 fixed")

    browser.search("known")
    browser.expect(".finding .case", ["typo"])
    browser.expect(".status", "This hides 3 failing findings and 2 cases not covered")
    browser.search("")
    browser.choose("standing", "Only waived")
    browser.expect(".finding .body", "a reason (until 2027-06-30")
    browser.refresh()
    browser.expect(".finding .case", ["same_source"])
    assert browser.find("select[name=standing]").get_attribute("value") == "waived"
    browser.find(".status a").click()
    browser.expect(".finding .standing", ["new", "new", "new", "known", "waived"])
    browser.back()
    browser.expect(".finding .case", ["same_source"])

    browser.open_file(folder / "gated.html")
    shown = browser.find("body").text
    assert "`" not in shown and "1 cells" not in shown, shown
    browser.find("td.not_run").click()
    browser.check_accessibility()


def patterns() -> None:
    browser.open_file(folder / "long.html")
    name = "tensor_with_a_long_name_that_ends_in_"
    for pattern, ends in [
        ("tensor_*_1?", [f"1{it}" for it in range(10)]),
        ("*_[!0-7] *_11[3-9]", ["8", "9", "113"]),
        ("*" * 30 + "x", []),
        ("[z-a]", []),
    ]:
        browser.search(pattern)
        browser.expect(".matrix .case", [name + it for it in ends])
    browser.search("*_11")
    browser.expect("#gaps li small", [f"1 case: {name}11"])
    browser.search("")


def keyboard() -> None:
    browser.find("#gaps .more").send_keys(Keys.ENTER)
    browser.expect("#gaps", "_ends_in_113")
    assert browser.press(Keys.ENTER).text == "and 106 more"

    for _ in range(4):
        if browser.press(Keys.TAB).tag_name == "td":
            break
    browser.press(Keys.ARROW_DOWN, Keys.END, Keys.ENTER)
    browser.expect(".detail dd", "_ends_in_1\nNOT TESTED")
    assert browser.press(Keys.TAB, Keys.TAB).text == "Next"
    assert browser.press(Keys.ENTER * 6).text == "Next"
    browser.expect("#matrix .pager span", ["Rows 101–114 of 114"])


def small_screens_and_paper() -> None:
    browser.check_phone()
    browser.resize(PHONE)
    assert browser.execute_script(
        "return [...document.querySelectorAll('.matrix .case')].every((it) => it.scrollWidth <= it.clientWidth)"
    )
    # Listeners are called in order, so this one sees the page as it is printed.
    browser.execute_script(
        """addEventListener("beforeprint", () => (window.printed = [
          document.querySelectorAll(".matrix tbody tr").length, document.querySelector("#gaps").textContent]))"""
    )
    browser.print_page()
    rows, gaps = browser.execute_script("return printed")
    assert rows == 114 and "_ends_in_113" in gaps, (rows, gaps)
    browser.expect("#matrix .pager span", ["Rows 1–25 of 114"])


with open_browser() as browser:
    reading()
    standings()
    patterns()
    keyboard()
    small_screens_and_paper()
