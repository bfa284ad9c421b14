"""What is and is not a trend, as families of simulated curves.

A trend is a move one way that is spread over much of the window, and is too large for the noise around it to have made.
Curves that could fairly be called either, such as a small step in noise, are in no family.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.trend.noises import Draw


class Family(NamedTuple):
    """`kind` is `rising`; `chance`, for a random process with no drift; or `pattern`, for a shape that is no trend."""

    kind: Literal["rising", "chance", "pattern"]
    weight: float  # its share of the training curves
    curves: Callable[[Draw], Array]
    aim: float = 0.048  # for its false-trend rate in training; lower where caution costs little power


def _jumping_walk(draw: Draw) -> Array:
    jumps = (draw.uniform() < draw.around(0.5, 8) / draw.length) * draw.normal()
    return np.asarray((draw.normal() / np.sqrt(draw.length) + draw.around(0.2, 4) * jumps).cumsum(1))


def _wild_walk(draw: Draw) -> Array:
    """Steps with no variance, as those of penny stocks and new coins nearly are."""
    return draw.rng.standard_t(draw.around(0.9, 2), (draw.count, draw.length)).cumsum(1)


def _sparse_walk(draw: Draw) -> Array:
    """A price that moves on a few bars, as those of cards do."""
    moves = draw.uniform() < draw.around(1 / draw.length, 0.7)
    steps = draw.shocks()
    return np.asarray((moves * np.where(draw.sometimes(0.3), np.sign(steps), steps)).cumsum(1))


def _bouncing_walk(draw: Draw) -> Array:
    return np.asarray(draw.shocks().cumsum(1) + draw.between(0, 0.55) * draw.normal())


def _sluggish_walk(draw: Draw) -> Array:
    """Each step repeats part of the last, as in thinly traded or averaged prices."""
    return draw.reverting(draw.shocks(), draw.between(0, 0.3)).cumsum(1)


def _smoothed_walk(draw: Draw) -> Array:
    """Plainly smooth from bar to bar, yet aimless over the window."""
    span = draw.around(min(draw.length / 80, 1), draw.length / 25)
    return draw.reverting(draw.shocks(), np.exp(-1 / span)).cumsum(1)


def _noise(draw: Draw) -> Array:
    lopsided = np.log(draw.uniform() + draw.around(1e-3, 10))
    values = np.where(draw.sometimes(0.2), (lopsided - lopsided.mean(1, keepdims=True)), draw.shocks())
    return np.asarray(values / values.std(1, keepdims=True))


def _lingering(draw: Draw, memory: Array) -> tuple[Array, Array]:
    """Noise of unit variance that reverts to its mean, smoothed again in some; and how many free draws it is worth."""
    again = draw.sometimes(0.25) * draw.between(0.1, 0.6)
    overlap = (1 + memory * again) / (1 - memory * again)
    noise = draw.reverting(draw.reverting(draw.shocks(), memory), again) / np.sqrt(overlap)
    return noise, draw.length * overlap * (1 - memory) / (1 + memory) * (1 - again) / (1 + again)


def _quickly_reverting(draw: Draw) -> Array:
    return _lingering(draw, np.exp(-1 / draw.around(0.7, 4)))[0]


def _steadily_reverting(draw: Draw) -> Array:
    return _lingering(draw, np.exp(-1 / draw.around(max(draw.length / 80, 1), max(draw.length / 20, 3))))[0]


def _slowly_reverting(draw: Draw) -> Array:
    return _lingering(draw, np.exp(-1 / draw.around(max(draw.length / 20, 2), draw.length / 2)))[0]


def _bouncing_reversion(draw: Draw) -> Array:
    """As the bouncing walk, but drawn back to its mean, as a spread between two quotes is."""
    memory = np.exp(-1 / draw.around(max(draw.length / 60, 2), max(draw.length / 6, 4)))
    bounce = draw.between(0.1, 0.6) * np.sqrt(2 - 2 * memory)
    return np.asarray(draw.reverting(draw.shocks(), memory) + bounce * draw.normal())


def _cycle(draw: Draw, fewest_cycles: float = 1.5) -> Array:
    noise = draw.reverting(draw.shocks(), draw.sometimes(0.3) * draw.between(0, 0.8))
    size = draw.around(0.1, 1.5) * draw.sometimes(0.85)
    return np.asarray((draw.wave(fewest_cycles) + size * noise) / np.sqrt(1 + size**2))


def _cycling_walk(draw: Draw) -> Array:
    return np.asarray(draw.shocks().cumsum(1) + draw.around(0.15, 0.6) * min(1, draw.length / 60) * draw.wave(3))


def _clear(draw: Draw, shapes: Array, most_noise: float) -> Array:
    """Shapes of unit height, in too little noise to hide them."""
    noise = draw.reverting(draw.shocks(), draw.sometimes(0.5) * draw.between(0, 0.7))
    return np.asarray(shapes + draw.sometimes(0.85) * draw.around(0.01, most_noise) * noise)


def _reversal(draw: Draw) -> Array:
    """Out and most of the way back."""
    turn, back = draw.between(0.25, 0.75), draw.between(0.75, 1.25)
    away = np.where(draw.time < turn, 1 - draw.time / turn, (draw.time - turn) / (1 - turn))
    away = np.where(draw.sometimes(0.3), (1 - np.cos(np.pi * away)) / 2, away ** draw.around(0.6, 2.5))
    return _clear(draw, away * np.where(draw.time < turn, 1, back), 0.35)


def _step(draw: Draw) -> Array:
    return _clear(draw, 1.0 * (draw.time > draw.between(0, 1)), 0.15)


def _spike(draw: Draw) -> Array:
    """A jump that dies away within a few bars."""
    age = np.arange(draw.length) - np.floor(draw.between(0, draw.length))
    return _clear(draw, (age >= 0) * np.exp(-np.abs(age) / draw.around(0.2, draw.length / 25)), 0.2)


def _rise(draw: Draw) -> Array:
    """From 0 to 1 without falling: lines, powers, S-curves, ramps, changes of pace and stairs."""

    def power(part: Draw) -> Array:
        curves = part.time ** part.around(0.4, 4)
        return np.where(part.sometimes(0.7), curves, -curves[:, ::-1])

    def s_curve(part: Draw) -> Array:
        return np.asarray(np.tanh((part.time - part.between(0.25, 0.75)) * part.around(2, 7)))

    def ramp(part: Draw) -> Array:
        span = part.between(0.4, 0.9)
        return np.asarray((part.time - part.between(0, 1) * (1 - span)).clip(0, span))

    def changing_pace(part: Draw) -> Array:
        pace = part.reverting(part.normal(), np.exp(-1 / (part.length * part.between(0.05, 0.4))))
        return np.asarray(np.exp(pace).cumsum(1))

    def stairs(part: Draw) -> Array:
        return np.asarray(np.floor(part.time * part.around(3.2, 12) + part.between(0, 1)))

    def line(part: Draw) -> Array:
        return np.tile(part.time, (part.count, 1))

    makers = (line, power, s_curve, ramp, changing_pace, stairs)
    counts = draw.rng.multinomial(draw.count, (0.4, 0.25, 0.08, 0.1, 0.09, 0.08))
    parts = [make(Draw(draw.rng, int(n), draw.length)) for make, n in zip(makers, counts, strict=True)]
    curves = draw.rng.permutation(np.concatenate(parts))
    return np.asarray((curves - curves[:, :1]) / (curves[:, -1:] - curves[:, :1]))


def _height(draw: Draw, independent_bars: float | Array) -> Array:
    """In units of the noise: from a rise that is just measurable and visible, to one with no noise to speak of."""
    least = np.maximum(2.5 * np.sqrt(12 / independent_bars), 0.8)
    return np.asarray(least * np.where(draw.sometimes(0.85), draw.around(1, 4), draw.around(4, 1000)))


def _drifting_walk(draw: Draw) -> Array:
    standard_errors = np.where(draw.sometimes(0.85), draw.between(1.8, 5), draw.around(5, 30))
    path = np.where(draw.sometimes(0.75), draw.time, _rise(draw))
    steps = draw.reverting(draw.shocks(), draw.sometimes(0.15) * draw.between(-0.2, 0.3))
    return np.asarray(steps.cumsum(1) / np.sqrt(draw.length) + standard_errors * path)


def _rise_in_noise(draw: Draw) -> Array:
    return np.asarray(_noise(draw) + _height(draw, draw.length) * _rise(draw))


def _rise_in_reverting_noise(draw: Draw) -> Array:
    memory = np.exp(-1 / draw.around(1, max(draw.length / 12, 2)))
    noise, independent_bars = _lingering(draw, memory)
    return np.asarray(noise + _height(draw, independent_bars) * _rise(draw))


def _rise_in_cycles(draw: Draw) -> Array:
    return np.asarray(_cycle(draw, 2.5) + _height(draw, min(draw.length, 30)) * _rise(draw))


FAMILIES = {
    "random walk": Family("chance", 10, lambda draw: draw.normal().cumsum(1)),
    "heavy-tailed walk": Family("chance", 5, lambda draw: draw.heavy().cumsum(1)),
    "wild walk": Family("chance", 3, _wild_walk, 0.04),
    "clustered walk": Family("chance", 6, lambda draw: draw.clustered().cumsum(1)),
    "skewed walk": Family("chance", 5, lambda draw: draw.skewed().cumsum(1)),
    "jumping walk": Family("chance", 2, _jumping_walk),
    "sparse walk": Family("chance", 3, _sparse_walk),
    "rounded walk": Family("chance", 2, lambda draw: draw.rounded(draw.shocks().cumsum(1))),
    "stale walk": Family("chance", 4, lambda draw: draw.stale(draw.shocks().cumsum(1))),
    "bouncing walk": Family("chance", 16, _bouncing_walk),
    "sluggish walk": Family("chance", 7, _sluggish_walk),
    "smoothed walk": Family("chance", 7, _smoothed_walk),
    "cycling walk": Family("chance", 5, _cycling_walk),
    "white noise": Family("chance", 2, Draw.normal, 0.03),
    "uneven noise": Family("chance", 3, _noise, 0.03),
    "quick reversion": Family("chance", 5, _quickly_reverting, 0.03),
    "steady reversion": Family("chance", 4, _steadily_reverting, 0.04),
    "slow reversion": Family("chance", 3, _slowly_reverting, 0.04),
    "bouncing reversion": Family("chance", 6, _bouncing_reversion),
    "cycle": Family("chance", 3, _cycle),
    "reversal": Family("pattern", 2, _reversal),
    "step": Family("pattern", 1.5, _step),
    "spike": Family("pattern", 0.7, _spike, 0.03),
    "drifting walk": Family("rising", 13, _drifting_walk),
    "rise in noise": Family("rising", 6, _rise_in_noise),
    "rise in reverting noise": Family("rising", 26, _rise_in_reverting_noise),
    "rise in cycles": Family("rising", 5, _rise_in_cycles),
}


def as_quoted(draw: Draw, curves: Array) -> Array:
    """Some of the curves as data really arrives: in ticks, stale, or bent by logs where it comes close to zero."""
    curves, fate = curves.copy(), draw.rng.random(draw.count)
    for low, change in ((0.0, Draw.rounded), (0.04, Draw.stale), (0.08, _bent)):
        chosen = (low <= fate) & (fate < low + 0.04)
        curves[chosen] = change(Draw(draw.rng, int(chosen.sum()), draw.length), curves[chosen])
    return curves


def _bent(draw: Draw, curves: Array) -> Array:
    side = np.where(draw.sometimes(0.5), 1, -1)
    above = side * curves - (side * curves).min(1, keepdims=True)
    return np.asarray(side * np.log(above / (above.max(1, keepdims=True) + 1e-300) + draw.around(1e-3, 1)))
