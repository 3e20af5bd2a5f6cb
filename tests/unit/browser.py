"""Fixtures that open the HTML report from disk in headless Chromium."""

import os
import shutil
from urllib.parse import parse_qs, urlencode, urlparse

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from test_reports import run_summary, save_runs

OFFLINE_FLAGS = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in [
        "--headless",
        "--window-size=1400,1000",
        *OFFLINE_FLAGS.split(),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


class Page:
    def __init__(self, browser, directory):
        self.browser, self.directory = browser, directory

    def open_runs(self, *runs, **parameters):
        self.open_results(save_runs(self.directory, *runs), **parameters)

    def open_results(self, results, **parameters):
        run_summary("html", "-o", self.directory / "html", *results)
        self.browser.get("about:blank")
        self.browser.get(f"{(self.directory / 'html/index.html').as_uri()}#{urlencode(parameters, doseq=True)}")

    def find_element(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def map_elements(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.browser.execute_script(script, selector)

    def get_texts(self, selector):
        return self.map_elements(selector, "e.textContent")

    def get_parameters(self):
        return parse_qs(urlparse(self.browser.current_url).fragment)

    def wait_until(self, predicate):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: predicate())

    def navigate(self, action):
        """Call `action`, which changes the fragment, and wait for the page's own handler of that event."""
        self.browser.execute_script("isRendered = false; addEventListener('hashchange', () => isRendered = true)")
        action()
        self.wait_until(lambda: self.browser.execute_script("return isRendered"))

    def click_link(self, text):
        """Follow the first link whose text starts with `text`."""
        self.navigate(self.browser.find_element(By.XPATH, f"//a[starts-with(., '{text}')]").click)

    def click_button(self, text):
        self.browser.find_element(By.XPATH, f"//button[.='{text}' or text()='{text}']").click()

    def choose_option(self, name, text):
        Select(self.find_element(f"select[name={name}]")).select_by_visible_text(text)


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    # The log has script errors and the requests that the Content Security Policy blocked.
    assert browser.get_log("browser") == []
