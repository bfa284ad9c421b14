"""A portfolio's weights, as people type them or keep them in a file."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from foretape.core.errors import InputError, note, suggestion
from foretape.data.names import meaning
from foretape.io.readers.numbers import decimal_mark, parse_numbers
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.table import RawTable, shown
from foretape.io.reading import tables_of

WEIGHT = re.compile(r"weight|alloc|wgt|%|percent|pct|^w$|^share$", re.IGNORECASE)
AMOUNT = re.compile(r"shares|quantity|qty|units|value|amount|notional|price|close|position", re.IGNORECASE)
PERCENT = re.compile(r"%|percent|pct", re.IGNORECASE)
USUAL_LEVERAGE, MOST_LEVERAGE = 10, 1000
HOW = "Give --weights as A=0.6,B=-0.4, or as a file with a symbol and a weight on each row."


def read_weights(source: Any) -> dict[str, float]:
    """From a mapping, a Series, a table, a file, or text such as `A=0.6,B=-40%`."""
    if isinstance(source, Mapping | pd.Series):
        pairs = [(str(symbol), _number(symbol, weight)) for symbol, weight in source.items()]
    elif isinstance(source, str) and "=" in source and not os.path.isfile(source):  # noqa: PTH113 (may be too long)
        pairs = _typed(source)
    elif isinstance(source, pd.DataFrame):
        pairs = _tabled(tables_of(source if source.shape[1] > 1 else source.reset_index(), ReadOptions()))
    elif isinstance(source, str | os.PathLike) and os.path.exists(source):  # noqa: PTH110
        pairs = _tabled(tables_of(Path(source), ReadOptions()))
    else:
        raise InputError(f"--weights is {source!r:.60}, which is no file and names no weights. {HOW}")
    return _checked(pairs)


def for_symbols(weights: Mapping[str, float] | None, symbols: Sequence[str]) -> dict[str, float]:
    """The weights under the bars' own spelling of each symbol. The default is equal ones."""
    if weights is None:
        return dict.fromkeys(symbols, 1 / len(symbols))
    spellings = {symbol.casefold(): symbol for symbol in symbols} | {symbol: symbol for symbol in symbols}
    found = []
    for name, weight in weights.items():
        if (symbol := spellings.get(name) or spellings.get(name.casefold())) is None:
            is_cash = name.casefold() == "cash"
            way_out = "Cash has no risk, so leave it out." if is_cash else suggestion(name, symbols)
            raise InputError(f"The portfolio holds {name!r}, but the bars have no such symbol. {way_out}")
        found.append((symbol, weight))
    return _distinct(found)


def note_leverage(weights: Mapping[str, float]) -> None:
    if (gross := sum(map(abs, weights.values()))) > USUAL_LEVERAGE:
        note(f"The weights come to {gross:,.4g} times the capital. If they are percentages, write them as 60%.")


def _typed(text: str) -> list[tuple[str, float]]:
    pairs = []
    for part in filter(str.strip, re.split(r";" if ";" in text else r",", text)):
        symbol, _, weight = part.rpartition("=")  # a symbol may hold one too, as GC=F does
        if not symbol.strip():
            raise InputError(f"{part.strip()!r} is not a symbol with its weight. {HOW}")
        pairs.append((symbol.strip(), _number(symbol.strip(), weight)))
    return pairs


def _number(symbol: Any, given: Any) -> float:
    text = str(given).strip().replace("−", "-")
    try:
        weight = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise InputError(f"The weight of {symbol!r} is {shown(given)}; give a number, such as 0.6, -0.4 or 60%.")
    return weight


def _tabled(tables: Iterable[RawTable]) -> list[tuple[str, float]]:
    table = next(iter(tables), None)
    if table is None or len(table.columns) < 2 or not len(table):
        raise InputError(f"The weights need two columns and at least one row. {HOW}")
    places = range(len(table.columns))
    roles = [(means.rank, at) for at in places if (means := meaning(table.labels[at])) and means.role == "symbol"]
    names = min(roles)[1] if roles else next((at for at in places if table.kinds[at] == "text"), 0)
    others = [at for at in places if at != names]
    named = [at for at in others if WEIGHT.search(table.labels[at])]
    if len(found := named or [at for at in others if len(others) == 1 or table.kinds[at] == "number"]) != 1:
        raise InputError(f"It is not clear which column of {table.source} holds the weights. Name one of them weight.")
    column, cells = found[0], table.columns[found[0]]
    if not named and AMOUNT.search(table.labels[column]):
        raise InputError(
            f"{table.source} gives {table.labels[column]!r}, but a weight is a share of the capital. {HOW}"
        )
    values, pairs = parse_numbers(cells, decimal_mark([cells], table.separator)[0])[0], []
    for row, (symbol, cell) in enumerate(zip(table.columns[names].cast(pa.string()), cells, strict=True)):
        name, text = (str(each.as_py()).strip() if each.is_valid else "" for each in (symbol, cell))
        if name and math.isfinite(values[row]):
            pairs.append((name, float(values[row]) / (100 if PERCENT.search(text + table.labels[column]) else 1)))
        elif name or text:
            raise table.refusal(row, column if name else names, "but each holding needs a symbol and a number.")
    return pairs


def _checked(pairs: list[tuple[str, float]]) -> dict[str, float]:
    weights = _distinct(pairs)
    gross, net = sum(map(abs, weights.values())), sum(weights.values())
    if not gross:
        raise InputError(f"The portfolio holds nothing. {HOW}")
    if gross > MOST_LEVERAGE or math.isclose(net, 100, rel_tol=0.01):
        raise InputError(
            f"The weights come to {gross:,.6g} times the capital. Give shares of it, as 0.6 or 60%, "
            "and the amount with --capital."
        )
    return weights


def _distinct(pairs: list[tuple[str, float]]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for symbol, weight in pairs:
        if symbol in weights:
            raise InputError(f"The weights name {symbol!r} twice. Give each holding once.")
        weights[symbol] = weight
    return weights
