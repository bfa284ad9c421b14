"""Telling prices and volume from their values, where the names say nothing. Samples are one symbol's, oldest first."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from foretape.core.arrays import Array

OHLC = ("open", "high", "low", "close")
MOSTLY = 0.9  # of bars, since real ones have faults


def bar_roles(samples: Mapping[int, Array], named: Mapping[str, int], has_header: bool) -> dict[str, int] | None:
    """The columns of open, high, low and close, and of a volume beside them; None if no four behave so."""
    columns = list(samples)
    usual = dict(zip(OHLC, columns, strict=False))
    if not has_header and min(_within(samples, usual[end], usual) for end in ("open", "close")) >= MOSTLY:
        roles = usual
    elif found := [
        fit for fit in _fits(samples) if all(fit[1][role] == named.get(role, fit[1][role]) for role in OHLC)
    ]:
        roles = max(found, key=lambda fit: fit[0])[1]
    else:
        return None
    close, last = samples[roles["close"]], max(roles.values())
    before = [column for column in columns if column < last and column not in roles.values()]
    after = [column for column in columns if column > last and column not in named.values()]
    if not before and len(after) > 1 and not is_volume(close, samples[after[0]]) and np.nanmax(samples[after[0]]) > 0:
        is_average = _within(samples, after[0], roles) > MOSTLY and (samples[after[0]] != close).mean() > 0.5
        if is_average or is_volume(close, samples[after[1]]):
            roles |= {"vwap" if is_average else "adj_close": after.pop(0)}
    sizes = [c for c in after + before * (not has_header) if not (samples[c] < 0).any()]
    sizes = [c for c in sizes if len(columns) == 5 or is_volume(close, samples[c])]
    # Where there is also a turnover, the volume is the column that it is the worth of.
    paired = [size for size, worth in permutations(sizes, 2) if _is_product(samples[worth], close, samples[size])]
    return roles | ({"volume": min(paired or sizes, key=sizes.index)} if sizes else {})


def trade_roles(samples: Mapping[int, Array]) -> dict[str, int] | None:
    """A price and a size with no header: alone, or beside their product."""
    columns = list(samples)
    for price, size, worth in zip(columns, columns[1:], [*columns[2:], None], strict=False):
        is_beside = worth is not None and _is_product(samples[worth], samples[price], samples[size])
        if (len(columns) == 2 or is_beside) and is_volume(samples[price], samples[size]):
            return {"close": price, "volume": size}
    return None


def is_volume(price: Array, other: Array) -> bool:
    """A second price keeps nearly the same ratio to the first; a volume does not."""
    usable = (price > 0) & (other > 0)
    if usable.sum() < 3:
        return not usable.any() or not 0.2 < (other[usable] / price[usable]).mean() < 1.1
    steps = np.abs(np.diff(np.log(other[usable] / price[usable])))
    return bool(np.median(steps) > 0.05 or not np.diff(other[usable]).any())


def _fits(samples: Mapping[int, Array]) -> Iterator[tuple[tuple[float, ...], dict[str, int]]]:
    """With a score: a high and a low that closely bound two others, of which one follows on from the other's last."""
    for high, low in permutations(samples, 2):
        bounds = {"high": high, "low": low}
        if (width := _distance(samples[high], samples[low])) > 0.25 or _share(samples[high] - samples[low]) < MOSTLY:
            continue
        shares = {column: _within(samples, column, bounds) for column in samples if column not in (high, low)}
        for first, last in permutations([column for column, share in shares.items() if share >= MOSTLY], 2):
            opening, close = samples[first], samples[last]
            crosses = min(np.mean(opening > close), np.mean(opening < close)) > 0.05
            overnight, by_day = _distance(opening[1:], close[:-1]), _distance(opening, close)
            if crosses and overnight < 3 * by_day and width < 10 * _distance(close[1:], close[:-1]):
                score = round(min(shares[first], shares[last]), 1), -overnight / by_day, -width
                yield score, {"open": first, **bounds, "close": last}


def _share(margins: Array) -> float:
    """Of the known margins, those that are not negative."""
    return int((margins >= 0).sum()) / max(1, int(np.isfinite(margins).sum()))


def _within(samples: Mapping[int, Array], column: int, roles: Mapping[str, int]) -> float:
    return _share(np.minimum(samples[roles["high"]] - samples[column], samples[column] - samples[roles["low"]]))


def _distance(one: Array, other: Array) -> float:
    """The mean gap, as a share of their size; 1 where they have no row in common."""
    sizes = np.maximum(np.abs(one), np.abs(other))
    known = sizes > 0
    return float(np.mean(np.abs(one - other)[known] / sizes[known])) if known.any() else 1.0


def _is_product(worth: Array, price: Array, size: Array) -> bool:
    return _distance(worth, price * size) < 0.03
