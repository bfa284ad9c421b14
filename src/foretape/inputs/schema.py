"""What the training bars settle about a model's inputs."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, final

import numpy as np

from foretape.core.errors import InputError
from foretape.data.calendar.calendar import Calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.calendar import CalendarInputs
from foretape.inputs.events import EventKind
from foretape.inputs.known import KnownCovariate
from foretape.inputs.scaling import INPUT_NAMES
from foretape.inputs.transform import TargetTransform, is_formula, series_of

if TYPE_CHECKING:
    from foretape.forecast.model import Model

# Read whether or not they are targets, where the bars have one of these sets of columns.
CONTEXT = {"price": ({"close"}, {"adj_close"}), "volume": ({"volume"},), "range": ({"high", "low"},)}
LEVEL_INPUTS = ("mean 1", "mean 3", "mean 8", "mean 66", "mean 250")
SHARED_INPUTS = {
    "price": (
        "surprise",
        "mean 8",
        "mean 20",
        "mean 66",
        "surprise size",
        "volatility 5",
        "volatility 20",
        "volatility 250",
    ),
    "volume": LEVEL_INPUTS,
    "range": LEVEL_INPUTS,
}
FEWEST_SYMBOLS_POOLED = 5
ECHO_SPANS = (1, 20)  # the mean effect says how far special bars have bent the level


def series_name(target: str) -> str:
    return "price" if target == "return" else target


@final
@dataclass(frozen=True, eq=False)
class InputSchema:
    """The first `outputs` transforms are forecast. Input names read "group: detail"."""

    calendar: Calendar
    transforms: tuple[TargetTransform, ...]
    outputs: int
    horizon: int
    pools_symbols: bool
    kinds: tuple[EventKind, ...]
    plans: tuple[KnownCovariate, ...]
    formulas: tuple[str, ...]
    formula_names: tuple[str, ...]
    shared_formulas: tuple[str, ...]  # all of them, if any reads other symbols
    shared_formula_names: tuple[str, ...]  # the outputs that do, and so may not tell a direction

    @staticmethod
    def learn(task: Model, panel: Panel, calendar: Calendar, events: Timeline) -> InputSchema:
        wanted = list(dict.fromkeys(map(series_name, task.targets)))
        context = [name for name in CONTEXT if name not in wanted and _varies(name, panel)]
        transforms = tuple(
            TargetTransform.learn(
                name, panel, calendar, task.horizon * (name in wanted), relative="return" in task.targets
            )
            for name in wanted + context
        )
        pooled = calendar.clock.kind != "count" and np.count_nonzero(panel.lengths) >= FEWEST_SYMBOLS_POOLED
        real_events = events.take(np.flatnonzero([kind not in task.known for kind in events.kinds]))
        own = _own_formulas(tuple(task.inputs), panel)
        shared = tuple(task.inputs) if len(own) < len(task.inputs) else ()
        own_names = _input_names(own, panel)
        return InputSchema(
            calendar,
            transforms,
            len(wanted),
            task.horizon,
            bool(pooled or shared or _pools([name for name in wanted if is_formula(name, panel)], panel)),
            EventKind.learn_all(real_events, panel),
            tuple(KnownCovariate.learn(name, panel) for name in task.known),
            own,
            own_names,
            shared,
            tuple(name for name in _input_names(shared, panel) if name not in own_names),
        )

    @property
    def targets(self) -> tuple[TargetTransform, ...]:
        return self.transforms[: self.outputs]

    @property
    def told(self) -> list[str]:
        """The names of what the user tells of: kinds of event, and planned columns."""
        return [kind.name for kind in self.kinds] + [plan.name for plan in self.plans]

    @property
    def has_walk(self) -> bool:
        return any(transform.is_walk for transform in self.targets)

    @cached_property
    def calendar_inputs(self) -> CalendarInputs:
        return CalendarInputs(self.calendar)

    @property
    def echo_groups(self) -> tuple[str, ...]:
        """The groups of flags whose effect on each symbol is tracked."""
        return ("calendar",) * bool(len(self.calendar_inputs.flags)) + tuple(kind.name for kind in self.kinds)

    @cached_property
    def past_names(self) -> tuple[str, ...]:
        return (
            *(f"{transform.name}: {name}" for transform in self.transforms for name in INPUT_NAMES),
            *(f"{name}: input" for name in self.formula_names),
            *(f"calendar: {name}" for name in self.calendar_inputs.names[self.calendar_inputs.telltale :]),
            *(name for kind in self.kinds for name in kind.past_names()),
            *(f"{plan.name}: planned" for plan in self.plans),
            *(f"{name} {span}" for name in self._echo_names for span in ECHO_SPANS),
        )

    @cached_property
    def averaged_names(self) -> tuple[str, ...]:
        """The past inputs whose means over the panel are inputs too. They reach no centre that tells a direction."""
        names = (
            f"{transform.name}: {name}"
            for transform in self.transforms
            for name in SHARED_INPUTS.get(transform.name, ())
        )
        return tuple(names) if self.pools_symbols else ()

    @cached_property
    def shared_names(self) -> tuple[str, ...]:
        averaged = (f"other symbols: {name}" for name in self.averaged_names)
        return (*averaged, *(f"{name}: input" for name in self.shared_formula_names))

    @cached_property
    def ahead_names(self) -> tuple[str, ...]:
        seasonal = [transform.name for transform in self.targets if transform.periods]
        return (
            *(f"calendar: {name}" for name in self.calendar_inputs.names),
            *(name for kind in self.kinds for name in kind.ahead_names(self.has_walk)),
            *(f"{plan.name}: {detail}" for plan in self.plans for detail in ("planned", "planned, summed")),
            *self._echo_names,
            *(f"season: {detail} of {name}" for name in seasonal for detail in ("change", "usual error")),
        )

    @property
    def _echo_names(self) -> list[str]:
        return [f"{group}: usual effect on {c.name}" for group in self.echo_groups for c in self.targets]


def _varies(name: str, panel: Panel) -> bool:
    """Whether the bars have this series, and it says anything: a currency file's volume is often all zero."""
    if not any(needed <= panel.columns.keys() for needed in CONTEXT[name]):
        return False
    values = series_of(name, panel)
    known = values[np.isfinite(values)]
    return bool(len(known) and known.min() < known.max())


def _pools(formulas: list[str], panel: Panel) -> bool:
    if not formulas:
        return False
    from foretape.features.language.running import FormulaRun

    return FormulaRun(formulas, panel).pools_symbols


def _own_formulas(formulas: tuple[str, ...], panel: Panel) -> tuple[str, ...]:
    """Those that read one symbol's bars alone."""
    if not _pools(list(formulas), panel):
        return formulas
    own: list[str] = []
    for formula in formulas:
        with suppress(InputError):  # it names one that was left out
            own += [] if _pools([*own, formula], panel) else [formula]
    return tuple(own)


def _input_names(formulas: tuple[str, ...], panel: Panel) -> tuple[str, ...]:
    if not formulas:
        return ()
    from foretape.inputs.formulas import ScaledFormulaRun

    return tuple(ScaledFormulaRun(formulas, panel).names)
