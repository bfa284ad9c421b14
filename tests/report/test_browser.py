"""The pages in real browsers, at desktop and phone widths, on 5,200 bars."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from tests.report import browsers
from tests.report.conftest import HOSTILE, LINK

BARS = 5200
DARK_PAPER = "rgba(28,32,39,1)"
DESKTOP, PHONE = (1200, 900), (360, 740)  # Firefox's window goes no narrower than 500, which is still a phone's layout
READER = (Path(__file__).parent / "reader.js").read_text("utf-8").partition("\n")[2]
CANDLE = {name: name for name in ("open", "high", "low", "close", "volume")} | {"adjusted close": "adj_close"}


class Reader:
    """A page in a browser. Its other methods are those of reader.js."""

    def __init__(self, browser, folder):
        self.browser, self.folder, self._open = browser, folder, None

    def open(self, name, size=DESKTOP, address=None):
        """A page that is open already only goes back to its first view, which saves loading it."""
        self.browser.resize(*size)
        if name == self._open and address is None:
            self.browser.run("() => { location.hash = '' }")
        else:
            self.browser.visit("about:blank")
            self.browser.visit((self.folder / f"{name}.html").as_uri() + (address or ""))
            self.browser.run(READER)
        self._open = name
        self.settled()
        return self

    @property
    def address(self):
        return self.browser.run("() => location.hash")

    def __getattr__(self, name):
        return lambda *given: self.browser.run(f"(...given) => window.reader.{name}(...given)", *given)


@pytest.fixture(scope="module")
def long_bars():
    table = ft.simulate_market(BARS, 2)
    jumps = np.random.default_rng(1).choice(len(table), 60, replace=False)
    table.loc[jumps, ["high", "close"]] *= 1.15
    table = table.assign(adj_close=0.8 * table["close"], volume=table["volume"].round())
    return table.assign(symbol=table["symbol"].replace({"SIM0": "A", "SIM1": f"B {HOSTILE}"}))


@pytest.fixture(scope="module")
def results(long_bars):
    events = pd.DataFrame({"date": long_bars["time"][30:BARS:63], "event": LINK})
    found = ft.survey(long_bars, ft.HAR(target=("price", "volume"), horizon=3), events=events)
    return {
        "report": found,
        "features": ft.compute(long_bars, ["rsi = rsi(close, 14)", "mean = sma(close, 50)"]),
        "trend": ft.detect_trend(long_bars, 20),
        "segments": ft.Trend(window=20, column="volume", rate=0.2).fit().segments(long_bars),
        "anomalies": found.anomalies,
        "forecast": found.forecast,
        "backtest": found.backtest,
        "events": found.responses,
        "trade": ft.trade(long_bars, "close > sma(close, 50)"),
        "classify": ft.classify(long_bars, ft.Classifier(members=1, training=ft.Training(steps=4))),
        "check": ft.check(long_bars),
    }


@pytest.fixture(scope="module")
def folder(results, long_bars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, result in results.items():
        ft.write_page(result, folder / f"{name}.html", long_bars)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foretape.report.packing.MOST_SLOTS", 1000)
        ft.write_page(results["anomalies"], folder / "merged.html")
    return folder


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox], ids=["chromium", "firefox"])
def shared_reader(request, folder, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as browser:
        yield Reader(browser, folder)


@pytest.fixture
def page(shared_reader):
    """It must log no error, ask for nothing, run none of its users' text, and fit its screen."""
    yield shared_reader
    assert not shared_reader.browser.faults
    assert shared_reader.browser.run("() => !window.hacked && document.documentElement.scrollWidth <= innerWidth")


def by_date(table, time="time", symbol="A"):
    rows = table[table["symbol"] == symbol] if "symbol" in table else table
    return rows.set_index(rows[time].dt.strftime("%F"))


def number(text):
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


def tables_behind(name, results, bars):
    """For each chart of a page: words of its title, its table by date, and the column behind each line of a readout."""
    found, candles = results[name], ("A: price", by_date(bars), CANDLE)
    match name:
        case "features":
            return [candles, *((f"A: {column}", by_date(found), {column: column}) for column in ("rsi", "mean"))]
        case "trend":
            return [("chance of a trend", by_date(found), {"chance of up": "p_up", "chance of down": "p_down"})]
        case "segments":
            return [("A: volume", by_date(bars), {"volume": "volume"})]
        case "anomalies":
            return [("anomaly score", by_date(found.scores), {"score": "score"})]
        case "trade":
            equity = by_date(found.equity.reset_index())
            return [("Equity", equity, {"strategy": "strategy", "buy and hold": "buy_and_hold"})]
        case "classify":
            return [("chance of a rise", by_date(found.calls), {"chance of above": "p_above"})]
        case "forecast":
            quoted = by_date(found[found["target"] == "price"])[["q10", "q50", "q90"]] / 0.8
            return [("A: price", quoted, {"10%": "q10", "median": "q50", "90%": "q90"})]
        case "backtest":
            rows = by_date(found.forecasts.query("target == 'volume' and step == 1"))
            return [("A: volume, 1", rows, {"outcome": "truth", "forecast": "q50", "90%": "q90"})]
    return [candles]


def require_true_readouts(page, title, table, columns):
    """Gives the dates that were read."""
    readouts = page.hover(title, [0, *np.sort(np.random.default_rng(0).random(40)).tolist(), 1])
    compared = 0
    for readout in readouts:
        for label, column in columns.items():
            value = table[column].get(readout["time"], np.nan)
            assert (label in readout) == np.isfinite(value), (title, readout)
            if label in readout:
                assert number(readout[label]) == pytest.approx(value, rel=1e-5, abs=1e-6), (title, readout)
                compared += 1
    dates = [readout["time"] for readout in readouts]
    assert compared and dates == sorted(dates)
    return dates


def drag_over(page, title, start, end):
    area = page.look(title)
    left, right = (area["left"] + share * (area["right"] - area["left"]) for share in (start, end))
    page.browser.drag((left, area["top"] + 100), (right, area["top"] + 100))
    page.settled()


def require_drawn(page, title, name, dates, wanted):
    """At each wanted date, a mark or strip of that name lies under the date's place among all the `dates`."""
    lefts, rights = np.array(page.drawn(title, name)).T
    places = (dates.get_indexer(wanted) + 0.5)[:, None] / len(dates)
    area = page.look(title)
    pixel = 1 / (area["right"] - area["left"])
    assert len(places) > 5 and ((lefts - pixel <= places) & (places <= rights + pixel)).any(1).all()
    assert (rights - lefts).min() > pixel


KINDS = ["features", "trend", "segments", "anomalies", "trade", "classify", "forecast", "backtest", "check", "report"]
FIREFOX_KINDS = ["trend", "forecast", "report"]  # loading each page again would take too long


@pytest.mark.parametrize("name", KINDS)
def test_readouts_equal_the_table_before_and_after_zooming(name, page, results, long_bars):
    if isinstance(page.browser, browsers.Firefox) and name not in FIREFOX_KINDS:
        pytest.skip("another page has the same kinds of chart")
    charts = tables_behind(name, results, long_bars)
    for size in (DESKTOP, PHONE):
        page.open(name, size)
        if name in ("report", "classify"):
            page.click("button", "All")
        before = [require_true_readouts(page, *chart) for chart in charts]
        if name in ("forecast", "backtest"):
            continue  # these few bars have no zoom
        assert len(set(before[0])) > 30 and before[0][-1] == charts[0][1].index[-1]
        if name in ("trend", "anomalies", "segments") and size == PHONE:
            require_all_marks(name, page, results[name], by_date(long_bars).index)
        drag_over(page, charts[0][0], 0.8, 0.9)
        after = [require_true_readouts(page, *chart) for chart in charts]
        assert before[0][20] < after[0][0] < after[0][-1] < before[0][-1]
        assert len({(dates[0], dates[-1]) for dates in after}) == 1  # linked charts moved together


def require_all_marks(name, page, found, dates):
    if name == "anomalies":
        return require_drawn(page, "A: price", "anomaly", dates, by_date(found.alarms).index)
    title, times = ("A: price", ["time"]) if name == "trend" else ("A: volume", ["start", "end"])
    for label in ("up", "down"):
        wanted = np.concatenate([by_date(found[found["label"] == label], time).index for time in times])
        require_drawn(page, title, f"trend {label}", dates, wanted)
    return None


def test_the_report_draws_every_trend_and_alarm_in_the_dark(page, results, long_bars):
    found, dates = results["report"], by_date(long_bars).index
    for size in (DESKTOP, PHONE):
        page.open("report", size).click("button", "All")
        require_all_marks("anomalies", page, found.anomalies, dates)
        require_all_marks("trend", page, found.trending, dates)
    assert page.plotted("A: price")["paper"] == DARK_PAPER


def test_fingers_zoom_and_pan_the_axis_refits_and_reset_undoes_it(page, long_bars):
    first = page.open("report", PHONE).plotted("A: price")
    area = page.look("A: price")
    x, y = (area["left"] + area["right"]) / 2, area["top"] + 150
    page.browser.touch(((x - 80, y), (x - 20, y)), ((x + 80, y), (x + 20, y)))
    pinched = page.plotted("A: price")
    assert np.ptp(first["x"]) == 40 and np.ptp(pinched["x"]) == pytest.approx(160, abs=8)
    page.browser.touch(((x - 100, y), (x + 100, y)))
    panned = page.plotted("A: price")
    assert np.ptp(panned["x"]) == np.ptp(pinched["x"]) and panned["x"][1] < BARS - 50
    shown = long_bars[round(panned["x"][0] + 0.5) : round(panned["x"][1] + 0.5)]
    margin = 0.2 * (shown["high"].max() - shown["low"].min())
    assert panned["y"] == pytest.approx([shown["low"].min(), shown["high"].max()], abs=margin)
    page.click("button", "Reset zoom")
    assert page.plotted("A: price")["x"] == first["x"] and page.texts(".reset") == []


def test_a_link_and_the_back_button_restore_the_view(page, long_bars):
    other = f"B {HOSTILE}"
    page.open("report").click("#screen td button", other)
    drag_over(page, f"{other}: price", 0.2, 0.6)
    page.click("#backtest button", "volume")
    view = page.plotted(f"{other}: price")["x"]

    page.open("report", address=page.address)
    assert page.texts("#backtest [aria-pressed=true]") == ["volume"] and page.texts("#prices .name") == [other]
    assert 0 < page.browser.run("() => document.getElementById('backtest').getBoundingClientRect().top") < 100
    assert page.plotted(f"{other}: price")["x"] == view
    require_true_readouts(page, f"{other}: price", by_date(long_bars, symbol=other), CANDLE)
    page.enter("#symbol", "A", "change")
    page.browser.run("() => new Promise((done) => { onpopstate = () => done(); history.back() })")
    assert page.texts("#prices .name") == [other]


def test_print_from_the_dark_theme_has_every_section_and_tab_in_light_colours(page, results, tmp_path):
    page.open("report", PHONE)
    (pdf := tmp_path / "page.pdf").write_bytes(page.browser.pdf())
    text = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True, check=True).stdout
    assert all(re.search(rf"^\s*{title}$", text, re.M) for title in page.texts("h2"))
    assert text.count("outcomes below it") == text.count("trading days ahead") - 1 == 2  # a drawn chart in each tab
    assert all(date in text for date in results["anomalies"].episodes["peak"].dt.strftime("%F"))
    subprocess.run(["pdftoppm", "-gray", "-r", "40", pdf, tmp_path / "sheet"], check=True)
    sheets = [np.frombuffer(path.read_bytes().split(b"\n", 3)[3], np.uint8) for path in sorted(tmp_path.glob("*.pgm"))]
    assert len(sheets) > 3 and all(sheet.mean() > 235 for sheet in sheets)
    assert all(sheet.min() < 150 for sheet in sheets[:-1])  # dark ink; the last may hold only the grey closing line
    assert page.plotted("A: price")["paper"] == DARK_PAPER


def test_a_table_sorts_and_filters_all_its_rows_and_leads_to_the_chart(page, results):
    table = results["features"]
    page.open("features", PHONE).click("label", " Only A")
    page.click("th button", "rsi")
    top = table.nlargest(3, "rsi")
    assert page.texts("td.time")[:3] == top["time"].dt.strftime("%F").tolist()
    page.enter("[type=search]", "2015-0, rsi < 40.0001", "input")
    found = (table["time"].between("2015-01-01", "2015-09-30") & (table["rsi"] < 40)).sum()
    assert page.texts(".table .status")[0].startswith(f"{found} of {2 * BARS:,} rows")

    page.enter("[type=search]", "hacked", "input")
    row = table[table["symbol"] != "A"].nlargest(1, "rsi").iloc[0]
    page.click("td button", f"{row['time']:%F}")
    page.look(": rsi")
    assert page.texts("figure h3")[1] == f"{row['symbol']}: rsi"
    assert (page.readout(": rsi")["time"], number(page.readout(": rsi")["rsi"])) == (
        f"{row['time']:%F}",
        pytest.approx(row["rsi"], rel=1e-5),
    )
    drawn = page.plotted(": rsi")["traces"][0]
    assert drawn["y"] == pytest.approx(table["rsi"][BARS + np.array(drawn["x"])].tolist(), rel=1e-5)


def test_past_the_size_limit_a_readout_names_its_span_and_alarms_keep_their_bar(page, results, long_bars):
    bars, alarms = by_date(long_bars), by_date(results["anomalies"].alarms)
    readouts = page.open("merged").hover("A: price", ((bars.index.get_indexer(alarms.index) + 0.5) / BARS).tolist())
    reasons = alarms["reason"].str.replace(r"(?<=\d )bars", "trading days", regex=True)
    assert {each["time"]: each["anomaly"] for each in readouts}.items() <= dict(reasons).items()
    old, latest = page.hover("A: price", [0.1, 0.95])
    first, last = re.fullmatch(r"(\S+) to (\S+) \(\d+ bars\)", old["time"]).groups()
    assert number(old["high"]) == pytest.approx(bars["high"][first:last].max(), rel=1e-5)
    assert number(latest["high"]) == pytest.approx(bars["high"][latest["time"]], rel=1e-5)


def test_responses_are_drawn_as_their_table_has_them(page, results):
    rows = results["events"].table.query("target == 'volume'")
    for size in (DESKTOP, PHONE):
        traces = page.open("events", size).plotted("Volume around")["traces"]
        assert next(each["y"] for each in traces if each["name"] == "measured") == rows["response"].tolist()
