import html
import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.report.thinning import BarAxis
from tests.report.conftest import HOSTILE, LINK


def trace(figure, kind):
    return next(each for each in figure.data if kind in (each.type, each.name))


def test_thinning_keeps_every_spike_and_the_last_bar():
    bars = ft.simulate_market(20_001, clustering=0)
    bars.loc[7_777, "high"], bars.loc[12_345, "low"], bars.loc[3, "volume"] = 1e6, 1e-3, 1e12
    figure = ft.plot(bars, chart="all")
    candles = trace(figure, "candlestick")
    assert len(candles.x) <= 1000
    assert (candles.high.max(), candles.low.min(), trace(figure, "volume").y.max()) == (1e6, 1e-3, 1e12)
    assert (candles.open[0], candles.close[-1]) == (bars["open"].iloc[0], bars["close"].iloc[-1])


def test_a_thinned_line_has_each_slots_extremes_and_skips_blanks():
    values = np.array([1, 9, 2, np.nan, np.nan, np.nan, 5, -4, np.nan])
    x, y = BarAxis(np.arange(9), 3).points(values)
    assert x.tolist() == ["2", "2", "5", "5", "8", "8"]
    np.testing.assert_array_equal(y, [1, 9, np.nan, np.nan, 5, -4])


def test_time_counts_bars_so_weekends_and_a_repeated_hour_leave_no_mark(bars):
    axis = ft.plot(bars).layout.xaxis
    assert axis.type == "category"
    assert list(axis.categoryarray) == bars["time"][280:400].dt.strftime("%Y-%m-%d").tolist()
    hours = pd.date_range("2020-11-01", periods=4, freq="h", tz="America/New_York")
    assert len(set(BarAxis(hours).labels)) == 4


def test_up_and_down_differ_in_more_than_colour(surveyed):
    rise = np.concatenate([np.arange(100), 100 - np.arange(100)]) + np.random.default_rng(0).normal(size=200)
    figure = ft.detect_trend(pd.DataFrame({"close": 100 + rise}), 20).plot(chart="all")
    assert trace(figure, "▲ trend up").y.min() > 0 > trace(figure, "▼ trend down").y.max()
    candles = trace(surveyed.plot(), "candlestick")
    assert candles.increasing.fillcolor == surveyed.plot().layout.template.layout.paper_bgcolor
    assert candles.decreasing.fillcolor == candles.decreasing.line.color


def test_a_screen_of_last_windows_draws_no_trend_strips(bars):
    assert "yaxis3" in ft.detect_trend(bars).plot().to_dict()["layout"]
    assert "yaxis3" not in ft.plot(ft.detect_trend(bars, last=True), bars).to_dict()["layout"]


def test_the_fan_opens_from_the_last_bar_with_the_tables_values(surveyed, bars):
    figure, table = surveyed.forecast.plot(symbol=HOSTILE, chart="volume"), surveyed.forecast
    rows = table[(table["symbol"] == HOSTILE) & (table["target"] == "volume")]
    assert trace(figure, "90%").y.tolist() == [bars["volume"][799], *rows["q90"]]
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
    "classify": lambda found, bars: ft.classify(bars, ft.Classifier(training=ft.Training(steps=4))),
    "check": lambda found, bars: ft.check(bars.assign(close=bars["close"].mask(bars.index == 50, 1e4))),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_figure_a_display_and_a_page(name, surveyed, bars, tmp_path):
    result = RESULTS[name](surveyed, bars)
    assert any(len(each.x) for each in ft.plot(result, bars).data)
    ft.write_page(result, tmp_path / "page.html", bars)
    page, display = (tmp_path / "page.html").read_text("utf-8"), ft.to_html(result)
    assert "data-figure=" in page and re.search("<td|<dd|<th", display)
    assert not any(text in html for text in (HOSTILE, LINK) for html in (page, display))


def test_an_audit_shows_its_verdict(bars):
    assert "Passed" in ft.to_html(ft.audit(bars[:60], "sma(close, 5)"))
