"""The one walk-forward split: every model that is tested out of sample is fitted on these folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from foretape.core.arrays import distinct
from foretape.core.errors import InputError, whole_between
from foretape.data.clock import EARLIEST, LATEST
from foretape.data.panel import Panel

MOST_FOLDS = 10_000
MOST_NEW_SHARE = 1 / 3  # of the training bars that the fit behind a warm start may never have seen


@final
@dataclass(frozen=True)
class Fold:
    """Fit on the bars from `since` up to `start`, and test on the origins from there up to `stop`."""

    start: int
    stop: int
    since: int = EARLIEST


def folds(panel: Panel, start: Any, refit: int | None, window: int | None = None) -> list[Fold]:
    """One fold, or a new one every `refit` bar times, fitted on all earlier bars or the last `window` bar times.

    More bars at the end change no earlier fold.
    """
    first, times = panel.clock.instant(start, "--start"), distinct(panel.time)
    if not times[0] < first <= times[-1]:
        ends = " to ".join(panel.clock.text(int(time)) for time in (times[0], times[-1]))
        raise InputError(f"--start is {start}, but the bars run from {ends}. Start between them.")
    refit = None if refit is None else whole_between("--refit", refit, 1, 10**9)
    window = None if window is None else whole_between("--window", window, 1, 10**9)
    positions = range(int(np.searchsorted(times, first)), len(times), refit or len(times))
    if len(positions) > MOST_FOLDS:
        raise InputError(f"--refit {refit} makes {len(positions):,} fits; the limit is {MOST_FOLDS:,}. Raise it.")
    starts = [first, *times[positions[1:]].tolist()]
    sinces = [int(times[at - window]) if window and at > window else EARLIEST for at in positions]
    return [Fold(*edges) for edges in zip(starts, [*starts[1:], LATEST], sinces, strict=True)]


def warm_starts(panel: Panel, schedule: Sequence[Fold]) -> dict[Fold, Fold]:
    """For each fold that starts warm, the cold fold whose fit it goes on from.

    Warm folds do not build on each other, so they can run at once, and in any order.
    """
    time, found = np.sort(panel.time), {}
    cold: Fold | None = None
    for fold in schedule:
        since, seen, start = np.searchsorted(time, [fold.since, cold.start if cold else EARLIEST, fold.start])
        if cold and start - seen <= MOST_NEW_SHARE * (start - since):
            found[fold] = cold
        else:
            cold = fold
    return found
