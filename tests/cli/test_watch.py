import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.reading import as_panel
from foretape.live.bars import Bar
from foretape.live.feeds import followed, lines_of
from foretape.live.resampling import LiveResampler

BARS = ft.simulate_market(330, 2).sort_values("time", kind="stable")
HISTORY, LATER = BARS[:600], BARS[600:]
START = LATER["time"].iloc[0]
HEADER, *LINES = LATER.to_csv(index=False).splitlines(keepends=True)
EVENTS = pd.DataFrame({"date": BARS["time"][10::34], "event": "shock"})
FORMULAS = ["x = ema(close, 10)", "y = sum(volume, 5)"]
OPTIONS = [word for formula in FORMULAS for word in ("-f", formula)]


@pytest.fixture
def history(tmp_path):
    HISTORY.to_csv(tmp_path / "history.csv", index=False)
    return tmp_path / "history.csv"


@pytest.fixture
def watch(cli, history, tmp_path, monkeypatch):
    def run(lines, *options):
        (tmp_path / "input").write_bytes("".join(lines).encode(errors="surrogateescape"))
        with (tmp_path / "input").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            return cli("watch", history, *options)

    return run


def launch(*arguments):
    command = [sys.executable, "-m", "foretape", "watch", *map(str, arguments)]
    return subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True, bufsize=1)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_batch(text, expected, since=START):
    when = "origin" if "origin" in expected else "time"
    expected = expected[expected[when] >= since].sort_values([when, "symbol"], kind="stable", ignore_index=True)
    found = pd.DataFrame(map(json.loads, text.splitlines())).sort_values([when, "symbol"], kind="stable")
    assert list(found) == list(expected)
    assert len(found) == len(expected) > 0
    for name, column in expected.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(found[name].astype(float), column, rtol=1e-4, atol=1e-5)
        else:
            assert found[name].tolist() == (column.astype(str) if column.dtype.kind == "M" else column).tolist()


@pytest.mark.parametrize("kind", ["Linear", "ZScore", "Trend", "Features"])
def test_each_kind_of_model_gives_its_batch_table(kind, watch, tmp_path):
    model = ft.Features(FORMULAS) if kind == "Features" else getattr(ft, kind)().fit(HISTORY)
    model.save(tmp_path / "model")
    ran = watch([HEADER, *LINES], "--load", tmp_path / "model")
    assert (ran.code, ran.err) == (0, "")
    assert_batch(ran.out, model.predict(BARS))


def test_bad_lines_are_reported_and_change_nothing(watch):
    cells = LINES[3].split(",")
    bad = [
        "what is this\n",
        "\udcff\udcfe\x00\x1b[2J,1\n",
        ",".join(cells[:4]) + "\n",
        ",".join([cells[0], "2011-13-45", *cells[2:]]),
        ",".join([cells[0], "2111-01-05", *cells[2:]]),
        ",".join([*cells[:5], "1.5", cells[6]]),
        ",".join(["ELSE", *cells[1:]]),
        LINES[0],
        "9" * 3_000_000 + "\n",
    ]
    quiet = ["\n", HEADER, LINES[3], *HISTORY[-5:].to_csv(index=False, header=False).splitlines(keepends=True)]
    ran = watch([*LINES[:4], *bad, *quiet, *LINES[4:-1], LINES[-1].rstrip()], *OPTIONS)
    assert (ran.code, ran.err.count("Ignored"), "\x1b" in ran.err) == (0, len(bad), False), ran.err
    assert_batch(ran.out, ft.compute(BARS, FORMULAS))


def test_since_gives_the_historys_own_rows_and_expect_admits_a_listing(watch):
    listing = LATER[LATER["symbol"] == "SIM0"].assign(symbol="NEW")
    lines = pd.concat([LATER, listing]).sort_values("time", kind="stable").to_csv(index=False)
    ran = watch(lines, *OPTIONS, "--since", "2010-12-01", "--expect", "NEW")
    assert_batch(ran.out, ft.compute(pd.concat([BARS, listing]), FORMULAS), "2010-12-01")


def test_with_columns_are_joined_as_in_batch(watch, tmp_path):
    oil = ft.simulate_market(330, seed=5)[["time", "close"]].drop(index=[303, 310, 311])
    oil.to_csv(tmp_path / "oil.csv", index=False)
    ran = watch(LINES, "-f", "x = ema(oil.close, 3)", "--with", f"oil={tmp_path / 'oil.csv'}")
    assert_batch(ran.out, ft.compute(ft.join(BARS, {"oil": oil}), "x = ema(oil.close, 3)"))


@pytest.mark.parametrize("history_grows", [False, True])
@pytest.mark.parametrize("share", [0.0001, 0.33, 0.5, 1])
def test_a_journal_cut_at_any_byte_is_completed(share, history_grows, watch, history, tmp_path):
    ft.Naive(horizon=3).fit(HISTORY).save(tmp_path / "model")
    options = "--load", tmp_path / "model", "-o", (out := tmp_path / "out.jsonl"), "--since", START.date()
    watch(LINES, *options)
    whole = out.read_text()
    out.write_text(whole[: int(share * len(whole))])
    if history_grows:
        BARS[:-9].to_csv(history, index=False)
    assert watch(LINES[-12:] if history_grows else LINES, *options) == (0, "", "")
    assert out.read_text() == whole


def test_a_restart_that_misses_bars_says_so(watch, tmp_path):
    watch(LINES[:10], *OPTIONS, "-o", tmp_path / "out.jsonl")
    assert "neither the history nor the feed" in watch(LINES[10:], *OPTIONS, "-o", tmp_path / "out.jsonl").err


def test_refusals(watch, tmp_path):
    watch([]).refused("--load")
    watch([], *OPTIONS, "--alarms").refused("--alarms")
    watch([], *OPTIONS, "-o", tmp_path / "out.csv").refused(".jsonl")
    watch([], *OPTIONS, "--follow", tmp_path / "none.csv").refused("no such file")
    (out := tmp_path / "out.jsonl").write_text("my notes")
    watch([], *OPTIONS, "-o", out).refused("something other")
    assert out.read_text() == "my notes"
    out.write_text('{"symbol": "SIM0", "time": "2011-03-01", "z": 1}\n')
    watch([], *OPTIONS, "-o", out).refused("another kind of model")


def test_each_bar_is_answered_at_once_with_events_as_they_happen_until_ctrl_c(history, tmp_path):
    bars = BARS.assign(volume=BARS["volume"] * np.where((BARS["time"] - pd.offsets.BDay()).isin(EVENTS["date"]), 3, 1))
    bars[:600].to_csv(history, index=False)
    (past := EVENTS[EVENTS["date"] < START]).to_csv(events := tmp_path / "events.csv", index=False)
    (model := ft.Linear(target="volume", horizon=1).fit(bars[:600], events=past)).save(tmp_path / "model")
    expected = model.predict(bars, events=EVENTS)
    assert not model.predict(bars).equals(expected)
    with launch(history, "--load", tmp_path / "model", "--events", events) as process:
        answers = []
        for when, line in zip(LATER["time"], bars[600:].to_csv(index=False, header=False).splitlines(), strict=True):
            if when in set(EVENTS["date"]):
                EVENTS[EVENTS["date"] <= when].to_csv(events, index=False)
            process.stdin.write(line + "\n")
            answers.append(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "")
    assert_batch("".join(answers), expected)


def test_wait_gives_up_a_missing_symbol_and_a_closed_pipe_ends_it_quietly(history):
    with launch(history, "-f", "x = cross_rank(volume)", "--wait", 0.05) as process:
        process.stdin.write(LINES[0])
        assert json.loads(process.stdout.readline())["symbol"] == "SIM0"
        process.stdout.close()
        process.stdin.writelines(LINES[2:4])
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_following_the_history_itself_survives_kill_9(history, tmp_path, watch):
    out, text, cut = tmp_path / "out.jsonl", "".join(LINES), len("".join(LINES[:20])) - 4
    options = history, *OPTIONS, "--follow", history, "-o", out, "--since", START.date()
    for part, lines in ((text[:cut], 19), (text[cut:], len(LINES))):  # the first part ends inside a number
        with launch(*options) as process:
            until(out.exists)
            with history.open("a") as file:
                file.write(part)
            until(lambda lines=lines: out.read_text().count("\n") == lines)
            watch([], *OPTIONS, "-o", out).refused("Another process")
            process.kill()
    assert_batch(out.read_text(), ft.compute(BARS, FORMULAS))


def test_a_followed_file_may_be_rewritten_or_rotated(tmp_path):
    (path := tmp_path / "feed").write_text("a\nb\nhal")
    chunks = followed(path)
    assert next(chunks) == b"a\nb\n"
    path.unlink(), path.write_text("a\nb\nhalf\n")
    assert next(chunks) == b"half\n"
    path.write_text("c\n")
    assert next(chunks) == b"c\n"
    assert list(lines_of(iter([b"a\nb", b"c\n"]), None)) == [["a"], ["bc"]]


MINUTES = ft.simulate_market(400, 2).assign(
    time=np.tile(pd.date_range("2021-11-06 23:00", periods=400, freq="min", tz="America/New_York"), 2)
)  # across the autumn clock change
MINUTES = MINUTES.drop(index=[204, 230, 231, 232, 233, 234, 609]).sort_values("time", kind="stable")


@pytest.mark.parametrize("formula", ["x = ema(high - low, 3) + sum(volume, 2) + open", "x = cross_rank(volume)"])
@pytest.mark.parametrize(("length", "cut"), [("5min", 400), ("5min", 399), ("5min", 404), ("1h", 290)])
def test_a_feed_of_minutes_gives_the_batch_rows_of_longer_bars(length, cut, formula, watch, history, cli, tmp_path):
    options = "-f", formula, "--resample", length, "--tz", "America/New_York"
    MINUTES[:cut].to_csv(history, index=False)
    MINUTES[:-2].to_csv(tmp_path / "all.csv", index=False)
    cli("features", tmp_path / "all.csv", *options, "-o", tmp_path / "batch.json")
    batch = json.loads((tmp_path / "batch.json").read_text())
    lines = MINUTES[cut - 9 : -2].to_csv(index=False).splitlines(keepends=True)
    ran = watch([*lines[:60], lines[59], *lines[60:]], *options, "--since", "2021-01-01")
    assert ran.err.count("\n") == 1 and "has no result yet" in ran.err
    live = sorted(map(json.loads, ran.out.splitlines()), key=lambda row: row["symbol"])
    assert live == [row | {"x": pytest.approx(row["x"])} for row in batch]


def test_a_longer_bar_is_given_at_its_last_minute_and_never_from_a_part():
    def minute(at):
        return Bar("series", int(pd.Timestamp(f"2021-03-01 10:{at:02}").timestamp() * 1e6), (float(at),))

    for freq in ("min", "5min"):  # a history of the longer bars does not show how fine the feed is
        times = pd.date_range("2021-03-01 09:00", "2021-03-01 09:59", freq=freq)
        resampler = LiveResampler(as_panel(pd.DataFrame({"time": times, "close": 1.0})), "5min")
        given = [[bar for bar in resampler.update([minute(at)]) if bar.time >= minute(0).time] for at in range(5)]
        assert given == [[], [], [], [], [minute(0)._replace(values=(0, 4, 0, 4))]]


def test_ticks_become_bars_with_a_joined_series_and_a_late_tick_is_noted(watch, history, tmp_path):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2021-03-02 10:00") + pd.to_timedelta(rng.integers(1, 9000, 300).cumsum(), "ms")
    ticks = pd.DataFrame({"symbol": "A", "time": times, "close": rng.uniform(9, 11, 300), "volume": 1.0})
    oil = pd.DataFrame({"time": pd.date_range("2021-03-02 09:00", periods=99, freq="min"), "close": np.arange(99.0)})
    ticks[:150].to_csv(history, index=False), oil.to_csv(tmp_path / "oil.csv", index=False)
    formulas = ["x = high - low + volume", "y = oil.close"]
    options = "-f", formulas[0], "-f", formulas[1], "--resample", "1min", "--with", tmp_path / "oil.csv"
    lines = ticks[150:].to_csv(index=False, header=False).splitlines(keepends=True)
    late = f"B,{times[160]},10,1\n"
    ran = watch([*lines[:100], late, *lines[100:]], *options, "--since", "2021-01-01", "--expect", "B")
    batch = ft.compute(ft.join(ft.read(ticks, resample="1min"), {"oil": oil}), formulas)[:-1]
    np.testing.assert_allclose(pd.DataFrame(map(json.loads, ran.out.splitlines()))[["x", "y"]], batch[["x", "y"]])
    assert "its longer bar is over" in ran.err


def test_daily_bars_become_the_batchs_weeks(watch):
    ran = watch(LINES, *OPTIONS, "--resample", "1w", "--since", "2010-01-01")
    weeks = ft.compute(ft.read(BARS, resample="1w"), FORMULAS)
    assert_batch(ran.out, weeks[weeks["time"] < weeks["time"].max()], "2010-01-01")


def ticks_of_equal_times(count=400):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-03-04 10:00") + pd.to_timedelta(np.sort(rng.integers(0, 100, count)), unit="s")
    columns = {"close": rng.integers(90, 99, count), "volume": rng.integers(1, 1000, count)}
    return pd.DataFrame({"symbol": rng.choice(["A", "B"], count), "time": times, **columns})


@pytest.mark.parametrize("rule", ["keep", "first", "last"])
@pytest.mark.parametrize("resample", [None, "10s"])
@pytest.mark.parametrize("resent", [0, 30, 201])
def test_repeats_are_settled_as_in_batch(rule, resample, resent, watch, history):
    ticks, formulas = ticks_of_equal_times(), ["x = sum(volume, 2)", "y = close"]
    assert ticks["time"][200] == ticks["time"][201]  # the history ends partway through a time
    ticks[:201].to_csv(history, index=False)
    options = "--repeats", rule, "-f", formulas[0], "-f", formulas[1], *(["--resample", resample] if resample else [])
    ran = watch(ticks[201 - resent :].to_csv(index=False, header=False), *options, "--since", "2024-01-01")
    batch = ft.compute(ft.read(ticks, repeats=rule, resample=resample), formulas)
    batch = batch[batch["time"] < batch["time"].max()] if resample else batch
    live = pd.DataFrame(map(json.loads, ran.out.splitlines())).sort_values("symbol", kind="stable")
    live = live.assign(time=pd.to_datetime(live["time"], format="ISO8601"))
    live = live[live["time"] <= batch["time"].max()]
    assert live["time"].tolist() == batch["time"].tolist()
    np.testing.assert_array_equal(live[["x", "y"]].astype(float), batch[["x", "y"]])
    assert resent == 30 or "Ignored" not in ran.err


def test_with_repeats_last_the_historys_last_bar_gets_a_row_only_if_it_is_replaced(watch, history):
    history.write_text("time,close\n2024-03-04,1\n2024-03-05,2\n")
    for lines, closes in (("2024-03-06,4\n", [4]), ("2024-03-05,2\n", []), ("2024-03-05,3\n2024-03-06,4\n", [3, 4])):
        ran = watch(lines, "--repeats", "last", "-f", "close")
        assert [json.loads(line)["close"] for line in ran.out.splitlines()] == closes


def test_a_late_tick_costs_no_other_and_a_grid_never_ends_a_bar_whose_time_may_repeat(watch, history):
    history.write_text("time,close,volume\n" + "".join(f"2024-03-04 10:00:0{second},9,1\n" for second in range(8)))
    lines = [
        f"2024-03-04 10:00:{second:02},9,{volume}\n" for second, volume in ((9, 10), (9, 10), (8, 7), (9, 100), (10, 1))
    ]
    ran = watch(lines, "--repeats", "keep", "--resample", "5s", "-f", "volume")
    assert json.loads(ran.out)["volume"] == 123
    assert "it is late" in ran.err


@pytest.mark.parametrize("has_begun", [False, True])
@pytest.mark.parametrize("rotation", ["rename", "delete", "copy"])
def test_no_line_written_just_before_a_rotation_is_lost(rotation, has_begun, tmp_path):
    (path := tmp_path / "feed.csv").write_text("a\n")
    (stale := tmp_path / "feed.csv.bak").write_text("a\nstale\n")
    os.utime(stale, (0, 0))
    chunks = followed(path, b"" if has_begun else b"a\n")
    assert not has_begun or next(chunks) == b"a\n"
    path.write_text("a\nb\n")
    moves = {"rename": Path.rename, "delete": lambda path, _: path.unlink(), "copy": Path.copy}
    moves[rotation](path, tmp_path / "feed.csv.1")
    path.write_text("c\n")
    assert next(chunks) == b"b\n"
    assert next(chunks) == b"c\n"


def test_a_writer_may_go_on_with_the_rotated_file_until_it_takes_up_the_new_one(tmp_path, monkeypatch):
    (path := tmp_path / "feed.csv").touch()
    chunks, old = followed(path), path.rename(tmp_path / "old")
    path.touch()
    writes = iter([(old, "a\n"), (path, "b\n")])
    monkeypatch.setattr(time, "sleep", lambda _: Path.write_text(*next(writes)))
    assert [next(chunks), next(chunks)] == [b"a\n", b"b\n"]
