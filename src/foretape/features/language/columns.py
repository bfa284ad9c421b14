"""Which of the bars' columns the names in formulas mean, and what to say where there is none."""

import re

from foretape.core.errors import InputError, note, suggestion
from foretape.data.panel import Panel
from foretape.features.functions.catalogue import find
from foretape.features.language.program import FormulaOutput
from foretape.features.language.syntax import shortened


def column_for(name: str, like: Panel) -> str | None:
    """The column that a name means. As in files' headers, letter case and spacing do not matter."""
    if name == "time":
        return None if like.clock.kind == "count" else name
    if name in like.columns or (name == "price" and {"adj_close", "close"} & set(like.columns)):
        return name
    alike = [column for column in like.columns if _plain(column) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def feedable(outputs: tuple[FormulaOutput, ...], columns: dict[str, str], like: Panel) -> tuple[FormulaOutput, ...]:
    """The outputs whose columns exist. It is an error if any other is not optional."""
    lacking = {output: [name for name in output.series.columns if name not in columns] for output in outputs}
    for output, names in lacking.items():
        if names and not output.optional:
            raise InputError(f"In the formula {shortened(output.formula)}: {_no_column(names[0], like)}")
    if missing := list(dict.fromkeys(name for names in lacking.values() for name in names)):
        count = sum(map(bool, lacking.values()))
        note(f"The bars have no {' or '.join(missing)}, so {count} of the {len(outputs)} features are left out.")
    return tuple(output for output, names in lacking.items() if not names)


def _no_column(name: str, like: Panel) -> str:
    if name == "time":
        return "it needs dates, and these bars have none."
    if function := find(name.lower()):
        return f"{name} is a function, not a column. {function.usage}"
    if f"{name}.close" in like.columns:
        return f"{name} is a market, not a column. Name one of its columns, such as {name}.close."
    market = name.partition(".")[0]
    unjoined = "." in name and not any(column.partition(".")[0] == market for column in like.columns)
    hint = f"Join that market with --with {market}=FILE." if unjoined else suggestion(name, like.columns)
    return f"the bars have no column {name!r}. {hint}"
