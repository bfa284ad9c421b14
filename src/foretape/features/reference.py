"""The list of functions, for `features --list`. Run as a module, it prints docs/feature-reference.md."""

import numpy as np
import pandas as pd

from foretape.core.formula_text import USER_FUNCTIONS
from foretape.features.describing import describe
from foretape.features.functions import catalogue
from foretape.features.functions.function import VALUE, Function
from foretape.features.sets import SETS, feature_set

HEAD = """# Feature reference

Every function of the [formula language](features.md). This page is generated:
`python -m foretape.features.reference > docs/feature-reference.md`.

An argument named after a bar column defaults to that column. The first output in **bold** is the one that the bare
call stands for. Unit, warm-up and settling are those of the first output, with default settings, on prices.
"""
STAND_INS = {"buy": "close > open", "sell": "close < open", "periods": "5 + 10 * ibs()", "levels": "0.5"}
STAND_INS |= {"fast": "10", "slow": "40"}


def example(function: Function) -> str:
    """A call with the defaults, and bar columns for what has none."""
    prices = iter(("close", "open", "high"))
    required = [role for role, default in function.series.items() if default is None]
    required += [name for name, setting in function.settings.items() if setting.default is None]
    arguments = [f"{role}={STAND_INS.get(role) or next(prices, 'low')}" for role in required]
    return f"{function.name}({', '.join(arguments)})"


def output_names(function: Function) -> list[str]:
    settings = {name: (10, 20) for name, setting in function.settings.items() if setting.kind == "numbers"}
    names = dict.fromkeys([*function.outputs(**settings), *function.parts])
    aliases = [name for name, text in function.parts.items() if text in names and name.endswith((text, "band"))]
    return [name for name in names if not name.startswith("_") and name not in aliases]


def function_table() -> pd.DataFrame:
    """`name, group, call, outputs, about`: ours first, then TA-Lib's by group."""
    functions = [catalogue.function_named(name, USER_FUNCTIONS) for name in catalogue.names()]
    groups = list(dict.fromkeys(function.group for function in functions))
    functions.sort(key=lambda each: (each.group if each.group.startswith("TA-Lib") else "", groups.index(each.group)))
    rows = [
        (each.name, each.group, each.signature, " ".join(n for n in output_names(each) if n != VALUE), each.about)
        for each in functions
    ]
    return pd.DataFrame(rows, columns=["name", "group", "call", "outputs", "about"])


def reference_page() -> str:
    table = function_table().query("group != 'Yours'")
    functions = {name: catalogue.function_named(name) for name in table["name"]}
    described = describe([f"`{name}()` = {example(function)}" for name, function in functions.items()])
    facts = described.groupby(described["name"].str.partition("(")[0]).head(1).set_index(table["name"].to_numpy())
    lines = [HEAD]
    for group, rows in table.groupby("group", sort=False):
        lines += [f"## {group}\n", "| call | what | outputs | unit | warm-up | settling |", "|---|---|---|---|--:|--:|"]
        for name, _, call, _, about in rows.itertuples(index=False):
            unit, warmup, settling = facts.loc[name, ["unit", "warmup", "settling"]]
            cells = f"`{call}`", about, _outputs(functions[name]), "none" if pd.isna(unit) else unit, str(warmup)
            lines.append(f"| {' | '.join(cells)} | {'never' if np.isinf(settling) else int(settling)} |")
        lines.append("")
    for name in SETS:
        lines += [
            f"## The `{name}` set\n",
            "With a market `oil` joined:\n",
            "```text",
            *feature_set(name, "oil"),
            "```\n",
        ]
    return "\n".join(lines)


def _outputs(function: Function) -> str:
    names = output_names(function)
    if len(names) == 1:
        return ""
    shown = [f"**{names[0]}**" if function.has_main else names[0], *names[1:]]
    return ", ".join(shown if len(shown) <= 10 else [*shown[:2], "…", shown[-1]])


if __name__ == "__main__":
    print(reference_page(), end="")
