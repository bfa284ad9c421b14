"""What a series measures: its unit and its usual range. Rules derive a function's quantity from those of its inputs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import final

PRICE_COLUMNS = ("open", "high", "low", "close", "adj_close", "price")
LARGEST_CODE = 2

type Unit = tuple[tuple[str, float], ...] | None  # bases and their powers; None where none can be declared


@final
@dataclass(frozen=True)
class Quantity:
    unit: Unit
    low: float = -math.inf
    high: float = math.inf
    ready: bool = False  # a flag, a code or a standard score, which a network takes as it is

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def unit_text(self) -> str | None:
        if self.unit is None:
            return None
        return " × ".join(base if power == 1 else f"{base}^{power:g}" for base, power in self.unit) or "number"


type Rule = Callable[[Sequence[Quantity]], Quantity]


def of_column(name: str) -> Quantity:
    return Quantity((("price" if name in PRICE_COLUMNS else name, 1),))


def of_number(value: float) -> Quantity:
    return Quantity((), value, value, ready=True)


def product(*factors: tuple[Unit, float]) -> Unit:
    """The unit of a product of powers."""
    powers: Counter[str] = Counter()
    for unit, exponent in factors:
        if unit is None:
            return None
        powers.update({base: power * exponent for base, power in unit})
    return tuple(sorted((base, power) for base, power in powers.items() if power))


def common_unit(inputs: Sequence[Quantity]) -> Unit:
    """The unit of things that are added or compared. Zero is zero in any unit."""
    units = {quantity.unit for quantity in inputs if not quantity.low == quantity.high == 0} or {()}
    return units.pop() if len(units) == 1 else None


def spanning(unit: Unit, ends: Sequence[float], inputs: Sequence[Quantity]) -> Quantity:
    """The result of arithmetic, which is a code if it makes small numbers out of codes."""
    if not all(quantity.is_bounded for quantity in inputs):
        return Quantity(unit)
    ready = all(quantity.ready for quantity in inputs) and max(map(abs, ends)) <= LARGEST_CODE
    return Quantity(unit, min(ends), max(ends), ready)


def level(inputs: Sequence[Quantity]) -> Quantity:
    """One of the inputs, or an average of them."""
    if len(inputs) == 1:
        return inputs[0]
    return spanning(common_unit(inputs), [end for each in inputs for end in (each.low, each.high)], inputs)


def power(exponent: float) -> Rule:
    """Unbounded, in the inputs' unit to a power."""
    return lambda inputs: Quantity(product((common_unit(inputs), exponent)))


def with_volume(exponent: float, volume_exponent: float) -> Rule:
    """As `power`, for a function whose last input is a volume."""
    return lambda inputs: Quantity(product((common_unit(inputs[:-1]), exponent), (inputs[-1].unit, volume_exponent)))


def number(low: float = -math.inf, high: float = math.inf, *, ready: bool = False) -> Rule:
    """A pure number, whatever the inputs' units."""
    return lambda inputs: Quantity(product(*((each.unit, 0) for each in inputs)), low, high, ready)


def of_numbers(inputs: Sequence[Quantity]) -> Quantity:
    """A function such as a logarithm, whose result has a unit only if its inputs are pure numbers."""
    return Quantity(() if all(quantity.unit == () for quantity in inputs) else None)


def comparison(inputs: Sequence[Quantity]) -> Quantity:
    return replace(FLAG(inputs), unit=product((common_unit(inputs), 0)))


def total(inputs: Sequence[Quantity]) -> Quantity:
    a, b = inputs
    return spanning(common_unit(inputs), (a.low + b.low, a.high + b.high), inputs)


def difference(inputs: Sequence[Quantity]) -> Quantity:
    return total((inputs[0], negation(inputs[1:])))


def negation(inputs: Sequence[Quantity]) -> Quantity:
    return replace(inputs[0], low=-inputs[0].high, high=-inputs[0].low)


def multiple(inputs: Sequence[Quantity]) -> Quantity:
    a, b = inputs
    ends = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return spanning(product((a.unit, 1), (b.unit, 1)), ends, inputs)


def quotient(inputs: Sequence[Quantity]) -> Quantity:
    a, b = inputs[:2]
    unit = product((a.unit, 1), (b.unit, -1))
    return spanning(unit, (a.low / b.low, a.high / b.low), (a, b)) if b.low == b.high != 0 else Quantity(unit)


def raised(inputs: Sequence[Quantity]) -> Quantity:
    base, exponent = inputs
    return Quantity(product((base.unit, exponent.low))) if exponent.low == exponent.high else of_numbers(inputs)


FLAG = number(0, 1, ready=True)
SIGN = number(-1, 1, ready=True)
SIGNAL = number(-2, 2, ready=True)
STANDARD = number(ready=True)
