import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.backtest import record
from foretape.report import survey as survey_module
from foretape.report.digits import numbers
from tests.report.conftest import words


def test_the_opening_gives_the_surveys_own_figures(bars):
    found = ft.survey(bars[:400], ft.HAR(target=("price", "volume")))
    opening, end = words(found._repr_html_()), found.forecast[found.forecast["target"] == "price"].iloc[-1]
    low, high = map(float, re.search(r"between ([\d.]+) and ([\d.]+) in 10 trading days", opening).groups())
    assert (low, high) == pytest.approx((end["q10"], end["q90"]), abs=0.01)
    latest = found.anomalies.alarms.iloc[-1]
    reason = latest["reason"].replace("250 bars", "250 trading days")
    assert f"{latest['time']:%Y-%m-%d}: {reason}" in opening
    assert "too short for" not in opening and "No edge" in opening


def test_the_forecast_is_that_of_the_model_which_was_tested(surveyed, bars):
    pd.testing.assert_frame_equal(surveyed.forecast, surveyed.fitted.forecast(bars), rtol=1e-5)


def test_a_survey_in_small_blocks_keeps_every_trend_and_last_forecast(bars, monkeypatch):
    for name, value in {"TREND_BLOCK_ROWS": 200, "MOST_TEST_BARS": 30, "AMPLE_TEST_TIMES": 40}.items():
        monkeypatch.setattr(survey_module, name, value)
    monkeypatch.setattr(record, "TABLE_ROWS", 100)
    bars = bars[:-7]
    found = ft.survey(bars, ft.HAR(target=("price", "volume"), horizon=3, quantiles=(0.05, 0.95)), windows=(10, 20))
    called = ft.detect_trend(bars, (10, 20)).query("label != 'none'")[list(found.trending)]
    assert len(called) and found.trending.equals(called.reset_index(drop=True))
    assert found.backtest.forecasts["origin"].nunique() == 40
    pd.testing.assert_frame_equal(found.forecast, found.fitted.forecast(bars), rtol=1e-5)


def test_bars_without_a_price_still_get_a_screen(bars):
    found = ft.survey(bars[["symbol", "time", "volume"]][:60].assign(extra=1.0), ft.Naive(target="volume"))
    assert found.screen["symbol"].tolist() == ["SIM0"] and found.screen["price"].isna().all()
    assert "The volume should be between" in ft.to_html(found)


def test_the_opening_says_what_an_event_does(bars):
    dates = bars["time"][30:390:29]
    lively = bars[:400].assign(volume=1e6 * np.random.default_rng(0).lognormal(0, 0.01, 400))
    lively.loc[dates.index + 1, "volume"] *= 3
    found = ft.survey(lively, ft.Naive(target="volume"), events=pd.DataFrame({"date": dates, "event": "news"}))
    said = re.search(
        r"Around news \(13 events\), the volume is (\d+)% above normal 1 trading day later", ft.to_html(found)
    )
    assert int(said[1]) == round(100 * found.responses.table["response"].max()) > 150


def test_a_page_stops_adding_symbols_at_its_size_limit(surveyed, tmp_path, monkeypatch):
    monkeypatch.setattr("foretape.report.page.MOST_BYTES", 1)
    ft.write_page(surveyed, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "only the first 1 of 3" in words(page) and "<template>" not in page
    assert all(symbol in words(page) for symbol in surveyed.bars.symbols)


def test_the_screen_has_each_symbols_last_bar(surveyed, bars):
    row = surveyed.screen.set_index("symbol").loc["SIM0"]
    assert (row["price"], row["change"]) == pytest.approx(
        (bars["close"][399], bars["close"][399] / bars["close"][379] - 1)
    )
    assert row["alarms"] >= 1 and row["low"] < row["price"] < row["high"]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (np.arange(8.0) + 1, ["Supply more", "Not tested"]),
        (np.full(80, 5.0), ["never moved", "no volume forecast"]),
        (
            np.random.default_rng(0).normal(size=80).cumsum() - 20,
            ["Unproven The test is too short", "no highs and lows"],
        ),
    ],
    ids=["eight bars", "constant", "negative"],
)
def test_a_section_that_does_not_apply_says_why(values, said, cli, tmp_path):
    pd.DataFrame({"close": values}).to_csv(tmp_path / "x.csv", index=False)
    assert cli("report", tmp_path / "x.csv", "-o", tmp_path / "x.html").code == 0
    page = (tmp_path / "x.html").read_text("utf-8")
    assert 'class="chart' in page and all(each in words(page) for each in said)


def test_the_pages_command_repeats_it_without_the_toml_file(bars, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bars[:150].to_csv("my prices.csv", index=False)
    (tmp_path / "a.toml").write_text("model = 'naive'\nhorizon = 2\nwindow = [30]")
    assert cli("report", "my prices.csv", "--config", "a.toml").code == 0
    first = (tmp_path / "report.html").read_text("utf-8")
    (tmp_path / "a.toml").unlink()
    assert cli(*shlex.split(html.unescape(re.search('class="code">(.*?)<', first)[1]))[1:]).code == 0
    assert (tmp_path / "report.html").read_text("utf-8") == first
    assert "horizon 2 trading days" in words(first)


def test_bad_options_are_refused_and_nothing_is_written(market_file, cli, tmp_path):
    page = tmp_path / "r.html"
    cli("report", market_file, "-o", tmp_path / "r.csv").refused(".html")
    cli("report", market_file, "-o", page, "--target", "volum").refused("volum")
    cli("report", market_file, "-o", page, "--start", "1990-01-01").refused("--start")
    cli("report", market_file, "-o", page, "--window", "1").refused("window")
    cli("demo", "-o", market_file).refused("Cannot make the folder")
    assert list(tmp_path.iterdir()) == [market_file]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([214.654, 99.5], ["214.65", "99.50"]),
        ([25_345_678, 9_100_000], ["25.346M", "9.100M"]),
        ([1.23456e-8, 0], ["1.2346e-8", "0"]),
        ([104_523.4, np.nan], ["104,523", ""]),
        ([-0.00001, 0.5, 0.6, 0.7, 0.8, 0.9], ["-0.00001", "0.50000", "0.60000", "0.70000", "0.80000", "0.90000"]),
        ([0.00123456, 5000.5, 0.0012], ["0.0012346", "5,000.5", "0.0012000"]),
    ],
)
def test_digits_suit_the_level(values, texts):
    assert numbers(values) == texts


def test_the_demo_shows_real_expiries_and_simulated_reprints(cli, tmp_path, monkeypatch):
    bars = ft.demo_bars()
    monkeypatch.setattr("foretape.io.samples.demo_bars", lambda: bars[bars["time"].between("2010-01", "2011-10")])
    assert cli("demo", "-o", tmp_path / "new" / "demo").code == 0
    said = words((tmp_path / "new" / "demo" / "report.html").read_text("utf-8"))
    assert all(each in said for each in ("NASDAQ and SP500", "Volume around option expiry", "Price around reprint"))
