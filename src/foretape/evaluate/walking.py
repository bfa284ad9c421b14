"""The walk-forward driver: fit each fold, forecast its origins, and keep only what is asked for."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, final

import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import note
from foretape.core.executors import run_all
from foretape.core.progress import progress
from foretape.data.panel import Panel
from foretape.evaluate.cases import Levels, Truth
from foretape.evaluate.checkpoints import Checkpoints, digest_of
from foretape.evaluate.folds import Fold, warm_starts
from foretape.evaluate.tallies import Groups, add_cases
from foretape.forecast.forecaster import BLOCK_CELLS, Forecaster, ForecastRun
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.model import Model, fit_together
from foretape.forecast.plans import without_future_rows

MOST_BARS_AT_ONCE = 1_500_000  # over the folds or trials that share this machine's memory


class Leg(NamedTuple):
    """One fold's work: what is fitted already, by position among the models, and what the rest start from."""

    fold: Fold
    ready: dict[int, Forecaster]
    warm: Sequence[Forecaster] = ()


class Walked(NamedTuple):
    fitted: list[Forecaster]
    sums: Array  # (model, target, row, measure)
    blocks: list[list[Forecasts]]  # (block of time, kept model)


@final
@dataclass(frozen=True, eq=False)
class Course:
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


def walk(course: Course, leg: Leg) -> Walked:
    """Fit one fold's models together, and score them."""
    fitted = dict(leg.ready)
    if wanted := {at: model for at, model in enumerate(course.models) if at not in fitted}:
        found = fit_together(list(wanted.values()), course.training_bars(leg.fold), course.events, leg.warm)
        fitted |= zip(wanted, found, strict=True)
    return score([fitted[at] for at in range(len(course.models))], course, leg.fold)


def score(fitted: list[Forecaster], course: Course, fold: Fold) -> Walked:
    """Run fitted models through a fold. Those with one recipe share their inputs."""
    truth, levels, task = course.truth(), course.levels, course.models[0]
    members: dict[int, list[int]] = {}
    for at, each in enumerate(fitted):
        members.setdefault(id(each.recipe), []).append(at)
    wider = [replace(each, model=replace(each.model, quantiles=levels.forecast)) for each in fitted]
    runs = [ForecastRun([wider[at] for at in group], course.bars, course.events) for group in members.values()]
    order = [at for group in members.values() for at in group]
    for run in runs:
        run.skip(truth.panel.between(stop=fold.start))
    sums, blocks = course.groups.empty(len(fitted), len(task.targets)), []
    rows = max(BLOCK_CELLS * 9 // (task.horizon * len(task.targets) * max(len(levels.forecast), 9)), 1)
    for stretch in truth.panel.blocks(rows):  # cutting the fold out first would hold a second copy of its bars
        if len(block := stretch.between(fold.start, fold.stop)):
            found = dict(zip(order, (each for run in runs for each in run.advance(block)), strict=True))
            forecasts = [found[at] for at in range(len(fitted))]
            for number, target in enumerate(task.targets):
                add_cases(sums[:, number], course.groups, levels, truth.cases(forecasts[0], target), forecasts)
            blocks.append(forecasts[: course.kept])
    return Walked(fitted, sums, blocks)


def walk_forward(
    course: Course,
    schedule: list[Fold],
    saved: dict[int, Forecaster],
    *,
    warm: bool,
    executor: Executor | None,
    checkpoints: Checkpoints | None,
) -> Iterator[tuple[Fold, Walked]]:
    """Every fold, the cold ones first. `saved` models stand in for the first fold's fits."""
    bases = warm_starts(course.bars, schedule[bool(saved) :]) if warm else {}
    needed, starts, keys = set(bases.values()), dict[Fold, list[Forecaster]](), dict[Fold, str]()
    resumed: set[Fold] = set()

    def leg_of(fold: Fold) -> Leg:
        if saved and fold == schedule[0]:
            return Leg(fold, saved)
        base = bases.get(fold)
        if checkpoints:
            keys[fold] = digest_of(course.training_bars(fold), course.events, course.models, base and keys[base])
            if found := checkpoints.fits(keys[fold], len(course.models)):
                resumed.add(fold)
                return Leg(fold, dict(enumerate(found)))
        return Leg(fold, {}, starts[base] if base else ())

    with progress("Backtesting", len(schedule)) as advance:
        for stage in ([fold for fold in schedule if fold not in bases], list(bases)):
            threads = min(course.threads, max(len(stage), 1))
            results = run_all(partial(walk, course), map(leg_of, stage), executor, threads=threads)
            for fold, walked in zip(stage, results, strict=True):
                if fold in needed:
                    starts[fold] = walked.fitted
                if checkpoints and fold in keys and fold not in resumed:
                    checkpoints.keep_fits(keys[fold], walked.fitted)
                advance(1)
                yield fold, walked
    if resumed:
        note(f"Resumed: {len(resumed)} of the {len(schedule)} folds were fitted already.")
