import html
import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.report.packing import decimals
from foretape.report.thinning import Slots
from foretape.report.time_figure import Spans, TimeFigure
from tests.report.conftest import HOSTILE, LINK


def trace(figure, kind):
    return next(each for each in figure.data if kind in (each.type, each.name))


def test_a_figure_has_every_bar_up_to_its_limit_and_then_names_each_span():
    bars = ft.simulate_market(20_001, clustering=0)
    np.testing.assert_array_equal(trace(ft.plot(bars[:6000]), "candlestick").close, bars["close"][:6000])
    bars.loc[7_777, "high"], bars.loc[12_345, "low"], bars.loc[3, "volume"] = 1e6, 1e-3, 1e12
    figure = ft.plot(bars)
    candles = trace(figure, "candlestick")
    assert len(candles.x) <= 10_000 and candles.x[-1] == " to ".join(bars["time"][[19_998, 20_000]].dt.strftime("%F"))
    assert (candles.high.max(), candles.low.min(), trace(figure, "volume").y.max()) == (1e6, 1e-3, 1e12)
    assert (candles.open[0], candles.close[-1]) == (bars["open"].iloc[0], bars["close"].iloc[-1])


def test_a_merged_line_has_each_slots_extremes_and_skips_blanks():
    merged = Slots.even(9, 3).merged({"y": np.array([1, 9, 2, np.nan, np.nan, np.nan, 5, -4, np.nan])})
    np.testing.assert_array_equal([merged["low"], merged["high"]], [[1, np.nan, -4], [9, np.nan, 5]])


@pytest.mark.parametrize("marks", [0, 3, 5000])
def test_past_the_limit_the_latest_bars_and_those_at_marks_stay_single(marks):
    at = np.arange(marks) * 7 + 500
    figure = TimeFigure(pd.RangeIndex(50_000), [], {}, [Spans("", at, at, at, [], {"type": "scatter"})])
    slots = Slots.detailed(figure, 1000)
    single = set(slots.first[slots.first == slots.last].tolist())
    assert len(slots.first) <= 1000 and (slots.edges[0], slots.edges[-1]) == (0, 50_000)
    assert {*range(49_500, 50_000), *at[-100:]} <= single and (marks != 3 or {490, 524} <= single)


@pytest.mark.parametrize("level", [1e-9, 1e-3, 1.1, 250, 3e7, 2e18])
def test_packed_numbers_keep_six_digits_at_any_level(level):
    values = level * np.exp(np.random.default_rng(0).normal(0, 0.01, 500).cumsum())
    values[[0, 77]] = np.nan
    found = decimals(values)
    steps = np.array(found["steps"], float)
    np.testing.assert_allclose((np.nancumsum(steps) + 0 * steps) / 10.0 ** found["places"], values, rtol=6e-6)


def test_time_counts_bars_so_weekends_and_a_repeated_hour_leave_no_mark(bars):
    axis = ft.plot(bars).layout.xaxis
    assert axis.type == "category"
    assert list(axis.categoryarray) == bars["time"][:400].dt.strftime("%Y-%m-%d").tolist()
    hours = pd.date_range("2020-11-01", periods=4, freq="h", tz="America/New_York")
    figure = ft.plot(pd.DataFrame({"symbol": "A", "time": hours, "close": [1.0, 2, 3, 4]}))
    assert len(set(figure.layout.xaxis.categoryarray)) == 4


def test_up_and_down_differ_in_more_than_colour(surveyed):
    rise = np.concatenate([np.arange(100), 100 - np.arange(100)]) + np.random.default_rng(0).normal(size=200)
    figure = ft.detect_trend(pd.DataFrame({"close": 100 + rise}), 20).plot()
    assert trace(figure, "trend up").y.min() > 0 > trace(figure, "trend down").y.max()
    candles = trace(surveyed.plot(), "candlestick")
    assert candles.increasing.fillcolor == surveyed.plot().layout.template.layout.paper_bgcolor
    assert candles.decreasing.fillcolor == candles.decreasing.line.color


def test_a_screen_of_last_windows_draws_no_trend_strips(bars):
    assert "yaxis3" in ft.detect_trend(bars).plot().to_dict()["layout"]
    assert "yaxis3" not in ft.plot(ft.detect_trend(bars, last=True), bars).to_dict()["layout"]


def test_the_fan_opens_from_the_last_bar_with_the_tables_values(surveyed, bars):
    figure, table = surveyed.forecast.plot(symbol=HOSTILE, chart="volume"), surveyed.forecast
    rows = table[(table["symbol"] == HOSTILE) & (table["target"] == "volume")]
    assert trace(figure, "90%").y[-4:].tolist() == [bars["volume"][799], *rows["q90"]]
    assert figure.layout.title.text == html.escape(f"{HOSTILE}: volume")


def test_an_unknown_symbol_or_chart_is_refused_with_the_choices(surveyed):
    with pytest.raises(ft.InputError, match=r"no chart for 'NONE'.*SIM0"):
        surveyed.plot(symbol="NONE")
    with pytest.raises(ft.InputError, match="Calibration"):
        surveyed.backtest.plot(chart="pie")
    with pytest.raises(ft.InputError, match="A dict cannot be drawn"):
        ft.plot({})


RESULTS = {
    "features": lambda found, bars: ft.compute(bars, ["rsi(close, 14)", "x = close > 100"]),
    "named column": lambda found, bars: ft.compute(bars, "close").rename(columns={"close": HOSTILE}),
    "trend": lambda found, bars: ft.detect_trend(bars),
    "trending": lambda found, bars: found.trending,
    "trend screen": lambda found, bars: ft.detect_trend(bars, last=True),
    "segments": lambda found, bars: ft.Trend(window=20, rate=0.3).fit().segments(bars),
    "anomalies": lambda found, bars: found.anomalies,
    "alarms": lambda found, bars: found.anomalies.alarms,
    "no alarms": lambda found, bars: found.anomalies.alarms[:0],
    "scores": lambda found, bars: found.anomalies.scores,
    "predictions": lambda found, bars: found.fitted.predict(bars),
    "one quantile": lambda found, bars: ft.Naive(target="return", quantiles=[0.01]).fit(bars).forecast(bars),
    "what if": lambda found, bars: ft.what_if(found.fitted, bars, f"{LINK}@2011-07-19"),
    "backtest": lambda found, bars: found.backtest,
    "backtest table": lambda found, bars: found.backtest.forecasts,
    "comparison": lambda found, bars: ft.backtest(
        [ft.HAR(target="return"), ft.Naive(target="return")], bars, start="2011-01-03"
    ),
    "tuning": lambda found, bars: ft.Tuning(
        found.model, {}, pd.DataFrame({"trial": [0, 1], "loss": [1, 1.1]}), found.backtest
    ),
    "events": lambda found, bars: found.responses,
    "trade": lambda found, bars: ft.trade(bars, "close > sma(close, 20)"),
    "rank": lambda found, bars: ft.rank(ft.simulate_market(300, 6), [f"`{HOSTILE}` = close", "volume"]),
    "rank one symbol": lambda found, bars: ft.rank(ft.simulate_market(300), "rsi(close, 14)"),
    "classify": lambda found, bars: ft.classify(bars, ft.Classifier(training=ft.Training(steps=4))),
    "check": lambda found, bars: ft.check(bars.assign(close=bars["close"].mask(bars.index == 50, 1e4))),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_figure_a_display_and_a_page(name, surveyed, bars, tmp_path):
    result = RESULTS[name](surveyed, bars)
    assert any(len(each.x) for each in ft.plot(result, bars).data)
    ft.write_page(result, tmp_path / "page.html", bars)
    page, display = (tmp_path / "page.html").read_text("utf-8"), ft.to_html(result)
    assert 'class="chart' in page and re.search("<td|<dd|<th", display)
    assert not any(text in html for text in (HOSTILE, LINK) for html in (page, display))


def test_an_audit_shows_its_verdict(bars):
    assert "Passed" in ft.to_html(ft.audit(bars[:60], "sma(close, 5)"))
