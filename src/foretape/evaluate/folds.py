"""The one walk-forward split: every model that is tested out of sample is fitted on these folds."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, final

import numpy as np

from foretape.core.errors import InputError, require_between
from foretape.data.clock import LATEST
from foretape.data.panel import Panel


@final
@dataclass(frozen=True)
class Fold:
    """Fit on the bars before `start`, and test on the origins from there up to `stop`."""

    start: int
    stop: int


def folds(panel: Panel, start: Any, refit: int | None) -> list[Fold]:
    """One fold, or a new one every `refit` bar times. More bars at the end change no earlier fold."""
    first = panel.clock.instant(start, "--start")
    times = np.unique(panel.time[panel.time >= first])
    if not len(times) or first <= panel.time.min():
        ends = " to ".join(panel.clock.text(int(time)) for time in (panel.time.min(), panel.time.max()))
        raise InputError(f"--start is {start}, but the bars run from {ends}. Start between them.")
    if refit is not None:
        require_between("--refit", refit, 1, 10**9)
    starts = [first] if refit is None else [first, *times[refit::refit].tolist()]
    return [Fold(*edges) for edges in pairwise([*starts, LATEST])]
