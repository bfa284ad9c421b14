"""Names the known events that an alarm falls on."""

from typing import final

import numpy as np

from foretape.anomaly.inputs import Prepared
from foretape.core.arrays import Array
from foretape.data.clock import DAY
from foretape.data.events import EVERY_SYMBOL, Timeline


@final
class EventNames:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._rows: dict[str, list[int]] = {}
        for row, symbol in enumerate(timeline.symbols):
            self._rows.setdefault(symbol.casefold(), []).append(row)
        self._times = {symbol: timeline.at[rows] for symbol, rows in self._rows.items()}

    def of(self, block: Prepared) -> Array:
        """Two rows: each bar's events, and the remark about them that its reason ends with."""
        bars, found = block.bars, np.full((2, len(block.bars)), "", object)
        for row, (before, earlier_still) in enumerate(block.earlier_times.tolist() if self._rows else ()):
            symbol, time = bars.symbols[bars.symbol_index[row]].casefold(), bars.time[row]
            if names := self._between(symbol, before, time):
                found[:, row] = names, f" (on {names})"
            # A date alone does not say whether news came before or after the close, nor at which hour.
            elif names := self._between(symbol, earlier_still, before):
                found[:, row] = names, f" (the bar after {names})"
            elif bars.clock.kind == "time" and (names := self._between(symbol, time - DAY, time, only_untimed=True)):
                found[:, row] = names, f" (on the day of {names})"
        return found

    def _between(self, symbol: str, after: float, until: float, *, only_untimed: bool = False) -> str:
        """The names of a symbol's events in (after, until]."""
        rows: list[int] = []
        for key in {symbol, EVERY_SYMBOL} & self._rows.keys():
            first, stop = self._times[key].searchsorted([after, until], "right")
            rows += self._rows[key][first:stop]
        kinds, when = self.timeline.kinds, self.timeline.when
        return ", ".join(sorted({kinds[row] for row in rows if not (only_untimed and when[row] % DAY)}))
