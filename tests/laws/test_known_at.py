"""No value reaches a bar that ended before the value was published, in a batch or live."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from tests.laws.worlds import DAY, EXCHANGES, HOUR, World, calendar_of


def other_files(world, folder):
    """A file of dated columns of mixed spacings, and one in Unix time; and what each joined column is."""
    dated, timed = [world.dated_series() for _ in range(3)], world.timed_series()
    columns = {f"s{number}": file.table.set_index("time")["close"] for number, file in enumerate(dated)}
    wide = pd.concat(columns, axis=1, sort=True).rename_axis("date").reset_index()
    wide.assign(close=1.0).to_csv(folder / "dated.csv", index=False)
    unix = (timed.table["time"] - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1)
    timed.table.assign(time=unix).to_csv(folder / "timed.csv", index=False)
    sources = {"dated": folder / "dated.csv", "timed": folder / "timed.csv"}
    return sources, {f"dated.{name}": file for name, file in zip(columns, dated, strict=True)} | {"timed.close": timed}


def assert_in_time(world, own, other, values, first_row=0):
    """Never early; and, lest blanks pass, mostly there and no staler than three bars of each and a weekend."""
    seen = ~np.isnan(values)
    delays = own.ends[first_row:][seen] - world.published(values[seen])
    story = f"{other.disguise} on {own.disguise}"
    assert seen.mean() > 0.4, story
    assert delays.min() >= 0 * DAY, story
    assert delays.median() <= 3 * (other.ends.diff().median() + own.ends.diff().median()) + 2 * DAY, story


@pytest.mark.parametrize("seed", range(60))
def test_no_joined_value_comes_early(seed, tmp_path):
    world = World(seed, months=15)
    own, (sources, others) = world.own_bars(), other_files(world, tmp_path)
    joined = ft.join(own.table, sources)
    for name, other in others.items():
        assert_in_time(world, own, other, joined[name].to_numpy())


@pytest.mark.parametrize("seed", range(100, 110))
def test_no_joined_value_comes_early_live(seed, tmp_path, cli, monkeypatch):
    world = World(seed, months=15)
    own, (sources, others) = world.own_bars(), other_files(world, tmp_path)
    cut = len(own.table) - 25
    own.table[:cut].to_csv(tmp_path / "own.csv", index=False)
    own.table[cut:].to_csv(tmp_path / "feed", index=False, header=False)
    options = [word for name, path in sources.items() for word in ("--with", f"{name}={path}")]
    options += [word for number, name in enumerate(others) for word in ("-f", f"v{number} = {name}")]
    with (tmp_path / "feed").open() as feed:
        monkeypatch.setattr(sys, "stdin", feed)
        live = pd.DataFrame(map(json.loads, cli("watch", tmp_path / "own.csv", *options).out.splitlines()))
    batch = ft.join(own.table, sources)[cut:]
    for number, (name, other) in enumerate(others.items()):
        assert_in_time(world, own, other, live[f"v{number}"].to_numpy(float), cut)
        np.testing.assert_array_equal(live[f"v{number}"].to_numpy(float), batch[name])


@pytest.mark.parametrize("seed", range(200, 220))
def test_no_resampled_value_comes_early(seed):
    world = World(seed, months=6)
    exchange = world.pick(EXCHANGES)
    short, length = world.pick(
        (
            (lambda: world.intraday(exchange, "1h", "start"), "2h"),
            (lambda: world.round_the_clock("4h", "start", "Asia/Tokyo"), "1d"),
            (lambda: world.round_the_clock("2h", "start", "Asia/Tokyo"), "4h"),
            (lambda: world.round_the_clock("3D", "start", "UTC"), "1w"),
            (lambda: world.periods(exchange, "W", "first day"), "1mo"),
        )
    )
    short, own = short(), world.round_the_clock("1h", "end", "UTC")
    longer = ft.read(short.table.assign(high=short.table["close"]), resample=length)
    values = ft.join(own.table, {"x": longer})["x.close"].to_numpy()
    seen = ~np.isnan(values)
    assert seen.mean() > 0.5 and (own.ends[seen] >= world.published(values[seen])).all(), short.disguise


def told_event(world, exchange, day):
    """An event as a file gives it, and the moment at which its value really came out."""
    zone, session = calendar_of(exchange).tz, world.sessions(exchange).loc[day]
    midnight = day.tz_localize(zone, nonexistent="shift_forward")
    moment = world.pick((session["close"], session["close"] - HOUR / 3, session["close"] + HOUR / 3)).tz_convert(zone)
    morning = max(session["open"], midnight + 9 * HOUR) - HOUR
    timing, published = world.pick(
        (
            (None, midnight + 22 * HOUR),
            ("amc", session["close"] + 2 * HOUR),
            ("bmo", morning),
            (f"{moment:%H:%M}", moment),
        )
    )
    return {"date": day, "event": "report", "timing": timing, "zone": str(zone)}, published


@pytest.mark.parametrize("seed", range(300, 312))
def test_no_event_value_comes_early(seed):
    world = World(seed, months=24)
    exchange = EXCHANGES[seed % len(EXCHANGES)]
    own = world.pick(
        (
            lambda: world.daily(exchange),
            lambda: world.intraday(exchange, "2h", world.pick(("start", "end")), world.pick((None, "UTC"))),
        )
    )()
    days = world.sessions(exchange).index[5:-5:7]
    rows, moments = zip(*(told_event(world, exchange, day) for day in days), strict=True)
    events = pd.DataFrame(rows).assign(value=world.rng.standard_normal(len(rows)))
    # Each value sets the volume until the next, so that a model has every reason to read it.
    level = np.append(0, events["value"])[pd.to_datetime(moments, utc=True).searchsorted(own.ends - 2 * DAY)]
    bars = own.table.assign(volume=np.exp(9 + level + 0.1 * world.rng.standard_normal(len(level))))
    cut, probes = len(bars) * 9 // 10, range(len(events) - 5, len(events))
    model = ft.Linear(target="volume", horizon=1, calendar=exchange)
    fitted = model.fit(bars[:cut], events=events[: probes[0]])

    def forecasts(told, is_live):
        if not is_live:
            return fitted.predict(bars, events=told)["q50"].to_numpy()[cut - len(bars) :]
        return fitted.stream(bars[:cut], events=told).update(bars[cut:])["q50"].to_numpy()

    for is_live in (False, True):
        usual = forecasts(events, is_live)
        for probe in probes:
            changed = events.assign(value=events["value"] + 3 * (events.index == probe))
            first_moved = own.ends[cut:][forecasts(changed, is_live) != usual][0]
            assert moments[probe] < first_moved <= moments[probe] + 7 * DAY, (own.disguise, rows[probe])


@pytest.mark.parametrize("seed", range(400, 410))
def test_no_other_symbols_value_comes_early(seed):
    world = World(seed, months=9)
    files = [world.daily(world.pick(EXCHANGES)) for _ in range(2)]
    files.append(world.periods(world.pick(EXCHANGES), world.pick(("W", "M")), "first session"))
    bars = pd.concat([file.table.assign(symbol=f"S{number}") for number, file in enumerate(files)])
    features = ft.Features(["x = lag(cross_mean(close), 1)"])
    start = world.first + 200 * DAY
    live = features.stream(bars[bars["time"] < start]).update(bars[bars["time"] >= start].sort_values("time"))
    for table in (features.predict(bars), live):
        for number, file in enumerate(files):
            means = table[table["symbol"] == f"S{number}"].set_index("time")["x"].dropna()
            closes = file.table.set_index("time")["close"][means.index]
            assert len(means) and (means <= closes).all(), [file.disguise for file in files]
