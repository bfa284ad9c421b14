"""Trees to a graph of steps, in which equal subformulas are one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, suggestion
from foretape.data.clock import Clock
from foretape.features.functions import quantities
from foretape.features.functions.actions import Block, OnBlock
from foretape.features.functions.catalogue import function_named
from foretape.features.functions.function import VALUE, Function
from foretape.features.functions.quantities import Quantity
from foretape.features.language import arguments
from foretape.features.language.syntax import Call, Name, OutputOf, Tree, parse, written

BAR_NAMES = (*quantities.PRICE_COLUMNS, "volume")
JOINED_PRICES = tuple(f".{name}" for name in quantities.PRICE_COLUMNS)
RANGE = parse("log(high / positive(low))").tree


class Slot(NamedTuple):
    """Where a series' values come from: one output of a step, a column by its name, or a number."""

    source: Step | str | float
    output: int = 0


@final
@dataclass(frozen=True, eq=False)
class Step:
    function: Function
    inputs: tuple[Slot, ...]
    settings: Mapping[str, Any]
    outputs: int


@final
@dataclass(frozen=True)
class Series:
    slot: Slot
    quantity: Quantity
    warmup: int = 0
    columns: tuple[str, ...] = ()  # that it reads; `time` among them if it needs dates
    shows_direction: bool = False  # it depends on more than volumes and ranges


@final
@dataclass(frozen=True, eq=False)
class Outputs:
    """What a call gives. A part is bound only if it is asked for."""

    function: Function
    parts: Mapping[str, Callable[[], Series]]
    shown: tuple[str, ...]

    def part(self, name: str) -> Series:
        public = [part for part in self.parts if not part.startswith("_")]
        if name.lower() not in public:
            hint = suggestion(name, public) if len(public) > 1 else "It gives one series."
            raise InputError(f"{self.function.name} has no output {name!r}. {hint}")
        return self.parts[name.lower()]()

    def main(self) -> Series:
        if not self.function.has_main and len(self.shown) > 1:
            raise InputError(f"{self.function.name} has several outputs; choose one of .{', .'.join(self.shown)}.")
        return self.part(self.shown[0])


type Bound = Series | Outputs


@final
@dataclass(eq=False)
class Scope:
    """The names that a tree may use besides columns: earlier formulas, or a function's own arguments and parts."""

    names: dict[str, Callable[[], Bound]] = field(default_factory=dict)
    user_functions: frozenset[str] = frozenset()  # none inside a built-in function's parts
    averages: dict[str, Function] = field(default_factory=dict)
    bound: dict[int, tuple[Tree, Bound]] = field(default_factory=dict)  # by id; keeping the tree keeps its id taken

    def named(self, text: str) -> Callable[[], Bound] | None:
        """As with columns, letter case matters only between names that differ in nothing else."""
        alike = (bound for name, bound in reversed(self.names.items()) if name.casefold() == text.casefold())
        return self.names.get(text) or next(alike, None)

    def function(self, name: str) -> Function:
        return self.averages.get(name) or function_named(name, self.user_functions)


@final
class Graph:
    """`steps` are in an order in which they can run. With `late_pools`, other symbols' prices arrive one bar late."""

    def __init__(self, late_pools: bool = False) -> None:
        self.steps: dict[Any, Step] = {}
        self._late_pools = late_pools

    def bind(self, tree: Tree, scope: Scope) -> Bound:
        if id(tree) not in scope.bound:
            scope.bound[id(tree)] = tree, self._bind(tree, scope)
        return scope.bound[id(tree)][1]

    def series(self, tree: Tree, scope: Scope) -> Series:
        bound = self.bind(tree, scope)
        return bound if isinstance(bound, Series) else bound.main()

    def _bind(self, tree: Tree, scope: Scope) -> Bound:
        if isinstance(tree, float):
            return _number(tree)
        if isinstance(tree, Call):
            return self._call(tree, scope)
        if isinstance(tree, OutputOf):
            return _part(self.bind(tree.whole, scope), tree.name, written(tree.whole))
        whole, _, part = tree.text.rpartition(".")
        if named := scope.named(tree.text):
            return named()
        if whole and not tree.quoted and (named := scope.named(whole)):
            return _part(named(), part, whole)
        if tree.text.lower() == "range" and not tree.quoted:
            return replace(self.series(RANGE, Scope()), shows_direction=False)
        name = tree.text.lower() if tree.text.lower() in BAR_NAMES else tree.text
        if name == "time":
            raise InputError("time is not a series. Use weekday(), month() or hour().")
        return Series(Slot(name), quantities.of_column(name), 0, (name,), name != "volume")

    def _number_of(self, scope: Scope, tree: Tree) -> float | None:
        source = self.series(tree, scope).slot.source
        return source if isinstance(source, float) else None

    def _call(self, call: Call, scope: Scope) -> Outputs:
        if call.function == "[]":
            raise InputError("a list in square brackets can only give a code its levels.")
        function = function_named(call.function) if call.is_index else scope.function(call.function)
        given = arguments.assign(function, call, lambda tree: self._number_of(scope, tree) is not None)
        inputs = [
            self.series(given.get(role, parse(text or "0").tree), scope) for role, text in function.series.items()
        ]
        if not function.takes_numbers and any(isinstance(each.slot.source, float) for each in inputs):
            raise InputError(f"{function.name} is given a number where it needs a series. {function.usage}")
        if "volume" in function.series and "volume" not in given and _is_another_market(inputs[0]):
            raise InputError(f"{function.name} would mix another market's prices with this volume. {function.usage}")
        if function.takes_logs:
            inputs = [self._step(function_named("positive"), [each], {}, 0)[VALUE] for each in inputs]
        inner = Scope()
        settings = {name: self._setting(function, name, given.get(name), scope, inner) for name in function.settings}
        lookback = function.lookback(**settings)
        parts = {name: partial(_same, each) for name, each in self._step(function, inputs, settings, lookback).items()}
        shown = tuple(parts)[: function.shown] or (VALUE,)
        defined = {name: partial(self._defined, function, name, inputs, inner) for name in function.parts}
        inner.names |= {role: partial(self._input, inputs, index) for index, role in enumerate(function.series)}
        inner.names |= parts | defined
        return Outputs(function, parts | defined, shown)

    def _setting(self, function: Function, name: str, tree: Tree | None, scope: Scope, inner: Scope) -> Any:
        """Check a setting, and add it to the function's own scope. A default may use the settings before it."""
        setting = function.settings[name]
        if tree is None:
            tree, scope = arguments.setting_tree(function, name), inner
        if setting.kind == "average":
            average = scope.function(tree.text.lower()) if isinstance(tree, Name) else None
            if average is None or not _takes_a_series_and_a_length(average):
                wanted = "name an average that takes a series and a length, such as sma or ema"
                raise InputError(f"{function.name}'s {name} is {written(tree)}; {wanted}.")
            inner.averages[name] = average
            return average.name
        value = arguments.setting_value(function, name, tree, partial(self._number_of, scope))
        if setting.kind != "numbers":
            inner.names[name] = partial(_number, value)
        return value

    def _defined(self, function: Function, part: str, inputs: Sequence[Series], inner: Scope) -> Series:
        series = self.series(parse(function.parts[part]).tree, inner)
        if rule := function.part_rules.get(part):
            return replace(series, quantity=rule([each.quantity for each in inputs]))
        return series

    def _input(self, inputs: Sequence[Series], index: int) -> Series:
        """An input as a function's parts see it: missing wherever any of its inputs is (law 4)."""
        slots = list(dict.fromkeys(each.slot for each in inputs if not isinstance(each.slot.source, float)))
        chosen = inputs[index]
        if len(slots) < 2 or chosen.slot not in slots:
            return chosen
        step = self._shared(Step(_JOINTLY, tuple(slots), {}, len(slots)))
        return _derived(Slot(step, slots.index(chosen.slot)), chosen.quantity, inputs, 0)

    def _step(
        self, function: Function, inputs: Sequence[Series], settings: Mapping[str, Any], lookback: int
    ) -> dict[str, Series]:
        if function.action is None:
            return {}
        rules, slots = function.outputs(**settings), tuple(each.slot for each in inputs)
        if slots and not lookback and all(isinstance(slot.source, float) for slot in slots):
            return {VALUE: _number(_folded(function, [slot.source for slot in slots]))}
        step, measures = self._shared(Step(function, slots, settings, len(rules))), [each.quantity for each in inputs]
        outputs = {
            name: _derived(Slot(step, index), rule(measures), inputs, lookback)
            for index, (name, rule) in enumerate(rules.items())
        }
        if function.reads_time:
            return {name: replace(each, columns=(*each.columns, "time")) for name, each in outputs.items()}
        if function.pools_symbols and self._late_pools and inputs[0].shows_direction:
            return self._step(function_named("lag"), [outputs[VALUE]], {"n": 1}, 1)
        return outputs

    def _shared(self, step: Step) -> Step:
        return self.steps.setdefault((step.function, step.inputs, tuple(step.settings.values())), step)


def _is_another_market(series: Series) -> bool:
    return bool(series.columns) and all(name.lower().endswith(JOINED_PRICES) for name in series.columns)


def _takes_a_series_and_a_length(function: Function) -> bool:
    kinds = [setting.kind for setting in function.settings.values()]
    return list(function.series.values())[:1] in (["close"], [None]) and kinds[:1] == ["whole"]


def _same(series: Series) -> Series:
    return series


def _number(value: float) -> Series:
    return Series(Slot(float(value)), quantities.of_number(value))


def _derived(slot: Slot, quantity: Quantity, inputs: Sequence[Series], lookback: int) -> Series:
    columns = tuple(dict.fromkeys(name for each in inputs for name in each.columns))
    warmup = lookback + max((each.warmup for each in inputs), default=0)
    return Series(slot, quantity, warmup, columns, any(each.shows_direction for each in inputs))


def _part(whole: Bound, name: str, text: str) -> Series:
    if isinstance(whole, Series):
        raise InputError(f"{text} is one series, so it has no output {name!r}.")
    return whole.part(name)


def _folded(function: Function, numbers: Sequence[Any]) -> float:
    """Arithmetic on numbers alone is done now, so that a setting may be `2 * n + 1`."""
    assert function.action is not None
    block = Block(0, np.array([0, 1]), np.zeros(1, np.int64), Clock("count"))
    with np.errstate(all="ignore"):
        value = float(np.ravel(function.action.start({}, 1, False)(block, numbers)[0])[0])
    if not np.isfinite(value):
        raise InputError(f"{function.name} of {' and '.join(f'{number:g}' for number in numbers)} is not a number.")
    return value


def _jointly(block: Block, *inputs: Array) -> tuple[Array, ...]:
    known = block.known(inputs)
    return inputs if known is None else tuple(np.where(known, values, np.nan) for values in inputs)


_JOINTLY = Function(name="jointly", about="", group="", series={}, action=OnBlock(_jointly))
