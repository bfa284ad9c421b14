"""What each feature is: its formula, unit, warm-up and settling length."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, offsets_of
from foretape.data.clock import DAY, Clock
from foretape.data.panel import Panel
from foretape.data.simulated import simulate_market
from foretape.features.language.program import FormulaOutput, Program
from foretape.features.language.running import FormulaRun

LATE_STARTS = (61, 137, 229, 311, 419)
SYMBOLS = 2
TOLERANCE = 1e-3  # of the feature's mean move from bar to bar
FEWEST_BARS, BARS_PER_WARMUP, SECOND_TRY = 2048, 16, 16
MOST_BARS = 1 << 18


def describe(formulas: str | Iterable[str]) -> pd.DataFrame:
    """A row for each output: `name, formula, unit, warmup, settling`.

    `warmup` counts the leading bars that are NaN. `settling` is how many earlier bars a value needs before it no longer
    depends on where history starts. It is measured on simulated prices, and is infinite for a running total.
    """
    program = Program(formulas)
    settling = dict.fromkeys(program.outputs, np.inf)
    for stretch in (1, SECOND_TRY):
        trials: dict[int, list[FormulaOutput]] = {}
        for output in program.outputs:
            if np.isinf(settling[output]):
                bars = max(FEWEST_BARS, 1 << (BARS_PER_WARMUP * output.series.warmup).bit_length())
                trials.setdefault(min(bars * stretch, MOST_BARS), []).append(output)
        for bars, outputs in trials.items():
            settling.update(zip(outputs, _settling(program.only(outputs), bars), strict=True))
    rows = [(o.name, o.formula, o.series.quantity.unit_text, o.series.warmup, settling[o]) for o in program.outputs]
    return pd.DataFrame(rows, columns=["name", "formula", "unit", "warmup", "settling"])


def _settling(program: Program, bars: int) -> Array:
    """Start late several times, and see how long the values take to meet those from the start."""
    columns = [name for output in program.outputs for name in output.series.columns]
    market = _market(bars, columns)

    def values(start: int) -> Array:
        panel = market.between(start * DAY)
        return FormulaRun(program, panel, resumable=False).values(panel).reshape(SYMBOLS, bars - start, -1)

    whole = values(0)
    moves = np.abs(np.diff(whole, axis=1))
    usual = np.nansum(moves, axis=1, keepdims=True) / np.maximum(np.isfinite(moves).sum(axis=1, keepdims=True), 1)
    needed = np.array([output.series.warmup for output in program.outputs])
    for start in LATE_STARTS:
        apart = ~np.isclose(values(start), whole[:, start:], 1e-9, TOLERANCE * usual, equal_nan=True).all(axis=0)
        needed = np.maximum(needed, (apart * np.arange(1, bars - start + 1)[:, None]).max(axis=0))
    return np.where(needed < 0.6 * (bars - max(LATE_STARTS)), needed, np.inf)


def _market(bars: int, names: Sequence[str]) -> Panel:
    """Bars with every column that is named. Those that a bar lacks are other random walks."""
    columns = dict(_bar_columns(bars))
    for seed, name in enumerate(sorted(set(names) - {*columns, "price", "time"})):
        columns[name] = 100 * np.exp(0.01 * np.random.default_rng(seed).normal(size=SYMBOLS * bars).cumsum())
    time = np.tile(np.arange(bars) * DAY, SYMBOLS)
    return Panel(tuple(map(str, range(SYMBOLS))), offsets_of([bars] * SYMBOLS), time, Clock("date"), columns)


@lru_cache(maxsize=4)
def _bar_columns(bars: int) -> dict[str, Array]:
    market = simulate_market(bars, SYMBOLS)
    return {name: market[name].to_numpy() for name in ("open", "high", "low", "close", "volume")}
