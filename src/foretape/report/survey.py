"""`survey`: every analysis of some bars, for the report. One that does not apply says why, and the rest go on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, final

import numpy as np
import pandas as pd

from foretape.anomaly.autoencoder import Autoencoder
from foretape.anomaly.finding import Anomalies, find_anomalies
from foretape.backtest.backtesting import backtest, event_table
from foretape.backtest.folds import folds
from foretape.backtest.results import Backtest
from foretape.core.arrays import distinct
from foretape.core.errors import InputError
from foretape.core.executors import kept_notes
from foretape.core.plotting import Plottable, with_plot
from foretape.core.threads import thread_map
from foretape.data.calendar.markets import learn_calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.data.quality.faults import find_faults
from foretape.event_study.study import EventResponse, event_response
from foretape.forecast.aggregates import VOLATILITY
from foretape.forecast.baselines import Linear
from foretape.forecast.ensemble import Auto
from foretape.forecast.model import Forecaster, Model
from foretape.forecast.running import ForecastRun
from foretape.inputs.events import event_rows
from foretape.inputs.known import without_future_rows
from foretape.inputs.scaling import WARM_UP
from foretape.inputs.transform import is_formula, series_of
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.report.screen import screen_of
from foretape.risk.assessing import risk
from foretape.risk.holdings import stopped
from foretape.risk.result import Risk
from foretape.stats.bootstrap import fewest_dates
from foretape.trend.model import Trend, TrendDetector, TrendRun

WINDOWS = (20, 60, 250)
TEST_SHARE, MOST_TEST_TIMES = 0.2, 20_000
# A wide panel's test is shortened, to bound memory, but not below what can tell skill from luck.
MOST_TEST_BARS, AMPLE_TEST_TIMES = 250_000, 250
TREND_BLOCK_ROWS = 250_000
SHORT_HISTORY, SHORT_HORIZON = 250, 5
LEAST_USABLE_SHARE = 0.5
NEEDS = {"volume": "volume", "range": "highs and lows"}
Result = TypeVar("Result")


@final
@dataclass(frozen=True, eq=False, repr=False)
class Survey(Plottable):
    """All that the report shows. A part that does not apply is None, and `absent` has the reason under its name.

    Attributes:
        faults: What is wrong with the bars.
        trend: Each symbol's latest trend, for each window.
        anomalies: The `Anomalies`.
        backtest: The `Backtest` of the model.
        forecast: The forecast table from the last bar.
        responses: The `EventResponse`.
        risk: For several symbols, the `Risk` of equal weights in those that have current prices.
        absent: Why each missing part is missing.

    Example:
        >>> ft.survey(bars.head(150), ft.Naive(), windows=[60]).responses is None
        True
    """

    bars: Panel
    model: Model
    windows: tuple[int, ...]
    faults: pd.DataFrame
    trend: pd.DataFrame | None = None  # each symbol's last windows
    trending: pd.DataFrame | None = None  # `symbol, time, window, label`, wherever the label is up or down
    anomalies: Anomalies | None = None
    backtest: Backtest | None = None
    importance: pd.DataFrame | None = None
    fitted: Forecaster | None = None  # the very model that the backtest judged, so its verdicts hold for `forecast`
    forecast: pd.DataFrame | None = None
    responses: EventResponse | None = None
    risk: Risk | None = None
    events: pd.DataFrame | None = None  # `symbol, time, event`: the bars that the events belong to
    settings: dict[str, Any] = field(default_factory=dict)  # `start` and `train_until`, where given
    absent: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def screen(self) -> pd.DataFrame:
        """Each symbol's last price, trends, recent alarms and expected range."""
        return screen_of(self.bars, self.trend, self.anomalies, self.forecast, self.model)

    def __repr__(self) -> str:
        return f"<Survey of {len(self.bars):,} bars; see .plot() and foretape.write_page>"


def survey(
    bars: Any,
    model: Model | None = None,
    *,
    events: Any = None,
    start: Any = None,
    train_until: Any = None,
    windows: Sequence[int] = WINDOWS,
) -> Survey:
    """Trend, anomalies, a backtest from `start` on, the forecast, events' responses and data faults.

    The default model is `Auto` on those of price, volume and range that the bars have; the default test, their last
    fifth. The anomaly detector is trained on the bars before `train_until`, as in `find_anomalies`.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        model: The forecasting model to test and to use.
        events: A table from `read_events`, or a file of events.
        start: The first date to test on.
        train_until: The first date on which anomalies are looked for.
        windows: The lengths, in bars, over which trends are judged.

    Example:
        >>> forecast = ft.survey(bars.head(150), ft.Naive(), windows=[60]).forecast
    """
    whole, events = as_panel(bars), event_table(events)
    model = model or Auto(**usual_task(whole))
    if not isinstance(model, Model):
        raise InputError("A survey needs a forecasting model that is not fitted yet, such as foretape.Auto().")
    panel, absent = without_future_rows(whole, model.known), {}
    # What the user asked for by name is refused now; it is no reason to leave a section out.
    trends = Trend(window=sorted(windows)).fit()
    for target in model.targets:
        series_of("price" if target in ("return", VOLATILITY) else target, panel)
    if model.aggregate:
        raise InputError("A report shows the series themselves. For --aggregate, use forecast or backtest.")
    if start is not None:
        folds(panel, start, None)
    if train_until is not None:
        panel.clock.instant(train_until, "--train-until")
    timeline = place_events(events, learn_calendar(panel, model.calendar))

    def tried(part: str, work: Callable[..., Result], *arguments: Any, **options: Any) -> Result | None:
        try:
            return work(*arguments, **options)
        except InputError as error:
            absent[part] = str(error)
            return None

    def forecasts() -> dict[str, Any]:
        first = _usual_start(panel, model.horizon) if start is None else start
        found: dict[str, Any] = {}
        if tested := tried("backtest", backtest, model, whole, start=first, events=events):
            fitted: Forecaster | None = tested.fitted
            found["forecast"] = _last_forecast(tested, whole)
            found["importance"] = tried("importance", lambda: tested.importance)
        elif fitted := tried("forecast", model.fit, whole, events=events):
            found["forecast"] = tried("forecast", fitted.forecast, whole)
        if events is not None:
            found["responses"] = tried("responses", event_response, panel, events, target=model.targets, model=fitted)
        return {"backtest": tested, "fitted": fitted, **found}

    def descriptions() -> dict[str, Any]:
        detector = Autoencoder(seed=model.seed)
        return {
            "faults": find_faults(panel),
            **(tried("trend", _trends, trends, panel) or {}),
            "anomalies": tried("anomalies", find_anomalies, panel, detector, train_until=train_until, events=events),
            "risk": tried("risk", _equal_risk, panel, model, events) if len(panel.symbols) > 1 else None,
        }

    with kept_notes() as notes:
        forecast, described = thread_map(lambda work: work(), (forecasts, descriptions))
    for target, need in NEEDS.items():
        if not _has(panel, target):
            absent[target] = f"The bars have no {need}, so there is no {target} forecast."
    given = {"start": start, "train_until": train_until}
    return Survey(
        bars=panel,
        model=model,
        windows=tuple(sorted(set(windows))),
        events=_placed(timeline, panel),
        settings={name: str(when) for name, when in given.items() if when is not None},
        absent=absent,
        notes=tuple(sorted(set(notes))),
        **forecast,
        **described,
    )


def usual_task(panel: Panel) -> dict[str, Any]:
    """The targets that the bars have, and a shorter horizon for a short history."""
    targets = ("price", *(target for target in NEEDS if _has(panel, target)))
    return {"target": targets} | ({"horizon": SHORT_HORIZON} if panel.lengths.max() < SHORT_HISTORY else {})


def _equal_risk(panel: Panel, model: Model, events: Any) -> Risk:
    ended = stopped(panel, learn_calendar(panel, model.calendar))
    symbols = [name for name, bars in zip(panel.symbols, panel.lengths, strict=True) if bars > WARM_UP]
    if not (symbols := [name for name in symbols if name not in ended]):
        raise InputError("No symbol has enough current prices for a portfolio.")
    forecaster = Linear(calendar=model.calendar, seed=model.seed)
    weights = dict.fromkeys(symbols, 1 / len(symbols))
    return risk(panel, weights, horizon=model.horizon, events=events, model=forecaster, seed=model.seed)


def _trends(detector: TrendDetector, panel: Panel) -> dict[str, pd.DataFrame]:
    """The whole trend table would be several times the size of the bars, and nearly all of it says "none"."""
    detector.require_bars(panel)
    tables = map(TrendRun(detector, panel).feed, panel.blocks(TREND_BLOCK_ROWS))
    called = pd.concat(table.loc[table["label"] != "none", ["symbol", "time", "window", "label"]] for table in tables)
    return {"trend": detector.screen(panel), "trending": called.sort_values("symbol", kind="stable", ignore_index=True)}


def _last_forecast(tested: Backtest, whole: Panel) -> pd.DataFrame:
    """What `tested.fitted.forecast` gives for the symbols in the test, without going through all the bars again."""

    def last_origins(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["origin"] == table.groupby("symbol", sort=False)["origin"].transform("max")]

    ForecastRun([tested.fitted], whole).note_empty_schedules(tested.panel)
    table = last_origins(pd.concat(map(last_origins, tested.forecast_blocks()), ignore_index=True))
    return with_plot(table.drop(columns="truth").reset_index(drop=True), tested.panel)


def _placed(timeline: Timeline, panel: Panel) -> pd.DataFrame | None:
    kinds = sorted(set(timeline.kinds))
    tables = [panel.table({"event": kind}, event_rows(timeline, kind, panel)) for kind in kinds]
    return pd.concat(tables, ignore_index=True) if tables else None


def _has(panel: Panel, target: str) -> bool:
    columns = {"volume"} if target == "volume" else {"high", "low"}
    if is_formula(target, panel) or not columns <= set(panel.columns):
        return False
    return bool(np.mean(series_of(target, panel) > 0) >= LEAST_USABLE_SHARE)


def _usual_start(panel: Panel, horizon: int) -> str:
    times = distinct(panel.time)
    most = min(max(MOST_TEST_BARS // len(panel.symbols), AMPLE_TEST_TIMES), MOST_TEST_TIMES)
    tested = min(max(int(TEST_SHARE * len(times)), 1), most)
    if tested < (for_a_verdict := fewest_dates(horizon) + horizon) <= len(times) // 2:
        tested = for_a_verdict
    return panel.clock.text(int(times[-tested]))
