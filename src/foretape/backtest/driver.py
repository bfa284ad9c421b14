"""The walk-forward driver: fit each fold, forecast its origins, and keep only what is asked for."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, final

import pandas as pd

from foretape.backtest.cases import Levels, Truth
from foretape.backtest.checkpoints import Checkpoints, digest_of
from foretape.backtest.folds import Fold, warm_starts
from foretape.backtest.metrics import Groups, add_cases
from foretape.core.arrays import Array
from foretape.core.errors import note
from foretape.core.executors import run_all
from foretape.core.progress import progress
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.model import Forecaster, Model, fit_together
from foretape.forecast.running import BLOCK_CELLS, ForecastRun
from foretape.inputs.known import without_future_rows

MOST_BARS_AT_ONCE = 1_500_000  # over the folds or trials that share this machine's memory


class FoldJob(NamedTuple):
    """One fold's work: what is fitted already, by position among the models, and what the rest start from."""

    fold: Fold
    ready: dict[int, Forecaster]
    warm: Sequence[Forecaster] = ()


class FoldResult(NamedTuple):
    fitted: list[Forecaster]
    sums: Array  # (model, target, row, measure)
    blocks: list[list[Forecasts]]  # (block of time, kept model)


@final
@dataclass(frozen=True, eq=False)
class BacktestSpec:
    """What all the folds share. The first `kept` models keep their forecasts; the others leave only their losses."""

    models: tuple[Model, ...]
    kept: int
    bars: Panel  # with any future rows of planned columns
    events: pd.DataFrame | None
    groups: Groups

    @property
    def levels(self) -> Levels:
        return Levels(self.models[0].levels)

    @property
    def threads(self) -> int:
        return max(1, MOST_BARS_AT_ONCE // len(self.bars))

    def truth(self) -> Truth:
        return Truth(without_future_rows(self.bars, tuple(self.models[0].known)))

    def training_bars(self, fold: Fold) -> Panel:
        return self.bars.between(fold.since, fold.start)


def walk(spec: BacktestSpec, job: FoldJob) -> FoldResult:
    """Fit one fold's models together, and score them."""
    fitted = dict(job.ready)
    if wanted := {at: model for at, model in enumerate(spec.models) if at not in fitted}:
        found = fit_together(list(wanted.values()), spec.training_bars(job.fold), spec.events, job.warm)
        fitted |= zip(wanted, found, strict=True)
    return score([fitted[at] for at in range(len(spec.models))], spec, job.fold)


def score(fitted: list[Forecaster], spec: BacktestSpec, fold: Fold) -> FoldResult:
    """Run fitted models through a fold. Those with one schema share their inputs."""
    truth, levels, task = spec.truth(), spec.levels, spec.models[0]
    members: dict[int, list[int]] = {}
    for at, each in enumerate(fitted):
        members.setdefault(id(each.schema), []).append(at)
    wider = [replace(each, model=replace(each.model, quantiles=levels.forecast)) for each in fitted]
    runs = [ForecastRun([wider[at] for at in group], spec.bars, spec.events) for group in members.values()]
    order = [at for group in members.values() for at in group]
    for run in runs:
        run.skip(truth.panel.between(stop=fold.start))
    sums, blocks = spec.groups.empty(len(fitted), len(task.targets)), []
    rows = max(BLOCK_CELLS * 9 // (task.horizon * len(task.targets) * max(len(levels.forecast), 9)), 1)
    for stretch in truth.panel.blocks(rows):  # cutting the fold out first would hold a second copy of its bars
        if len(block := stretch.between(fold.start, fold.stop)):
            found = dict(zip(order, (each for run in runs for each in run.advance(block)), strict=True))
            forecasts = [found[at] for at in range(len(fitted))]
            for number, target in enumerate(task.targets):
                add_cases(sums[:, number], spec.groups, levels, truth.cases(forecasts[0], target), forecasts)
            blocks.append(forecasts[: spec.kept])
    return FoldResult(fitted, sums, blocks)


def walk_forward(
    spec: BacktestSpec,
    schedule: list[Fold],
    saved: dict[int, Forecaster],
    *,
    warm: bool,
    executor: Executor | None,
    checkpoints: Checkpoints | None,
) -> Iterator[tuple[Fold, FoldResult]]:
    """Every fold, the cold ones first. `saved` models stand in for the first fold's fits."""
    bases = warm_starts(spec.bars, schedule[bool(saved) :]) if warm else {}
    needed, starts, keys = set(bases.values()), dict[Fold, list[Forecaster]](), dict[Fold, str]()
    resumed: set[Fold] = set()

    def leg_of(fold: Fold) -> FoldJob:
        if saved and fold == schedule[0]:
            return FoldJob(fold, saved)
        base = bases.get(fold)
        if checkpoints:
            keys[fold] = digest_of(spec.training_bars(fold), spec.events, spec.models, base and keys[base])
            if found := checkpoints.fits(keys[fold], len(spec.models)):
                resumed.add(fold)
                return FoldJob(fold, dict(enumerate(found)))
        return FoldJob(fold, {}, starts[base] if base else ())

    with progress("Backtesting", len(schedule)) as advance:
        for stage in ([fold for fold in schedule if fold not in bases], list(bases)):
            threads = min(spec.threads, max(len(stage), 1))
            results = run_all(partial(walk, spec), map(leg_of, stage), executor, threads=threads)
            for fold, walked in zip(stage, results, strict=True):
                if fold in needed:
                    starts[fold] = walked.fitted
                if checkpoints and fold in keys and fold not in resumed:
                    checkpoints.keep_fits(keys[fold], walked.fitted)
                advance(1)
                yield fold, walked
    if resumed:
        note(f"Resumed: {len(resumed)} of the {len(schedule)} folds were fitted already.")
