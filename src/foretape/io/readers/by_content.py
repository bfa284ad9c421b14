"""Telling prices and volume from their values, where the names say nothing. Samples are one symbol's, oldest first."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from foretape.core.arrays import Array
from foretape.io.readers.stamps import number_spelling

OHLC = ("open", "high", "low", "close")
MOSTLY = 0.9  # of bars, since real ones have faults
FEWEST_JUDGED = 10  # rows, for a pattern in them to be more than chance
STEADY = 0.05  # the usual step of a price, or of the ratio of two, is smaller; that of a volume is larger

type Samples = Mapping[int, Array]


class AmbiguousError(Exception):
    """Its arguments are a role, and two columns that fit it equally."""


def flaw(values: Array) -> str:
    """Why a column cannot be a price or a size, if its values show that."""
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_JUDGED or (values % 1).any() or not values.any():
        return "" if values.any() else "is always zero or blank"
    if values.min() == 0 and values.max() == 1:
        return "is a flag"
    if values[0] > 1e7 and (number_spelling(values, "") or "").startswith("yyyymmdd") and (values % 10).any():
        return "holds dates"
    return "counts upwards like an id" if (np.diff(values) > 0).all() else ""


def jumps_about(adjusted: Array, close: Array) -> bool:
    """An adjusted close moves as the close does, or else drifts one way from it, as dividends add up."""
    known = np.isfinite(adjusted) & (close > 0)
    steps, contrary = np.diff(adjusted[known] / close[known]), np.diff(close[known]) * np.diff(adjusted[known]) < 0
    return bool(contrary.sum() > max(FEWEST_JUDGED, len(steps) / 7) and abs(steps.sum()) < np.abs(steps).sum() / 3)


def is_worth_of(worth: Array, price: Array, size: Array) -> bool:
    """At a price near 1, either might be the worth of the other, and neither is taken to be."""
    return _distance(worth, price * size) < min(STEADY, _distance(worth, size) / 2)


def bar_roles(samples: Samples, named: Mapping[str, int], has_header: bool, is_dated: bool) -> dict[str, int]:
    """The columns of open, high, low and close, and of what goes with them, if any four behave so."""
    fits = [fit for fit in _fits(samples, has_header) if all(named.get(role, fit[role]) == fit[role] for role in OHLC)]
    if not fits:
        return {}
    roles = _likeliest(fits, samples, is_dated) | dict(named)
    high, low, close = (samples[roles[role]] for role in OHLC[1:])
    for column in [column for column in samples if column not in roles.values()]:
        traded = np.where(samples[column] > 0, samples[column], np.nan)  # an average of no trades is written as 0
        if column > roles["close"] and _keeps_step(traded, close):
            roles.setdefault("adj_close", column)
        elif _is_within(traded, high, low):
            roles.setdefault("vwap", column)
    rest = [column for column in samples if column not in roles.values() and not (samples[column] < 0).any()]
    if rest == [max(roles.values()) + 1] and set(np.diff(samples[rest[0]]).tolist()) != {1}:
        roles.setdefault("volume", rest[0])  # in its usual place, and no row number
    return roles if "volume" in roles else roles | _volume(samples, roles["close"], rest)


def trade_roles(samples: Samples, close: int | None, are_quotes: bool, is_dated: bool) -> dict[str, int]:
    """A price and a size, or a bid and an ask, among ids and flags; nothing if the columns are so many series."""
    columns = [column for column, values in samples.items() if not flaw(values)]
    is_short = all(len(values) < FEWEST_JUDGED for values in samples.values())
    prices = [c for c in columns if _usual_step(samples[c]) < STEADY] if close is None else [close]
    for price, size, worth in zip(columns, columns[1:], columns[2:], strict=False):
        if (is_short or price in prices) and is_worth_of(samples[worth], samples[price], samples[size]):
            return {"close": price, "volume": size}
    if are_quotes and len(prices) == 2 and _distance(samples[prices[0]], samples[prices[1]]) < STEADY:
        return dict(zip(("close", "ask"), sorted(prices, key=lambda c: np.nanmean(samples[c])), strict=True))
    if is_dated and not is_short and 1 < len(prices) < len(columns):
        raise AmbiguousError("close", *prices[:2])  # a size among them shows that they are one symbol's
    if len(prices) != 1 and not (len(columns) == 2 and _is_volume(*(samples[column] for column in columns))):
        return {}
    price = prices[0] if len(prices) == 1 else columns[0]
    return {"close": price} | _volume(samples, price, [c for c in columns if c != price and not (samples[c] < 0).any()])


def _volume(samples: Samples, price: int, columns: list[int]) -> dict[str, int]:
    """The size that a turnover is the worth of; else the first after the price, unless it may be a count of trades."""
    sizes = [c for c in columns if not flaw(samples[c]) and _is_volume(samples[price], samples[c])]
    sizes.sort(key=lambda column: column < price)
    for size, worth in permutations(sizes, 2):
        if is_worth_of(samples[worth], samples[price], samples[size]):
            return {"volume": size}
    for other in sizes[1:]:
        first, rival = samples[sizes[0]], samples[other]
        if not np.nansum(first % 1) and (np.nansum(rival % 1) or np.nansum(rival) > np.nansum(first)):
            raise AmbiguousError("volume", sizes[0], other)
    return {"volume": sizes[0]} if sizes else {}


def _likeliest(fits: list[dict[str, int]], samples: Samples, is_dated: bool) -> dict[str, int]:
    """The four whose open follows best on the last close. The usual order needs only to fit about as well."""

    def misfit(fit: dict[str, int]) -> tuple[float, float]:
        opening, high, low, close = (samples[fit[role]] for role in OHLC)
        return _distance(opening[1:], close[:-1]), _distance(high, low)

    best, rows = min(fits, key=misfit), len(samples[fits[0]["open"]])
    near = [fit for fit in fits if misfit(fit)[0] <= (1 + 2 / np.sqrt(rows)) * misfit(best)[0]]  # as chance explains
    narrow = [fit for fit in fits if misfit(fit)[1] <= 2 * misfit(best)[1]]  # a count may stand where the high would
    for usual in (fit for fit in narrow if [fit[role] - fit["open"] for role in OHLC] == [0, 1, 2, 3]):
        ends = samples[usual["open"]], samples[usual["close"]]
        are_the_same = all(any(_keeps_step(samples[best[role]], end) for end in ends) for role in ("open", "close"))
        if not is_dated or (usual in near if are_the_same else rows < FEWEST_JUDGED):  # undated rows may run backwards
            return usual
    for role, fit in ((role, fit) for role in ("close", "open") for fit in near):
        if _distance(samples[fit[role]], samples[best[role]]) > 0:
            raise AmbiguousError(role, best[role], fit[role])
    return best


def _fits(samples: Samples, has_header: bool) -> Iterator[dict[str, int]]:
    """A high and a low that closely bound two others, which cross each other and follow on from bar to bar."""
    levels = {column: np.nanmean(values) for column, values in samples.items() if np.isfinite(values).any()}
    for high, low in permutations(levels, 2):
        span = levels[high] - levels[low]
        may_be_usual = not has_header and low == high + 1 and flaw(samples[high]) == flaw(samples[low])
        between = [c for c in levels if -span <= levels[c] - levels[low] <= 2 * span and c not in (high, low)]
        if len(between) < 2 or not (may_be_usual or span < abs(levels[low]) / 2):
            continue
        width = _distance(samples[high], samples[low])
        for first, last in permutations([c for c in between if _is_within(samples[c], samples[high], samples[low])], 2):
            opening, close = samples[first], samples[last]
            crosses = min(np.mean(opening > close), np.mean(opening < close)) > 0.05
            follows = crosses and _distance(opening[1:], close[:-1]) < 3 * _distance(opening, close)
            is_usual = may_be_usual and (first, last) == (high - 1, low + 1)
            if is_usual or (follows and width < min(0.25, 10 * _distance(close[1:], close[:-1]))):
                yield {"open": first, "high": high, "low": low, "close": last}


def _is_volume(price: Array, other: Array) -> bool:
    """A second price keeps nearly the same ratio to the first; a volume does not."""
    ratios = (other / np.where(price > 0, price, np.nan))[(price > 0) & (other > 0)]
    if len(ratios) < 3:
        return not len(ratios) or not 0.2 < ratios.mean() < 1.1
    return _usual_step(ratios) > STEADY or not np.diff(other).any()


def _keeps_step(values: Array, close: Array) -> bool:
    """As an adjusted close does between dividends. Rounding blurs it a little."""
    return _usual_step(values / np.where(close > 0, close, np.nan)) <= min(STEADY, _usual_step(close) / 10)


def _usual_step(values: Array) -> float:
    """As a share of the values; endless unless they are positive."""
    values = values[np.isfinite(values)]
    return float(np.median(np.abs(np.diff(np.log(values))))) if len(values) > 1 and values.min() > 0 else np.inf


def _is_within(values: Array, high: Array, low: Array) -> bool:
    margins = np.minimum(high - values, values - low)
    return int(np.count_nonzero(margins >= 0)) >= MOSTLY * max(1, int(np.count_nonzero(np.isfinite(margins))))


def _distance(one: Array, other: Array) -> float:
    """The mean gap, as a share of their size; 1 where they have no row in common."""
    sizes = np.maximum(np.abs(one), np.abs(other))
    known = sizes > 0
    return float(np.mean(np.abs(one - other)[known] / sizes[known])) if known.any() else 1.0
