"""The bridge: any model's out-of-sample output, as ordinary columns of the bars."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.backtest.folds import folds
from foretape.core.arrays import Array, distinct
from foretape.core.errors import InputError, note
from foretape.data.clock import EARLIEST, Clock
from foretape.data.panel import Panel
from foretape.io.reading import as_panel
from foretape.live.stream import bar_time_column
from foretape.trading.outputs import kind_of, outputs_of


class Named(NamedTuple):
    name: str  # what its columns' names start with
    model: Any


def walk_forward(
    models: Any, bars: Any, *, start: Any = None, refit: int | None = None, events: Any = None
) -> pd.DataFrame:
    """The bars, with each model's out-of-sample output as columns such as `trend.p_up`; NaN before `start`.

    `models` is a model, a fitted one, several, or a dict that names them. Each is fitted on the bars before `start`,
    and again every `refit` bars. The default start is the middle of the bars, or the end of a fitted model's training.

    Parameters:
        models: The models whose outputs are wanted.
        bars: A table of bars, or anything that `read` takes.
        start: The first date that gets outputs.
        refit: Fit again every so many bars. By default there is one fit.
        events: A table from `read_events`, or a file of events.

    Example:
        >>> table = ft.walk_forward({"har": ft.HAR(horizon=1)}, bars, start="2013-01-01")
    """
    panel = with_outputs(listed(models), as_panel(bars), start, refit, events)
    return panel.table(panel.columns)


def listed(models: Any) -> list[Named]:
    if isinstance(models, Mapping):
        kinds = [kind_of(model) for model in models.values()]
        return [Named(name or kind, model) for kind, (name, model) in zip(kinds, models.items(), strict=True)]
    given = models if isinstance(models, list | tuple) else [models]
    return [model if isinstance(model, Named) else Named(kind_of(model), model) for model in given]


def with_outputs(models: Sequence[Named], panel: Panel, start: Any, refit: int | None, events: Any) -> Panel:
    taken = [name.partition(".")[0] for name in panel.columns if "." in name]
    for name, _ in models:
        if name in taken:
            raise InputError(f"Two sets of columns would start with {name}. Give one model another name.")
        taken.append(name)
    start = default_start([model for _, model in models], panel) if start is None and models else start
    columns: dict[str, Array] = {}
    for name, model in models:
        for fitted, table in walk(model, panel, start, refit, events):
            for output, rows, values in outputs_of(fitted, table, panel):
                if (column := f"{name}.{output}") not in columns:
                    columns[column] = np.full(len(panel), np.nan)
                columns[column][rows] = values
    return panel.with_columns(columns)


def default_start(models: list[Any], panel: Panel) -> str:
    times = distinct(panel.time)
    earliest = [_seen_until(model) + 1 if _is_fitted(model) else times[len(times) // 2] for model in models]
    later = times[times >= max(*earliest, times[0] + 1)]
    if not len(later):
        ends = panel.clock.text(int(times[-1]))
        raise InputError(
            f"The bars end at {ends}, and the model has seen them all. Fit it on fewer, or add newer bars."
        )
    start = panel.clock.text(int(later[0]))
    if not all(map(_is_fitted, models)):
        note(f"Models are fitted on the bars before {start}, and used from there on. --start sets this.")
    return start


def walk(model: Any, panel: Panel, start: Any, refit: int | None, events: Any) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Each fold's fitted model, and that fold's rows of the model's own table."""
    for number, fold in enumerate(folds(panel, start, refit)):
        if not _is_fitted(model) or number:
            unfitted = model.model if _is_fitted(model) else model
            fitted = unfitted.fit(panel.between(stop=fold.start), events=events)
        elif fold.start <= _seen_until(fitted := model):
            cutoff = panel.clock.text(model.cutoff)
            raise InputError(f"The saved model has seen the bars up to {cutoff}; --start must be later.")
        has_plans = bool(getattr(getattr(fitted, "model", None), "known", ()))  # which are read from later rows
        table = fitted.predict(panel if has_plans else panel.between(stop=fold.stop), events=events)
        time = Clock.read(table[bar_time_column(table)])[1]
        yield fitted, table[(time >= fold.start) & (time < fold.stop)]


def _is_fitted(model: Any) -> bool:
    return hasattr(model, "cutoff") or not hasattr(model, "fit")


def _seen_until(fitted: Any) -> int:
    """Shipped weights have seen no real bar."""
    cutoff = getattr(fitted, "cutoff", None)
    return EARLIEST if cutoff is None else int(cutoff)
