import io
import os
import subprocess
import sys

import pandas as pd

import foretape as ft


def table(ran):
    assert ran.code == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out))


def test_the_command_gives_what_python_gives(cli, market, market_file):
    formulas = ["rsi(close, 14)", "x = zscore(volume, 60)"]
    found = table(cli("features", market_file, "-f", formulas[0], "-f", formulas[1], "--set", "default"))
    expected = ft.compute(market, [*ft.feature_set("default"), *formulas])
    pd.testing.assert_frame_equal(found.drop(columns="time"), expected.drop(columns="time"))


def test_batches_of_symbols_change_nothing(cli, market_file, monkeypatch):
    for formula in ("rsi(14)", "cross_rank(close)"):
        expected = cli("features", market_file, "-f", formula).out
        with monkeypatch.context() as patch:
            patch.setattr("foretape.cli.batching.BATCH_CELLS", 100)
            assert cli("features", market_file, "-f", formula).out == expected != ""


def test_save_and_load(cli, market_file, tmp_path):
    saved = tmp_path / "f.foretape"
    first = cli("features", market_file, "-f", "m = macd(close)", "--save", saved)
    assert cli("features", market_file, "--load", saved).out == first.out != ""
    cli("features", market_file, "--load", saved, "-f", "close").refused("cannot change saved features")


def test_a_user_s_function_is_imported(cli, market, market_file, tmp_path):
    (tmp_path / "mine.py").write_text("import foretape as ft\nft.register(lambda x: 2 * x, name='twice')")
    found = table(cli("features", market_file, "--import", tmp_path / "mine.py", "-f", "x = twice(close)"))
    pd.testing.assert_series_equal(found["x"], 2 * market["close"], check_names=False)


def test_list_needs_no_file(cli):
    functions = table(cli("features", "--list")).set_index("name")
    assert functions.loc["rsi", ["call", "outputs"]].tolist() == ["rsi(x=close, timeperiod=14)", "avg_gain avg_loss rs"]
    assert {"kalman", "cdldoji", "cross_rank"} < set(functions.index)
    assert table(cli("features", "--list", "-f", "x = sma(9)")).iloc[0].tolist() == ["x", "sma(9)", "price", 8, 8]


def test_refusals(cli, market_file):
    cli("features", market_file).refused("-f", "--set")
    cli("features", "-f", "close").refused("Name a file")
    cli("features", market_file, "--set", "rugiero").refused("Did you mean ruggiero?")
    cli("features", "absent.csv", "-f", "rsii(close)").refused("Did you mean rsi?")


def test_a_terminal_gets_a_wide_table_on_its_side(cli, market_file, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    shown = cli("features", market_file, "--set", "ruggiero").out
    assert all(word in shown for word in ("latest for SIM1", "macd_signal", "diff_5_log", "cycle_prediction"))


def test_it_never_imports_jax_and_a_second_run_compiles_nothing(market_file, tmp_path):
    program = """if True:
        import sys
        from foretape.cli.app import run
        assert run(["features", sys.argv[1], "--set", "default", "-o", sys.argv[2]]) == 0
        assert "numba" not in sys.modules
        from numba.core import event
        with event.install_recorder("numba:compile") as compiled:
            assert run(["features", sys.argv[1], "--set", "ruggiero", "-o", sys.argv[2]]) == 0
        assert "jax" not in sys.modules
        print(len(compiled.buffer))
    """
    command = [sys.executable, "-c", program, market_file, tmp_path / "out.parquet"]
    runs = [subprocess.run(command, capture_output=True, text=True, env=os.environ) for _ in range(2)]
    assert runs[1].stdout.strip() == "0", runs[1].stderr
