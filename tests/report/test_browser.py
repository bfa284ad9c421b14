"""The page in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import foretape as ft
from tests.report.conftest import HOSTILE, LINK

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
    page.wait_for_selector("body[data-state=drawn]", timeout=180_000)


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


def test_charts_draw_and_the_screen_sorts_and_switches(browser, path, bars):
    with opened(browser, path) as page:
        marks = page.evaluate(f"{SHOWN}.map(chart => chart.querySelectorAll('.cartesianlayer .trace path').length)")
        assert len(marks) >= 12 and min(marks) > 0

        by_price = bars.groupby("symbol")["close"].last().sort_values().index.tolist()
        for order in (by_price[::-1], by_price):
            page.click("#screen th:text-is('price')")
            assert page.locator("#screen td.symbol").all_inner_texts() == order

        page.locator("#screen button", has_text="hacked").click()
        drawn(page)
        assert page.locator("#prices .name").inner_text() == HOSTILE
        assert page.locator("#forecast h3").first.inner_text() == f"{HOSTILE}: price"
        last_close = page.evaluate("document.querySelector('#prices .js-plotly-plot')._fullData[0].close.at(-1)")
        assert last_close == pytest.approx(bars.loc[bars["symbol"] == HOSTILE, "close"].iloc[-1])

        page.select_option("#symbol", label="SIM0")
        page.click("#backtest button:text-is('volume')")
        drawn(page)
        assert page.locator("#backtest .pane:not([hidden]) .main-svg").count() > 0
        for kind, words in (("anomaly", "expected"), ("event", LINK)):
            page.evaluate(
                """kind => {
                    const chart = document.querySelector('#prices .js-plotly-plot');
                    const curveNumber = chart.data.findIndex(trace => trace.name === kind);
                    Plotly.Fx.hover(chart, [{curveNumber, pointNumber: chart.data[curveNumber].x.length - 1}]);
                }""",
                kind,
            )
            expect(page.locator("#prices .hoverlayer")).to_contain_text(words, timeout=60_000)
        assert page.locator(".chart a").count() == 0


def test_a_dark_phone_gets_dark_charts_that_fit(browser, path):
    with opened(browser, path, viewport={"width": 360, "height": 740}, color_scheme="dark") as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        paper = page.evaluate("getComputedStyle(document.querySelector('.chart .main-svg')).backgroundColor")
        assert paper == page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(28, 32, 39)"
