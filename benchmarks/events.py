"""What events are worth: the reprint market, real cards, earnings dates against random ones, and the intervals."""

import logging

import numpy as np
import pandas as pd
from harness import arguments

import foretape as ft
from foretape.forecast.catalogue import model_named
from foretape.io.reading import as_panel

HORIZON, TEST_BARS, CUTOFF = 20, 1000, "2017-01-01"


def reprints(models):
    """The mean 20-step RMSE over ten seeds, as a multiple of the true rule's."""
    for noise in (0.01, 0.03):
        errors = {}
        for seed in range(10):
            market = ft.simulate_reprints(noise=noise, seed=seed)
            bars, origins = market.bars, np.arange(4001 - TEST_BARS, 4001 - HORIZON)
            start, truth = (
                bars["time"][origins[0]],
                bars["close"].to_numpy()[origins[:, None] + np.arange(1, HORIZON + 1)],
            )
            paths = {"true rule": market.expected_path(HORIZON)[origins]}
            for name, events in [*((name, market.events) for name in models), ("linear", None)]:
                table = model_named(name)(horizon=HORIZON).fit(bars, events=events, until=start).predict(bars)
                medians = table["q50"][table["origin"] >= start].to_numpy().reshape(-1, HORIZON)
                paths[name if events is not None else "event-blind"] = medians[: len(origins)]
            for name, path in paths.items():
                errors.setdefault(name, []).append(np.sqrt(np.mean((path - truth) ** 2)))
        ratios = ", ".join(
            f"{name} {np.mean(rmse) / np.mean(errors['true rule']):.3f}" for name, rmse in errors.items()
        )
        print(f"reprints, noise {noise}: {ratios}", flush=True)


def cards(path, runs):
    """Reprints at random on real cards: with no effect, and then with a planted fall of 26% in 15 days."""
    bars = ft.read(path, symbol=["id", "foil", "etched"])
    names, days, rng = bars["symbol"].unique(), np.sort(bars["time"].unique()), np.random.default_rng(0)
    for count, dates in ((60, 60), (60, 3), (60, 1)):
        found = {0: [], -0.02: []}
        for _ in range(runs):
            starts = np.resize(rng.choice(days[5:-16], dates, replace=False), count)
            events = pd.DataFrame({"symbol": rng.choice(names, count, replace=False), "date": starts})
            age = (bars["time"] - bars["symbol"].map(events.set_index("symbol")["date"])).dt.days
            for daily, effects in found.items():
                planted = bars.assign(close=bars["close"] * (1 + daily) ** age.clip(0, 15).fillna(0))
                fitted = ft.HAR(horizon=15).fit(planted, events=events.assign(event="reprint"))
                both = ft.what_if(fitted, planted, f"reprint@{days[-1]}").query("step == 15")
                effects.append((both["with_q50"] / both["q50"] - 1).median())
        none, fall = (np.quantile(effects, [0, 0.5, 1]).round(3) for effects in found.values())
        print(f"{count} cards on {dates} dates, least, median and most: no effect {none}, planted {fall}", flush=True)


def random_dates(bars, earnings, seed):
    return earnings.assign(date=np.random.default_rng(seed).choice(bars["time"].unique(), len(earnings)))


def schedules(bars, earnings):
    """The pinball loss of log volume from every origin after the cut-off."""
    for model in (ft.WaveNet, ft.LSTM):
        losses = {}
        for name, events in {"none": None, "earnings": earnings, "random": random_dates(bars, earnings, 0)}.items():
            scores = ft.backtest(model(target="volume"), bars, start=CUTOFF, events=events).scores
            losses[name] = scores["pinball"][scores["model"] == model.name].item()
        gains = ", ".join(f"{name} {loss:.5f} ({1 - loss / losses['none']:+.1%})" for name, loss in losses.items())
        print(f"{model.name} with dates: {gains}", flush=True)


def coverage(bars, earnings, runs):
    one, shared = bars[bars["symbol"] == "MSFT"], earnings.drop(columns="symbol")
    cases = {
        "one stock, 12 dates": (one, shared[:12]),
        "one stock, 80 dates": (one, shared[:80]),
        "40 stocks, their own dates": (bars, earnings),
        "40 stocks, the same 12 dates": (bars, shared[:12]),
        "40 stocks, the same 60 dates": (bars, shared[:60]),
        "40 stocks, the same 400 dates": (bars, shared[:400]),
    }
    for name, (some, events) in cases.items():
        panel, dates = as_panel(some), (random_dates(some, events, seed) for seed in range(runs))
        table = pd.concat(ft.event_response(panel, each, target=["price", "volume", "range"]).table for each in dates)
        table = table.dropna(subset="low")
        covered = ((table["low"] <= 0) & (table["high"] >= 0)).groupby(table["target"], sort=False).mean()
        print(f"95% intervals of random dates cover zero, {name}: {covered.round(3).to_dict()}", flush=True)


def timing(bars, path):
    reports = ft.read_events(path, scheduled=True)
    late = reports[reports["timing"] == "amc"]
    for name, events in {
        "all, timed": reports,
        "after close, timed": late,
        "after close, untimed": late.assign(timing=None),
    }.items():
        table = ft.event_response(bars, events, target="volume").table
        peak = table.loc[table["response"].idxmax()]
        print(f"{peak['count']} reports, {name}: volume peaks at offset {peak['offset']:+d}, {peak['response']:+.0%}")


parser = arguments(__doc__)
parser.add_argument("--parts", nargs="+", default=["reprints", "cards", "schedules", "coverage", "timing"])
parser.add_argument("--models", nargs="+", default=["linear", "auto"])
parser.add_argument("--runs", type=int, default=200, help="of random dates, for the coverage")
parser.add_argument("--card-runs", type=int, default=5)
args = parser.parse_args()
logging.disable(logging.WARNING)
data = args.data
stocks, dates = ft.read(data / "stocks"), ft.read_events(data / "earnings.csv", scheduled=True)
parts = {
    "reprints": lambda: reprints(args.models),
    "cards": lambda: cards(data / "cards/price_history.csv", args.card_runs),
    "schedules": lambda: schedules(stocks, dates),
    "coverage": lambda: coverage(stocks, dates, args.runs),
    "timing": lambda: timing(stocks, data / "events/earnings_with_times.csv"),
}
for part in args.parts:
    parts[part]()
