"""From held-out scores to a threshold, and keeping later scores on the scale that it was set on.

The top tenth of ordinary scores has much the same shape on all real data: a generalised Pareto tail. That shape stands
in where the held-out bars are too few, and shows where they hold faults. Distances are in widths, a width being the way
from the median score to the start of the tail.
"""

from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.stats.robust import SlotMeans
from foretape.stats.trailing import RunningCount

TAIL_SHARE, TAIL_SHAPE = 0.1, 0.17
LIGHT_TAIL, USUAL_TAIL, HEAVY_TAIL = 0.5, 0.62, 0.8  # its scale, in widths, over the real series tried
USUAL_WIDTH, WIDTH_PRIOR_BARS = 0.85, 500
FEWEST_ABOVE = 5  # with this many scores above it, a quantile is half believed; with twice as many, almost wholly
FAR = 2.8  # widths
TRUE_ALARMS = 0.15  # of the rate: so many far scores are always taken for real anomalies, and come on top of it
# Up to the first share of far scores are real shocks, and from the second on they are faults. Beyond the third they
# are the way of the series, as with bursts of traffic.
MOST_SHOCKS, FEWEST_FAULTS, MOST_FAULTS = 0.008, 0.02, 0.055
NEAR = (0.4, 1.9)  # widths; many ordinary scores lie here, and few faults
NEAR_SPAN, NEAR_PRIOR_BARS = 1500, 600
CROWDING_LIMITS, CROWDING_POWER = (0.5, 4.0), 0.2


class _Tail(NamedTuple):
    start: float
    width: float

    @staticmethod
    def of(scores: Array) -> _Tail:
        median, start = np.quantile(scores, [0.5, 1 - TAIL_SHARE]).tolist()
        return _Tail(start, _blend(start - median, len(scores), USUAL_WIDTH, WIDTH_PRIOR_BARS))

    def at(self, widths: float) -> float:
        return self.start + self.width * widths

    def quantile(self, share: float, scale: float = USUAL_TAIL) -> float:
        """The score that this share of the bars exceed."""
        return self.at(scale * ((TAIL_SHARE / share) ** TAIL_SHAPE - 1) / TAIL_SHAPE)


def _far_share(held_out: Array) -> float:
    return float(np.mean(held_out > _Tail.of(held_out).at(FAR)))


def fault_share(held_out: Array) -> float:
    """The share of the held-out bars that are taken for faults, if that is enough to matter."""
    far = _far_share(held_out)
    return far if FEWEST_FAULTS <= far <= MOST_FAULTS and far * len(held_out) >= FEWEST_ABOVE else 0


def threshold_for(held_out: Array, rate: float) -> float:
    """The score that `rate` of the ordinary bars exceed."""
    count, tail, far = len(held_out), _Tail.of(held_out), _far_share(held_out)
    rate += min(far, TRUE_ALARMS * rate)
    seen = max(rate, min(FEWEST_ABOVE / count, TAIL_SHARE / 3))
    quantile = float(np.quantile(held_out, 1 - seen)) + tail.quantile(rate) - tail.quantile(seen)
    threshold = _blend(quantile, (count * seen / FEWEST_ABOVE) ** 4, tail.quantile(rate), 1)
    if far > MOST_FAULTS or rate > TAIL_SHARE:
        return threshold
    scale = float(np.interp(far, [MOST_SHOCKS, FEWEST_FAULTS], [HEAVY_TAIL, LIGHT_TAIL]))
    return min(threshold, _Tail.of(np.sort(held_out)[: round(count * (1 - far))]).quantile(rate, scale))


@final
class Crowding:
    """Shrinks a symbol's scores while more of them come near the threshold than among the held-out bars.

    Twice as many near it would mean twice as many alarms. Those far above it are not counted, so faults move nothing.
    """

    def __init__(self, held_out: Array, symbols: int) -> None:
        self._low, self._high = map(_Tail.of(held_out).at, NEAR)
        above = TAIL_SHARE * (1 + TAIL_SHAPE * np.array(NEAR) / USUAL_TAIL) ** (-1 / TAIL_SHAPE)
        self._due = _blend(self._near(held_out).mean(), len(held_out), above[0] - above[1], NEAR_PRIOR_BARS)
        self._shares, self._seen = SlotMeans(symbols, 1, 1, NEAR_SPAN), RunningCount(symbols, 1)

    def _near(self, scores: Array) -> Array:
        return (scores > self._low) & (scores <= self._high)

    def feed(self, scores: Array, offsets: Array) -> Array:
        near = np.where(np.isnan(scores), np.nan, self._near(scores))[:, None]
        share = np.nan_to_num(self._shares.feed(near, np.zeros(len(near), np.int64), offsets)[:, 0])
        seen = self._seen.feed(near, offsets)[:, 0] - 1
        crowding = (share / self._due * seen + NEAR_PRIOR_BARS) / (seen + NEAR_PRIOR_BARS)
        return np.asarray(scores / crowding.clip(*CROWDING_LIMITS) ** CROWDING_POWER)


def _blend(measured: float, count: float, prior: float, prior_count: float) -> float:
    return (count * measured + prior_count * prior) / (count + prior_count)
