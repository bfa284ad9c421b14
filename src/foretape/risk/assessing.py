"""`risk`: fit a portfolio's model, and give its risk now or walk it forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.backtest.backtesting import event_table
from foretape.backtest.driver import WalkSpec, walk_folds
from foretape.backtest.folds import Fold, folds
from foretape.core.errors import InputError, note
from foretape.data.clock import Clock
from foretape.data.panel import Panel
from foretape.forecast.model import Model
from foretape.io.reading import as_panel
from foretape.risk.holdings import carried_prices, held, returns_over
from foretape.risk.judging import TEST_COLUMNS, historical_simulation, judged
from foretape.risk.portfolio import Portfolio, RiskModel
from foretape.risk.result import Risk
from foretape.risk.weights import for_symbols, note_leverage, read_weights


def risk(
    bars: Any,
    weights: Any = None,
    *,
    level: float | Sequence[float] | None = None,
    horizon: int | None = None,
    capital: float | None = None,
    start: Any = None,
    refit: int | None = None,
    events: Any = None,
    model: Model | RiskModel | None = None,
    paths: int | None = None,
    seed: int | None = None,
) -> Risk:
    """The value-at-risk, expected shortfall and volatility of a portfolio, from the last bar or in a backtest.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        weights: Each holding's share of the capital, negative if short: a dict, a Series or a file. Default: equal.
        level: One confidence level or several. Default: 0.99.
        horizon: How many bars ahead. Default: 10.
        capital: Adds the figures as amounts of money.
        start: Backtest from this date on, with a model that is fitted on the bars before it.
        refit: In a backtest, fit again every so many bars. By default there is one fit.
        events: A table from `read_events`, or a file of events.
        model: The forecaster of each holding's price, which is `Linear()` by default; or a saved `RiskModel`.
        paths: How many are drawn at each origin. By default there are at least 50 beyond the highest level.
        seed: Fixes the paths.

    Example:
        >>> result = ft.risk(bars, level=0.99, horizon=5, capital=1_000_000)
        >>> result.table["step"].tolist()
        [1, 2, 3, 4, 5]
    """
    settings: dict[str, Any] = {
        "weights": weights,
        "level": level,
        "horizon": horizon,
        "capital": capital,
        "paths": paths,
        "seed": seed,
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    if refit is not None and start is None:
        raise InputError("--refit is for a backtest. Give its first date with --start.")
    panel, events = as_panel(bars), event_table(events)
    if weights is not None:
        settings["weights"] = for_symbols(read_weights(weights), panel.symbols)
    if isinstance(model, RiskModel):
        saved = model.changed(**settings)
        portfolio = saved.model
    else:
        saved, portfolio = None, Portfolio(model=model, **settings)
    holdings = saved.weights if saved else for_symbols(portfolio.weights, panel.symbols)
    note_leverage(holdings)
    panel = held(panel, holdings)
    if start is not None:
        return _backtest(RiskSpec((portfolio,), panel, events), saved, start, refit)
    fitted = saved or portfolio.fit(panel, events=events)
    run = fitted.run_through(panel, events)
    return Risk(run.latest(), None, fitted, panel, run.contributions)


@final
@dataclass(frozen=True, eq=False)
class RiskSpec(WalkSpec[pd.DataFrame]):
    models: tuple[Portfolio]
    bars: Panel
    events: pd.DataFrame | None

    def fit(self, models: list[Portfolio], bars: Panel, warm: Sequence[RiskModel]) -> list[RiskModel]:
        return [model.fit(bars, events=self.events) for model in models]

    def test(self, fitted: list[RiskModel], fold: Fold) -> pd.DataFrame:
        fitted[0].require_current(self.bars)
        run = fitted[0].start(self.bars, self.events)
        run.skip(self.bars.between(stop=fold.start))
        return run.feed(self.bars.between(fold.start, fold.stop))


def _backtest(spec: RiskSpec, saved: RiskModel | None, start: Any, refit: int | None) -> Risk:
    panel, schedule = spec.bars, folds(spec.bars, start, refit)
    walked = walk_folds(spec, schedule, {0: saved} if saved else {}, warm=False, executor=None, checkpoints=None)
    _, fits, tables = zip(*walked, strict=True)
    (fitted,) = fits[-1]
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        fitted.run_through(panel, spec.events)  # which says what is lacking
    times, prices = carried_prices(panel)
    origin, step = np.searchsorted(times, Clock.read(table["origin"])[1]), table["step"].to_numpy()
    if origin[0] > np.searchsorted(times, schedule[0].start):
        note(f"The test starts at {panel.clock.text(int(times[origin[0]]))}, when every holding has enough prices.")
    weights, horizon = np.array(list(fitted.weights.values())), fitted.model.horizon
    returns = np.stack([returns_over(prices, weights, each) for each in range(1, horizon + 1)])
    table["truth"], tests = returns[step - 1, origin], []
    for each in sorted({1, horizon}):
        for level in fitted.model.levels:
            mine = (step == each) & (table["level"] == level).to_numpy()
            rival = historical_simulation(returns[each - 1], each, origin[mine], level)
            tests.append(judged(table[mine], rival, each, level))
    contributions = partial(fitted.contributions, panel, events=spec.events)
    return Risk(table, pd.DataFrame(tests, columns=TEST_COLUMNS), fitted, panel, contributions)
