"""What a formula target would have come to, had the price been a random walk from each origin.

Much of a formula's future is arithmetic on bars that have already happened. A forecast that knows only this does as
well on the mirror image of the coming bars as on the real ones, so the two are compared: a randomisation test.
"""

from collections.abc import Callable
from typing import NamedTuple, final

import numpy as np
import pandas as pd

from foretape.backtest.continuations import Walk, elsewhere, is_walk
from foretape.core.arrays import Array, offsets_of
from foretape.data.panel import Panel
from foretape.features.language.columns import column_for
from foretape.features.language.program import Program
from foretape.features.language.running import FormulaRun

RETURN_HINT = "This target is a past return; for the coming one, use --target return."
SETTLING_WARMUPS, SETTLING_BARS = 4, 60  # the history that a formula gets, for its exponential means to settle
MOST_ORIGINS, MOST_ROWS, BATCH_ROWS = 50_000, 20_000_000, 500_000
SIZE_ODDS = 3  # a formula is of the moves' size if the mirror is this much more often the nearer to the truth
ALIKE = 0.99


class Outcomes(NamedTuple):
    """A formula's values after some origins. Each of the `walks` is a random walk's equally likely paths."""

    rows: Array  # of the origins, rising
    truth: Array  # (origin, step)
    walks: Array  # (walk, path, origin, step); NaN together with the truth

    def find(self, rows: Array) -> tuple[Array, Array]:
        """Which of these rows are among the origins, and their positions there."""
        found = np.isin(rows, self.rows)
        return found, np.searchsorted(self.rows, rows[found])


def random_walk_outcomes(formula: str, panel: Panel, origins: Array, horizon: int) -> Outcomes | None:
    """None if the formula reads no walk. A long test is thinned."""
    replay = FormulaReplay(formula, panel, int(panel.time[origins].min()), horizon)
    if not replay.walks:
        return None
    origins = replay.affordable(np.sort(origins))
    ahead, exists = replay.ahead(origins)
    truth = np.where(exists, replay.values[ahead], np.nan)
    # A replay starts from a short history. What that changes, such as a running total's start, cancels here.
    correction = truth - replay.run(origins, replay.real)
    flipped, swapped = (replay.run(origins, future) + correction for future in (replay.flipped, replay.swapped))
    # A mirror leaves a volatility as it was, so that is held against the moves of another date.
    nearer = np.abs(swapped - truth) - np.abs(flipped - truth)
    if np.sum(nearer > 0) > SIZE_ODDS * np.sum(nearer < 0):
        walks = np.array([[swapped]])
    else:
        # The first walk has no drift. The second has the test's own, which alone would flatter a bet on reversion.
        walks = np.array([[truth, flipped], [truth, replay.run(origins, replay.reranked) + correction]])
    unknown = ~np.isfinite(walks).all((0, 1))
    return Outcomes(origins, np.where(unknown, np.nan, truth), np.where(unknown, np.nan, walks))


@final
class FormulaReplay:
    """Runs a formula over the bars up to each origin, and on into a given future."""

    def __init__(self, formula: str, panel: Panel, start: int, horizon: int) -> None:
        self._program, self._panel, self._horizon = Program(formula), panel, horizon
        run, series = FormulaRun(self._program, panel, resumable=False), self._program.outputs[0].series
        self.values, self._pools = run.values(panel)[:, 0], run.pools_symbols
        self._history = SETTLING_WARMUPS * series.warmup + SETTLING_BARS
        self._columns = [found for name in series.columns if name != "time" and (found := column_for(name, panel))]
        tested = [
            slice(rows.start + int(np.searchsorted(panel.time[rows], start, "right")), rows.stop)
            for _, rows in panel.segments()
        ]
        self.walks = {name: Walk(panel, name, tested) for name in self._columns if is_walk(panel, name)}
        self._elsewhere = elsewhere(panel, tested)

    def affordable(self, origins: Array) -> Array:
        """A sample of the origins, if there are too many. Where symbols are pooled, a date's stay together."""
        most = min(MOST_ORIGINS, MOST_ROWS // (self._history + self._horizon))
        units, unit = np.unique(self._panel.time[origins] if self._pools else origins, return_inverse=True)
        place = np.random.default_rng(0).permutation(len(units))
        return np.asarray(origins[place[unit] < len(units) * most / len(origins)])

    def ahead(self, origins: Array) -> tuple[Array, Array]:
        """The rows after each origin, and whether each exists; its symbol's last row stands in where it does not."""
        rows = origins[:, None] + np.arange(1, self._horizon + 1)
        last = self._panel.offsets[self._panel.symbol_index[origins] + 1, None] - 1
        return np.minimum(rows, last), rows <= last

    def real(self, name: str, origins: Array, rows: Array) -> Array:
        return np.asarray(self._panel.column(name)[rows])

    def flipped(self, name: str, origins: Array, rows: Array) -> Array:
        walk = self.walks.get(name)
        return walk.continued(origins, walk.flipped, rows) if walk else self.real(name, origins, rows)

    def reranked(self, name: str, origins: Array, rows: Array) -> Array:
        walk = self.walks.get(name)
        return walk.continued(origins, walk.reranked, rows) if walk else self.real(name, origins, rows)

    def swapped(self, name: str, origins: Array, rows: Array) -> Array:
        walk, rows = self.walks.get(name), self._elsewhere[rows]
        return walk.continued(origins, walk.real, rows) if walk else self.real(name, origins, rows)

    def run(self, origins: Array, future: Callable[[str, Array, Array], Array]) -> Array:
        """The formula's values, shaped (origin, step). `future` gives a column from the origins and the rows ahead."""
        batch = np.arange(len(origins)) * (self._history + self._horizon) // BATCH_ROWS
        # Statistics across symbols must meet those of one origin time alone.
        batches = pd.Series(origins).groupby(self._panel.time[origins] if self._pools else batch).indices
        values = np.empty((len(origins), self._horizon))
        for chosen in batches.values():
            values[chosen] = self._run_as_symbols(origins[chosen], future)
        return values

    def _run_as_symbols(self, origins: Array, future: Callable[[str, Array, Array], Array]) -> Array:
        panel, (ahead, exists) = self._panel, self.ahead(origins)
        past = origins[:, None] + np.arange(1 - self._history, 1)
        kept = np.hstack([past >= panel.offsets[panel.symbol_index[origins], None], exists])
        past = past.clip(0)
        columns = {
            name: np.hstack([panel.column(name)[past], future(name, origins, ahead)])[kept] for name in self._columns
        }
        time = panel.time[np.hstack([past, ahead])[kept]]
        bars = Panel(tuple(map(str, origins)), offsets_of(kept.sum(1)), time, panel.clock, columns)
        values = np.full(kept.shape, np.nan)
        values[kept] = FormulaRun(self._program, bars, resumable=False).values(bars)[:, 0]
        return values[:, self._history :]


def return_hint(formula: str, panel: Panel) -> str | None:
    return RETURN_HINT if _is_past_return(formula, panel) else None


def _is_past_return(formula: str, panel: Panel) -> bool:
    """Whether a formula is the price's change over its warm-up, however that is spelled."""
    run = FormulaRun(formula, panel, resumable=False)
    span = run.outputs[0].series.warmup
    if not span or column_for("price", panel) is None:
        return False
    price = pd.Series(panel.column("price"))
    change = (price / price.groupby(panel.symbol_index).shift(span) - 1).to_numpy()
    values = run.values(panel)[:, 0]
    known = np.isfinite(change + values) & (change != 0)
    rose, values = change[known] > 0, values[known]
    if rose.all() or not rose.any():
        return False
    # Some level of the formula, such as 0 or 1, parts the rises from the falls.
    return bool(np.quantile(values[rose], 1 - ALIKE) > np.quantile(values[~rose], ALIKE))
