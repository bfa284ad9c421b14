"""A portfolio's risk model: its description, and what fitting it returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, require_between, some_of
from foretape.core.modelfile import Savable
from foretape.core.settings import Unfitted
from foretape.core.summary import Summary
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.catalogue import model_named
from foretape.forecast.model import MOST_STEPS, Forecaster, Model
from foretape.forecast.paths.joint import FEWEST_DRAWN, MOST_STEPS_IN_ALL
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
from foretape.risk.holdings import held, require_alike, require_current
from foretape.risk.running import RiskRun, Settings
from foretape.risk.weights import for_symbols, read_weights

DEFAULT_MODEL = "linear"
LOWEST_LEVEL, HIGHEST_LEVEL, MOST_LEVELS = 0.5, 0.9999, 20
FEWEST_PATHS, PATHS_IN_THE_TAIL = 2000, 50


@final
@dataclass(frozen=True, kw_only=True)
class Portfolio(Unfitted):
    """A frozen description of a portfolio and of the risk figures that are wanted. `risk` fits and runs one for you.

    Parameters:
        weights: Each holding's share of the capital, negative if it is short. They need not add up to 1. A dict, a
            Series, a file, or text such as `A=0.6,B=-0.4`. By default all the symbols have equal weights.
        level: One confidence level or several, such as 0.99.
        horizon: How many bars ahead. Every step up to it is given.
        capital: Adds the figures as amounts of money.
        model: The forecaster of each holding's price, whose own targets and horizon do not count. Default: `Linear()`.
        paths: How many are drawn at each origin. By default there are at least 50 beyond the highest level.
        seed: Fixes the paths.

    Example:
        >>> fitted = ft.Portfolio(level=[0.95, 0.99], horizon=5).fit(bars)
        >>> fitted.forecast(bars).columns.tolist()
        ['origin', 'step', 'time', 'level', 'var', 'es', 'volatility']
    """

    weights: Mapping[str, float] | None = None
    level: Sequence[float] = (0.99,)
    horizon: int = 10
    capital: float | None = None
    model: Model | None = None
    paths: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.weights is not None:
            object.__setattr__(self, "weights", read_weights(self.weights))
        super().__post_init__()
        require_between("horizon", self.horizon, 1, MOST_STEPS)
        require_between("seed", self.seed, 0, 2**63)
        require_between("The number of levels", len(self.level), 1, MOST_LEVELS)
        for level in self.level:
            require_between("level", level, LOWEST_LEVEL, HIGHEST_LEVEL)
        if self.capital is not None and not 0 < self.capital < math.inf:
            raise InputError(f"capital is {self.capital}; it must be above 0.")
        if self.paths is not None:
            require_between("paths", self.paths, FEWEST_DRAWN, MOST_STEPS_IN_ALL // self.horizon)

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(sorted({float(level) for level in self.level}))

    @property
    def paths_drawn(self) -> int:
        needed = max(FEWEST_PATHS, round(PATHS_IN_THE_TAIL / (1 - self.levels[-1])))
        return self.paths or min(needed, MOST_STEPS_IN_ALL // self.horizon)

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> RiskModel:
        """Fit on the holdings' bars: all of them, or those before `until`."""
        panel = as_panel(bars)
        weights = for_symbols(self.weights, panel.symbols)
        require_alike(panel := held(panel, weights))
        model = self.model or model_named(DEFAULT_MODEL)()
        model = replace(model, target="return", horizon=self.horizon, known=(), aggregate=None, until_close=False)
        forecaster = model.fit(panel, events=events, until=until)
        if not forecaster.schema.targets[0].log:
            names = some_of([panel.symbols[each] for each in np.unique(panel.symbol_index[panel.column("price") <= 0])])
            raise InputError(
                f"The price of {names} is often zero or less, so no share of the capital can be put in it."
            )
        return RiskModel(model=self, weights=weights, forecaster=forecaster)


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class RiskModel(Savable):
    """What `Portfolio.fit` returns. Its tables have `origin, step, time, level, var, es, volatility`.

    Attributes:
        model: The description that was fitted.
        weights: Each holding's share of the capital.
        forecaster: The fitted model of the holdings' prices.

    Example:
        >>> fitted = ft.Portfolio().fit(bars, until="2013-01-01")
        >>> fitted.save("risk.foretape")
        >>> live = ft.load("risk.foretape").stream(bars)
    """

    model: Portfolio
    weights: Mapping[str, float]
    forecaster: Forecaster

    @property
    def cutoff(self) -> int:
        return self.forecaster.cutoff

    @property
    def events(self) -> Timeline:
        return self.forecaster.events

    def check_saved(self) -> None:
        read_weights(self.weights)
        if self.forecaster.model.targets != ("return",) or self.forecaster.model.horizon != self.model.horizon:
            raise InputError("its forecaster is not that of its portfolio")

    def __repr__(self) -> str:
        cutoff = self.forecaster.schema.calendar.clock.text(self.cutoff)
        return f"<RiskModel: {some_of(list(self.weights))}, {self.model.horizon} bars ahead, fitted up to {cutoff}>"

    def summary(self) -> Summary:
        """The `weights` of the holdings."""
        return Summary.of(self, weights=[{"symbol": name, "weight": weight} for name, weight in self.weights.items()])

    def changed(self, **settings: Any) -> RiskModel:
        """The same fit with other `weights`, `level`, `capital`, `paths` or `seed`. Any symbols may be held."""
        model = replace(self.model, **settings)
        if model.horizon != self.model.horizon:
            raise InputError(f"--horizon cannot change a saved model, whose own is {self.model.horizon}. Fit again.")
        return replace(
            self, model=model, weights=model.weights if "weights" in settings and model.weights else self.weights
        )

    def forecast(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The risk from the last bar."""
        return self.run_through(as_panel(bars), events).latest()

    def contributions(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """Each holding's part of the figures of `forecast`. The parts add up to them, and a hedge's is negative."""
        return self.run_through(as_panel(bars), events).contributions()

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The risk from every bar from the training cut-off on."""
        panel = as_panel(bars)
        self.require_current(panel)
        return self.start(panel, events).feed(panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live risk: each time's bars give that origin's rows of `predict`."""
        self.require_current(panel := as_panel(history))
        return Stream(lambda like: self.start(like, events), panel)

    def start(self, like: Panel, events: Any) -> RiskRun:
        model = self.model
        settings = Settings(self.weights, model.levels, model.capital, model.paths_drawn, model.seed)
        return RiskRun(self.forecaster, settings, like, events)

    def require_current(self, panel: Panel) -> None:
        require_current(held(panel, self.weights), self.forecaster.schema.calendar)

    def run_through(self, panel: Panel, events: Any) -> RiskRun:
        """A run that has taken in all the bars."""
        self.require_current(panel)
        run = self.start(panel, events)
        run.skip(panel)
        run.note_empty_schedules(panel)
        if names := run.unready():
            needed = self.forecaster.schema.scaling.warm_up
            raise InputError(f"A holding needs {needed} prices, and {some_of(names)} has fewer. Supply more history.")
        return run
