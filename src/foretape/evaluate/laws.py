"""The six laws as checks. The contract suite runs them over every exported part, and `audit` over a user's own."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.modelfile import Savable, load

PRICES = ("open", "high", "low", "close", "adj_close")
LIVE_BARS = 25


@final
@dataclass(frozen=True, eq=False)
class Subject:
    """A part on trial, with the bars to try it on.

    The part has `predict(bars)` and `stream(history)`, or a `fit(bars, events=, until=)` that returns such a thing.
    `price_power` gives the power of the price's unit that a column of a result has, or None where it declares none.
    A part that `reads_calendar` may use bar times, and may keep a row's place when its values are missing.
    """

    part: Any
    bars: pd.DataFrame
    cutoff: Any
    events: pd.DataFrame | None = None
    tolerance: float = 1e-9
    price_power: Callable[[pd.DataFrame, str], Any] = lambda table, column: 0
    reads_calendar: bool = False

    def ready(self, bars: pd.DataFrame) -> Any:
        return self.part.fit(bars, events=self.events, until=self.cutoff) if hasattr(self.part, "fit") else self.part

    def result(self, bars: pd.DataFrame) -> pd.DataFrame:
        """The whole chain, fitting included."""
        return self.ready(bars).predict(bars)

    @cached_property
    def fitted(self) -> Any:
        return self.ready(self.bars)

    @cached_property
    def expected(self) -> pd.DataFrame:
        return self.fitted.predict(self.bars)

    @cached_property
    def later_times(self) -> pd.Index:
        return pd.Index(self.bars["time"][self.bars["time"] >= self.cutoff].unique()).sort_values()


def no_look_ahead(subject: Subject) -> str | None:
    """Law 1. Deleting or changing bars after time t changes no output at or before t."""
    bars, rng = subject.bars, np.random.default_rng(0)
    for share, change in ((0.2, True), (0.45, False), (0.8, True)):
        moment = subject.later_times[int(share * len(subject.later_times))]
        later = (bars["time"] > moment).to_numpy()
        altered = bars[~later]
        if change:
            noise = {name: np.exp(rng.normal(0.3, 0.2, len(bars)) * later) for name in _values(bars)}
            altered = bars.assign(**{n: bars[n] * noise[_values(bars)[0] if n in PRICES else n] for n in noise})
        # Fitting again shows a leak into training; once is enough for that.
        found = subject.result(altered) if share == 0.2 else subject.fitted.predict(altered)
        expected = subject.expected
        before = expected[expected[_when(expected)] <= moment], found[found[_when(found)] <= moment]
        if problem := first_difference(*before, subject.tolerance):
            return f"{problem} when the bars after {moment} are {'changed' if change else 'deleted'}"
    return None


def live_equals_batch(subject: Subject) -> str | None:
    """Law 2. Feeding bars one time at a time gives the batch outputs."""
    bars, expected, times = subject.bars, subject.expected, subject.later_times[-LIVE_BARS:]
    live = subject.fitted.stream(bars[bars["time"] < times[0]])
    found = pd.concat([live.update(bars[bars["time"] == time]) for time in times])
    problem = first_difference(expected[expected[_when(expected)] >= times[0]], found, subject.tolerance, expected)
    return problem and f"{problem} live"


def bars_not_clocks(subject: Subject) -> str | None:
    """Law 3. Windows count the bars that exist: uneven times change no value, and no bar is invented."""
    times = pd.Index(subject.bars["time"].unique()).sort_values()
    steps = np.random.default_rng(0).integers(1, 6, len(times)).cumsum()
    moved = pd.Series(times[0] + (times[1] - times[0]) * pd.Index(steps), times)
    bars = subject.bars.assign(time=subject.bars["time"].map(moved))
    found, expected = subject.fitted.predict(bars), subject.expected
    when = _when(found)
    if not found[when].isin(moved).all() or len(found) < len(expected):
        return "it invents or drops bars when their times are uneven"
    if subject.reads_calendar:
        return None
    expected = expected.assign(**{when: expected[when].map(moved)})
    problem = first_difference(expected, found[found[when] >= expected[when].min()], subject.tolerance)
    return problem and f"{problem} when the bars' times are uneven"


def gaps_heal(subject: Subject) -> str | None:
    """Law 4. A missing value acts as if its row were absent, and blanks nothing after it."""
    bars = subject.bars
    times = pd.Index(bars["time"].unique()).sort_values()
    holes = times[[len(times) // 3, len(times) // 3 + 1]].append(subject.later_times[[len(subject.later_times) // 4]])
    gone = bars["time"].isin(holes)
    found = subject.result(bars.assign(**{name: bars[name].mask(gone) for name in _values(bars)}))
    if not subject.reads_calendar:
        kept = found[~found[_when(found)].isin(holes)]
        problem = first_difference(subject.result(bars[~gone]), kept, subject.tolerance)
        return problem and f"{problem} when a row is blank instead of absent"
    ends = [table[table[_when(table)] == times[-1]] for table in (subject.expected, found)]
    blank = [int(end[_values(end)].isna().to_numpy().sum()) for end in ends]
    return None if len(ends[0]) == len(ends[1]) and blank[1] <= blank[0] else "a gap blanks the outputs long after it"


def units_do_not_matter(subject: Subject) -> str | None:
    """Law 5. Prices times 2^±30 give the same answer in those units."""
    bars, expected = subject.bars, subject.expected
    powers = {name: subject.price_power(expected, name) for name in _values(expected)}
    undeclared = [name for name, power in powers.items() if power is None]
    for factor in (2.0**30, 2.0**-30):
        found = subject.result(bars.assign(**{name: bars[name] * factor for name in PRICES if name in bars}))
        if len(found) == len(expected):
            found = found.assign(**{n: found[n] / factor**p for n, p in powers.items() if p is not None})
        tables = [table.drop(columns=undeclared) for table in (expected, found)]
        if problem := first_difference(tables[0], tables[1], subject.tolerance):
            return f"{problem} when prices are multiplied by {factor:g}"
    return None


def repeatable(subject: Subject) -> str | None:
    """Law 6. The same input and seed give the same output, also after save and load."""
    fitted = subject.ready(subject.bars)
    if isinstance(fitted, Savable):
        with tempfile.TemporaryDirectory() as folder:
            fitted.save(Path(folder) / "model.foretape")
            fitted = load(Path(folder) / "model.foretape")
    problem = first_difference(subject.expected, fitted.predict(subject.bars), 0)
    return problem and f"{problem} on a second run"


LAWS = (no_look_ahead, live_equals_batch, bars_not_clocks, gaps_heal, units_do_not_matter, repeatable)


def first_difference(
    expected: pd.DataFrame, found: pd.DataFrame, tolerance: float, scale_from: pd.DataFrame | None = None
) -> str | None:
    """The earliest bar and column at which two results differ, by more than `tolerance` of the output's scale."""
    if len(expected) != len(found) or list(expected) != list(found):
        return f"the result's rows and columns number {found.shape}, not {expected.shape},"
    when = _when(expected)
    keys = [when, *(name for name in ("symbol", "target", "window", "step") if name in expected)]
    expected, found = (table.sort_values(keys, kind="stable", ignore_index=True) for table in (expected, found))
    whole = expected if scale_from is None else scale_from
    wrong = {}
    for name in expected:
        same = (expected[name] == found[name]) | (expected[name].isna() & found[name].isna())
        if expected[name].dtype.kind == "f":
            sizes = whole[name].abs().replace(np.inf, np.nan)
            scale = expected["target"].map(sizes.groupby(whole["target"]).max()) if "target" in whole else sizes.max()
            same |= (expected[name] - found[name]).abs() <= tolerance * scale
        if not same.all():
            wrong[name] = int(np.argmin(same.to_numpy(bool)))
    if not wrong:
        return None
    name, row = min(wrong.items(), key=lambda item: item[1])
    place = f"{expected['symbol'][row]} at {expected[when][row]}"
    return f"{name} for {place} is {found[name][row]}, not {expected[name][row]},"


def _when(table: pd.DataFrame) -> str:
    """The column that says at which bar a row became known."""
    return "origin" if "origin" in table else "time"


def _values(table: pd.DataFrame) -> list[str]:
    return [name for name in table if table[name].dtype.kind == "f"]
