"""Numbers and times as people read them, at any price level. The page and the terminal share these."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array

SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"))
MOST_DIGITS = 8
PROPER_NAMES = {name.lower(): name for name in ("HAR", "GARCH", "LSTM", "WaveNet")}


def number(value: float, digits: int = 5) -> str:
    """One number to `digits` significant digits; blank if it is missing."""
    return numbers([value], digits)[0]


def price_text(price: float) -> str:
    """One price, to the cent, or as far beyond it as it has digits."""
    if 0.01 <= abs(price) < 1e5:
        whole, _, decimals = number(price, 6 if abs(price) < 10 else 5).partition(".")
        return f"{price:,.2f}" if abs(price) >= 10 else f"{whole}.{decimals.rstrip('0'):0<2}"
    return number(price)


def numbers(values: Sequence[float] | Array, digits: int = 5) -> list[str]:
    """Numbers that stand together. Those of like size share their decimals, so that their points line up."""
    values = np.asarray(values, np.float64)
    finite = values[np.isfinite(values)]
    sizes = np.abs(finite[finite != 0])
    if not len(sizes) or ((finite == finite.round()).all() and sizes.max() < 1e6):
        return [f"{value + 0:,.0f}" if math.isfinite(value) else _not_finite(value) for value in values.tolist()]
    top, usual = float(sizes.max()), float(np.quantile(sizes, 0.2))
    scales = [top if top <= 100 * usual else abs(value) or 1 for value in values.tolist()]
    return [_rounded(value, scale, digits) for value, scale in zip(values.tolist(), scales, strict=True)]


def digits_apart(values: Sequence[float] | Array, least: int = 4) -> int:
    """The significant digits that show the spread of some values: a minute's band of a currency needs six."""
    values = np.asarray(values, np.float64)
    values = values[np.isfinite(values)]
    if not len(values) or not (spread := np.ptp(values)):
        return least
    wanted = math.floor(math.log10(np.abs(values).max())) - math.floor(math.log10(spread)) + 2
    return min(max(wanted, least), MOST_DIGITS)


def percent(share: float, places: int = 1, sign: str = "") -> str:
    return f"{round(share, places + 2) + 0:{sign},.{places}%}" if np.isfinite(share) else ""


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(words: Sequence[str], most: int = 5) -> str:
    """Words with commas and a last "and"; of many, the first few and how many more."""
    shown = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else list(words)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def proper(model: str) -> str:
    """A model's name as a sentence spells it."""
    return PROPER_NAMES.get(model, model)


def quantile_names(table: pd.DataFrame) -> list[str]:
    return [name for name in table if re.fullmatch(r"q[\d.]+", str(name))]


def time_texts(times: Any) -> list[str]:
    """Local times, down to the smallest unit that any of them has; or bar numbers."""
    index = pd.Index(times)
    if index.dtype.kind != "M":
        return list(map(str, index))
    wall = wall_times(index)
    texts = wall.astype(f"M8[{finest_unit(wall)}]").astype(str).tolist()
    return [text.replace("NaT", "").replace("T", " ") for text in texts]


def wall_times(index: pd.DatetimeIndex) -> Array:
    return np.asarray(index if index.tz is None else index.tz_localize(None))


def finest_unit(wall: Array) -> str:
    known = wall[~np.isnat(wall)]
    return next((unit for unit in ("D", "m", "s", "ms") if (known == known.astype(f"M8[{unit}]")).all()), "us")


def time_text(time: Any) -> str:
    return time_texts([time])[0]


def column_texts(column: pd.Series) -> list[str]:
    """A column of any type as text. What is missing is blank."""
    if column.dtype.kind == "M":
        return time_texts(column)
    if column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=np.nan)
        finite = values[np.isfinite(values)]
        if len(finite) and np.abs(finite).max() < 1e4:
            # Values that were rounded already gain no zeros.
            for places in (1, 2, 3, 4):
                if (finite == finite.round(places)).all() and (finite != finite.round()).any():
                    return [f"{each + 0:,.{places}f}" if math.isfinite(each) else _not_finite(each) for each in values]
        return numbers(values, digits_apart(values, 5 if len(finite) and np.abs(finite).max() >= 100 else 4))
    return [_text(value) for value in column.tolist()]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def _not_finite(value: float) -> str:
    return "" if math.isnan(value) else str(value)


def _rounded(value: float, scale: float, digits: int) -> str:
    if not math.isfinite(value):
        return _not_finite(value)
    if not 1e-4 <= scale < 1e15:
        return f"{value:.{digits - 1}e}".replace("e-0", "e-") if value else "0"
    unit, suffix = next((pair for pair in SUFFIXES if scale >= pair[0]), (1, ""))
    places = max(digits - 1 - math.floor(math.log10(scale / unit)), 0)
    return f"{round(value / unit, places) + 0:,.{places}f}{suffix}"
