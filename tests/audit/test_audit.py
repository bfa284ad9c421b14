import json
import runpy

import numpy as np
import pandas as pd
import pytest

import foretape as ft

BARS = ft.simulate_market(300, 2)
MINE = """
import pandas as pd
import foretape as ft

@ft.register
def centred(x, n=5):
    return pd.Series(x).rolling(n, center=True).mean()

@ft.register(lookback=0)
def whole_z(x):
    return (x - x.mean()) / (x.std() + 1e-12)

@ft.register(lookback=1)
def tomorrow(x):
    return pd.Series(x).pct_change().shift(-1)

@ft.register(lookback=5)
def forgetful(x):
    return pd.Series(x).ewm(span=20).mean()

@ft.register(lookback=4)
def honest(x):
    return pd.Series(x).rolling(5).mean()

@ft.register
def broken(x):
    return 1 / 0
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_each_leaking_function_is_named_with_its_first_bar(mine):
    runpy.run_path(mine)
    names = ["honest", "centred", "whole_z", "tomorrow", "forgetful"]
    result = ft.audit(BARS, ["rsi(close, 14)", *(f"{name}_ = {name}(close)" for name in names)])
    found = result.findings.set_index("subject")
    checks = {"whole_z_": "look-ahead", "centred_": "look-ahead", "tomorrow_": "look-ahead", "forgetful_": "live"}
    assert found["check"].to_dict() == checks
    assert found["time"]["whole_z_"] == BARS["time"][0]
    cut = pd.Timestamp(found["detail"]["tomorrow_"].split("after ")[1][:10])
    assert found["time"]["tomorrow_"] == cut
    assert found["time"]["centred_"] == cut - pd.offsets.BDay()


@pytest.mark.parametrize(
    ("function", "check"),
    [
        (lambda bars: bars.groupby("symbol")["close"].pct_change(), None),
        (lambda bars: bars[["close", "volume"]].groupby(bars["symbol"]).cummax(), None),
        (lambda bars: bars["close"].pct_change(), "look-ahead"),  # one symbol's first bar reads another's last
        (lambda bars: bars.groupby("symbol")["close"].diff(-1) < 0, "look-ahead"),
        (lambda bars: bars["close"].where(bars["time"].dt.day == 1).groupby(bars["symbol"]).bfill(), "look-ahead"),
        (lambda bars: np.random.default_rng().random(len(bars)), "repeatable"),
    ],
)
def test_a_function_of_the_whole_table(function, check):
    assert ft.audit(BARS, function).findings["check"].tolist() == [check] * bool(check)


def test_the_command_exits_1_on_a_finding_and_0_without(cli, mine, market_file):
    ran = cli("audit", market_file, "--import", mine, "-f", "x = tomorrow(close)", "--json")
    (finding,) = json.loads(ran.out)["findings"]
    assert (ran.code, finding["subject"], finding["symbol"], len(finding["time"])) == (1, "x", "SIM0", 10)
    ran = cli("audit", market_file, "--import", mine, "-f", "honest(close)", "--model", "naive")
    assert (ran.code, ran.out[:14]) == (0, "No fault found")
    cli("audit", market_file).refused("nothing to audit")
    cli("audit", market_file, "--import", mine, "-f", "broken(close)").refused("mine.py, line 27", "ZeroDivision")
    cli("audit", market_file, "--import", mine.with_name("none.py")).refused("no such Python file")


@pytest.mark.parametrize("until", [None, "2010-10-01"])
def test_a_fitted_model_is_audited_after_its_cutoff_or_fitted_again(until, mine, caplog):
    assert ft.audit(BARS, model=ft.Naive(horizon=2).fit(BARS, until=until)).passed
    assert ("one like it is fitted" in caplog.text) == (until is None)


def test_a_leak_in_a_models_input_is_traced_to_that_input(mine):
    runpy.run_path(mine)
    result = ft.audit(BARS, model=ft.Linear(target="volume", horizon=2, inputs=["peek = tomorrow(volume)"]))
    assert result.findings["subject"].tolist() == ["peek", "model"]


def test_a_column_declared_known_ahead_is_no_leak():
    bars = BARS.assign(sale=np.random.default_rng(0).integers(0, 2, len(BARS)))
    bars["volume"] *= 1 + bars["sale"]
    assert ft.audit(bars, model=ft.Linear(target="volume", horizon=2, known=["sale"])).passed


@pytest.mark.parametrize("autocorrelation", [0, -0.5, 0.5])
def test_only_columns_that_know_the_future_are_flagged(autocorrelation):
    bars, rng = ft.simulate_market(1000, autocorrelation=autocorrelation), np.random.default_rng(1)
    close, move = bars["close"], bars["close"].pct_change()
    leaks = {
        "next_close": close.shift(-1),
        "label": (close.shift(-5) > close) * 1.0,
        "smooth": close.rolling(11, center=True).mean(),
        "noisy": move.shift(-1) + 2 * move.std() * rng.normal(size=1000),
        "other_market": 50 * np.exp((move.shift(-1) + move.std() * rng.normal(size=1000)).cumsum()),
        "far": move.shift(-12),
    }
    honest = {
        "move": move,
        "average": close.rolling(20).mean(),
        "typical": (bars["high"] + bars["low"] + close) / 3,
        "copy": close,
        "constant": 1.0,
        "rare": np.where(np.arange(1000) % 250 == 3, 1.0, np.nan),
        "row": np.arange(1000.0),
        **{f"walk{number}": rng.normal(size=1000).cumsum() for number in range(5)},
    }
    assert ft.audit(bars.assign(**leaks, **honest)).findings["subject"].tolist() == list(leaks)


def test_a_symbol_that_lists_in_the_last_bars_is_no_fault():
    market = ft.simulate_market(300, 2)
    bars = market[(market["symbol"] == "SIM0") | (market["time"] >= market["time"][296])]
    assert ft.audit(bars, "sma(close, 2)", model=ft.Naive()).passed


@pytest.mark.parametrize(("timing", "leaks"), [("bmo", ["leak"]), ("10:00", ["leak"]), (None, []), ("amc", [])])
def test_an_event_value_that_tracks_a_return_after_its_publication_is_flagged(timing, leaks):
    bars, rng = ft.simulate_market(1000, 4), np.random.default_rng(0)
    moves = bars.groupby("symbol")["close"].pct_change()
    noise = moves.std() * rng.normal(size=len(bars))
    values = {
        "leak": moves.shift(-1) + noise,
        "far": moves.shift(-2) + noise,
        "same_day": moves,
        "noise": noise,
        "bare": np.nan,
    }
    rows = np.sort(rng.choice(len(bars), 300, replace=False))
    events = pd.concat(
        bars[["symbol", "time"]].assign(event=kind, value=value, timing=timing).iloc[rows]
        for kind, value in values.items()
    )
    result = ft.audit(bars, events=events)
    assert result.findings["subject"].tolist() == ["far", *leaks]
    assert result.checked == ("the values of 4 kinds of event against later returns",)
    assert not leaks or "the value of the leak events has a rank correlation" in str(result)
