"""What the language knows about a function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, final

from foretape.features.functions.actions import Action
from foretape.features.functions.quantities import Rule

LONGEST_WINDOW = 100_000  # TA-Lib's limit too
VALUE = "value"  # the name of a lone output


@final
@dataclass(frozen=True)
class Setting:
    """An argument that is fixed when the formula is read. The default is formula text; None makes it required.

    An `average` names a function of a series and a length. `numbers` takes a list, or all remaining arguments.
    """

    default: str | None
    kind: Literal["whole", "real", "average", "numbers"] = "whole"
    low: float = 0
    high: float = LONGEST_WINDOW
    words: Mapping[str, int] = field(default_factory=dict)  # names that stand for numbers


def length(default: int | str | None, least: int = 1) -> Setting:
    return Setting(None if default is None else str(default), low=least)


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class Function:
    """An `action` computes the `outputs`. `parts` are further outputs, written in the language itself.

    A function with no action is its part `value`. A part may use the series, the settings and the outputs by name.
    """

    name: str
    about: str
    group: str
    series: Mapping[str, str | None]  # each input's default, as formula text
    settings: Mapping[str, Setting] = field(default_factory=dict)
    action: Action | None = None
    outputs: Callable[..., Mapping[str, Rule]] = lambda **settings: {}
    parts: Mapping[str, str] = field(default_factory=dict)
    part_rules: Mapping[str, Rule] = field(default_factory=dict)  # where a part's formula does not show its range
    lookback: Callable[..., int] = lambda **settings: 0  # may refuse settings that do not go together
    shown: int | None = None  # how many outputs a table gets; all by default
    has_main: bool = True  # whether the first output stands for the whole
    takes_numbers: bool = False  # in place of series
    takes_logs: bool = False  # of its inputs, so that a zero or a negative one is missing
    smooths: bool = False  # its main output is its first input, smoothed
    pools_symbols: bool = False
    reads_time: bool = False
    mistaken_for: str = ""  # a sentence for `usage`, where other libraries give this name to something else

    @property
    def signature(self) -> str:
        defaults = {**self.series, **{name: setting.default for name, setting in self.settings.items()}}
        shown = (name if default in (None, name) else f"{name}={default}" for name, default in defaults.items())
        return f"{self.name}({', '.join(shown)})"

    @property
    def usage(self) -> str:
        return f"Write {self.signature}. {self.mistaken_for}".rstrip()


def gives(rule: Rule | None = None, **rules: Rule) -> Callable[..., Mapping[str, Rule]]:
    """Outputs that do not depend on the settings: a lone one, or several by name."""
    outputs = rules if rule is None else {VALUE: rule}

    def fixed(**settings: Any) -> Mapping[str, Rule]:
        return outputs

    return fixed


def series(names: str) -> dict[str, str | None]:
    """Inputs from text such as `x=close y`. One named after a bar column defaults to that column."""
    pairs = (name.partition("=") for name in names.split())
    bar_columns = ("open", "high", "low", "close", "volume")
    return {name: default or (name if name in bar_columns else None) for name, _, default in pairs}
