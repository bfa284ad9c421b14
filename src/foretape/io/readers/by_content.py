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
    """Its arguments are a role, and the columns that fit it equally."""


def flaw(values: Array) -> str | None:
    """Why a column cannot be a price or a size, if its values show that."""
    values = values[np.isfinite(values)]
    if not values.any():
        return "is always zero or blank"
    if len(values) < FEWEST_JUDGED or (values % 1).any() or values[0] == values[-1]:
        return None
    if (number_spelling(values, "") or "").startswith("yyyymmdd") and (values % 10).any():
        return "holds dates"
    steps = np.diff(values)
    is_a_time = values[0] > 1e9 and (steps >= 0).all()
    return "counts upwards like an id" if is_a_time or (steps > 0).all() else None


def is_flag(values: Array) -> bool:
    found = set(np.unique(values[np.isfinite(values)]).tolist())
    return len(values) >= FEWEST_JUDGED and len(found) > 1 and found <= {-1, 0, 1}


def jumps_about(adjusted: Array, close: Array) -> bool:
    """An adjusted close moves as the close does, or else drifts one way from it, as dividends add up."""
    known = np.isfinite(adjusted) & (close > 0)
    moves, its_moves = np.diff(close[known]), np.diff(adjusted[known])
    steps = np.diff(adjusted[known] / close[known])
    contrary = np.count_nonzero(moves * its_moves < 0)
    return bool(contrary > max(FEWEST_JUDGED, len(moves) / 7) and abs(steps.sum()) < np.abs(steps).sum() / 3)


def bar_roles(samples: Samples, named: Mapping[str, int], has_header: bool, is_dated: bool) -> dict[str, int] | None:
    """The columns of open, high, low and close, and of what goes with them; None if no four behave so."""
    roles = _prices(samples, named, has_header, is_dated)
    if roles is None:
        return None
    close = samples[roles["close"]]
    rest = [column for column in samples if column not in (*roles.values(), *named.values())]
    for column in rest[:]:
        values = np.where(samples[column] > 0, samples[column], np.nan)  # an average of no trades is written as 0
        if column > roles["close"] and _is_adjusted(samples[column], close):
            roles.setdefault("adj_close", column)
        elif _within({**samples, column: values}, column, roles) >= MOSTLY:
            roles.setdefault("vwap", column)
        elif is_volume(close, values) or not _is_price(values) or rest == [max(roles.values()) + 1]:
            continue
        rest.remove(column)
    if "volume" in named:
        return roles
    if rest == [max(roles.values()) + 1] and set(np.diff(samples[rest[0]]).tolist()) != {1}:
        return roles | ({} if (samples[rest[0]] < 0).any() else {"volume": rest[0]})  # in its usual place
    return roles | _volume(samples, close, rest, after=max(roles[role] for role in OHLC))


def trade_roles(samples: Samples, close: int | None, are_quotes: bool, is_dated: bool) -> dict[str, int] | None:
    """A price and a size, or a bid and an ask, among ids and flags; None if the columns are rather so many series."""
    columns = [column for column, values in samples.items() if not flaw(values) and not is_flag(values)]
    prices = [column for column in columns if _is_price(samples[column])] if close is None else [close]
    for price in (
        column for column in (columns if close is None else prices) if {column + 1, column + 2} <= set(columns)
    ):
        may_be_price = price in prices or len(samples[price]) < FEWEST_JUDGED
        if may_be_price and is_product(samples[price + 2], samples[price], samples[price + 1]):
            return {"close": price, "volume": price + 1}
    if are_quotes and len(prices) == 2 and _distance(*(samples[column] for column in prices)) < STEADY:
        bid, ask = sorted(prices, key=lambda column: np.nanmean(samples[column]))
        return {"close": bid, "ask": ask} if _share(samples[ask] - samples[bid]) >= MOSTLY else None
    if len(columns) == 2 and len(prices) != 1 and is_volume(samples[columns[0]], samples[columns[1]]):
        return {"close": columns[0], "volume": columns[1]}
    if is_dated and 1 < len(prices) < len(columns) and len(samples[prices[0]]) >= FEWEST_JUDGED:
        raise AmbiguousError("close", *prices[:2])  # a size among them shows that they are one symbol's
    if len(prices) != 1:
        return None
    return {"close": prices[0]} | _volume(
        samples, samples[prices[0]], [c for c in columns if c != prices[0]], prices[0]
    )


def is_volume(price: Array, other: Array) -> bool:
    """A second price keeps nearly the same ratio to the first; a volume does not."""
    usable = (price > 0) & (other > 0)
    if usable.sum() < 3:
        return not usable.any() or not 0.2 < (other[usable] / price[usable]).mean() < 1.1
    return _usual_step(other[usable] / price[usable]) > STEADY or not np.diff(other[usable]).any()


def is_turnover(worth: Array, price: Array, size: Array) -> bool:
    """Whether `worth` is the size times the price, in any unit. Only the price's moves can show which is which."""
    usable = (worth > 0) & (price > 0) & (size > 0)
    if usable.sum() < FEWEST_JUDGED:
        return is_product(worth, price, size)
    paid = worth[usable] / size[usable]
    is_priced = np.std(np.log(paid / price[usable])) < np.std(np.log(paid)) / 2
    return _usual_step(paid / price[usable]) < STEADY and bool(is_priced or is_product(worth, price, size))


def _volume(samples: Samples, close: Array, columns: list[int], after: int) -> dict[str, int]:
    """The size that a turnover is the worth of; else the first, unless that may as well be a count of trades."""
    sizes = [column for column in sorted(columns, key=lambda column: column < after) if not flaw(samples[column])]
    sizes = [
        c for c in sizes if not (samples[c] < 0).any() and not is_flag(samples[c]) and is_volume(close, samples[c])
    ]
    for size, worth in permutations(sizes, 2):
        if is_turnover(samples[worth], close, samples[size]):
            return {"volume": size}
    if not sizes:
        return {}
    first, *others = sizes
    rivals = [c for c in others if np.nansum(samples[c] % 1) or np.nansum(samples[c]) > np.nansum(samples[first])]
    if rivals and not np.nansum(samples[first] % 1):
        raise AmbiguousError("volume", first, rivals[0])
    return {"volume": first}


def _prices(samples: Samples, named: Mapping[str, int], has_header: bool, is_dated: bool) -> dict[str, int] | None:
    """The four whose open follows best on the last close. The usual order needs only to fit as well as any."""
    fits = [fit for fit in _fits(samples, has_header) if all(fit[role] == named.get(role, fit[role]) for role in OHLC)]

    def overnight(fit: dict[str, int]) -> float:
        return _distance(samples[fit["open"]][1:], samples[fit["close"]][:-1])

    def is_usual(fit: dict[str, int]) -> bool:
        return [fit[role] - fit["open"] for role in OHLC] == [0, 1, 2, 3]

    fits.sort(key=lambda fit: (overnight(fit), _distance(samples[fit["high"]], samples[fit["low"]]), not is_usual(fit)))
    usual = next(filter(is_usual, fits), None)
    if not fits or (usual and not is_dated):  # with no dates, the rows may be newest first
        return usual
    best, rows = fits[0], len(samples[fits[0]["open"]])
    if usual and rows < FEWEST_JUDGED and {*usual.values()} != {*best.values()}:
        return usual
    margin = 1 + 2 / np.sqrt(rows)  # that chance may explain
    near = [fit for fit in fits if overnight(fit) <= margin * overnight(best)]
    if (
        usual
        and usual in near
        and all(any(_is_adjusted(samples[c], samples[u]) for u in usual.values()) for c in best.values())
    ):
        return usual
    for role in ("close", "open"):
        if rivals := [fit[role] for fit in near if not np.array_equal(samples[fit[role]], samples[best[role]], True)]:
            raise AmbiguousError(role, best[role], rivals[0])
    return best


def _fits(samples: Samples, has_header: bool) -> Iterator[dict[str, int]]:
    """A high and a low that closely bound two others, which cross each other and follow on from day to day."""
    for high, low in permutations(samples, 2):
        bounds = {"high": high, "low": low}
        if _share(samples[high] - samples[low]) < MOSTLY:
            continue
        width = _distance(samples[high], samples[low])
        inside = [c for c in samples if c not in (high, low) and _within(samples, c, bounds) >= MOSTLY]
        for first, last in permutations(inside, 2):
            opening, close = samples[first], samples[last]
            crosses = min(np.mean(opening > close), np.mean(opening < close)) > 0.05
            follows = _distance(opening[1:], close[:-1]) < 3 * _distance(opening, close)
            is_bare = not has_header and (high, low, last) == (first + 1, first + 2, first + 3)  # the usual order
            if is_bare or (crosses and follows and width < min(0.25, 10 * _distance(close[1:], close[:-1]))):
                yield {"open": first, **bounds, "close": last}


def _is_adjusted(values: Array, close: Array) -> bool:
    """Whether they keep one ratio to the close between dividends. Rounding blurs it a little."""
    usable = (values > 0) & (close > 0)
    if usable.sum() < max(2, MOSTLY * np.isfinite(close).sum()):
        return False
    return _usual_step(values[usable] / close[usable]) <= _usual_step(close[usable]) / 10


def _is_price(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 1 and bool((values > 0).all()) and _usual_step(values) < STEADY


def _usual_step(values: Array) -> float:
    return float(np.median(np.abs(np.diff(np.log(values)))))


def _share(margins: Array) -> float:
    """Of the known margins, those that are not negative."""
    return int((margins >= 0).sum()) / max(1, int(np.isfinite(margins).sum()))


def _within(samples: Samples, column: int, roles: Mapping[str, int]) -> float:
    return _share(np.minimum(samples[roles["high"]] - samples[column], samples[column] - samples[roles["low"]]))


def _distance(one: Array, other: Array) -> float:
    """The mean gap, as a share of their size; 1 where they have no row in common."""
    sizes = np.maximum(np.abs(one), np.abs(other))
    known = sizes > 0
    return float(np.mean(np.abs(one - other)[known] / sizes[known])) if known.any() else 1.0


def is_product(worth: Array, price: Array, size: Array, *, strictly: bool = False) -> bool:
    """`strictly` excludes prices near 1, at which either of the two might be the worth of the other."""
    return _distance(worth, price * size) < 0.03 and not (strictly and _distance(worth, size) < 0.1)
