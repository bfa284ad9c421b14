import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import foretape as ft

SIGNAL = "--signal", "price - sma(price, 20)"


def test_json_and_files_agree_with_the_library(cli, market, market_file, tmp_path):
    files = {option: tmp_path / f"{option.strip('-')}.csv" for option in ("-o", "--positions", "--trades")}
    ran = cli(
        "trade", market_file, *SIGNAL, "--signal", "close", "--json", *(x for pair in files.items() for x in pair)
    )
    found, expected = json.loads(ran.out), ft.trade(market, [SIGNAL[1], "close"])
    assert (found["sharpe"], found["verdict"], found["trials"]) == (pytest.approx(expected.sharpe), "no edge", 2)
    assert {"sharpe", "max_drawdown", "turnover", "break_even_bps"} <= found["one_bar_later"].keys()
    assert np.allclose(pd.read_csv(files["-o"])["strategy"], expected.returns)
    assert np.allclose(pd.read_csv(files["--positions"])["units"], expected.positions["units"])
    assert np.allclose(pd.read_csv(files["--trades"])["pnl"], expected.trades["pnl"])


def test_a_pipe_gets_returns_and_the_verdict_goes_to_standard_error(cli, market_file):
    ran = cli("trade", market_file, *SIGNAL)
    assert list(pd.read_csv(io.StringIO(ran.out))) == ["time", "strategy", "buy_and_hold", "one_bar_later", "equity"]
    assert "Sharpe ratio" in ran.err


def test_a_terminal_gets_the_figures(cli, market_file, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli("trade", market_file, *SIGNAL).out
    assert all(words in shown for words in ("buy and hold", "break-even", "Deflated"))


def test_a_market_that_closes_later_gives_no_edge(cli, tmp_path):
    """The late market's close holds news that the early one prices the next day, as with WTI and Brent."""
    path = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 4000).cumsum())
    days = pd.bdate_range("2010-01-04", periods=2000)
    early, late = pd.Series(path[::2], days), pd.Series(path[1::2], days)
    for name, close in (("early", early), ("late", late)):
        close.rename("close").rename_axis("date").to_csv(tmp_path / f"{name}.csv")
    false = np.sign(late.diff()) * early.pct_change().shift(-1)
    assert false.mean() / false.std() * np.sqrt(252) > 2
    options = "--with", f"b={tmp_path / 'late.csv'}", "--signal", "b.close - lag(b.close, 1)", "--cost-bps", 0
    assert json.loads(cli("trade", tmp_path / "early.csv", *options, "--json").out)["verdict"] == "no edge"


def test_a_formula_on_a_small_file_loads_neither_jax_nor_numba(tmp_path):
    ft.simulate_market(300).to_csv(market_file := tmp_path / "one.csv", index=False)
    code = "import sys, foretape.cli.app as a; exit(a.run(sys.argv[1:]) or {'jax', 'numba'} & {*sys.modules} or 0)"
    subprocess.run([sys.executable, "-c", code, "trade", market_file, *SIGNAL, "--json"], check=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--signal", "sma(close, 5000)"], ["no value on any bar"]),
        (["--signal", "weekday()"], ["outputs", "needs one"]),
        (["--signal", "wavnet"], ["Did you mean wavenet"]),
        (["--signal", "gone.foretape"], ["no such model file"]),
        ([*SIGNAL, "--cost-bps", "-1"], ["--cost-bps"]),
        ([*SIGNAL, "--cost-bps", "nan"], ["--cost-bps"]),
        ([*SIGNAL, "--risk", "10"], ["0.1 for 10%"]),
        ([*SIGNAL, "--fill", "now"], ["open or close"]),
        ([*SIGNAL, "--start", "2030-01-01"], ["2030-01-01", "Start earlier"]),
        ([*SIGNAL, "--refit", "50"], ["--refit"]),
        ([*SIGNAL, "-f", "x = close"], ["-f", "model"]),
        ([*SIGNAL, "--model", "wavnet"], ["Did you mean wavenet"]),
        ([*SIGNAL, "-o", "a.csv", "--trades", "a.csv"], ["its own"]),
        (["--signal", "classifier", "-f", "trend.p_up"], ["foretape columns"]),
    ],
)
def test_bad_requests_are_refused(cli, market_file, options, words):
    cli("trade", market_file, *options).refused(*words)
