"""The bridge: any model's out-of-sample output, as ordinary columns of the bars."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd

from foretape.backtest.checkpoints import Checkpoints
from foretape.backtest.driver import WalkSpec, walk_folds
from foretape.backtest.folds import Fold, folds
from foretape.core.arrays import Array, distinct
from foretape.core.errors import InputError, note
from foretape.core.files import PathLike
from foretape.core.protocols import Fittable, cutoff_of, description_of, is_fitted, known_columns
from foretape.core.registry import family_of
from foretape.data.clock import EARLIEST, Clock
from foretape.data.panel import Panel
from foretape.io.events import read_events
from foretape.io.reading import as_panel
from foretape.live.stream import bar_time_column
from foretape.trading.catalogue import kind_of
from foretape.trading.outputs import outputs_of


class Named(NamedTuple):
    name: str  # what its columns' names start with
    model: Any


class Walking(NamedTuple):
    """How models are walked forward; see `walk_forward`."""

    start: Any = None
    refit: int | None = None
    events: Any = None
    warm: bool = True
    executor: Executor | None = None
    resume: PathLike | None = None


def walk_forward(
    models: Any,
    bars: Any,
    *,
    start: Any = None,
    refit: int | None = None,
    events: Any = None,
    warm: bool = True,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> pd.DataFrame:
    """The bars, with each model's out-of-sample output as columns such as `trend.p_up`; NaN before `start`.

    Parameters:
        models: A model, a fitted one, several, or a dict that names them.
        bars: A table of bars, or anything that `read` takes.
        start: Models are fitted on the bars before it. Default: the middle, or the end of a fitted model's training.
        refit: Fit again every so many bars.
        events: Events for the models to read.
        warm: Whether a forecaster's refit goes on from an earlier fit.
        executor: Where the folds run. Default: this machine's cores.
        resume: A folder that keeps the fits, where a later run finds them.

    Example:
        >>> more = ft.walk_forward({"slow": ft.Trend(window=120)}, bars)
        >>> "slow.p_up" in more
        True
    """
    panel = with_outputs(listed(models), as_panel(bars), Walking(start, refit, events, warm, executor, resume))
    return panel.table(panel.columns)


def listed(models: Any) -> list[Named]:
    if isinstance(models, Mapping):
        kinds = [kind_of(model) for model in models.values()]
        return [Named(name or kind, model) for kind, (name, model) in zip(kinds, models.items(), strict=True)]
    given = models if isinstance(models, list | tuple) else [models]
    return [model if isinstance(model, Named) else Named(kind_of(model), model) for model in given]


def with_outputs(models: Sequence[Named], panel: Panel, walking: Walking) -> Panel:
    taken = [name.partition(".")[0] for name in panel.columns if "." in name]
    for name, _ in models:
        if name in taken:
            raise InputError(f"Two sets of columns would start with {name}. Give one model another name.")
        taken.append(name)
    if walking.start is None and models:
        walking = walking._replace(start=default_start([model for _, model in models], panel))
    columns: dict[str, Array] = {}
    for name, model in models:
        for fitted, table in fold_tables(model, panel, walking):
            for output, rows, values in outputs_of(fitted, table, panel):
                if (column := f"{name}.{output}") not in columns:
                    columns[column] = np.full(len(panel), np.nan)
                columns[column][rows] = values
    return panel.with_columns(columns)


def default_start(models: list[Any], panel: Panel) -> str:
    times = distinct(panel.time)
    earliest = [_first_unseen(model) if is_fitted(model) else times[len(times) // 2] for model in models]
    later = times[times >= max(*earliest, times[0] + 1)]
    if not len(later):
        ends = panel.clock.text(int(times[-1]))
        raise InputError(
            f"The bars end at {ends}, and the model has seen them all. Fit it on fewer, or add newer bars."
        )
    start = panel.clock.text(int(later[0]))
    if not all(map(is_fitted, models)):
        note(f"Models are fitted on the bars before {start}, and used from there on. --start sets this.")
    return start


def fold_tables(model: Any, panel: Panel, walking: Walking) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Each fold's fitted model, and that fold's rows of the model's own table. Warm folds come last."""
    described, events = description_of(model), walking.events
    family = family_of(type(described))
    schedule = folds(panel, walking.start, walking.refit if isinstance(described, Fittable) else None)
    checkpoints = None if walking.resume is None or family is None else Checkpoints(walking.resume)
    if family is not None and events is not None:
        events = read_events(events)  # once, so that folds and workers need no files
    for _, (fitted,), table in walk_folds(
        TableSpec((described,), panel, events),
        schedule,
        {0: model} if is_fitted(model) else {},
        warm=walking.warm and family == "forecast",
        executor=walking.executor,
        checkpoints=checkpoints,
    ):
        yield fitted, table


@final
@dataclass(frozen=True, eq=False)
class TableSpec(WalkSpec[pd.DataFrame]):
    """One model of any kind, whose test is its `predict` table."""

    models: tuple[Any]
    bars: Panel
    events: Any

    @property
    def threads(self) -> int:
        """A user's own object may change itself when it is fitted, so its folds take turns."""
        return super().threads if family_of(type(self.models[0])) else 1

    def fit(self, models: list[Any], bars: Panel, warm: Sequence[Any]) -> list[Any]:
        return [models[0].fit(bars, events=self.events, **({"warm": warm[0]} if warm else {}))]

    def test(self, fitted: list[Any], fold: Fold) -> pd.DataFrame:
        bars = self.bars if known_columns(fitted[0]) else self.bars.between(stop=fold.stop)
        table = fitted[0].predict(bars, events=self.events)
        time = Clock.read(table[bar_time_column(table)])[1]
        return table[(time >= fold.start) & (time < fold.stop)]


def _first_unseen(fitted: Any) -> int:
    cutoff = cutoff_of(fitted)
    return EARLIEST if cutoff is None else int(cutoff) + 1
