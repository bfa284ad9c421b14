"""Walk-forward tests of forecasters, with the baselines beside them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.losses import pinball
from foretape.data.panel import Panel
from foretape.data.reading import as_panel
from foretape.evaluate.folds import folds
from foretape.forecast.baselines import Naive
from foretape.forecast.channels import series_of
from foretape.forecast.forecaster import Forecaster, ForecastRun
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.lesson import values_ahead
from foretape.forecast.model import Model, fit_together


@final
@dataclass(frozen=True, eq=False)
class Backtest:
    """Out-of-sample forecasts from every origin, and how they scored."""

    panel: Panel
    fitted: Forecaster  # of the last fold
    results: dict[str, Forecasts]  # by model name, the tested model first
    rows: Array  # the origins' rows in the panel

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The tested model's forecast table, with `truth`."""
        tested = next(iter(self.results.values()))
        return tested.table(self.panel, {target: self._truth(target, tested) for target in tested.targets})

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Pinball loss and the outer band's coverage, by model, target and step."""
        tables = []
        for name, result in self.results.items():
            for target in result.targets:
                output = result.output_of(target)
                truth = self._ahead(result.channels[output].values(self.panel)) - result.last[:, [output]]
                error = truth[..., None].astype(np.float32) - result.change[:, :, output]
                known = np.isfinite(error[..., 0])
                loss = np.where(known, pinball(error, np.array(result.levels, np.float32)).mean(-1), 0)
                inside, count = (error[..., 0] >= 0) & (error[..., -1] <= 0), known.sum(0).clip(1)
                scores = {"pinball": loss.sum(0) / count, "coverage": inside.sum(0) / count}
                tables.append(
                    pd.DataFrame({"model": name, "target": target, "step": 1 + np.arange(len(count)), **scores})
                )
        return pd.concat(tables, ignore_index=True)

    def _ahead(self, values: Array) -> Array:
        return values_ahead(self.panel, values[:, None], self.rows, self.fitted.model.horizon)[..., 0]

    def _truth(self, target: str, result: Forecasts) -> Array:
        output = result.output_of(target)
        channel = result.channels[output]
        truth = self._ahead(series_of(channel.name, self.panel))
        if target != "return":
            return truth
        last = result.last[:, [output]]
        return np.asarray(truth / np.exp(last) - 1 if channel.log else truth - last)


def backtest(
    model: Model | Forecaster, bars: Any, *, start: Any, refit: int | None = None, events: Any = None
) -> Backtest:
    """Forecast from every bar from `start` on, fitting once before it, or again every `refit` bars."""
    panel = as_panel(bars)
    parts: dict[str, list[Forecasts]] = {}
    schedule = folds(panel, start, refit)
    for fold in schedule:
        history, seen = panel.between(stop=fold.start), panel.between(stop=fold.stop)
        if isinstance(model, Forecaster):
            if fold.start <= model.cutoff:
                cutoff = panel.clock.text(model.cutoff)
                raise InputError(f"The saved model has seen the bars up to {cutoff}; --start must be later.")
            groups = [[model], fit_together([model.model.same_task(Naive)], history, events)]
            model = model.model
        else:
            groups = [fit_together(list(dict.fromkeys([model, model.same_task(Naive)])), history, events)]
        for group in groups:
            results = ForecastRun(group, seen, events).advance(seen, since=fold.start)
            for fitted, result in zip(group, results, strict=True):
                parts.setdefault(fitted.model.name, []).append(result)
    joined = {name: Forecasts.joined(results) for name, results in parts.items()}
    return Backtest(panel, groups[0][0], joined, np.flatnonzero(panel.time >= schedule[0].start))
