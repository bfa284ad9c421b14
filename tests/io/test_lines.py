"""Live lines: read as the history's file was, and alike however many arrive together."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.cli.options.sources import Source
from foretape.data.clock import Clock
from foretape.io.readers.lines import LineReader
from foretape.io.writing import json_lines


@pytest.fixture
def reader(tmp_path):
    def make(history, **options):
        (path := tmp_path / "x.csv").write_text(history)
        return Source(files=[path], **options).read_live()

    return make


def outcome(lines, texts):
    found = [[str(each)] if isinstance(each, ft.InputError) else each for each in lines.parse(texts)]
    return [bar for each in found for bar in each]


def test_lines_follow_the_history(reader):
    panel, lines = reader("Datum;Schluss;Volumen\n13.01.2024;1.200,5;10\n14.01.2024;1.201,5;20")
    day = panel.clock.instant("2024-02-01")
    assert outcome(lines, ["01.02.2024;1.300;30\r\n"]) == [("x", day, {"close": 1300, "volume": 30})]
    assert outcome(lines, ["", "# remark", "symbol;volume;time;close"]) == []
    assert outcome(lines, ["007;5;2024-02-01;2,5"]) == [("007", day, {"close": 2.5, "volume": 5})]
    for bad, problem in (("A;5", "2 cells"), ("A;5;soon;2", "not a date"), ("A;5;2024-02-01;x", "not a number")):
        assert problem in outcome(lines, [bad])[0]


LONG = "symbol,time,close,volume,split\nA,2024-01-02,1,5,0\nB,2024-01-02,2,6,0\nA,2024-01-03,1,5,0\n"
FEEDS = {
    "odd lines": (
        LONG,
        {},
        "A,2024-01-04,1,5,0 a,2024-01-05,2,5,0 B,2024-01-05,,0,0 B,2024-01-08,3,,1 B,2024-13-09,3,1,0"
        " B,2024-01-10,x,1,0 A,2024-01-11,$4,2K,0 A,2024-01-12"
        " time,symbol,close 2024-01-15,A,5 2024-01-16,B,6 2024-01-17,A,7",
    ),
    "dates in no known order": (LONG, {}, "A,13/01/2024,1,5,0 A,01/02/2024,1,5,0 A,02/14/2024,1,5,0"),
    "wide": ("time,AAA,BBB\n2024-01-02,1,2\n2024-01-03,1,2\n", {}, "2024-01-04,1,2 2024-01-05,,3 2024-01-08,4,5"),
    "the hour that repeats": (
        "time,close\n2023-11-04T10:00,1\n2023-11-04T10:30,2\n",
        {"tz": "America/New_York"},
        "2023-11-05T01:00,1 2023-11-05T01:30,2 2023-11-05T01:30,2 2023-11-05T02:00,3",
    ),
}


@pytest.mark.parametrize("name", FEEDS)
def test_a_line_is_read_alike_whatever_arrives_with_it(reader, name):
    history, options, feed = FEEDS[name]
    alone, together = (reader(history, **options)[1] for _ in range(2))
    expected = [bar for line in feed.split() for bar in outcome(alone, [line])]
    assert any(not isinstance(bar, str) for bar in expected)
    np.testing.assert_equal(outcome(together, feed.split()), expected)


def test_a_backlog_is_read_as_a_few_tables_although_a_line_is_bad(reader, monkeypatch):
    _, lines = reader(LONG)
    texts = [f"A,{day.date()},{number},5,0" for number, day in enumerate(pd.date_range("2024-02-01", periods=1000))]
    texts[500] = "A,2025-06-15,x,5,0"
    tables, read = [], LineReader._bars
    monkeypatch.setattr(LineReader, "_bars", lambda self, part: tables.append(part) or read(self, part))
    found = outcome(lines, texts)
    assert "row 501: close is 'x'" in found.pop(500)
    assert [bar.values["close"] for bar in found] == [*range(500), *range(501, 1000)]
    assert len(tables) < 40


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("gap", ["1D", "7h", "250ms"])
def test_many_json_lines_say_what_few_do(zone, gap):
    times = pd.Series(pd.date_range("2023-10-01", periods=300, freq=gap, tz=zone, unit="us"))
    table = pd.DataFrame({"time": times.mask(times.index == 7), "5%": np.tile([0.1, np.nan, np.inf], 100)})
    table = table.assign(word=['a"é', None, ""] * 100, alarm=table.index > 5, never=times.mask(times.notna()))
    clock = Clock.read(times)[0]
    assert json_lines(table, clock) == json_lines(table[:150], clock) + json_lines(table[150:], clock)
