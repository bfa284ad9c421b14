"""What a flagged kind of bar did to this symbol before: its own response to a report, an expiry or a half day."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel


@final
class EventEffects:
    """For each symbol, flag and series, a running estimate of the flag's effect. Flags that coincide share it."""

    def __init__(self, symbols: int, series: int, rates: Array) -> None:
        self._rates = rates
        self._effects = np.zeros((symbols, len(rates), series))
        self._counts = np.zeros((symbols, len(rates), series))

    def feed(
        self, flags: Array, values: Array, offsets: Array, origins: Array, table: Array, index: Array
    ) -> tuple[Array, Array]:
        """The effect expected of each row's `flags`, and of the flags `table[index]` of the bars after each origin."""
        flags, values, table = (np.ascontiguousarray(array) for array in (flags, values, table))
        return _effects(flags, values, table, offsets, origins, index, self._rates, self._effects, self._counts)


@kernel
def _effects(
    flags: Array,
    values: Array,
    table: Array,
    offsets: Array,
    origins: Array,
    index: Array,
    rates: Array,
    effects: Array,
    counts: Array,
) -> tuple[Array, Array]:
    series, asked = values.shape[1], 0
    now, later = np.zeros(values.shape, np.float32), np.zeros((len(origins), index.shape[1], series), np.float32)
    for symbol in range(len(offsets) - 1):
        effect, count = effects[symbol], counts[symbol]
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for column in range(series):
                expected = 0.0
                for flag in range(len(rates)):
                    expected += flags[row, flag] * effect[flag, column]
                now[row, column] = expected
                if np.isfinite(values[row, column]):
                    for flag in range(len(rates)):
                        if flags[row, flag]:
                            count[flag, column] += 1
                            rate = max(rates[flag], 1 / (count[flag, column] + 1 + 0.1 / rates[flag]))
                            effect[flag, column] += rate * (values[row, column] - expected)
            if asked < len(origins) and origins[asked] == row:
                for step in range(index.shape[1]):
                    for flag in range(len(rates)):
                        if table[index[asked, step], flag]:
                            for column in range(series):
                                later[asked, step, column] += effect[flag, column]
                asked += 1
    return now, later
