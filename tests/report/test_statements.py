"""What a page says of its subject, units, settings and sender is true."""

import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.reading import as_panel
from foretape.report import tables
from foretape.report.parts import Table
from foretape.report.subject import Subject
from tests.report.conftest import words


def page_of(result, tmp_path, bars=None):
    ft.write_page(result, tmp_path / "page.html", bars)
    return words((tmp_path / "page.html").read_text("utf-8"))


def test_a_forecast_of_adjusted_prices_is_shown_as_quoted(bars, tmp_path):
    quoted = bars[:400].assign(adj_close=bars["close"][:400] / 2)
    table = ft.Naive().fit(quoted).forecast(quoted)
    said = re.search(r"last ([\d.]+), should be between ([\d.]+) and ([\d.]+)", page_of(table, tmp_path, quoted))
    wanted = [quoted["close"].iloc[-1], *(2 * table[["q10", "q90"]].iloc[-1])]
    assert list(map(float, said.groups())) == pytest.approx(wanted, abs=0.01)
    assert "the adjusted price was" in page_of(ft.detect_trend(quoted), tmp_path, quoted)


@pytest.mark.parametrize(
    ("step", "unit"),
    [("B", "trading day"), ("D", "day"), ("W", "week"), ("MS", "month"), ("min", "minute"), ("5min", "5-minute bar")],
)
def test_bars_go_by_their_length(step, unit):
    frame = pd.DataFrame({"time": pd.date_range("2020-01-01", periods=60, freq=step), "close": np.arange(60.0) + 1})
    assert Subject(as_panel(frame)).span(2) == f"2 {unit}s"


@pytest.mark.parametrize("column", ["Sunspots", "y"])
def test_a_series_that_is_no_price_keeps_its_own_name(column, cli, tmp_path):
    months = pd.date_range("1990-01-01", periods=90, freq="MS")
    pd.DataFrame({"date": months, column: np.arange(90) % 11 + 50}).to_csv(tmp_path / "x.csv", index=False)
    assert cli("forecast", tmp_path / "x.csv", "--model", "naive", "-o", tmp_path / "x.html").code == 0
    said = words((tmp_path / "x.html").read_text("utf-8"))
    assert f"{column}, last" in said and "in 10 months" in said and "The price" not in said


def test_trends_and_calls_name_their_series(bars, tmp_path):
    detector = ft.Trend(window=20, rate=0.3, column="volume").fit()
    assert "Trend of volume" in page_of(detector.predict(bars), tmp_path, bars)
    said = page_of(detector.segments(bars), tmp_path, bars)
    assert "hindsight" in said and "as called at the time" not in said
    model = ft.Classifier(target="adx(14)", thresholds=[20], members=1, training=ft.Training(steps=4))
    found = ft.classify(bars, model)
    assert "whether adx(14) will be above 20" in ft.to_html(found)
    assert "candlestick" not in [trace.type for trace in found.plot().data]


def test_a_symbol_that_ended_is_not_falling_now_and_was_never_scored(bars, tmp_path):
    falling = bars[:100].assign(
        symbol="OLD", **dict.fromkeys(["open", "high", "low", "close"], np.linspace(99, 9, 100))
    )
    both = pd.concat([falling, bars[:400]])
    found = ft.survey(both, ft.Naive(), windows=[60])
    assert found.screen.set_index("symbol").loc["OLD", "trend_60"] == "down"
    said = page_of(found, tmp_path)
    assert "OLD is falling" not in said and "OLD (2010-05-21) stop early" in said and "OLD It was never scored" in said


def test_a_trading_page_has_its_costs_and_trades(bars, tmp_path):
    tested = ft.trade(bars, "close > sma(close, 20)", cost_bps=7)
    said = page_of(tested, tmp_path, bars)
    assert f"trades {len(tested.trades):,}" in said and "7 bps" in said and "95% interval" in said


@pytest.mark.parametrize("command", [["check"], ["features", "-f", "close/open"]])
def test_notes_and_faults_reach_the_page_and_folders_do_not(command, bars, cli, tmp_path):
    (folder := tmp_path / "my secret" / "client").mkdir(parents=True)
    rows = bars[:200].drop(columns="symbol")
    rows.loc[50, ["open", "high", "low", "close"]] *= 100
    pd.concat([rows, rows.tail(3)]).to_csv(folder / "ACME.csv", index=False)
    (folder / "broken.csv").write_text("a;b\n")
    cli(*command, folder, "--skip-bad", "-o", folder.parent / "page.html")
    page = (folder.parent / "page.html").read_text("utf-8")
    assert all(each in words(page) for each in ("ACME.csv: dropped 3", "100× error", "broken.csv", "FOLDER", *command))
    assert not any(each in words(page) for each in ("secret", "client", tmp_path.name))


def test_a_table_past_its_limit_keeps_what_a_sort_would_find(monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 400)
    scores = np.random.default_rng(0).permutation(5000)
    shown = tables.page_table(
        Table(pd.DataFrame({"score": scores, "p_up": 2.403e-17, "gap": [3e-17, 0.5] * 2500})), 0, 10**6
    )
    score, chance, gap = shown.columns
    assert {"0", "4995", "4999"} <= set(score.texts) and "of the 5,000 rows" in shown.limit
    assert (chance.name, chance.texts, gap.texts) == ("chance of up", ["", "0.0%"], ["", "0.0", "0.5"])


def test_a_column_with_no_values_says_so_and_has_no_chart(bars, tmp_path):
    said = page_of(ft.compute(bars[:40], ["slow = sma(close, 50)"]), tmp_path, bars[:40])
    assert "Nothing to draw for slow" in said and "SIM0: slow" not in said
