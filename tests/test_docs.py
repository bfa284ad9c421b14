"""The manual's examples run, its links lead somewhere, and its generated reference is current."""

import io
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.cli.app import command_named
from tools.manual.api import api_page
from tools.manual.outputs import commands_shown, parts_of, with_outputs
from tools.manual.pages import DOCS, PAGES, ROOT

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    for language, code in BLOCK.findall(page.read_text()):
        lines = code.replace("\\\n", " ").splitlines()
        if language == "python":
            yield language, code
        else:
            yield from ((language, line) for line in lines if line.startswith("foretape "))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    bars = ft.simulate_market(700, 5)
    Path("prices").mkdir()
    for symbol, rows in bars.groupby("symbol"):
        rows.drop(columns="symbol").to_csv(f"prices/{symbol}.csv", index=False)
    ft.simulate_market(700, seed=1).drop(columns="symbol").to_csv("prices.csv", index=False)
    ft.simulate_market(700, seed=2)[["time", "close"]].rename(columns={"time": "date"}).to_csv("oil.csv", index=False)
    days = pd.bdate_range("2010-01-04", periods=800)
    reports = [(days[row], f"SIM{number}") for number in range(5) for row in np.arange(20 + 7 * number, 800, 63)]
    pd.DataFrame(reports, columns=["date", "symbol"]).assign(event="earnings").to_csv("earnings.csv", index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
@pytest.mark.usefixtures("folder")
def test_examples_run(page, cli, monkeypatch):
    namespace = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        words = shlex.split(code, comments=True)
        assert not {"|", ">", "<", "&&"} & set(words), f"put shell plumbing in a console block: {code}"
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
        ran = cli(*words[1:])
        assert ran.code == 0, f"{code}\n{ran.err}"


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for name, anchor in set(re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_and_the_site_list_every_page():
    groups = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]
    on_site = [name for group in groups for names in group.values() for name in names]
    assert sorted(on_site) == [page.name for page in PAGES[1:]], "List each page in zensical.toml"
    assert [name for name in on_site if f"docs/{name}" not in PAGES[0].read_text()] == []


def test_the_python_reference_is_current():
    assert (DOCS / "api.md").read_text("utf-8") == api_page(), "Run: python -m tools.manual docs/api.md"


def test_commands_with_shown_output_still_parse():
    """Running them all takes a minute, which is left to `make docs-outputs`."""
    commands = [command for page in PAGES for command in commands_shown(page.read_text("utf-8"))]
    assert commands
    for (name, *arguments), _ in map(parts_of, commands):
        command_named(name).make_context(name, arguments)


@pytest.mark.usefixtures("folder")
def test_shown_output_is_replaced_by_what_the_command_prints():
    block = "<!-- output: first 1, last 1 -->\n```console\n$ foretape check prices/\nout of date\n```\n"
    _, gap, last = with_outputs(block).splitlines()[3:-1]
    assert gap == "..."
    assert last.startswith("3,500 bars of 5 symbols")
