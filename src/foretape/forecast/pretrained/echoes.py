"""What a symbol did on the same weekday whole quarters ago.

Reports, expiries and index changes recur every 13 or 52 weeks, so earlier surprises foretell them on any exchange,
with no list of events.
"""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain

# Each echo is the mean over these numbers of days before a bar. The first number names it.
ECHOES = (
    (91,),
    (90,),
    (92,),
    (84,),
    (98,),
    (89, 88, 87, 86, 85),
    (93, 94, 95, 96, 97),
    (182, 273),
    (364,),
    (363,),
    (365,),
    (357,),
    (371,),
    (362, 361, 360, 359, 358),
    (366, 367, 368, 369, 370),
    (455, 546, 637),
    (728,),
    (727, 729),
    (721, 735),
)
SHORTEST_ECHO = min(map(min, ECHOES))
DAYS_KEPT = 1024
NO_DAY = np.iinfo(np.int64).min


@final
class Echoes:
    """Keeps each symbol's values by day. A day that had no bar, or has not come yet, counts as no surprise."""

    def __init__(self, symbols: int, series: int) -> None:
        self._values = np.zeros((symbols, DAYS_KEPT, series), np.float32)
        self._days = np.full((symbols, DAYS_KEPT), NO_DAY)
        self._lags = np.concatenate(ECHOES), np.repeat(np.arange(len(ECHOES)), [len(lags) for lags in ECHOES])
        self._shares = np.array([len(lags) ** -0.5 for lags in ECHOES], np.float32)  # so that all are of one size

    def feed(self, values: Array, days: Array, offsets: Array, origins: Array, later: Array) -> tuple[Array, Array]:
        """The echoes of each row, shaped (row, echo × series), and those of the days `later[origin, step]`."""
        now = np.zeros((len(days), len(ECHOES), values.shape[1]), np.float32)
        ahead = np.zeros((*later.shape, *now.shape[1:]), np.float32)
        bars = plain(values), np.array(days), np.array(offsets)
        asked = np.array(origins, np.int64), np.array(later, np.int64, order="C")
        _feed(bars, asked, (*self._lags, self._shares), (self._values, self._days), now, ahead)
        width = len(ECHOES) * values.shape[1]
        return now.reshape(len(now), width), ahead.reshape(*later.shape, width)


@kernel
def _feed(
    bars: tuple[Array, Array, Array],
    asked: tuple[Array, Array],
    echoes: tuple[Array, Array, Array],
    state: tuple[Array, Array],
    now: Array,
    ahead: Array,
) -> None:
    (values, days, offsets), (origins, later), (lags, echo_of, shares), (kept, kept_days) = bars, asked, echoes, state
    origin = 0
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            kept_days[symbol, days[row] % DAYS_KEPT] = days[row]
            for series in range(values.shape[1]):
                kept[symbol, days[row] % DAYS_KEPT, series] = values[row, series]
            is_origin = origin < len(origins) and origins[origin] == row
            for step in range(-1, later.shape[1] * is_origin):
                day, out = (days[row], now[row]) if step < 0 else (later[origin, step], ahead[origin, step])
                for lag in range(len(lags)):
                    slot, echo = (day - lags[lag]) % DAYS_KEPT, echo_of[lag]
                    if kept_days[symbol, slot] == day - lags[lag]:
                        for series in range(values.shape[1]):
                            out[echo, series] += shares[echo] * kept[symbol, slot, series]
            origin += is_origin
