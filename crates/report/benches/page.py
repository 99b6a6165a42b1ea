"""Times the two pages of page.rs in Chromium. Usage: page.py FOLDER."""

import pathlib
import statistics
import sys

from chromium import Browser, open_browser

ROUNDS = 5
# The time since `start`, once what is in the document has been drawn.
DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))))"
FILTERS = {
    "report": """const input = document.forms[0].text;
        input.value = "case9*";
        input.dispatchEvent(new Event("input"));""",
    "table": """for (const row of document.querySelectorAll("tr"))
        row.hidden = !row.firstChild.textContent.startsWith("case9");""",
}


def measure(browser: Browser, page: pathlib.Path) -> tuple[float, float]:
    browser.open_file(page)
    opened = browser.execute_script(f"const start = 0; return {DRAWN}")
    if page.stem == "report":
        browser.expect("#about", "100000 ok")
    script = f"const start = performance.now(); {FILTERS[page.stem]} return {DRAWN}"
    filtered = browser.execute_script(script)
    if page.stem == "report":
        browser.expect("#matrix .pager span", "Rows 1–25 of 111")
    else:
        assert len(browser.texts("tr:not([hidden])")) == 111
    return opened, filtered


with open_browser() as chromium:
    for name in FILTERS:
        path = pathlib.Path(sys.argv[1], f"{name}.html")
        opens, filters = zip(*[measure(chromium, path) for _ in range(ROUNDS)], strict=True)
        print(
            f"{name}: 100,000 cells in {path.stat().st_size / 1e6:.1f} MB;"
            f" opens in {statistics.median(opens):.0f} ms (slowest {max(opens):.0f}),"
            f" filters in {statistics.median(filters):.0f} ms (slowest {max(filters):.0f})"
        )
