"""Drives a coordinator's page. Usage: overview.py SCENE MARKUP ARCHSWEEP URL..., as tooled.rs does."""

import os
import pathlib
import subprocess
import sys

from chromium import DESK, PHONE, open_browser
from selenium.webdriver.common.keys import Keys

scene, markup, binary, url, *other_urls = sys.argv[1:]
token = os.environ["READ_TOKEN"]
REVOKED = ["That token is unknown, or was revoked."]


def archsweep(*words: str) -> None:
    subprocess.run([binary, *words], check=True)


def sign_in(token: str) -> None:
    browser.find("#token").send_keys(token, Keys.ENTER)
    browser.find("nav")


def following() -> None:
    browser.check_accessibility()
    browser.find("#token").send_keys("wrong", Keys.ENTER)
    browser.expect("[role=alert]", REVOKED)
    sign_in(token)
    browser.expect("#tiles b", ["0", "0", "2", "2", "1"])
    assert browser.current_url == f"{url}/"
    assert browser.execute_script("return document.cookie") == ""
    assert token not in str(browser.get_cookies()) + browser.page_source
    browser.expect("#live td:nth-child(4)", ["1 of 2"])
    browser.expect("#sealed tr:first-child td:nth-child(2)", [markup])
    browser.expect("#suites h3", markup)
    browser.expect("img", [])

    # The verdict stays in sight beside a long name, and on a phone.
    browser.get(f"{url}/runs")
    browser.wait(lambda: browser.is_in_sight("#sealed tr:nth-child(2) b"))
    browser.check_phone()
    browser.resize(PHONE)
    browser.execute_script("arguments[0].scrollIntoView()", browser.find("#history"))
    assert browser.is_in_sight("#sealed b")
    browser.resize(DESK)

    # Back finds the search, the page and the place again.
    browser.search("1970-01-01 0.5S")
    browser.wait(lambda: "1970-01-01+0.5S" in browser.current_url)
    browser.find("#older").click()
    oldest = [f"old-0{number}" for number in range(5, 0, -1)]
    browser.expect("#sealed a:first-child", oldest)
    browser.find("#sealed tr:last-child a").click()
    browser.expect("#about", "old-01")
    browser.back()
    browser.expect("#sealed a:first-child", oldest)
    browser.wait(lambda: browser.is_in_sight("#sealed tr:last-child"))
    assert browser.find("#find").get_attribute("value") == "1970-01-01 0.5S"
    browser.search("no such words")
    browser.expect("#sealed", ["No run matches."])

    browser.find("#live a").click()
    browser.expect("h1", "has not ended yet")
    browser.expect("#progress dd:nth-of-type(5)", "1 of 2")
    assert browser.current_url.rsplit("/", 1)[1] in browser.title
    assert browser.is_in_sight("#progress")
    browser.check_phone()
    browser.check_accessibility()
    archsweep(*browser.find("main code").text.split()[1:])
    browser.expect(".matrix .case", ["fill"])
    browser.find("nav a").click()
    browser.search("CANCELLED gap")
    browser.expect("#sealed td:first-child", ["incomplete (cancelled)"])

    for path, said in [("/runs/nothing", "no run matches"), ("/nothing", "No such page")]:
        browser.get(url + path)
        browser.expect("main", said)
        browser.find("main a[href='/']")


def morning() -> None:
    sign_in(token)
    browser.expect("#suites h3", ["nightly: differences"])
    browser.expect("#suites td:nth-child(2)", ["failing", "known"])
    browser.expect("#suites td:nth-child(3) a", ["night-2", "night-1"])
    browser.expect("#suites tr:first-child td:nth-child(3)", "1970-01-03")
    changed = ["device GPU-9.0 (9.0): driver 570 became driver 580"]
    undated = "Not known: no earlier run of the whole suite tested this case"
    browser.expect("#suites td:nth-child(4)", [*changed, undated])
    browser.expect("#suites th:nth-child(4)", ["What changed in the fleet as it appeared"])
    browser.expect("#suites dd", "device GPU-8.0 (8.0) went")
    browser.expect("#sealed tr:first-child td:nth-child(3)", ["1 new finding (1 known)"])
    browser.expect("#sealed tr:first-child td:nth-child(4)", "(1 lost since the baseline)")

    browser.expect("#sealed tr:first-child td:nth-child(4)", "4 of 4 cells gave a result")

    browser.expect("#tiles a:first-child", "1 GPU or host is missing")
    browser.find("#tiles a").click()
    browser.wait(lambda: browser.is_in_sight("#members"))
    browser.expect("#members td:first-child", ["Missing", "Connected"])
    missing = browser.texts("#members tr:first-child td")
    assert "GPU-8.0" in missing[3] and missing[4][:4].isdigit() and missing[5] == "never", missing
    browser.check_phone()
    browser.check_accessibility()

    browser.find("#suites td a").click()
    browser.expect(".finding[open] .case", ["drift"])
    browser.check_accessibility()


def part() -> None:
    """The last run passed, and left out the cases that fail."""
    sign_in(token)
    browser.expect("#suites h3", "nightly: consistent")
    browser.expect("#suites p.differences", "not tested in full by this one: 1 finding")
    browser.expect("#suites .consistent", [])


def sessions() -> None:
    report = f"{url}/runs/old-01"
    sign_in(token)
    assert [it["secure"] for it in browser.get_cookies()] == [True]
    browser.set_network_conditions(offline=True, latency=0, throughput=-1)
    browser.expect(".stale #alert", "out of date")
    browser.delete_network_conditions()

    # Another coordinator on this host, and then signing out in another tab.
    browser.get(report)
    first = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.get(other_urls[0])
    sign_in(pathlib.Path("other-token").read_text())
    browser.get(url)
    browser.find("nav button").click()
    browser.find("#token")
    browser.get(other_urls[0])
    browser.find("nav")
    browser.close()
    browser.switch_to.window(first)
    browser.find("#token")
    assert "secret suite" not in browser.page_source and browser.current_url == report

    browser.get(f"{url}/sign-out")
    sign_in("a-token-of-the-site")
    browser.expect("#sealed", "secret suite")
    pathlib.Path("readers").unlink()
    browser.expect("[role=alert]", ["The coordinator cannot read its tokens."])
    assert "secret suite" not in browser.page_source
    pathlib.Path("readers").write_text("")

    # The page comes out of the cache, and must not be seen.
    browser.get(report)
    sign_in(token)
    browser.execute_script(
        """addEventListener("pageshow", ({ persisted }) =>
          sessionStorage.setItem("restored", [persisted, getComputedStyle(document.body).visibility]))"""
    )
    browser.execute_script("location = '/nothing'")
    browser.expect("h1", ["No such page"])
    archsweep("token", "revoke", "read")
    browser.back()
    browser.expect("[role=alert]", REVOKED)
    assert browser.execute_script("return sessionStorage.restored") == "true,hidden"


with open_browser(is_served=True) as browser:
    browser.get(url)
    {"following": following, "morning": morning, "part": part, "sessions": sessions}[scene]()
