"""The page in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

import foretape as ft

SHOWN = "[...document.querySelectorAll('.chart')].filter(chart => chart.clientWidth)"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def path(surveyed, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    ft.write_page(surveyed, path)
    return path


def drawn(page):
    page.wait_for_selector("body[data-state=ready]", timeout=180_000)


@contextmanager
def opened(browser, path, **options):
    """The page, drawn. It must log no error, ask for nothing, and run none of its users' text."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(180_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    drawn(page)
    yield page
    assert faults == []
    assert page.evaluate("window.hacked") is None
    page.close()


def test_a_dark_phone_gets_dark_charts_that_fit(browser, path):
    with opened(browser, path, viewport={"width": 360, "height": 740}, color_scheme="dark") as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator(".chart").first.scroll_into_view_if_needed()
        page.wait_for_selector(".chart .main-svg")
        paper = page.evaluate("getComputedStyle(document.querySelector('.chart .main-svg')).backgroundColor")
        assert paper == page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(28, 32, 39)"
