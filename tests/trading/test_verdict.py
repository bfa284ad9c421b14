"""Small versions of benchmarks/trading_verdict.py, and the ways in which a backtest usually flatters."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from benchmarks.trading_cases import planted, random_signal, with_drift
from foretape.trading.statistics import luckiest, sharpe_with_error


@pytest.fixture(scope="module")
def rising():
    return with_drift(ft.simulate_market(2500, seed=1), 0.001)


def random_signals(market, count):
    rng = np.random.default_rng(0)
    signals = pd.DataFrame({f"s{n}": random_signal(rng, len(market)) for n in range(count)})
    return pd.concat([market, signals], axis=1), list(signals)


def test_random_signals_on_a_rising_market_rarely_get_an_edge(rising):
    frame, names = random_signals(rising, 60)
    results = [ft.trade(frame[["time", "open", "close", name]], name, cost_bps=0) for name in names]
    assert sum(result.sharpe_interval[0] > 0 for result in results) > 20
    assert sum(result.verdict == "edge" for result in results) <= 4


def test_the_best_of_200_gets_no_edge_though_alone_it_would():
    rng = np.random.default_rng(0)
    signals = pd.DataFrame(rng.normal(size=(1000, 200))).add_prefix("s")
    frame = pd.concat([ft.simulate_market(1000), signals], axis=1)
    together = ft.trade(frame, list(signals), cost_bps=0)
    assert (together.verdict, together.trials) == ("no edge", 200)
    assert together.sharpe == pytest.approx(together.variants["sharpe"].max())
    assert ft.trade(frame, together.signal, cost_bps=0).verdict == "edge"
    assert ft.trade(frame, together.signal, cost_bps=0, trials=200).deflated_sharpe == together.deflated_sharpe


def test_a_planted_edge_is_found_and_its_interval_holds_the_truth():
    results = [ft.trade(planted(1.5, 2500, seed), "signal", cost_bps=0) for seed in range(20)]
    assert sum(result.verdict == "edge" for result in results) >= 17
    assert sum(result.sharpe_interval[0] < 1.5 < result.sharpe_interval[1] for result in results) >= 17


def test_holding_a_rising_stock_is_no_edge(rising):
    result = ft.trade(rising, "close > 0")
    assert result.sharpe_interval[0] > 0
    assert (result.verdict, result.timing_sharpe) == ("no edge", 0)
    assert result.figures["strategy"].equals(result.figures["buy_and_hold"])


@pytest.mark.parametrize("signal", ["close < lag(close, 500)", "late", "winner"])
def test_no_timing_is_seen_in_a_panel_of_risers(signal):
    """Buying dips, turning long for good, and favouring known winners each make money here, and time nothing."""
    market = ft.simulate_market(1500, 60, seed=2)
    winner = market["symbol"].str[-1].isin(list("02468"))
    frame = with_drift(market, 0.0003 + 0.0003 * winner)
    frame = frame.assign(winner=2.0 * winner - 1, late=(frame["time"] > "2012-01-01").astype(float))
    result = ft.trade(frame, signal, cost_bps=0)
    assert result.sharpe_interval[0] > 0
    assert result.verdict == "no edge"
    assert "last to the end" in result.cautions[0]


def test_a_true_edge_is_preferred_to_a_higher_ratio_from_exposure():
    frame = planted(3, 2500, 0)
    frame = with_drift(frame, 0.003).assign(signal=frame["signal"])
    result = ft.trade(frame, ["close > 0", "signal"], cost_bps=0)
    assert result.variants["signal"][0] == "close > 0"
    assert (result.signal, result.verdict) == ("signal", "edge")


def test_costs_can_make_it_worse():
    frame = planted(1.5, 2500, 0)
    result = ft.trade(frame, "signal", cost_bps=200)
    assert result.verdict == "worse"
    assert "costs" in result.explanation


def test_a_few_lucky_bars_are_no_edge():
    frame = ft.simulate_market(1000)
    tomorrow = np.sign(frame["close"] - frame["open"]).shift(-1)
    assert ft.trade(frame.assign(s=tomorrow * frame.index.isin([5, 300, 700])), "s", cost_bps=0).verdict == "no edge"
    short = ft.trade(frame.assign(s=tomorrow)[:40], "s")
    assert short.verdict == "no edge"
    assert "too few" in short.explanation


def test_a_leak_is_called_out_and_vanishes_one_bar_later():
    frame = ft.simulate_market(1000)
    result = ft.trade(frame.assign(s=frame["close"].diff().shift(-1)), "s")
    assert abs(result.summary()["one_bar_later"]["sharpe"]) < 1.5
    assert any("leak" in caution for caution in result.cautions)


def test_copied_opens_are_called_out():
    frame = ft.simulate_market(300)
    assert not ft.trade(frame, "close").cautions
    assert "--fill close" in ft.trade(frame.assign(open=frame["close"].shift()), "close").cautions[0]


def test_the_expected_best_of_many_matches_simulation():
    draws = np.random.default_rng(0).normal(size=(4000, 200))
    for count in (2, 10, 200):
        assert luckiest(count) == pytest.approx(draws[:, :count].max(1).mean(), abs=0.06)


def test_runs_of_like_returns_widen_the_interval():
    returns = np.random.default_rng(0).normal(size=250)
    assert sharpe_with_error(np.repeat(returns, 10)).error > 2.5 / np.sqrt(2500)
