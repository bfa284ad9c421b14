"""A list of formulas, read and checked, with no bars yet."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import final

from foretape.core.errors import InputError
from foretape.core.formula_text import FormulaText, pinned
from foretape.features.functions.catalogue import find
from foretape.features.language import arguments
from foretape.features.language.graph import Bound, Graph, Scope, Series, Step
from foretape.features.language.syntax import Call, OutputOf, Statement, Tree, parse, shortened, written

MOST_FORMULAS = 2000
KEY_COLUMNS = ("symbol", "time")


@final
@dataclass(frozen=True)
class FormulaOutput:
    """One column of the features table."""

    name: str
    formula: str
    series: Series
    optional: bool  # left out where the bars lack a column that it reads


@final
class Program:
    def __init__(self, formulas: str | Iterable[str], *, late_pools: bool = False) -> None:
        self.formulas = listed(formulas)
        self._graph, self._scope = Graph(late_pools), Scope()
        outputs: dict[str, FormulaOutput] = {}
        for formula in self.formulas:
            with _blaming(formula):
                for output in self._add(parse(formula), formula.user_functions):
                    if outputs.setdefault(output.name, output).series.slot != output.series.slot:
                        raise InputError(f"another formula is already named {output.name!r}. Rename one.")
        self.outputs = tuple(outputs.values())

    def only(self, outputs: Sequence[FormulaOutput]) -> Program:
        program = copy(self)
        program.outputs = tuple(outputs)
        return program

    def steps_for(self, outputs: Sequence[FormulaOutput]) -> list[Step]:
        """The steps that these outputs need, in an order in which they can run."""
        needed = {output.series.slot.source for output in outputs}
        for step in reversed(self._graph.steps.values()):
            if step in needed:
                needed.update(slot.source for slot in step.inputs)
        return [step for step in self._graph.steps.values() if step in needed]

    def _add(self, statement: Statement, user_functions: frozenset[str]) -> list[FormulaOutput]:
        name, text, tree, optional = statement
        if (name or text) in KEY_COLUMNS:
            raise InputError(f"the table has its own {name or text} column. Use another name.")
        bound: Bound = self._graph.bind(tree, Scope(self._scope.names, user_functions))
        if name is not None:
            self._scope.names[name] = lambda: bound
        if isinstance(bound, Series):
            return [FormulaOutput(name or text, text, bound, optional)]
        suffixes = [f".{part}" for part in bound.shown]
        if bound.function.has_main:
            suffixes[0] = ""
        parts = zip(suffixes, bound.shown, strict=True)
        return [
            FormulaOutput((name or text) + suffix, text + suffix, bound.part(part), optional) for suffix, part in parts
        ]


def listed(formulas: str | Iterable[str]) -> tuple[FormulaText, ...]:
    """One formula or several, as a tuple, each with the functions that it means."""
    texts = tuple(formulas) if isinstance(formulas, Iterable) and not isinstance(formulas, str) else (formulas,)
    if wrong := [text for text in texts if not isinstance(text, str)]:
        raise InputError(f"A formula is text, such as 'rsi(close, 14)', not a {type(wrong[0]).__name__}.")
    if len(texts) > MOST_FORMULAS:
        raise InputError(f"There are {len(texts):,} formulas; the limit is {MOST_FORMULAS:,}. Compute them in groups.")
    return tuple(map(pinned, texts))


def columns_read(formulas: str | Iterable[str]) -> tuple[str, ...]:
    """The columns that formulas read, as they spell them. `price` is listed as such, and `range` as high and low."""
    names = (name for output in Program(formulas).outputs for name in output.series.columns)
    return tuple(name for name in dict.fromkeys(names) if name != "time")


def unsmoothed(formula: str) -> str | None:
    """The raw series' formula, if this one only smooths it: `close` for `ema(kalman(close), 5)`. Otherwise None."""
    Program(formula)
    tree = raw = parse(formula).tree
    user_functions = pinned(formula).user_functions
    while (inner := _smoothed_by(raw, user_functions)) is not None:
        raw = inner
    return None if raw is tree else FormulaText(written(raw), user_functions)


def _smoothed_by(tree: Tree, user_functions: frozenset[str]) -> Tree | None:
    def is_number(argument: Tree) -> bool:
        return not Program(FormulaText(written(argument), user_functions)).outputs[0].series.columns

    call = (
        tree.whole if isinstance(tree, OutputOf) and tree.name.lower() in ("value", "level", "mama", "fama") else tree
    )
    if not isinstance(call, Call) or (function := find(call.function, user_functions)) is None or not function.smooths:
        return None
    given = arguments.assign(function, call, is_number)
    role, default = next(iter(function.series.items()))
    return given[role] if role in given else parse(str(default)).tree


@contextmanager
def _blaming(formula: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the formula {shortened(formula)}: {error}") from None
    except RecursionError:
        raise InputError(f"In the formula {shortened(formula)}: it is nested too deeply. Name its parts.") from None
