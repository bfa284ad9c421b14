import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.cli.render.tables import show_table
from foretape.cli.render.terminal import show_text


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def shown(capfd, table):
    show_table(table)
    lines = capfd.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    return lines


@pytest.mark.parametrize("level", [1e-10, 1e-4, 0.01, 1, 1000, 3e5, 1e14])
@pytest.mark.parametrize("minutes", [False, True])
def test_nine_deciles_fit_on_a_line_and_stay_apart(level, minutes, capfd):
    bars = ft.simulate_market(100)[["symbol", "time", "close"]]
    if minutes:
        bars = bars.assign(time=pd.date_range("2020-01-06", periods=100, freq="min"), close=100 + bars["close"] / 10)
    table = ft.Naive(horizon=3).fit(bars).forecast(bars)
    table.iloc[:, 5:] *= level
    lines = shown(capfd, table)
    assert len(lines) == 6 and lines[1].split()[-9:] == list(table.columns[5:])
    values = np.array(lines[2].split()[-9:], float)
    assert (np.diff(values) > 0).all()
    scale = 10 ** np.round(np.log10(table["q50"][0] / values[4]))
    np.testing.assert_allclose(values * scale, table.iloc[0, 5:].astype(float), rtol=2e-3)


def test_many_symbols_get_a_line_each(capfd):
    bars = ft.simulate_market(100, 6)
    lines = shown(capfd, ft.Naive(target="volume").fit(bars).forecast(bars))
    assert lines[0] == "volume, 10 bars ahead: 2010-06-04"
    assert [len(line.split()) for line in lines[1:8]] == [10] * 7
    behind = bars[:-1]
    lines = shown(capfd, ft.Naive(target="volume").fit(behind).forecast(behind))
    assert [line.split()[1] for line in lines[6:8]] == ["2010-06-04", "2010-06-03"]


def test_a_what_if_stands_side_by_side(capfd):
    bars = ft.simulate_market(100)
    table = ft.Naive(horizon=2).fit(bars).forecast(bars)
    lines = shown(capfd, table.join((table.iloc[:, 5:] + 1).add_prefix("with_")).assign(effect=1.0))
    assert lines[1].split()[2:] == ["q10", "q50", "q90", "with_q10", "with_q50", "with_q90", "effect"]


def test_a_wide_table_is_split_and_loses_no_number(capfd):
    table = pd.DataFrame({"symbol": ["A", "B"], **{f"column_{at}": [at + 0.25, 1.5] for at in range(100, 120)}})
    rows = [line.split()[1:] for line in shown(capfd, table) if line.startswith("A ")]
    assert len(rows) > 1 and [float(cell) for row in rows for cell in row] == table.iloc[0, 1:].tolist()


def test_users_text_stays_text(capfd):
    names = ["[red]x[/red]", "<script>", ":smile:", "a\x1b[2Jb"]
    show_table(pd.DataFrame({"[bold]": names}), "[blue]")
    show_text("[red] \x1b]0;title\x07")
    out = capfd.readouterr().out
    assert all(name in out for name in [*names[:3], "[bold]", "[blue]", r"a\x1b[2Jb", r"[red] \x1b]0;title\x07"])
    assert not re.search("[\x1b\x07]", out)


def test_a_symbol_is_no_formula_in_a_spreadsheet(cli, tmp_path):
    ft.simulate_market(40).assign(symbol="=cmd()").to_csv(tmp_path / "x.csv", index=False)
    assert cli("features", tmp_path / "x.csv", "-f", "close").out.splitlines()[1].startswith("'=cmd(),")
