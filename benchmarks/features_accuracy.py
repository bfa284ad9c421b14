"""Indicators against the worked values of "Technical Analysis from A to Z", and MEM on planted cycles and sunspots."""

import re

import numpy as np
import pandas as pd
from harness import arguments

import foretape as ft

TOLERANCE = 1.1e-3  # the book rounds to three or four places
HLC, HLCV = "high low close", "high low close volume"
# Each case's input columns and our formulas, in which {0}, {1} and {2} are the case's settings.
CASES = {
    "ad": (HLCV, "ad()"),
    "adosc": (HLCV, "adosc({0}, {1})"),
    "adx": ("high low", "adx(high, low, high, {0})"),
    "adxr": ("high low", "adxr(high, low, high, {0})"),
    "aroon": ("high low", "aroon({0})"),
    "atr": (HLC, "atr({0})"),
    "bbands": ("close", "bbands({0}, {1}, {1}).lower; bbands({0}).middle; bbands({0}, {1}, {1}).upper"),
    "cci": (HLC, "cci({0})"),
    "cmo": ("close", "cmou({0})"),
    "cvi": ("high low", "cvi({0}, {0})"),
    "dema": ("close", "dema({0})"),
    "di": (HLC, "adx({0}).plus_di; adx({0}).minus_di"),
    "dm": ("high low", "plus_dm({0}); minus_dm({0})"),
    "dpo": ("close", "dpo({0})"),
    "dx": ("high low", "dx(high, low, high, {0})"),
    "ema": ("close", "ema({0})"),
    "emv": ("high low volume", "emv(1)"),
    "fosc": ("close", "fosc({0})"),
    "kvo": (HLCV, "kvo({0}, {1}).kvo"),
    "macd": ("close", "macd({0}, {1}, {2})"),
    "mass": ("high low", "massi(9, {0})"),
    "medprice": ("high low", "medprice()"),
    "mfi": (HLCV, "mfi({0})"),
    "nvi": ("close volume", "nvi()"),
    "obv": ("close volume", "obv()"),
    "psar": ("high low", "sar({0}, {1})"),
    "qstick": ("open close", "qstick({0})"),
    "rocr": ("close", "rocr({0})"),
    "rsi": ("close", "rsi({0})"),
    "sma": ("close", "sma({0})"),
    "stddev": ("close", "stddev({0})"),
    "stoch": (HLC, "stoch({0}, {1}, sma, {2})"),
    "tema": ("close", "tema({0})"),
    "tr": (HLC, "trange()"),
    "trima": ("close", "trima({0})"),
    "trix": ("close", "trix({0})"),
    "typprice": (HLC, "typprice()"),
    "ultosc": (HLC, "ultosc({0}, {1}, {2})"),
    "vhf": ("close", "vhf({0})"),
    "vosc": ("volume", "pvo({0}, {1}, sma)"),
    "wad": (HLC, "wad()"),
    "wcprice": (HLC, "wclprice()"),
    "willr": (HLC, "willr({0})"),
    "wma": ("close", "wma({0})"),
    "wilders": ("close", "rma({0})"),
}
# The book's own conventions, in the language. That these match shows the reason for each difference.
EARLY_ADX = "a = rma(100 * abs(plus_dm(14) - minus_dm(14)) / (plus_dm(14) + minus_dm(14)), 14)"
AS_THE_BOOK = {
    "adx": EARLY_ADX,
    "adxr": f"{EARLY_ADX}; (a + a[13]) / 2",
    "cvi": "roc(book_ema(high - low, 5), 5)",
    "dema": "a = book_ema(close, 5); 2 * a - book_ema(a, 5, 4)",
    "ema": "book_ema(close, 5)",
    "kvo": "f = book_force(high, low, close, volume); book_ema(f, 34) - book_ema(f, 55)",
    "macd": "m = book_ema(close, 2 / 0.15 - 1) - book_ema(close, 2 / 0.075 - 1); s = book_ema(m, 9, 25); m - s",
    "mass": "a = book_ema(high - low, 9); sum(a / book_ema(a, 9, 8), 3)",
    "obv": "obv() - 27802",
    "tema": "a = book_ema(close, 5); b = book_ema(a, 5, 4); 3 * a - 3 * b + book_ema(b, 5, 4)",
    "trix": "a = book_ema(book_ema(book_ema(close, 3), 3, 2), 3, 2); 100 * diff(a) / a",
}


@ft.register
def book_ema(x, n: float, skip=0):
    """Starts from its first value, where TA-Lib starts from the mean of the first n."""
    return np.r_[np.full(skip, np.nan), pd.Series(x[skip:]).ewm(span=n, adjust=False).mean()]


@ft.register
def book_force(high, low, close, volume):
    force, trend, total, span = [np.nan], 0, 0, high - low
    for t in range(1, len(high)):
        before, trend = trend, np.sign(np.diff(high + low + close)[t - 1]) or trend
        total = span[t] + (total if trend == before else span[t - 1])
        force.append(100 * volume[t] * trend * abs(2 * span[t] / total - 1))
    return force


def largest_gap(bars, formulas, expected):
    """Over the bars for which both have a value; relative where the book's value is above 1,000."""
    found = ft.compute(bars, formulas).iloc[:, 2:].to_numpy().T[-len(expected) :, -expected.shape[1] :]
    gaps = np.abs(found - expected) / np.maximum(1, np.abs(expected) / 1000)
    return np.nanmax(gaps) if np.isfinite(gaps).any() else np.inf


def worked_values(path):
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    matched = 0
    for title, body in re.findall(r"^(\w.*)\n((?:\{.*\n?)+)", "\n".join(lines), re.MULTILINE):
        name, *settings = title.split()
        rows = [np.array(row.strip("{} ").split(","), float) for row in body.splitlines()]
        columns, formulas = CASES[name][0].split(), CASES[name][1]
        bars = pd.DataFrame({"time": range(len(rows[0])), **dict(zip(columns, rows, strict=False))})
        expected = np.array(rows[len(columns) :])
        gap = largest_gap(bars, formulas.format(*settings).split(";"), expected)
        matched += gap < TOLERANCE
        if gap >= TOLERANCE:
            theirs = largest_gap(bars, AS_THE_BOOK[name].split(";"), expected) if name in AS_THE_BOOK else np.nan
            print(f"  {title:<14} differs by {gap:<10.4g} with the book's convention: {theirs:.2g}")
    print(f"{matched} of {len(CASES)} worked examples match")


def cycles(sunspots):
    years = ft.compute(ft.read(sunspots), "mem(close, 600, 60, 24, 300).period").iloc[599:, 2] / 12
    print(f"sunspots: {years.between(9.5, 12).mean():.1%} of {len(years)} windows give 9.5 to 12 years")
    rng = np.random.default_rng(0)
    for window in (100, 200):
        for noise in (0, 0.5, 1):
            periods = rng.uniform(8, window / 4, (1000, 1))
            waves = np.sin(2 * np.pi * (np.arange(window) / periods + rng.random(periods.shape)))
            symbol, time = np.indices(waves.shape).reshape(2, -1)
            close = (waves + noise * rng.normal(size=waves.shape)).ravel()
            bars = pd.DataFrame({"symbol": np.char.zfill(symbol.astype(str), 4), "time": time, "close": close})
            found = ft.compute(bars, f"mem(close, {window}).period").iloc[window - 1 :: window, 2]
            print(
                f"planted, n={window}, noise {noise}: {np.mean(np.abs(found / periods[:, 0] - 1) < 0.05):.1%} within 5%"
            )


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    worked_values(data / "indicators" / "atoz.txt")
    cycles(data / "sunspots.csv")
