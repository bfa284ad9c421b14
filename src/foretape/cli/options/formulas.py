"""The options that choose formulas."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from foretape.cli.options.user_code import UserCode
lazy from foretape.data.panel import Panel
lazy from foretape.features.language.program import Program
lazy from foretape.features.sets import feature_set


def _option(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Features", show_default=False)


@dataclass(frozen=True, kw_only=True)
class FormulaOptions(UserCode):
    formulas: Annotated[
        list[str] | None, _option("--formula", "-f", metavar="FORMULA", help="Such as 'rsi(close, 14)' or 'x = …'.")
    ] = None
    sets: Annotated[list[str] | None, _option("--set", metavar="NAME", help="A named set: default or ruggiero.")] = None

    def chosen(self, bars: Panel | None = None) -> tuple[str, ...]:
        """The sets' formulas, then the user's, checked. With `bars`, sets cover the markets joined to them too."""
        if not self.formulas and not self.sets:
            return ()
        columns = () if bars is None else bars.columns
        markets = [name.removesuffix(".close") for name in columns if name.endswith(".close")]
        from_sets = [formula for name in self.sets or () for formula in feature_set(name, markets)]
        return Program(dict.fromkeys([*from_sets, *(self.formulas or ())])).formulas
