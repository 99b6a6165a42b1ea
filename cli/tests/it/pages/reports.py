"""Reads the reports that tooled.rs wrote in this folder. Usage: reports.py SCENE."""

import pathlib
import sys

from chromium import open_browser


def read(name: str) -> str:
    """Gives all the text that is shown, once it has seen the first screen fit on a screen."""
    browser.open_file(pathlib.Path(f"{name}.html"))
    assert browser.is_in_sight("h1") and browser.is_in_sight("#summary")
    shown = browser.find("body").text
    assert "`" not in shown and " 1 cells" not in shown, shown
    return shown


def answer(heading: str) -> str:
    return next(it for it in browser.texts(".answers section") if it.startswith(heading))


def no_gpu() -> None:
    read("part")
    browser.expect(".upgrade", "SAFE; narrowed to 1 of 373 cases (int_max3_i32); with no GPU, so ptxas")
    assert "372 of the suite's 373 cases" in answer("What was not tested")
    assert "Run the whole" in answer("What to do")
    browser.expect(".origin dt", ["command", "suite", "hosts", "date", "cases"])
    browser.expect(".origin code", "archsweep canary --compiler nvrtc --toolkit 12.4,13.0")

    read("both")
    since, within = browser.texts(".upgrade small")
    assert "since the baseline" in since and "within this run" in within

    read("open")
    assert "1 of 2 cases" in answer("What was not tested")
    browser.expect("#upgrade-1 .lead", "1 of 2 cases compared in full, 1 not covered")
    browser.expect("#upgrade-1 dt", ["Not covered, and seen to change", "Changed within tolerance"])
    browser.expect("#upgrade-1 dd p > code:first-child", ["math_asinhf", "math_atan2f"])

    assert "does not fail the run" not in read("lost")
    browser.expect("#gaps", "cannot build for sm_70")

    shown = read("waived")
    assert "1 new finding" not in shown and "Newly wrong" not in shown, shown
    assert "No new finding since the baseline base.toml, besides 1 waived" in answer("What is new")


with open_browser() as browser:
    {"no_gpu": no_gpu}[sys.argv[1]]()
