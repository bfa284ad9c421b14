import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foretape as ft

BARS = ft.simulate_market(1200, 4, seed=1)
START = BARS["time"][500]


def with_widths(result, factor):
    """The backtest's record, with each band multiplied by what `factor` gives for its forecasts."""
    record = result._record
    blocks = [[replace(each, change=each.change * factor(each)[..., None, None])] for (each,) in record.blocks]
    return replace(result, _record=replace(record, blocks=blocks))


@pytest.fixture(scope="module")
def result():
    return ft.backtest(ft.GARCH(horizon=2), BARS, start=START)


def test_each_symbols_coverage_is_the_forecast_tables(result):
    table = result.forecasts.dropna(subset="truth")
    inside = table["truth"].between(table["q10"], table["q90"]).groupby(table["symbol"]).mean()
    np.testing.assert_allclose(result.coverage["coverage"], inside, atol=1e-3)
    assert not result.coverage["far_off"].any()
    assert "far off" not in repr(result)


def test_symbols_that_cancel_out_are_named_in_the_headline(result):
    bent = with_widths(result, lambda made: np.array([0.5, 1, 1, 4], np.float32)[made.symbol, None])
    assert bent.coverage["coverage"].mean() == pytest.approx(0.8, abs=0.04)
    sentence = bent.verdicts["price"].sentence
    assert "too narrow for SIM0 (covers 4" in sentence or "too narrow for SIM0 (covers 5" in sentence
    assert "too wide for SIM3" in sentence
    assert [each["group"] for each in bent.summary()["targets"]["price"]["miscovered"]] == ["SIM0", "SIM3"]
    assert bent.scores["miscovered"][0] == 2


def test_an_hour_is_named():
    bars = ft.simulate_market(4000, seed=2)[["close"]].assign(time=pd.date_range("2024-01-01", periods=4000, freq="h"))
    result = ft.backtest(ft.GARCH(horizon=1), bars, start="2024-02-01")
    bent = with_widths(result, lambda made: np.where(made.times // 3_600_000_000 % 24 == 9, 0.3, 1).astype(np.float32))
    assert [each[:2] for each in bent.verdicts["price"].miscovered] == [("hour", "09:00")]


def test_a_constant_series_band_is_not_too_wide():
    bars = pd.concat([BARS[["symbol", "time", "close"]], BARS[["time"]][:1200].assign(symbol="PEG", close=1.0)])
    table = with_widths(
        ft.backtest(ft.Naive(horizon=1), bars, start=START), lambda made: made.symbol[:, None] * 0
    ).coverage
    assert table.set_index("group")["far_off"].to_dict() == {"PEG": False} | {f"SIM{at}": True for at in range(4)}


def test_the_command_gives_the_table(cli, market_file):
    found = cli("backtest", market_file, "--start", "2011-06-01", "--model", "naive", "--by", "coverage", "--json")
    row, _ = json.loads(found.out)["targets"]["price"]["by_coverage"]
    assert (row["by"], row["far_off"]) == ("symbol", False)
