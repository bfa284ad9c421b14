"""Scoring a search's trials: each is fitted on the earlier bars before the test, and judged on the later ones."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.backtest.checkpoints import Checkpoints, digest_of
from foretape.backtest.driver import FoldJob, walk
from foretape.backtest.folds import Fold
from foretape.backtest.metrics import PINBALL, Groups
from foretape.backtest.scoring import BacktestSpec
from foretape.core.arrays import distinct
from foretape.core.errors import InputError, note
from foretape.core.executors import run_all
from foretape.data.clock import LATEST
from foretape.data.panel import Panel
from foretape.forecast.model import Model

VALIDATION_SHARE = 0.2


@final
class Trials:
    """`seen` holds the bars before the test and no others, so that no trial can read the test, even as a label."""

    def __init__(
        self,
        untuned: Model,
        seen: Panel,
        events: pd.DataFrame | None,
        executor: Executor | None,
        checkpoints: Checkpoints | None,
    ) -> None:
        times = distinct(seen.time)
        self._fold = Fold(int(times[int((1 - VALIDATION_SHARE) * len(times))]), LATEST)
        if len(times) * VALIDATION_SHARE < 2 * untuned.horizon + 10:
            needed = math.ceil((2 * untuned.horizon + 10) / VALIDATION_SHARE)
            raise InputError(f"There are {len(times)} bars before --start; a search needs {needed}. Start later.")
        self._course = BacktestSpec((untuned,), 0, seen, events, Groups.of(seen, self._fold.start, untuned.horizon))
        self._executor, self._checkpoints = executor, checkpoints
        self._untuned: list[float] | None = None
        self.resumed = 0

    def losses(self, tried: Sequence[tuple[Model, dict[str, Any]]]) -> Iterator[float]:
        """Each model's pinball loss over the untuned model's, averaged over the targets. Infinite if it failed."""
        results = self._by_target([(self._course.models[0], {})] * (self._untuned is None) + list(tried))
        if self._untuned is None:
            if isinstance(first := next(results), InputError):
                raise first
            self._untuned = first
        for result in results:
            if isinstance(result, InputError):
                note(f"A trial failed. {result}")
                yield math.inf
            else:
                yield float(
                    np.mean([own / base if base else 1 for own, base in zip(result, self._untuned, strict=True)])
                )

    def _by_target(self, tried: list[tuple[Model, dict[str, Any]]]) -> Iterator[list[float] | InputError]:
        spec, checkpoints = self._course, self._checkpoints
        keys = [digest_of(spec.bars, spec.events, "trial", *each) if checkpoints else "" for each in tried]
        known = [checkpoints and checkpoints.losses(key) for key in keys]
        wanted = [replace(spec, models=(each[0],)) for each, found in zip(tried, known, strict=True) if not found]
        fresh = run_all(partial(_try, self._fold), wanted, self._executor, threads=spec.threads)
        for key, found in zip(keys, known, strict=True):
            result = found or next(fresh)
            self.resumed += bool(found)
            if checkpoints and not found and isinstance(result, list):
                checkpoints.keep_losses(key, result)
            yield result


def _try(fold: Fold, spec: BacktestSpec) -> list[float] | InputError:
    try:
        _, (sums, _) = walk(spec, FoldJob(fold, {}))
    except InputError as error:
        return error
    return [float(loss) for loss in sums[0, :, spec.groups.rows("step"), PINBALL].sum(1)]
