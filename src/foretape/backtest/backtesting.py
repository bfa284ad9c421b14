"""Walk-forward tests of forecasters, with the baselines beside them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from foretape.backtest.cases import Truth
from foretape.backtest.checkpoints import Checkpoints
from foretape.backtest.driver import walk_folds
from foretape.backtest.folds import folds
from foretape.backtest.metrics import Groups
from foretape.backtest.record import Record
from foretape.backtest.results import Backtest
from foretape.backtest.scoring import BacktestSpec
from foretape.backtest.verdicts import FITTED, SIMPLE
from foretape.core.errors import InputError
from foretape.core.files import PathLike
from foretape.forecast.baselines import Naive
from foretape.forecast.model import Forecaster, Model
from foretape.inputs.known import without_future_rows
from foretape.io.events import read_events
from foretape.io.reading import as_panel


def backtest(
    model: Model | Forecaster | Sequence[Model | Forecaster] | Mapping[str, Model | Forecaster],
    bars: Any,
    *,
    start: Any,
    refit: int | None = None,
    window: int | None = None,
    warm: bool = True,
    events: Any = None,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> Backtest:
    """Forecast from every bar from `start` on, and judge the forecasts against the baselines.

    Parameters:
        model: A model, a list of them, or a dict that names them. A fitted one is used as it is until the first refit.
        bars: A table of bars, or anything that `read` takes.
        start: The first date to test on.
        refit: Fit again every so many bars. By default there is one fit.
        window: Fit on only the last so many bars. By default a fit sees all earlier ones.
        warm: Whether a refit goes on from an earlier fit.
        events: A table from `read_events`, or a file of events.
        executor: A `concurrent.futures` executor to spread the work over.
        resume: A folder in which fits are kept, and found by a later run.

    Example:
        >>> ft.backtest(ft.HAR(), bars, start="2013-01-01").verdict
        'no edge'
    """
    given = list(model.values() if isinstance(model, Mapping) else model if isinstance(model, Sequence) else [model])
    tested = [each.model if isinstance(each, Forecaster) else each for each in given]
    require_one_task(tested)
    whole, task = as_panel(bars), tested[0]
    panel = without_future_rows(whole, tuple(task.known))
    schedule = folds(panel, start, refit, window)
    saved = {at: each for at, each in enumerate(given) if isinstance(each, Forecaster)}
    for each in saved.values():
        each.schema.calendar.require_like(panel)
    baselines = [baseline for kind in (*SIMPLE, *FITTED) if (baseline := task.same_task(kind)) not in tested]
    groups = Groups.of(panel, schedule[0].start, task.horizon)
    spec = BacktestSpec((*tested, *baselines), len(tested), whole, event_table(events), groups)
    checkpoints = None if resume is None else Checkpoints(resume)
    sums, blocks, fits = groups.empty(len(spec.models), len(task.targets)), {}, {}
    for fold, fitted, scored in walk_folds(
        spec, schedule, saved, warm=warm, executor=executor, checkpoints=checkpoints
    ):
        sums += scored.sums
        blocks[fold] = scored.blocks
        if fold in (schedule[0], schedule[-1]):
            fits[fold] = fitted[: len(tested)]
    in_order = [block for fold in schedule for block in blocks[fold]]
    if all(np.isnan(block[0].change[:, 0, :, 0]).all() for block in in_order):
        raise InputError(f"No symbol has enough history for a forecast from {start} on. Supply more, or start earlier.")
    names = list(model) if isinstance(model, Mapping) else [each.name for each in tested]
    record = Record(spec, _unique([*names, *(each.name for each in baselines)]), Truth(panel), sums, in_order)
    return Backtest(record, schedule, fits[schedule[0]], fits[schedule[-1]][0])


def event_table(events: Any) -> pd.DataFrame | None:
    """Events read once, so that folds and workers need no files."""
    return None if events is None else read_events(events)


def require_one_task(models: Sequence[Model]) -> None:
    if not models or not all(isinstance(each, Model) for each in models):
        raise InputError("A backtest needs a forecasting model, such as foretape.Auto(), or a list of them.")
    if len({each.same_task(Naive, seed=0, target=each.targets, quantiles=each.levels) for each in models}) > 1:
        raise InputError("Models in one backtest need the same targets, horizon, quantiles, inputs and calendar.")


def _unique(names: Sequence[str]) -> tuple[str, ...]:
    """Later models of one name are numbered: wavenet, wavenet 2."""
    counts = [names[: at + 1].count(name) for at, name in enumerate(names)]
    return tuple(name if count == 1 else f"{name} {count}" for name, count in zip(names, counts, strict=True))
