"""Every example in the manual runs, and every link in it leads somewhere."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretape as ft

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
