"""Anomalies in one call: choose the split, fit, and score the later bars."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast, final

import numpy as np
import pandas as pd

from foretape.anomaly.autoencoder import Autoencoder
from foretape.anomaly.detector import Detector
from foretape.anomaly.model import FEWEST_BARS, AnomalyModel
from foretape.anomaly.settings import USUAL_RATE
from foretape.core.errors import InputError, note
from foretape.core.plotting import Plottable, with_plot
from foretape.data.panel import Panel
from foretape.io.reading import as_panel

TRAINING_SHARE = 0.6
FEWEST_SCORED_BARS = 5
MARKET = "(market)"  # stands for the symbol in an episode of the whole market


@final
@dataclass(frozen=True, eq=False, repr=False)
class Anomalies(Plottable):
    """What `find_anomalies` found. Every scored bar comes after the training bars.

    Attributes:
        scores: A row for each scored bar.
        alarms: The rows that raised an alarm.
        episodes: Alarms that lie close together, as one row. Those of the whole market have the symbol `(market)`.
        fitted: The `Detector`.

    Example:
        >>> episodes = ft.find_anomalies(bars, ft.ZScore()).episodes
    """

    scores: pd.DataFrame
    fitted: Detector
    bars: Panel

    @property
    def cutoff(self) -> int:
        return self.fitted.cutoff

    @property
    def threshold(self) -> float:
        return self.fitted.threshold

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return with_plot(self.scores[self.scores["alarm"]].reset_index(drop=True), self.bars)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """`symbol, start, end, bars` (those with an alarm), and the `peak` bar's time, score, reason, event, scope."""
        is_market = self.alarms["scope"] == "market"
        alarms = pd.concat([self.alarms[is_market].sort_values("time").assign(symbol=MARKET), self.alarms[~is_market]])
        groups = alarms.groupby(["scope", "symbol", "episode"], sort=False)
        peaks = alarms.loc[groups["score"].idxmax()].reset_index(drop=True)
        spans = groups["time"].agg(start="min", end="max", bars="size").reset_index().drop(columns=["scope", "episode"])
        return spans.assign(peak=peaks["time"]).join(peaks[["score", "reason", "event", "scope"]])

    @property
    def losses(self) -> pd.DataFrame:
        """`step, training, validation`. A baseline has no rows."""
        curve = self.fitted.reconstructor.losses
        columns = ((), (), ()) if curve is None else (curve.steps, curve.training, curve.holdout)
        return pd.DataFrame(dict(zip(("step", "training", "validation"), columns, strict=True)))

    @property
    def threshold_basis(self) -> str:
        """Why the threshold is where it is."""
        model = self.fitted.model
        if model.threshold is not None:
            return "as given"
        if self.fitted.keeps_records:
            return "the usual margin for a record" if model.novel else "for what is new in a monitored series"
        return f"for a false-alarm rate of {100 * (model.rate or USUAL_RATE):g}%"

    @property
    def summary(self) -> str:
        model, alarms, episodes = self.fitted.model, len(self.alarms), len(self.episodes)
        return (
            f"Alarms on {alarms:,} of {len(self.scores):,} bars ({alarms / len(self.scores):.2%}), in "
            f"{episodes:,} episode{'s' * (episodes != 1)}. The {model.name} was trained on the bars up to "
            f"{self.bars.clock.text(self.cutoff).replace('T', ' ')}, and only later ones are scored. "
            f"The threshold is {self.threshold:.3g}, {self.threshold_basis}."
        )

    def __repr__(self) -> str:
        return f"<Anomalies: {self.summary}>"


def find_anomalies(
    bars: Any, model: AnomalyModel | Detector | None = None, *, train_until: Any = None, events: Any = None
) -> Anomalies:
    """Fit `model`, an autoencoder by default, on the bars before `train_until`, and score the rest.

    With no `train_until`, the first 60% of the bars are trained on. A fitted detector is used as it is.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        model: An `Autoencoder`, `PCA` or `ZScore`, fitted or not.
        train_until: The first date that is scored and not trained on.
        events: A table from `read_events`, or a file of events.

    Example:
        >>> alarms = ft.find_anomalies(bars, ft.PCA(), train_until="2012-01-01").alarms
    """
    panel, fitted = as_panel(bars), model or Autoencoder()
    if not isinstance(model, AnomalyModel | Detector | None):
        raise InputError(f"{model!r:.60} is no anomaly model. Pass ft.Autoencoder(), ft.ZScore() or ft.PCA().")
    if isinstance(fitted, AnomalyModel):
        end = _split(panel) if train_until is None else panel.clock.instant(train_until, "The end of training")
        _require_later_bars(panel, end - 1)
        fitted, scores = fitted.fit_and_score(panel, end, events)
    elif train_until is not None:
        raise InputError("A fitted detector's training has ended already. Leave out the end of training, or fit again.")
    else:
        _require_later_bars(panel, fitted.cutoff)
        scores = fitted.predict(panel, events=events)
    if (unscored := scores["score"].isna()).all():
        raise InputError("No bar after the training bars has enough known values to be scored. Supply more history.")
    if fitted.monitors:
        note(
            "These bars are taken for a monitored series, not a price, so what it keeps doing stops raising alarms. "
            "For a steady share of alarms instead, give --rate."
        )
    elif fitted.model.threshold is None and not fitted.model.novel and (faults := fitted.tail.fault_share):
        note(
            f"{faults:.1%} of the latest training bars look like faults. Later ones raise alarms on top of the rate; "
            "if they are usual for this series, --novel reports only what is new."
        )
    if unscored.any():
        note(f"{unscored.sum():,} bars have no score, being blank or among the first of their symbol.")
        scores = with_plot(scores[~unscored].reset_index(drop=True), panel)
    return Anomalies(scores, fitted, panel)


def table_of_batch(fitted: Detector, events: Any, table: str, panel: Panel) -> pd.DataFrame:
    """The `scores`, `alarms` or `episodes` of some symbols among more than memory holds. It may be empty."""
    scores = fitted.predict(panel, events=events)
    found = Anomalies(scores[scores["score"].notna()].reset_index(drop=True), fitted, panel)
    return cast(pd.DataFrame, getattr(found, table))


def _split(panel: Panel) -> int:
    longest = int(panel.lengths.argmax())
    if (count := panel.lengths[longest]) < (needed := FEWEST_BARS + FEWEST_SCORED_BARS):
        raise InputError(f"{panel.symbols[longest]} has {count} bars; finding anomalies needs {needed}. Supply more.")
    share = int(TRAINING_SHARE * len(panel))
    end = int(max(np.partition(panel.time, share)[share], panel.time[panel.offsets[longest] + FEWEST_BARS]))
    note(
        f"Training on the {np.mean(panel.time < end):.0%} of the bars before {panel.clock.text(end)}, and scoring the "
        "rest. Choose another split with --train-until."
    )
    return end


def _require_later_bars(panel: Panel, cutoff: int) -> None:
    if not (panel.time > cutoff).any():
        raise InputError(
            f"The bars end at {panel.clock.text(int(panel.time.max()))}, within the training period, and training bars "
            "are never scored. End training earlier, or supply later bars."
        )
