"""The browser that the tests of pages drive."""

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def open_browser(accept_insecure_certs: bool = False) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    # Chromium's sandbox does not start as root, which is how CI runs.
    for argument in [
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--window-size=1280,900",
    ]:
        options.add_argument(argument)
    options.accept_insecure_certs = accept_insecure_certs
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
