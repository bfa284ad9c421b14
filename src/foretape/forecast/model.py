"""A forecasting model: its description, and what fitting it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note, require_between, some_of
from foretape.core.formula_text import pinned
from foretape.core.modelfile import Savable
from foretape.core.plotting import with_plot
from foretape.core.settings import Unfitted
from foretape.core.summary import Summary
from foretape.core.threads import one_blas_thread, thread_map
from foretape.data.calendar.markets import learn_calendar
from foretape.data.panel import Panel
from foretape.forecast.aggregates import VOLATILITY
from foretape.forecast.calibration import Calibrator
from foretape.forecast.fits import Fits
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.known_shape import towards_known_shape
from foretape.forecast.paths.dynamics import learn_dynamics
from foretape.forecast.paths.joint import Paths, require_few_paths
from foretape.forecast.paths.requests import PathRequest
from foretape.forecast.predictor import Predictor
from foretape.forecast.running import ForecastRun, Pipeline
from foretape.forecast.sessions import bars_a_session
from foretape.forecast.staleness import note_stale_targets, require_known_ahead
from foretape.forecast.summary import summary_tables
from foretape.inputs.known import stream_with_known, without_future_rows
from foretape.inputs.scaling import WARM_UP
from foretape.inputs.task import Task
from foretape.inputs.training_set import TrainingSet
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.live.stream import Stream

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MOST_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class Model(Unfitted, ABC):
    """A frozen description of a forecaster. `fit` returns a new fitted object and leaves this one as it is.

    Parameters:
        target: What to forecast: `price`, `return`, `volume`, `range`, `volatility`, a column or a formula; or several.
        horizon: How many bars ahead. Every step up to it is forecast.
        quantiles: One level or several, between 0 and 1.
        inputs: Formulas to read, besides the inputs that every model gets.
        known: Columns whose values are known ahead of time.
        calendar: The trading calendar's name. By default it is worked out from the bars.
        seed: Fixes every random choice, so that a fit can be repeated.
        aggregate: `sum`, `min`, `max` or `volatility`. Step h then holds that aggregate over steps 1 to h.
        touch: Levels such as 95 or "-5%". Each adds a column: the chance of having reached it by each step.
        mean: Adds the column `mean`.
        until_close: Leaves out the steps after the session's close. `to_close` sets it, with the horizon that it needs.

    Example:
        >>> model = ft.HAR(target="volume", horizon=5, quantiles=0.9)
        >>> model.fit(bars).forecast(bars).columns.tolist()
        ['symbol', 'target', 'origin', 'step', 'time', 'q90']
    """

    name: ClassVar[str]
    fewest_bars: ClassVar[int] = 20  # besides the warm-up and the horizon

    target: str | Sequence[str] = "price"
    horizon: int = 10
    quantiles: Sequence[float] = DECILES
    inputs: Sequence[str] = ()
    known: Sequence[str] = ()
    calendar: str | None = None
    seed: int = 0
    aggregate: str | None = None
    touch: Sequence[str | float] = ()
    mean: bool = False
    until_close: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("horizon", self.horizon, 1, MOST_STEPS)
        require_between("seed", self.seed, 0, 2**63)
        require_between("The number of targets", len(self.targets), 1, 100)
        require_between("The number of quantiles", len(self.quantiles), 1, 999)
        for level in self.quantiles:
            require_between("A quantile", level, 0.0001, 0.9999)
        self.request.check(self.targets)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else tuple(dict.fromkeys(self.target))

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(sorted({float(level) for level in self.quantiles}))

    @property
    def task(self) -> Task:
        return Task(
            targets=tuple(map(pinned, self.targets)),
            horizon=self.horizon,
            levels=self.levels,
            inputs=tuple(map(pinned, self.inputs)),
            known=tuple(self.known),
            calendar=self.calendar,
        )

    @property
    def request(self) -> PathRequest:
        share = self.until_close and "volume" in self.targets
        return PathRequest(self.aggregate, tuple(self.touch), self.mean, self.until_close, share, self.seed)

    def to_close(self, bars: Any) -> Self:
        """This model with a horizon that runs to the end of the session, for intraday bars like these."""
        panel = as_panel(bars)
        horizon = bars_a_session(learn_calendar(panel, self.calendar), int(panel.time.max()))
        if horizon > MOST_STEPS:
            raise InputError(f"A session has {horizon:,} bars, and a horizon at most {MOST_STEPS:,}. Use --resample.")
        return replace(self, horizon=horizon, until_close=True)

    def same_task[Other: Model](self, kind: type[Other], **settings: Any) -> Other:
        """Another kind of model with this one's targets, horizon, quantiles, inputs, calendar and seed."""
        return kind(**({field.name: getattr(self, field.name) for field in fields(Model)} | settings))

    def fit(self, bars: Any, *, events: Any = None, until: Any = None, warm: Forecaster | None = None) -> Forecaster:
        """Fit on all the bars, or on those before `until`; from the start, or on from a `warm` fit of this model."""
        if warm is not None and warm.model != self:
            raise InputError("A warm start needs an earlier fit of the same model.")
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "until"))
        return fit_together([self], panel, events, [warm] if warm else [])[0]

    def require_bars(self, panel: Panel) -> None:
        """Refuse too few bars to fit on."""
        _require_bars(self, panel)

    @abstractmethod
    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        """Fit a predictor on the rows `data.train`. `fits` gives those of other models, to build on."""


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class Forecaster(Pipeline, Savable):
    """What `Model.fit` returns. It has seen no bar after `cutoff`, and it keeps the events that it was given.

    Attributes:
        model: The description that was fitted.
        schema: The inputs that it reads, and their scaling.
        events: The events that it was given.

    Example:
        >>> fitted = ft.HAR(horizon=5).fit(bars)
        >>> fitted.save("har.foretape")
        >>> fitted.forecast(bars)["step"].max().item()
        5
    """

    model: Model

    @property
    def task(self) -> Task:
        return self.model.task

    @property
    def request(self) -> PathRequest:
        return self.model.request

    def __repr__(self) -> str:
        task = f"{some_of(self.model.targets)}, {self.model.horizon} bars ahead"
        return f"<Forecaster: {self.model.name} of {task}, fitted up to {self.schema.calendar.clock.text(self.cutoff)}>"

    def summary(self) -> Summary:
        """An ensemble's `weights`, the `garch` parameters, and the networks' `losses` as they were trained."""
        return Summary.of(self, **summary_tables(self.model.name, self.predictor, self.schema))

    def forecast(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The forecast from each symbol's last bar: `symbol, target, origin, step, time`, then the quantiles."""
        forecasts, panel = self._from_last_bars(bars, events)
        return with_plot(forecasts.table(panel), panel)

    def paths(self, bars: Any, n: int = 1000, *, events: Any = None, seed: int | None = None) -> pd.DataFrame:
        """Sample paths from each symbol's last bar: `symbol, target, origin, path, step, time, value`.

        Rows with the same `path` are one outcome of all the steps, targets and symbols together.
        """
        return self.simulate(bars, n, events=events, seed=seed).table()

    def simulate(self, bars: Any, n: int = 1000, *, events: Any = None, seed: int | None = None) -> Paths:
        """The same paths, to be had as an array or in blocks. The default `seed` is the model's."""
        require_few_paths(n, self.model.horizon)
        require_between("seed", seed := self.model.seed if seed is None else seed, 0, 2**63)
        forecasts, panel = self._from_last_bars(bars, events, for_paths=True)
        made = forecasts.take(np.flatnonzero(~np.isnan(forecasts.change[:, 0, :, 0]).all(1)))
        return Paths(made, panel, self.schema.calendar, self.dynamics_by_output, int(n), seed)

    def _from_last_bars(self, bars: Any, events: Any, *, for_paths: bool = False) -> tuple[Forecasts, Panel]:
        whole = as_panel(bars)
        panel = without_future_rows(whole, self.model.known)
        latest = panel.time[panel.last_rows()]
        if early := [panel.symbols[s] for s in np.flatnonzero(latest < self.cutoff)]:
            note(f"The bars of {some_of(early)} end before the training cut-off, {panel.clock.text(self.cutoff)}.")
        run = ForecastRun([self], whole, events, for_paths=for_paths)
        (forecasts,) = run.advance(panel, last_only=True)
        require_known_ahead(self, whole, events, forecasts)
        note_stale_targets(self.schema, panel)
        run.note_empty_schedules(panel)
        cold = np.isnan(forecasts.change[:, 0, :, 0]).any(1)
        if names := some_of([panel.symbols[symbol] for symbol in forecasts.symbol[cold]]):
            needed = self.schema.scaling.warm_up
            message = (
                f"A forecast needs {needed} known values of its target; {cold.sum()} symbols have fewer ({names})."
            )
            if np.isnan(forecasts.change[:, 0, :, 0]).all():
                raise InputError(f"{message} Supply more history.")
            note(message)
        return forecasts, panel

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The forecast from every bar from the training cut-off on. None of them is in-sample."""
        panel = as_panel(bars)
        return with_plot(ForecastRun([self], panel, events).feed(without_future_rows(panel, self.model.known)), panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live forecasts: each `update` gives that bar's rows of `predict`."""

        def start(like: Panel, panel: Panel) -> ForecastRun:
            run = ForecastRun([self], like, events)
            run.note_empty_schedules(panel)
            return run

        return stream_with_known(start, history, self.model.known)

    def refit(self, bars: Any, *, events: Any = None) -> Forecaster:
        """A cheap refit on newer bars: the networks go on from their weights, and the inputs stay as they are."""
        known = self.events.joined(place_events(events, self.schema.calendar))
        return self.model.fit(bars, events=known, warm=self)


@one_blas_thread()
def fit_together(
    models: Sequence[Model], panel: Panel, events: Any = None, warm: Sequence[Forecaster] = ()
) -> list[Forecaster]:
    """Fit models of one task on one set of inputs. Those with a `warm` earlier fit go on from it."""
    task = models[0].task
    panel = without_future_rows(panel, task.known)
    for model in models:
        model.require_bars(panel)
    cutoff = int(panel.time.max())
    if any(earlier.cutoff > cutoff for earlier in warm):
        raise InputError("The model to start from has seen later bars than these. Supply them, or fit from the start.")
    if VOLATILITY not in panel.columns:  # it is read off the paths of the price, in logs
        task = replace(task, targets=tuple("return" if each == VOLATILITY else each for each in task.targets))
    data = TrainingSet.of(task, panel, events, warm[0].schema if warm else None)
    fits = Fits(data, {earlier.model: earlier.predictor for earlier in warm})
    learned = [(fits.predictor(model), fits.sample_bands(model)) for model in models]
    calibrators = thread_map(lambda fit: towards_known_shape(Calibrator.learn(data, *fit), fit[0], data), learned)
    common: dict[str, Any] = {"schema": data.schema, "events": data.events, "cutoff": cutoff}
    return [
        Forecaster(
            model=model,
            predictor=predictor.completed(),
            calibrator=calibrator,
            dynamics=learn_dynamics(data, bands),
            **common,
        )
        for model, (predictor, bands), calibrator in zip(models, learned, calibrators, strict=True)
    ]


def can_fit(model: Model, panel: Panel) -> bool:
    usable = (panel.lengths - WARM_UP - model.horizon).clip(0)
    return bool(usable.sum() >= model.fewest_bars and usable.max() >= Model.fewest_bars)


def _require_bars(model: Model, panel: Panel) -> None:
    if can_fit(model, panel):
        return
    longest, overhead = int(panel.lengths.argmax()), WARM_UP + model.horizon
    other_way = (
        ", or use --model har" if panel.lengths.max() >= Model.fewest_bars + overhead else ", or shorten the horizon"
    )
    raise InputError(
        f"{panel.symbols[longest]} has {panel.lengths[longest]} bars to train on; {model.name} needs "
        f"{model.fewest_bars + overhead} at a horizon of {model.horizon}. Supply more history{other_way}."
    )
