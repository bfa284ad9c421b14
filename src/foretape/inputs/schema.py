"""The input schema: what the training bars settle about a model's inputs. It is saved with the model."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.errors import InputError, require_between
from foretape.core.modelfile import require_shape
from foretape.data.calendar.calendar import Calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.calendar import CalendarInputs
from foretape.inputs.event_moves import with_moves
from foretape.inputs.events import EventKind
from foretape.inputs.input import (
    EFFECT,
    INNOVATION,
    INNOVATION_SIZE,
    MEAN,
    SEASONAL_CHANGE,
    SEASONAL_ERROR,
    VOLATILITY,
    Input,
    InputLayout,
    positions_of,
)
from foretape.inputs.known import KnownCovariate
from foretape.inputs.profiles import Profile
from foretape.inputs.returns import require_prices
from foretape.inputs.scaling import Scaling
from foretape.inputs.smoothed import Smoothed
from foretape.inputs.task import Task, series_name
from foretape.inputs.transform import TargetTransform, is_formula, series_of
from foretape.stats.seasons import MOST_SLOTS
lazy from foretape.features.language.running import FormulaRun
lazy from foretape.inputs.formulas import ScaledFormulaRun

# Read whether or not they are targets, where the bars have one of these sets of columns.
CONTEXT = {"price": ({"close"}, {"adj_close"}), "volume": ({"volume"},), "range": ({"high", "low"},)}
# Statistics, with their spans, whose means over a panel are inputs too. They reach no centre that tells a direction.
PANEL_LEVELS: dict[str, tuple[int, ...]] = {MEAN: (1, 3, 8, 66, 250)}
PANEL_MEANS: dict[str, dict[str, tuple[int, ...]]] = {
    "price": {INNOVATION: (0,), MEAN: (8, 20, 66), INNOVATION_SIZE: (0,), VOLATILITY: (5, 20, 250)},
    "volume": PANEL_LEVELS,
    "range": PANEL_LEVELS,
}
FEWEST_SYMBOLS_POOLED = 5
PATTERNS: tuple[type[Profile | Smoothed], ...] = (Profile, Smoothed)


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class InputSchema:
    """The `layout` lists the inputs that the weights were fitted on. The other fields say how to compute them."""

    calendar: Calendar
    transforms: tuple[TargetTransform, ...]  # of the series that are forecast, then of those that are only read
    outputs: int  # how many are forecast
    horizon: int
    pools_symbols: bool
    kinds: tuple[EventKind, ...]
    known: tuple[KnownCovariate, ...]
    formulas: tuple[str, ...]  # those that read one symbol alone
    shared_formulas: tuple[str, ...]  # all of them, if any reads other symbols
    flag_rates: dict[str, float]  # the calendar's flags whose effect on each symbol is tracked, and how fast
    scaling: Scaling = field(default_factory=Scaling)
    patterns: tuple[Profile | Smoothed, ...] = ()  # what each symbol's own history says about the bars ahead
    layout: InputLayout

    @staticmethod
    def learn(task: Task, panel: Panel, calendar: Calendar, events: Timeline) -> InputSchema:
        wanted = list(dict.fromkeys(map(series_name, task.targets)))
        context = [name for name in CONTEXT if name not in wanted and _varies(name, panel)]
        if relative := "return" in task.targets:
            require_prices(panel)
        transforms = tuple(
            TargetTransform.learn(
                name, panel, calendar, task.horizon * (name in wanted), relative=relative, hurdle=name in wanted
            )
            for name in wanted + context
        )
        own = _own_formulas(task.inputs, panel)
        shared = task.inputs if len(own) < len(task.inputs) else ()
        is_panel = calendar.clock.kind != "count" and np.count_nonzero(panel.lengths) >= FEWEST_SYMBOLS_POOLED
        pools = bool(is_panel or shared or _pools([name for name in wanted if is_formula(name, panel)], panel))
        own_inputs, dates = _formula_inputs(own, panel), CalendarInputs(calendar)
        shared_inputs = [each for each in _formula_inputs(shared, panel) if each not in own_inputs]
        real_events = events.take(np.flatnonzero([kind not in task.known for kind in events.kinds]))
        patterns = (kind.learn(each, panel, calendar) for each in transforms[: len(wanted)] for kind in PATTERNS)
        schema = InputSchema(
            calendar=calendar,
            transforms=transforms,
            outputs=len(wanted),
            horizon=task.horizon,
            pools_symbols=pools,
            kinds=with_moves(EventKind.learn_all(real_events, panel), real_events, panel, transforms[: len(wanted)]),
            known=tuple(KnownCovariate.learn(name, panel) for name in task.known),
            formulas=own,
            shared_formulas=shared,
            flag_rates=dates.flag_rates,
            patterns=tuple(filter(None, patterns)),
            layout=InputLayout(
                past=own_inputs,
                shared=(*_panel_means(transforms if pools else ()), *shared_inputs),
                by_time=dates.inputs,
            ),
        )
        return replace(schema, layout=schema.offered)

    @property
    def targets(self) -> tuple[TargetTransform, ...]:
        return self.transforms[: self.outputs]

    @property
    def has_walk(self) -> bool:
        return any(transform.is_walk for transform in self.targets)

    @property
    def event_names(self) -> list[str]:
        """The names under which a user's events mean something: their kinds, and the columns known ahead."""
        return [kind.name for kind in self.kinds] + [column.name for column in self.known]

    @cached_property
    def calendar_inputs(self) -> CalendarInputs:
        return CalendarInputs(self.calendar, [each.statistic for each in self.layout.by_time])

    @cached_property
    def series_inputs(self) -> tuple[Input, ...]:
        return tuple(each for transform in self.transforms for each in self.scaling.inputs_of(transform.name))

    @cached_property
    def offered(self) -> InputLayout:
        """All the inputs that this release computes for such a model, in the order in which `InputRun` does."""
        flagged = [Input("calendar", statistic=EFFECT)] * bool(self.flag_rates)
        flagged += [Input("event", kind.name, EFFECT) for kind in self.kinds]
        effects = [replace(each, target=transform.name) for each in flagged for transform in self.targets]
        seasonal = [transform.name for transform in self.targets if transform.periods]
        past = (
            *self.series_inputs,
            *(each for each in self.layout.past if each.source == "formula"),
            *(each for each in self.layout.by_time if not each.identifies_date),
            *(each for kind in self.kinds for each in kind.past_inputs),
            *(column.past_input for column in self.known),
            *(replace(each, span=span) for each in effects for span in self.scaling.effect_spans),
            *(each for pattern in self.patterns for each in pattern.past_inputs),
        )
        by_step = (
            *(each for kind in self.kinds for each in kind.ahead_inputs(self.has_walk)),
            *(each for column in self.known for each in column.ahead_inputs),
            *effects,
            *(Input("season", name, each) for name in seasonal for each in (SEASONAL_CHANGE, SEASONAL_ERROR)),
            *(each for pattern in self.patterns for each in pattern.ahead_inputs),
        )
        return replace(self.layout, past=past, by_step=by_step)

    def check_saved(self) -> None:
        require_between("The number of targets", self.outputs, 1, len(self.transforms))
        for position, transform in enumerate(self.transforms):
            require_shape("A series' growth", transform.growth, (self.horizon * (position < self.outputs),))
            require_between("A period", min(transform.periods, default=1), 1, MOST_SLOTS)
            require_between("A cycle", transform.cycle, 0, MOST_SLOTS * (position < self.outputs))
        for kind in (each for each in self.kinds if each.moves.size):
            require_shape("An event's moves", kind.moves, (None, self.outputs))
        if not {each.name for each in self.patterns} <= {transform.name for transform in self.targets}:
            raise InputError("it has the pattern of a series that it does not forecast")
        positions_of(self.layout.past, self.offered.past)
        positions_of(self.layout.by_step, self.offered.by_step)


def _panel_means(transforms: tuple[TargetTransform, ...]) -> list[Input]:
    inputs = []
    for transform in transforms:
        for statistic, spans in PANEL_MEANS.get(transform.name, {}).items():
            inputs += [Input("panel", transform.name, statistic, span) for span in spans]
    return inputs


def _varies(name: str, panel: Panel) -> bool:
    """Whether the bars have this series, and it says anything: a currency file's volume is often all zero."""
    if not any(needed <= panel.columns.keys() for needed in CONTEXT[name]):
        return False
    values = series_of(name, panel)
    known = values[np.isfinite(values)]
    return bool(len(known) and known.min() < known.max())


def _pools(formulas: list[str], panel: Panel) -> bool:
    return bool(formulas) and FormulaRun(formulas, panel).pools_symbols


def _own_formulas(formulas: tuple[str, ...], panel: Panel) -> tuple[str, ...]:
    """Those that read one symbol's bars alone."""
    if not _pools(list(formulas), panel):
        return formulas
    own: list[str] = []
    for formula in formulas:
        with suppress(InputError):  # it names one that was left out
            own += [] if _pools([*own, formula], panel) else [formula]
    return tuple(own)


def _formula_inputs(formulas: tuple[str, ...], panel: Panel) -> tuple[Input, ...]:
    return tuple(Input("formula", name) for name in ScaledFormulaRun(formulas, panel).names) if formulas else ()
