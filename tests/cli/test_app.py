import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from foretape.cli import app, commands
from foretape.cli.catalogue import command_names
from foretape.cli.options.sources import Source
from foretape.cli.render import help as helping


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", command_names())
def test_help_has_an_example_and_fits(name, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli(name, "--help").out.splitlines()
    assert any(line.startswith("Example: ") and f"foretape {name}" in line for line in lines)
    assert all(len(line) <= 80 and "<list" not in line for line in lines if not line.startswith("Example: "))


def test_every_command_is_listed():
    assert sorted(command_names()) == [module.name for module in pkgutil.iter_modules(commands.__path__)]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from foretape.cli import app; app.run(['--help']); app.run(['report', '-h']); print(*sys.modules)"
    )
    assert not {"numpy", "rich", "pandas"} & set(python("-c", script).split())


def test_the_command_reference_is_current():
    """If not: python -m foretape.cli.app > docs/commands.md"""
    written = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    assert written == helping.reference(list(map(app.command_named, command_names())))


@pytest.mark.parametrize(("typed", "offered"), [("foretape fo", "forecast"), ("foretape forecast --hor", "--horizon")])
def test_the_shell_completes_commands_and_options(typed, offered):
    variables = {"COMP_WORDS": typed, "COMP_CWORD": str(len(typed.split()) - 1), "_FORETAPE_COMPLETE": "complete_bash"}
    assert python("-m", "foretape", **variables).split() == [offered]


def test_an_unknown_command_gets_a_way_out(cli):
    cli("forcast").refused("Did you mean forecast?")
    cli("prices.csv").refused("foretape report prices.csv")


@pytest.mark.parametrize(("error", "said"), [(MemoryError(), "out of memory"), (OSError(5, "I/O error"), "I/O error")])
def test_a_failure_of_the_machine_is_one_line(error, said, cli, monkeypatch):
    def fail(_):
        raise error

    monkeypatch.setattr(Source, "read", fail)
    ran = cli("forecast", "x.csv")
    assert (ran.code, ran.err.count("\n")) == (1, 1) and said in ran.err


def test_the_command_line_beats_a_commands_table_which_beats_the_top(cli, market_file, tmp_path):
    (config := tmp_path / "a.toml").write_text(
        f"files = '{market_file}'\nmodel = 'naive'\nhorizon = 9\nquantiles = [0.25, 0.5]\ncost_bps = 2\n"
        "[forecast]\nhorizon = 2\n[backtest]\nstart = 2011-06-01\njson = true\n"
    )
    lines = cli("forecast", "--config", config).out.splitlines()
    assert lines[0].endswith("q25,q50") and len(lines) == 1 + 2 * 2
    assert len(cli("forecast", "--horizon", "1", "--config", config).out.splitlines()) == 1 + 2
    tested = cli("backtest", "--config", config).out
    assert '"start": "2011-06-01"' in tested and '"horizon": 9' in tested


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("horizn = 3", "Did you mean horizon?"),
        ("[forecast]\ncost-bps = 3", "[forecast] has no option 'cost-bps'"),
        ("[trade]\nsignl = 'x'", "Did you mean signal?"),
        ("[forcast]\nhorizon = 3", "Did you mean forecast?"),
        ("horizon = 2.5", "--horizon"),
        ("horizon = true", "not true or false"),
        ("append = 'no'", "true or false"),
        ("horizon = ", "not valid TOML"),
    ],
)
def test_a_bad_toml_file_is_refused(text, said, cli, market_file, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    cli("forecast", market_file, "--config", tmp_path / "a.toml").refused(said)


def test_a_missing_toml_file_is_refused(cli, market_file):
    cli("forecast", market_file, "--config", "none.toml").refused("none.toml")
