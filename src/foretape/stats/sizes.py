"""The usual size of a series' innovations: over trailing spans, by time of day, and as they add up over steps."""

import math
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array, kernel, plain

# A floor comes from the training bars. It is never above this share of a symbol's own moves, down to a least share.
FLOOR_OF_OWN_MOVES, LEAST_SHARE_OF_FLOOR = 0.2, 1e-3
MOVE_RATE, FEWEST_MOVES = 2 / 251, 10
# A break in size is a run of innovations this many times larger or smaller than the long-run ones. Each bar adds at
# most 1 to its evidence. A crash seldom gets there, and a peg that breaks does within a dozen bars.
BREAK_RATIO, ENOUGH_EVIDENCE = 7.0, 12.0
UNMOVED_EVIDENCE = 0.3  # of a bar without a move, in a series that nearly always moves
MEAN_OF_ROOTS_SQUARED = 0.83  # of innovations whose mean size is 1
COUNT, ROOT, MOVE, MOVES, UNMOVED = range(5)  # what is kept of each symbol's series
EVIDENCE, REFERENCE, LENGTH, ROOTS, MOVED = range(5)  # and of a run that may become a break

SLOT_RATE, LEAST_SLOT_SIZE, WILDEST_IN_A_SLOT = 0.04, 0.02, 5.0
OVERALL_CYCLES, TRUSTED_CYCLES, DOUBT = 3, 30, 3.0

NEAR_STEP = 10
GROWTH_SPANS = (1000, 120)
LARGEST_SCORE = 4.0
CLEAR_GROWTH = 2.5  # over the root of the bars: 3.2 standard errors of a random walk's measured power


class Sized(NamedTuple):
    tamed: Array  # (row, series): the innovations, with wild ones cut
    sizes: Array  # (row, series, span)
    still: Array  # (row, series): whether it has not moved since its start, or since its last break
    breaks: Array  # (row, series): whether one is confirmed here


@final
class Sizes:
    """Exponential means of the innovations' size, which start afresh after a break in that size.

    One innovation counts as `wildest` typical ones at most. The typical one is a mean of roots, which a bad print
    moves little and a new regime moves soon; it is at least the floor over `floor_share`.
    """

    def __init__(
        self, symbols: int, series: int, spans: tuple[int, ...], typical_span: int, wildest: float, floor_share: float
    ) -> None:
        self._settings = 2 / (np.array(spans, np.float64) + 1), 2 / (typical_span + 1), float(wildest), floor_share
        self._means = np.full((symbols, series, len(spans)), np.nan)
        self._kept, self._runs = np.zeros((symbols, series, 5)), np.zeros((symbols, series, 2, 5))

    def feed(self, innovation: Array, floor: Array, offsets: Array) -> Sized:
        state = self._means, self._kept, self._runs
        return Sized(*_sizes(plain(innovation), plain(floor), offsets, self._settings, state))


@kernel
def _sizes(
    innovation: Array,
    floors: Array,
    offsets: Array,
    settings: tuple[Array, float, float, float],
    state: tuple[Array, ...],
) -> tuple[Array, Array, Array, Array]:
    rates, typical_rate, wildest, floor_share = settings
    tamed, sizes = innovation.copy(), np.empty((*innovation.shape, len(rates)))
    still, breaks = np.empty(innovation.shape, np.bool_), np.zeros(innovation.shape, np.bool_)
    for symbol in range(len(offsets) - 1):
        for series in range(innovation.shape[1]):
            means, kept, runs = state[0][symbol, series], state[1][symbol, series], state[2][symbol, series]
            for row in range(offsets[symbol], offsets[symbol + 1]):
                size, floor = abs(innovation[row, series]), floors[row, series]
                least = LEAST_SHARE_OF_FLOOR * floor
                if kept[MOVES] >= FEWEST_MOVES:
                    floor = min(floor, max(FLOOR_OF_OWN_MOVES * kept[MOVE], least))
                if np.isfinite(size):
                    cut = min(size, wildest * max(kept[ROOT] ** 2, floor / floor_share)) if kept[COUNT] else size
                    tamed[row, series] = np.copysign(cut, innovation[row, series])
                    long_run, has_moved = max(means[-1], least), size > least
                    kept[COUNT] += 1
                    plain_rate = 1 / kept[COUNT]
                    for span in range(len(rates)):
                        rate = max(rates[span], plain_rate)
                        means[span] = cut if rate == 1 else means[span] + rate * (cut - means[span])
                    kept[ROOT] += max(typical_rate, plain_rate) * (np.sqrt(size) - kept[ROOT])
                    kept[UNMOVED] += max(MOVE_RATE, plain_rate) * ((not has_moved) - kept[UNMOVED])
                    if has_moved:
                        kept[MOVES] += 1
                        kept[MOVE] += max(MOVE_RATE, 1 / kept[MOVES]) * (cut - kept[MOVE])
                    if kept[COUNT] > FEWEST_MOVES:
                        breaks[row, series] = _breaks_here(size if has_moved else 0.0, long_run, means, kept, runs)
                for span in range(len(rates)):
                    sizes[row, series, span] = floor if means[span] < floor else means[span]
                still[row, series] = not kept[MOVES]
    return tamed, sizes, still, breaks


@kernel
def _breaks_here(size: float, long_run: float, means: Array, kept: Array, runs: Array) -> bool:
    """A CUSUM for a rise and one for a fall. When one is sure, the bars of its run become the whole history."""
    for side in range(2):
        run = runs[side]
        if run[EVIDENCE] <= 0:
            run[EVIDENCE], run[REFERENCE], run[LENGTH], run[ROOTS], run[MOVED] = 0, long_run, 0, 0, 0
        if size:
            ratio = (run[REFERENCE] / size if side else size / run[REFERENCE]) / BREAK_RATIO
            run[EVIDENCE] += -1.0 if ratio < 1 / math.e else min(np.log(ratio), 1.0)
        else:
            run[EVIDENCE] += UNMOVED_EVIDENCE * (1 - kept[UNMOVED]) if side else -1.0
        run[LENGTH], run[ROOTS], run[MOVED] = run[LENGTH] + 1, run[ROOTS] + np.sqrt(size), run[MOVED] + (size > 0)
        if run[EVIDENCE] >= ENOUGH_EVIDENCE:
            kept[COUNT], kept[ROOT], kept[MOVES] = run[LENGTH], run[ROOTS] / run[LENGTH], run[MOVED]
            kept[MOVE] = (run[ROOTS] / max(run[MOVED], 1)) ** 2 / MEAN_OF_ROOTS_SQUARED
            kept[UNMOVED] = 1 - run[MOVED] / run[LENGTH]
            means[:], runs[:] = kept[MOVE] * (1 - kept[UNMOVED]), 0
            return True
    return False


@final
class SlotSizes:
    """Periodic volatility (compare Andersen and Bollerslev, 1997): how large one series' innovations are in each slot
    of a cycle, such as each hour of the day, over their size in all slots.

    Each symbol has its own. They are drawn towards 1 as far as they have failed to foretell the next sizes.
    """

    def __init__(self, symbols: int, period: int) -> None:
        self._slots = np.tile([0.0, 1.0], (symbols, period, 1))  # count, relative size
        self._overall = np.zeros((symbols, 5))  # count, size, and the sums of the regression on the slots' sizes

    def feed(
        self, innovation: Array, position: Array, offsets: Array, origins: Array, ahead: Array
    ) -> tuple[Array, Array]:
        """What was expected of each row, and what is expected of the positions `ahead` of each origin."""
        return _slot_sizes(plain(np.abs(innovation)), position, offsets, origins, ahead, self._slots, self._overall)


@kernel
def _slot_sizes(
    sizes: Array, position: Array, offsets: Array, origins: Array, ahead: Array, all_slots: Array, all_overall: Array
) -> tuple[Array, Array]:
    now, later, period, asked = np.empty(len(sizes)), np.empty(ahead.shape), all_slots.shape[1], 0
    for symbol in range(len(offsets) - 1):
        slots = all_slots[symbol]
        overall = all_overall[symbol]
        count, usual, foretold, spread, trust = overall
        for row in range(offsets[symbol], offsets[symbol + 1]):
            slot = slots[position[row] % period]
            now[row] = max(slot[1], LEAST_SLOT_SIZE) ** trust
            if np.isfinite(sizes[row]):
                count += 1
                usual += max(1 / (OVERALL_CYCLES * max(period, 12)), 1 / count) * (sizes[row] - usual)
                if usual > 0:
                    relative = min(sizes[row] / usual, WILDEST_IN_A_SLOT * max(slot[1], 1))
                    fading = 1 - 1 / (TRUSTED_CYCLES * max(period, 24))
                    foretold = fading * foretold + (slot[1] - 1) * (relative - 1)
                    spread = fading * spread + (slot[1] - 1) ** 2
                    trust = min(max(foretold / (spread + DOUBT), 0.0), 1.0)
                    slot[0] += 1
                    slot[1] += max(SLOT_RATE, 1 / slot[0]) * (relative - slot[1])
            if asked < len(origins) and origins[asked] == row:
                for step in range(ahead.shape[1]):
                    later[asked, step] = max(slots[ahead[asked, step] % period, 1], LEAST_SLOT_SIZE) ** trust
                asked += 1
        overall[0], overall[1], overall[2], overall[3], overall[4] = count, usual, foretold, spread, trust
    return now, later


@final
class GrowthPowers:
    """The power of the step by which the error of an exponential mean grows, from its size at the first step and at
    `NEAR_STEP`.

    It is 0.5 for a random walk's last value, 0 for noise about a level, and near 1 for a trend or a stale price.
    """

    def __init__(self, symbols: int, span: int) -> None:
        self._rate = 2 / (span + 1)
        self._recent, self._counts = np.zeros((symbols, NEAR_STEP - 1)), np.zeros(symbols, np.int64)
        self._errors = np.zeros((symbols, len(GROWTH_SPANS), 2))

    def feed(self, scores: Array, offsets: Array) -> tuple[Array, Array]:
        """Innovations over their usual size in. Out, each (row, span): the powers, and the bars that they rest on."""
        errors, counts = _mean_errors(plain(scores), offsets, self._rate, self._recent, self._counts, self._errors)
        with np.errstate(all="ignore"):
            powers = np.log(errors[..., 1] / errors[..., 0]) / np.log(NEAR_STEP)
        return powers, np.minimum(counts[:, None], GROWTH_SPANS)

    def departures(self, scores: Array, offsets: Array, expected: float) -> Array:
        """How far each row's power lies from the `expected` one, where that is clear of chance."""
        powers, bars = self.feed(scores, offsets)
        # Errors that hardly grow overlap less, so their power is measured more closely.
        found, clear = np.zeros(len(scores)), CLEAR_GROWTH * min(0.5 + max(expected, 0), 1)
        with np.errstate(all="ignore"):
            for distance, count in zip((powers.clip(0, 1) - expected).T, bars.T, strict=True):
                gap = distance - found
                chance = clear**2 / (count * gap**2)
                if (is_clear := chance < 1).any():
                    found[is_clear] += gap[is_clear] * (1 - chance[is_clear] ** 3)
        return found


@kernel
def _mean_errors(
    scores: Array, offsets: Array, rate: float, recent: Array, counts: Array, errors: Array
) -> tuple[Array, Array]:
    out, seen = np.empty((len(scores), len(GROWTH_SPANS), 2)), np.empty(len(scores))
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            if np.isfinite(scores[row]):
                near = min(max(scores[row], -LARGEST_SCORE), LARGEST_SCORE)
                # The mean took up this share of each innovation since, so this is its error NEAR_STEP bars ahead.
                since = 0.0
                for score in recent[symbol]:
                    since += score
                far = near + rate * since
                recent[symbol, counts[symbol] % (NEAR_STEP - 1)] = near
                counts[symbol] += 1
                if counts[symbol] >= NEAR_STEP:
                    for at, span in enumerate(GROWTH_SPANS):
                        weight = max(2 / (span + 1), 1 / (counts[symbol] - NEAR_STEP + 1))
                        errors[symbol, at, 0] += weight * (abs(near) - errors[symbol, at, 0])
                        errors[symbol, at, 1] += weight * (abs(far) - errors[symbol, at, 1])
            for at in range(len(GROWTH_SPANS)):
                out[row, at, 0], out[row, at, 1] = errors[symbol, at, 0], errors[symbol, at, 1]
            seen[row] = max(counts[symbol] - 2 * NEAR_STEP, 0)
    return out, seen
