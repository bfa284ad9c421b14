"""No output replaces an input."""

import os
import sys
from pathlib import Path

import pytest

import foretape as ft
from foretape.cli import app
from foretape.cli.catalogue import command_names
from foretape.cli.render.help import long_name, placeholder

FEATURES = ["features", "-f", "close"]
READ = {"--events", "--schedule", "--with", "--import", "--config", "--load", "--follow", "--learn"}
WRITTEN = [
    (name, long_name(option))
    for name in command_names()
    for option in app.command_named(name).params
    if option.param_type_name == "option" and placeholder(option) == "FILE" and long_name(option) not in READ
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("data/deep").mkdir(parents=True)
    for name in ("bars.csv", "x.csv", "data/deep/a.csv"):
        ft.simulate_market(60).to_csv(name, index=False)


def assert_refused(cli, *words):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    cli(*words).refused("Cannot write", "name the same file")
    assert contents() == before


@pytest.mark.parametrize(("command", "option"), WRITTEN)
def test_every_output_of_every_command_is_refused_before_anything_is_read(command, option, cli):
    name = {"report": "bad.html", "watch": "bad.jsonl"}.get(command, "bad.csv")
    Path(name).write_text("no bars")
    required = [each for each in app.command_named(command).params if each.required and each.opts[0][0] == "-"]
    required = [each for each in required if option not in each.opts]
    assert_refused(
        cli, command, name, option, f"./{name}", *(word for each in required for word in (each.opts[0], "x"))
    )


def test_any_link_or_spelling_of_the_path(cli):
    Path("soft.csv").symlink_to("bars.csv")
    Path("here").symlink_to(".")
    os.link("bars.csv", "hard.csv")
    for spelling in ("soft.csv", "hard.csv", "here/bars.csv", "data/../bars.csv", Path("bars.csv").resolve()):
        assert_refused(cli, *FEATURES, "bars.csv", "-o", spelling)
        assert_refused(cli, *FEATURES, spelling, "-o", "bars.csv")


@pytest.mark.parametrize(
    "words",
    [
        *(["forecast", "bars.csv", option, "x.csv"] for option in ("--events", "--schedule", "--import", "--load")),
        *(["forecast", "bars.csv", "--with", text] for text in ("x.csv", "oil=x.csv", "oil=~/x.csv")),
        ["trend", "bars.csv", "--learn", "up=."],
        ["trade", "bars.csv", "--signal", "x.csv"],
        ["columns", "bars.csv", "--model", "mine=x.csv"],
    ],
    ids=" ".join,
)
def test_every_kind_of_input(words, cli):
    assert_refused(cli, *words, "-o", "x.csv")


def test_a_file_in_a_folder_the_config_and_what_it_names_and_standard_input(cli, monkeypatch):
    assert_refused(cli, *FEATURES, "data", "-o", "data/deep/a.csv")
    Path("job.toml").write_text('files = ["bars.csv"]')
    assert_refused(cli, *FEATURES, "--config", "job.toml", "--save", "job.toml")
    assert_refused(cli, *FEATURES, "--config", "job.toml", "--save", "bars.csv")
    with Path("bars.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert_refused(cli, *FEATURES, "-", "-o", "bars.csv")


def test_two_outputs_cannot_share_a_file(cli):
    assert_refused(cli, "trade", "bars.csv", "--signal", "close", "--positions", "new.csv", "--trades", "new.csv")
    assert_refused(cli, "check", "bars.csv", "-o", "new.csv", "--faults", "data/../new.csv")
    assert_refused(cli, "check", "bars.csv", "-o", "x.csv", "--append", "--faults", "x.csv")


def test_what_is_no_clash(cli):
    for _ in range(2):  # the second time, the files exist
        assert cli(*FEATURES, "bars.csv", "--with", "own=bars.csv", "-o", "x.csv", "--save", "close").code == 0
        assert cli(*FEATURES, "data", "--save", "data/f.foretape").code == 0
    assert cli("features", "bars.csv", "--load", "close", "--save", "close").code == 0
    assert cli(*FEATURES, "x.csv", "-o", "x.csv", "--append").err == "Added 0 rows to x.csv\n"
    assert cli(*FEATURES, "bars.csv", "--save", os.devnull, "--config", os.devnull).code == 0
