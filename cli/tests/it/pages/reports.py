"""Reads the reports that a test wrote in this folder. Usage: reports.py SCENE."""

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
    browser.expect(
        ".upgrade", "SAFE; narrowed to 1 of 407 cases (int_max3_i32); with no GPU, so ptxas"
    )
    assert "406 of the suite's 407 cases" in answer("What was not tested")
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


def recorded() -> None:
    read("part")
    browser.expect("h1", "3 findings in 3 of 10 cases; narrowed to 10 of 373 cases")
    assert (
        browser.texts(".upgrade b") == ["BLOCKED"] and "no GPU" not in browser.find("#summary").text
    )

    read("canary")
    browser.expect(".scope", "373 cases: toolkits 12.4 and 13.0; on NVIDIA H200")
    browser.expect(".upgrade small", ["Newly wrong: 4 cases."])
    assert "Workaround: The result is right with a cubin from CUDA 12.4" in answer("What to do")
    browser.search("tensor_*")
    browser.expect(".status", "This hides 6 failing findings")
    shown = browser.texts(".matrix .case")
    assert shown and all(it.startswith("tensor_") for it in shown), shown
    browser.find(".answers a[href='#finding-2']").click()
    browser.expect(".finding[open] .case", ["int_min3_negated_i32"])
    browser.expect(
        ".paste pre", "archsweep repro 20261231-224626-dta067y int_min3_negated_i32 repro"
    )
    browser.check_phone()

    read("hunt")
    browser.expect(".scope", "93728 generated kernels from seed 1")
    browser.find(".finding summary").click()
    browser.expect(".reduced", "cvt.rz.f32.u32 %f1, %r0;")
    browser.expect(".reduced + dl dd", ["13.0", "9.0"])
    assert answer("What was not tested").count("gave another result than expected") == 1

    read("application")
    browser.expect(".application .chip", ["differs", "rounding", "same"])
    browser.expect(".plot p", "from 50% at launch 1 to 100% at launch 2")
    browser.expect(".plot p.first", "the first difference, in launch 1.")
    browser.expect(".plot p.fault", "what fails the run, in launch 6, of pick.")
    marks = [browser.find(f"path.{it}").get_attribute("d") for it in ["first", "fault"]]
    assert marks == ["M0 0V100", "M100 0V100"], marks
    assert "Workaround: The result is right with -Xptxas=-O0." in answer("What to do")
    browser.find(".glossary summary").click()
    assert "wrong machine code" in browser.find(".glossary").text
    browser.expect(".application mark", "27    table->out[i] = max(max(a, -b), c);")
    browser.expect(".application mark", "in[i] * weight")
    browser.check_phone()
    browser.check_accessibility()

    read("drift")
    browser.expect("#applications a", ["a&b", "a&b 2"])
    browser.find("#applications a").click()
    browser.expect("#applications h2", ["Inside a&b"])
    browser.expect(".plot", "environment old against environment new")
    browser.expect(".plot p", ["It grows from 1.0e-6 at line 3 to 9.9e-3 at line 4."])
    browser.expect(".finding ins", ["+ line 3: e 1.000001", "+ line 4: e 1.01"])
    assert "ULP" not in browser.find("main").text
    seen, to_do = browser.texts(".finding h3")[:2]
    assert seen.startswith("What was seen") and to_do == "What to do"


def accuracy() -> None:
    """A fused multiply and add rounds once, and two operations round twice."""
    read("application")
    browser.expect(".kernel td:first-child", ["without -fmad=false", "with -fmad=false"])
    fused, apart = map(float, browser.texts(".kernel td:nth-child(2)"))
    assert 0 < fused <= 0.5 < apart, (fused, apart)
    browser.check_phone()


with open_browser() as browser:
    {"no_gpu": no_gpu, "recorded": recorded, "accuracy": accuracy}[sys.argv[1]]()
