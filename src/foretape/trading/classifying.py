"""`classify`: a classifier walked forward, and how good its calls were."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.backtest.random_walks import random_walk_outcomes, return_hint
from foretape.classify.classifier import Classifier
from foretape.classify.codes import bits_of, later, outcomes
from foretape.classify.fitted import FittedClassifier
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.files import PathLike
from foretape.core.plotting import Plottable
from foretape.data.panel import Panel
from foretape.inputs.transform import is_formula, series_of
from foretape.io.reading import as_panel
from foretape.stats.bootstrap import Interval, Outcome, mean_interval
from foretape.trading.columns import Walking, default_start, fold_tables
from foretape.trading.outputs import rows_of

CALIBRATION_EDGES = (0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 1)
FEWEST_CALLS = 30


def classify(
    bars: Any,
    model: Any = None,
    *,
    start: Any = None,
    refit: int | None = None,
    events: Any = None,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> Classification:
    """Walk a classifier forward, and score its calls.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        model: A `Classifier`, fitted or not. Default: one that calls the next bar's direction.
        start: It is fitted on the bars before this. Default: the middle, or the end of a fitted one's training.
        refit: Fit again every so many bars.
        events: Events for it to read.
        executor: Where the folds run. Default: this machine's cores.
        resume: A folder that keeps the fits, where a later run finds them.

    Example:
        >>> model = ft.Classifier(members=1, training=ft.Training(steps=10))
        >>> calls = ft.classify(bars, model, start="2013-01-01").calls
    """
    model, panel = Classifier() if model is None else model, as_panel(bars)
    if not isinstance(model, Classifier | FittedClassifier):
        raise InputError(f"The model is a {type(model).__name__}; classify needs a Classifier, fitted or not.")
    start = default_start([model], panel) if start is None else start
    walking = Walking(start, refit, events, executor=executor, resume=resume)
    fits, tables = zip(*fold_tables(model, panel, walking), strict=True)
    fitted, calls = fits[-1], pd.concat(tables)
    calls = calls.iloc[np.argsort(rows := rows_of(calls, panel))].reset_index(drop=True)
    rows = np.sort(rows)
    truth = outcomes(fitted.model, fitted.schema.transforms[0], panel, rows)
    return Classification(fitted, calls.assign(truth=truth), panel, rows)


@final
@dataclass(frozen=True, eq=False, repr=False)
class Classification(Plottable):
    """Out-of-sample calls. Those whose outcome is not known yet are listed and not scored.

    Attributes:
        calls: The classifier's table, with `truth`.
        verdict: Whether the calls beat the simple rivals; `explanation` says why.
        fitted: The classifier of the last fold.

    Example:
        >>> model = ft.Classifier(members=1, training=ft.Training(steps=10))
        >>> ft.classify(bars, model, start="2013-01-01").verdict
        'no edge'
    """

    fitted: FittedClassifier  # of the last fold
    calls: pd.DataFrame  # the classifier's table, with `truth`
    bars: Panel
    rows: Array  # of the calls, in the bars

    def __repr__(self) -> str:
        return f"Classification({self.explanation})"

    @property
    def verdict(self) -> Outcome:
        """Whether the calls that it acts on beat the simple guesses on those bars and, for a formula, a random walk."""
        if self._acts.sum() < FEWEST_CALLS:
            return "no edge"
        if self._simple_gain.outcome == "worse":
            return "worse"
        return "edge" if self._gain.outcome == "edge" else "no edge"

    @property
    def explanation(self) -> str:
        found = self.summary()
        hint = f" {self._hint}" if self._hint else ""
        if not self._acts.any():
            return f"No edge. It acts on none of the {found['bars']:,} bars whose outcome is known.{hint}"
        rival = "" if found["persistence"] is None else f", and assuming no change {found['persistence']:.1%}"
        model, raw, chance = self.fitted.model, "", ""
        if found["random_walk"] is not None:
            chance = f"On a random walk, the same calls would get {found['random_walk']:.1%}. "
        if not model.is_direction and 0 in model.thresholds and found["price_accuracy"] is not None:
            raw = f" The raw price goes the way of its signal {found['price_accuracy']:.1%} of the time."
        return (
            f"{self.verdict.capitalize()}. It acts on {found['acts']:.1%} of {found['bars']:,} bars, and is right on "
            f"{found['accuracy']:.1%} of those; the commonest class would get {found['base_rate']:.1%}{rival}. "
            f"{chance}Made to answer on every bar, it is right on {found['accuracy_all']:.1%}.{raw}{hint}"
        )

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """For each range of probability: how many outputs fell in it, their mean, and how often they came true."""
        said, happened = (values.ravel() for values in self._probabilities)
        edges = np.array(CALIBRATION_EDGES)
        group = np.searchsorted(edges[1:-1], said, "right")
        cases, said, happened = (np.bincount(group, values, len(edges) - 1) for values in (None, said, happened))
        means = {"predicted": said / cases.clip(1), "observed": happened / cases.clip(1)}
        table = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "cases": cases, **means})
        return table[cases > 0].reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON. `accuracy` and its three rivals are for the bars where it acts."""
        acts, bins, (said, happened) = self._acts, self.calibration, self._probabilities
        model, gain = self.fitted.model, self._gain
        errors = np.repeat((bins["predicted"] - bins["observed"]).abs().to_numpy(), bins["cases"])
        return {
            "target": model.target,
            "horizon": model.horizon,
            "verdict": self.verdict,
            "bars": len(acts),
            "acts": _mean(acts),
            "accuracy": _mean(self._hits[acts]),
            "base_rate": _mean(self._rivals["base_rate"]),
            "persistence": _mean(self._rivals.get("persistence", np.empty(0))),
            "random_walk": self._random_walk_accuracy(),
            "gain_interval": [bound if math.isfinite(bound) else None for bound in (gain.low, gain.high)],
            "accuracy_all": _mean(self._hits),
            "base_rate_all": _mean(self._truth == _commonest(self._truth)),
            "price_accuracy": self._price_accuracy(),
            "brier": _mean((said - happened) ** 2),
            "calibration_error": _mean(errors),
            "calibration": bins.to_dict("records"),
        }

    @cached_property
    def _scored(self) -> pd.DataFrame:
        return self.calls.assign(row=self.rows).dropna(subset="truth")

    @cached_property
    def _probabilities(self) -> tuple[Array, Array]:
        model = self.fitted.model
        return self._scored[list(model.probability_names)].to_numpy(), bits_of(model, self._scored["truth"].to_numpy())

    @cached_property
    def _truth(self) -> Array:
        return np.asarray(self._probabilities[1].sum(1).astype(int))

    @property
    def _acts(self) -> Array:
        return np.asarray(self._scored["acts"].to_numpy(bool))

    @property
    def _hits(self) -> Array:
        return np.asarray(self._scored["level"].to_numpy() == self._truth)

    @cached_property
    def _rivals(self) -> dict[str, Array]:
        """Where each simple guess is right, on the bars acted on. A smooth target is mostly known already."""
        model, truth = self.fitted.model, self._truth[self._acts]
        rivals = {"base_rate": truth == _commonest(truth)}
        if not model.is_direction:
            now = series_of(model.target, self.bars)[self._scored["row"].to_numpy()[self._acts]]
            rivals["persistence"] = truth == bits_of(model, now).sum(1)
        return rivals

    @cached_property
    def _simple_gain(self) -> Interval:
        return self._gain_over(max(self._rivals.values(), key=np.count_nonzero))

    @cached_property
    def _gain(self) -> Interval:
        """The gain that decides: an edge over the simple guesses must hold against a random walk too."""
        if self._simple_gain.outcome != "edge":
            return self._simple_gain
        return self._random_walk_gain or self._simple_gain

    def _gain_over(self, rival: Array) -> Interval:
        time = self.bars.time[self._scored["row"].to_numpy()[self._acts]]
        return mean_interval(self._hits[self._acts].astype(float) - rival, time, overlap=self.fitted.model.horizon)

    @property
    def _is_formula(self) -> bool:
        return not self.fitted.model.is_direction and is_formula(self.fitted.model.target, self.bars)

    @cached_property
    def _hint(self) -> str | None:
        return return_hint(self.fitted.model.target, self.bars) if self._is_formula else None

    @cached_property
    def _random_walk_gain(self) -> Interval | None:
        """Over the same calls' accuracy, had the price been a random walk from each one's bar."""
        model, acted = self.fitted.model, self._scored[self._acts]
        if not self._is_formula or acted.empty:
            return None
        rows = acted["row"].to_numpy()
        if (found := random_walk_outcomes(model.target, self.bars, rows, model.horizon)) is None:
            return None
        (tried, at), hits = found.find(rows), np.full((len(found.walks), len(rows)), np.nan)
        levels = bits_of(model, found.walks[:, :, at, -1]).sum(-1)
        hits[:, tried] = np.where(np.isnan(levels), np.nan, levels == acted["level"].to_numpy()[tried]).mean(1)
        return min(map(self._gain_over, hits), key=lambda gain: gain.low)

    def _random_walk_accuracy(self) -> float | None:
        """By its difference from `accuracy`, since a long test's calls are sampled."""
        if (gain := self._random_walk_gain) is None or math.isnan(gain.estimate):
            return None
        return float(self._hits[self._acts].mean() - gain.estimate)

    def _price_accuracy(self) -> float | None:
        """How often the raw price went the way of `signal`, which is what a smoothed target hides."""
        if not {"close", "adj_close"} & self.bars.columns.keys():
            return None
        price, rows = self.bars.column("price"), self._scored["row"].to_numpy()
        moves = later(self.bars, price, rows, self.fitted.model.horizon) - price[rows]
        agreement = np.nan_to_num(moves) * self._scored["signal"].to_numpy()
        return _mean(agreement[agreement != 0] > 0)


def _commonest(levels: Array) -> int:
    return int(np.bincount(levels, minlength=1).argmax())


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None
