"""Known bars in random layouts, among decoys: the result is those bars or a refusal, and never other numbers."""

import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft

PRICES = ["open", "high", "low", "close"]
ORDERS = (PRICES, ["low", "high", "open", "close"], ["open", "close", "high", "low"], ["close", "high", "low", "open"])
SEEDS = range(120)


def known_bars(rng):
    """Each bar is made of 30 trades, so that its average and its count are what a vendor's would be."""
    count, size = rng.choice([25, 80, 400]), rng.choice([0.002, 0.01, 0.03])
    steps = rng.standard_normal((count, 30)) * size / np.sqrt(30)
    steps[:, 0] *= rng.choice([0.1, 3])  # round the clock, or with a night
    paths = rng.choice([0.6, 40, 30_000]) * np.exp(steps.cumsum()).reshape(count, 30)
    trades = np.round(rng.lognormal(6, 0.5, count))
    volume = trades * rng.lognormal(0, 0.3, count)
    volume = np.round(volume * 200) if rng.random() < 0.5 else np.round(volume / 70, 4)
    ends = {"open": paths[:, 0], "high": paths.max(1), "low": paths.min(1), "close": paths[:, -1], "volume": volume}
    decoys = {
        "id": 7_000 + np.arange(count),
        "last_id": 3_100_000_000 + trades.cumsum().astype(int),
        "vwap": paths.mean(1).round(5),
        "count": trades.astype(int),
        "turnover": (volume * paths.mean(1)).round(2),
        "flag": rng.integers(0, 2, count),
        "maker": rng.choice(["True", "False"], count),
        "ignore": np.zeros(count, int),
    }
    return pd.DataFrame(ends).round(5), pd.DataFrame(decoys)


def known_trades(rng):
    count = rng.choice([25, 400])
    price = (rng.choice([0.6, 40, 30_000]) * np.exp(rng.normal(0, 0.0003, count).cumsum())).round(5)
    size = rng.lognormal(0, 1, count).round(4) if rng.random() < 0.5 else np.ceil(rng.lognormal(4, 1, count))
    decoys = {
        "id": 900 + np.arange(count),
        "last_id": 3_100_000_000 + rng.integers(1, 5, count).cumsum(),
        "turnover": price * size,
        "flag": rng.integers(0, 2, count),
        "side": rng.choice(["buy", "sell"], count),
    }
    return pd.DataFrame({"close": price, "volume": size}), pd.DataFrame(decoys)


def written(seed, path):
    """The bars, and each column's name in the file, as --column takes it."""
    rng = np.random.default_rng(seed)
    if are_trades := rng.random() < 0.3:
        bars, decoys = known_trades(rng)
        time, columns = 1_704_067_200_000 + rng.integers(0, 4, len(bars)).cumsum() * 370, ["close", "volume"]
    else:
        bars, decoys = known_bars(rng)
        days = pd.date_range("2021-03-01", periods=len(bars), unit="s")
        time, columns = (days.strftime("%Y-%m-%d"), days.asi8 * 1000)[rng.integers(2)], [*ORDERS[seed % 4], "volume"]
    columns = list(rng.permutation(columns)) if rng.random() < 0.3 else columns
    for name in rng.choice(decoys.columns, rng.integers(5), replace=False):
        columns.insert(rng.integers(len(columns) + 1), name)
    columns.insert(rng.integers(len(columns) + 1) * are_trades, "time")
    table = pd.concat([bars, decoys], axis=1).assign(time=time)[columns]
    table = table[::-1] if rng.random() < 0.3 else table
    foreign = [name if name == "time" else f"oszlop{place}" for place, name in enumerate(columns)]
    header = (False, False, True, foreign)[rng.integers(4)]
    table.to_csv(path, header=header, index=False)
    return bars, {name: str(place) for place, name in enumerate(columns, 1)}


def read_as_advised(path, places):
    """Returns the bars, and how many questions were asked on the way."""
    answers = {}
    while True:
        try:
            return ft.read(path, columns=answers), len(answers)
        except ft.InputError as error:
            asked = re.search(r"columns=\{.(\w+)", str(error))
            assert asked and asked[1] not in answers, error
            answers[asked[1]] = places[asked[1]]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_bars_are_right_at_once_or_after_the_advice(seed, tmp_path):
    bars, places = written(seed, tmp_path / "x.csv")
    found, _ = read_as_advised(tmp_path / "x.csv", places)
    assert set(found["symbol"]) == {"x"} and "adj_close" not in found
    np.testing.assert_allclose(found[bars.columns], bars)


def test_most_layouts_need_no_question(tmp_path):
    path = tmp_path / "x.csv"
    assert np.mean([read_as_advised(path, written(seed, path)[1])[1] == 0 for seed in SEEDS[:60]]) > 0.75
