import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.appending import append_table
from foretape.io.writing import write_table

READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"symbol": str}, keep_default_na=False),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "parquet": pd.read_parquet,
}


def results(times, symbols=("NA", "007", 'a,"b"', "=1+1"), value=1.5):
    index = pd.MultiIndex.from_product([symbols, times, [20, 60]], names=["symbol", "time", "window"])
    return index.to_frame(index=False).assign(p_up=value)


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("options", [{}, {"freq": "12h"}, {"freq": "h", "tz": "America/New_York"}, {"freq": "500ms"}])
def test_only_new_keys_are_added_and_old_rows_stand(tmp_path, suffix, options):
    times, path = pd.date_range("2020-11-01", periods=4, **options), tmp_path / f"out.{suffix}"
    assert append_table(results(times[:0]), path) == 0
    assert append_table(results(times[:1]), path) == 8
    assert append_table(results(times, value=2.5), path) == 24
    before = path.read_bytes()
    assert append_table(results(times[2:3], value=3.5), path) == 0
    assert path.read_bytes() == before
    assert READERS[suffix](path)["p_up"].tolist() == [1.5] * 8 + [2.5] * 24


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("out.csv", "symbol,time,rsi\nA,2020-01-01,3\n", "has the columns symbol, time, rsi"),
        ("out.csv", "symbol,time,window,p_up\nA,1/2/2020,20,3\n", "no longer in ISO form"),
        ("out.json", '{"a": 1}', "cannot be read"),
        ("out.json", "[{", "cannot be read"),
        ("out.parquet", "text", "cannot be read"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(ft.InputError, match=words):
        append_table(results(pd.date_range("2020-01-01", periods=2)), tmp_path / name)
    assert (tmp_path / name).read_text() == content


def test_an_episode_that_has_grown_is_not_added_again(tmp_path):
    days = pd.date_range("2020-01-01", periods=3)
    episodes = pd.DataFrame({"symbol": "A", "start": days[[0, 2]], "end": days[1:], "bars": [2, 1], "score": 5.5})
    assert append_table(episodes[:1].assign(end=days[0], bars=1), tmp_path / "out.csv") == 1
    assert append_table(episodes, tmp_path / "out.csv") == 1


def test_a_file_without_a_last_line_end_is_continued_on_a_new_line(tmp_path):
    (tmp_path / "out.csv").write_text("symbol,time,window,p_up\nA,2020-01-01,20,3")
    append_table(results(pd.date_range("2020-01-01", periods=1), ["A"]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["A,2020-01-01,20,3", "A,2020-01-01,60,1.5"]


@pytest.mark.parametrize("rows", [1, 300])
def test_json_keeps_every_digit_of_tiny_numbers(tmp_path, rows):
    table = pd.DataFrame({"a%s": 1.2345678901234567e-9, "b": np.inf, "c": np.nan, "d": True, "e": None}, range(rows))
    write_table(table, tmp_path / "out.json")
    expected = {"a%s": 1.2345678901234567e-9, "b": None, "c": None, "d": True, "e": None}
    assert json.loads((tmp_path / "out.json").read_text()) == [expected] * rows


def test_a_nightly_forecast_adds_each_origin_once(cli, market, tmp_path):
    out, days = tmp_path / "log.csv", market["time"].unique()
    for day in days[[-2, -1, -1]]:
        market[market["time"] <= day].to_csv(tmp_path / "bars.csv", index=False)
        ran = cli("forecast", tmp_path / "bars.csv", "--model", "naive", "--horizon", 3, "-o", out, "--append")
    assert "Added 0 rows" in ran.err
    assert pd.read_csv(out).groupby("origin").size().tolist() == [6, 6]
    cli("forecast", tmp_path / "bars.csv", "--append").refused("--append", "-o")


APPENDER = """
import sys, pandas as pd
from foretape.io.appending import append_table
print(flush=True), sys.stdin.readline()
for time in range(25):
    append_table(pd.DataFrame({"symbol": [sys.argv[2], "both"], "time": time, "x": 1.0}), sys.argv[1])
"""


def test_two_appends_at_once_lose_and_double_nothing(tmp_path):
    command, pipes = [sys.executable, "-c", APPENDER, tmp_path / "out.csv"], {"stdin": -1, "stdout": -1}
    with subprocess.Popen([*command, "a"], **pipes) as first, subprocess.Popen([*command, "b"], **pipes) as second:
        first.stdout.readline(), second.stdout.readline()
        first.stdin.close(), second.stdin.close()
    assert pd.read_csv(tmp_path / "out.csv")["symbol"].value_counts().to_dict() == {"a": 25, "b": 25, "both": 25}


@pytest.mark.parametrize("suffix", READERS)
def test_a_table_in_blocks_is_written_as_the_whole_is(tmp_path, suffix):
    table = results(pd.date_range("2020-01-01", periods=3, freq="12h"), ["A"])
    write_table(table, tmp_path / f"whole.{suffix}")
    write_table(iter([table[:0], table[:4], table[4:]]), tmp_path / f"blocks.{suffix}")
    pd.testing.assert_frame_equal(*(READERS[suffix](tmp_path / f"{name}.{suffix}") for name in ("whole", "blocks")))
