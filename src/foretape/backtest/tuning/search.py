"""A search for a model's settings on the bars before a date, and an honest report on the bars after it."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import pandas as pd
lazy from optuna import Study

from foretape.backtest.backtesting import backtest, event_table, require_one_task
from foretape.backtest.checkpoints import Checkpoints
from foretape.backtest.comparisons import Comparison
from foretape.backtest.folds import folds
from foretape.backtest.results import Backtest, records
from foretape.backtest.tuning.spaces import Space, changes, space_of
from foretape.backtest.tuning.trials import Trials
from foretape.core.errors import InputError, note, require_between
from foretape.core.files import PathLike
from foretape.core.plotting import Plottable
from foretape.core.progress import progress
from foretape.forecast.model import Model
from foretape.io.reading import as_panel

RANDOM_TRIALS = 8


@final
@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Plottable):
    """What `tune` found.

    Attributes:
        best: The best model, not fitted.
        settings: In which it differs from the untuned model.
        trials: Each trial's settings, and its `loss` over the untuned model's.
        backtest: The test of `best`, then of the untuned model.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> def space(trial):
        ...     return ft.Regressor(estimator=Ridge(trial.suggest_float("alpha", 1, 1000, log=True)))
        >>> trials = ft.tune(ft.Regressor(estimator=Ridge()), bars, start="2013-01-01", trials=2, space=space).trials
    """

    best: Model
    settings: dict[str, Any]  # in which `best` differs from the untuned model
    trials: pd.DataFrame
    backtest: Backtest

    @cached_property
    def gains(self) -> dict[str, Comparison]:
        """For each target, the best trial against the untuned model, on bars that the search never saw."""
        return self.backtest.compare(self.backtest.models[0], self.backtest.models[-1])

    @property
    def sentences(self) -> list[str]:
        if len(self.backtest.models) == 1:
            return [f"None of {len(self.trials) - 1} trials beat the settings given."]
        shown = ", ".join(f"{name}={_shown(value)}" for name, value in self.settings.items())
        found = [f"{target}, on unseen bars: {each.verdict}, with {each}." for target, each in self.gains.items()]
        return [f"The best of {len(self.trials) - 1} trials has {shown}.", *found]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: the backtest's summary, and the search."""
        summary = self.backtest.summary()
        for target, gain in self.gains.items():
            summary["targets"][target]["tuning"] = gain.summary()
        settings = {name: _shown(value) for name, value in self.settings.items()}
        return {"best": settings, **summary, "trials": records(self.trials)}

    def __repr__(self) -> str:
        return "\n".join([*self.sentences, *map(str, self.backtest.verdicts.values())])


def _shown(value: Any) -> Any:
    """A setting as `--param` takes it."""
    return (
        ",".join(map(str, value))
        if isinstance(value, tuple)
        else value
        if isinstance(value, int | float)
        else str(value)
    )


def tune(
    model: Model,
    bars: Any,
    *,
    start: Any,
    trials: int = 20,
    at_once: int = 4,
    space: Space | None = None,
    events: Any = None,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> Tuning:
    """Try `trials` other settings of a model on the bars before `start`, then backtest the best from `start` on.

    Parameters:
        model: The model to start from.
        bars: A table of bars, or anything that `read` takes.
        start: The first date to test on.
        trials: How many other settings to try.
        at_once: How many trials are proposed together. The result depends on this, and not on the `executor`.
        space: A function that takes an Optuna trial and returns a model. Networks have one by default.
        events: A table from `read_events`, or a file of events.
        executor: A `concurrent.futures` executor to spread the work over.
        resume: A folder in which finished trials are kept, and found by a later run.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> def space(trial):
        ...     return ft.Regressor(estimator=Ridge(trial.suggest_float("alpha", 1, 1000, log=True)))
        >>> best = ft.tune(ft.Regressor(estimator=Ridge()), bars, start="2013-01-01", trials=2, space=space).best
    """
    require_between("--trials", trials, 1, 100_000)
    require_between("--at-once", at_once, 1, 10_000)
    if not isinstance(model, Model):
        raise InputError("Tuning needs a model that is not fitted yet, such as foretape.WaveNet().")
    suggest, study = space or space_of(model), _study(model.seed)
    panel, events = as_panel(bars), event_table(events)
    seen = panel.between(stop=folds(panel, start, None)[0].start)
    search = Trials(model, seen, events, executor, None if resume is None else Checkpoints(resume))
    rows: list[tuple[Model, float]] = [(model, 1.0)]
    with progress("Trials", trials) as advance:
        for first in range(0, trials, at_once):
            asked = [study.ask() for _ in range(min(at_once, trials - first))]
            tried = [suggest(trial) for trial in asked]
            require_one_task([model, *tried])
            losses = search.losses([(each, trial.params) for each, trial in zip(tried, asked, strict=True)])
            for trial, each, loss in zip(asked, tried, losses, strict=True):
                study.tell(trial, loss)
                rows.append((each, loss))
                advance(1)
    if search.resumed:
        note(f"Resumed: {search.resumed} trials were finished already.")
    best = min(rows, key=lambda row: row[1])[0]
    tested = {model.name: model} if best is model else {f"tuned {best.name}": best, f"untuned {model.name}": model}
    result = backtest(tested, panel, start=start, events=events, executor=executor, resume=resume)
    shown = [{name: _shown(value) for name, value in changes(model, each).items()} for each, _ in rows]
    table = pd.DataFrame([{"trial": at, "loss": row[1], **shown[at]} for at, row in enumerate(rows)])
    return Tuning(best, changes(model, best), table, result)


def _study(seed: int) -> Study:
    try:
        import optuna
    except ImportError:
        raise InputError("Tuning needs Optuna. Install it with: pip install 'foretape[tune]'") from None
    # Counting the trials that are under way as poor ones keeps those of one batch from being all alike.
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=RANDOM_TRIALS, constant_liar=True)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
