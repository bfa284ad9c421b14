"""The walk-forward driver, for every kind of model: fit each fold, test it, and keep only what is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from foretape.backtest.checkpoints import Checkpoints, digest_of
from foretape.backtest.folds import Fold, warm_starts
from foretape.core.errors import InputError, note
from foretape.core.executors import run_all
from foretape.core.progress import progress
from foretape.core.protocols import cutoff_of
from foretape.data.panel import Panel

MOST_BARS_AT_ONCE = 1_500_000  # over the folds or trials that share this machine's memory


class WalkSpec[Result](ABC):
    """What all the folds share, and what is done in each. It travels to an executor's workers."""

    models: tuple[Any, ...]
    bars: Panel  # with any future rows of planned columns
    events: pd.DataFrame | None

    @property
    def threads(self) -> int:
        return max(1, MOST_BARS_AT_ONCE // len(self.bars))

    def training_bars(self, fold: Fold) -> Panel:
        return self.bars.between(fold.since, fold.start)

    @abstractmethod
    def fit(self, models: list[Any], bars: Panel, warm: Sequence[Any]) -> list[Any]:
        """Fit some of the models, going on from the `warm` fits if there are any."""

    @abstractmethod
    def test(self, fitted: list[Any], fold: Fold) -> Result: ...


class FoldJob(NamedTuple):
    """One fold's work: what is fitted already, by position among the models, and what the rest start from."""

    fold: Fold
    ready: dict[int, Any]
    warm: Sequence[Any] = ()


def walk[Result](spec: WalkSpec[Result], job: FoldJob) -> tuple[list[Any], Result]:
    """One fold's fitted models, and their test."""
    ready = dict(job.ready)
    if wanted := {at: model for at, model in enumerate(spec.models) if at not in ready}:
        ready |= zip(wanted, spec.fit(list(wanted.values()), spec.training_bars(job.fold), job.warm), strict=True)
    fitted = [ready[at] for at in range(len(spec.models))]
    return fitted, spec.test(fitted, job.fold)


def walk_folds[Result](
    spec: WalkSpec[Result],
    schedule: list[Fold],
    saved: dict[int, Any],
    *,
    warm: bool,
    executor: Executor | None,
    checkpoints: Checkpoints | None,
) -> Iterator[tuple[Fold, list[Any], Result]]:
    """Every fold with its fits and result, the cold ones first. `saved` models stand in for the first fold's fits."""
    for cutoff in map(cutoff_of, saved.values()):
        if cutoff is not None and schedule[0].start <= cutoff:
            seen = spec.bars.clock.text(cutoff)
            raise InputError(f"The saved model has seen the bars up to {seen}; --start must be later.")
    bases = warm_starts(spec.bars, schedule[bool(saved) :]) if warm else {}
    needed, starts, keys = set(bases.values()), dict[Fold, list[Any]](), dict[Fold, str]()
    resumed: set[Fold] = set()

    def job_of(fold: Fold) -> FoldJob:
        if saved and fold == schedule[0]:
            return FoldJob(fold, saved)
        base = bases.get(fold)
        if checkpoints:
            keys[fold] = digest_of(spec.training_bars(fold), spec.events, spec.models, base and keys[base])
            if found := checkpoints.fits(keys[fold], len(spec.models)):
                resumed.add(fold)
                return FoldJob(fold, dict(enumerate(found)))
        return FoldJob(fold, {}, starts[base] if base else ())

    with progress("Walking forward", len(schedule)) as advance:
        for stage in ([fold for fold in schedule if fold not in bases], list(bases)):
            threads = min(spec.threads, max(len(stage), 1))
            results = run_all(partial(walk, spec), map(job_of, stage), executor, threads=threads)
            for fold, (fitted, result) in zip(stage, results, strict=True):
                if fold in needed:
                    starts[fold] = fitted
                if checkpoints and fold in keys and fold not in resumed:
                    checkpoints.keep_fits(keys[fold], fitted)
                advance(1)
                yield fold, fitted, result
    if resumed:
        note(f"Resumed: {len(resumed)} of the {len(schedule)} folds were fitted already.")
