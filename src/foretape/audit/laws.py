"""The seven laws as checks. The contract suite runs them over every exported part, and `audit` over a user's own."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.audit.differences import Breach, first_difference, time_text
from foretape.core.modelfile import Savable, load
from foretape.core.protocols import Fittable, known_columns
from foretape.data.calendar.markets import learn_calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.live.stream import bar_time_column

PRICES = ("open", "high", "low", "close", "adj_close")


@final
@dataclass(frozen=True, eq=False)
class Examinee:
    """A part on trial, with the bars to try it on.

    The part has `predict(bars)` and `stream(history)`, or a `fit(bars, events=, until=)` that returns such a thing.
    `price_power` gives the power of the price's unit that a column of a result has, or None where it declares none.
    A part that `reads_calendar` may use bar times, and may keep a row's place when its values are missing.
    The future is altered at `cuts` times, and the last `live_bars` times are replayed.
    """

    part: Any
    bars: pd.DataFrame
    cutoff: Any
    events: pd.DataFrame | None = None
    tolerance: float = 1e-9
    price_power: Callable[[pd.DataFrame, str], Any] = lambda table, column: 0
    reads_calendar: bool = False
    cuts: int = 3
    live_bars: int = 25

    def ready(self, bars: pd.DataFrame, events: Any = None) -> Any:
        events = self.events if events is None else events
        return self.part.fit(bars, events=events, until=self.cutoff) if isinstance(self.part, Fittable) else self.part

    def predict(self, fitted: Any, bars: pd.DataFrame, events: Any = None) -> pd.DataFrame:
        return fitted.predict(bars, **_told(self.events if events is None else events))

    def result(self, bars: pd.DataFrame, events: Any = None) -> pd.DataFrame:
        """The whole chain, fitting included."""
        return self.predict(self.ready(bars, events), bars, events)

    @cached_property
    def fitted(self) -> Any:
        return self.ready(self.bars)

    @cached_property
    def expected(self) -> pd.DataFrame:
        return self.predict(self.fitted, self.bars)

    @cached_property
    def unknown_ahead(self) -> list[str]:
        """The value columns, but for those that the part declares to be known in advance."""
        known = known_columns(self.part)
        return [name for name in _values(self.bars) if name not in known]

    def without(self, later: Any) -> pd.DataFrame:
        """The bars as they were before the `later` rows had happened."""
        if len(self.unknown_ahead) == len(_values(self.bars)):
            return self.bars[~later]
        return self.bars.assign(**{name: self.bars[name].mask(later) for name in self.unknown_ahead})

    def events_at(self, moment: Any) -> Timeline | None:
        """The events as they were known at a bar: no later surprises, and no values that were yet to come out."""
        if self.events is None:
            return None
        panel, timeline = self._placed
        now = panel.clock.instant(moment)
        hidden = replace(timeline, value=np.where(timeline.published <= now, timeline.value, np.nan))
        return hidden.take(np.flatnonzero(timeline.known <= now))

    @cached_property
    def _placed(self) -> tuple[Panel, Timeline]:
        panel = as_panel(self.bars)
        return panel, place_events(self.events, learn_calendar(panel))

    @cached_property
    def later_times(self) -> pd.Index:
        return pd.Index(self.bars["time"][self.bars["time"] >= self.cutoff].unique()).sort_values()


def no_look_ahead(subject: Examinee) -> str | None:
    """Law 1. Deleting or changing bars after time t changes no output at or before t."""
    bars, expected, times, rng = subject.bars, subject.expected, subject.later_times, np.random.default_rng(0)
    for cut, share in enumerate(
        np.linspace(0.2, 0.8, 3) if subject.cuts <= 3 else np.linspace(0.02, 0.98, subject.cuts)
    ):
        moment, change = times[int(share * len(times))], cut % 2 == 0
        later = (bars["time"] > moment).to_numpy()
        altered = subject.without(later)
        if change:
            # Prices move together, so that the bars stay possible; up at one cut and down at the next.
            names, drift = subject.unknown_ahead, 0.3 if cut % 4 else -0.3
            noise = {name: np.exp(rng.normal(drift, 0.2, len(bars)) * later) for name in ("close", *names)}
            altered = bars.assign(**{name: bars[name] * noise["close" if name in PRICES else name] for name in names})
        # Fitting again shows a leak into training; once is enough for that.
        refit = cut == 0
        found = (
            subject.result(altered, subject.events_at(moment)) if refit else subject.predict(subject.fitted, altered)
        )
        before = [table[table[bar_time_column(table)] <= moment] for table in (expected, found)]
        if breach := first_difference(before[0], before[1], subject.tolerance):
            return breach.when(f"when the bars after {time_text(moment)} are {'changed' if change else 'deleted'}")
    return None


def live_equals_batch(subject: Examinee) -> str | None:
    """Law 2. Feeding bars one time at a time, with events as they become known, gives the batch outputs."""
    bars, expected, times = subject.bars, subject.expected, subject.later_times[-subject.live_bars :]
    history = subject.without(bars["time"] >= times[0])
    news = subject.events_at(bars["time"][bars["time"] < times[0]].max())
    # A fitted model keeps its events, so one that is to be surprised must be fitted without them.
    fitted = subject.fitted if news is None else subject.ready(bars, news)
    live, recent = fitted.stream(history, **_told(news)), bars[bars["time"] >= times[0]]
    if newcomers := sorted(set(recent["symbol"]) - set(history["symbol"])):
        live.expect(*newcomers)
    parts = [live.update(rows, **_told(subject.events_at(time))) for time, rows in recent.groupby("time")]
    found = pd.concat([*parts, live.flush()])
    wanted = expected[expected[bar_time_column(expected)] >= times[0]]
    return _when(first_difference(wanted, found, subject.tolerance, expected), "in live use")


def bars_not_clocks(subject: Examinee) -> str | None:
    """Law 3. Windows count the bars that exist: uneven times change no value, and no bar is invented."""
    times = pd.Index(subject.bars["time"].unique()).sort_values()
    steps = np.random.default_rng(0).integers(1, 6, len(times)).cumsum()
    moved = pd.Series(times[0] + (times[1] - times[0]) * pd.Index(steps), times)
    bars = subject.bars.assign(time=subject.bars["time"].map(moved))
    found, expected = subject.predict(subject.fitted, bars), subject.expected
    when = bar_time_column(found)
    if not found[when].isin(moved).all() or len(found) < len(expected):
        return "it invents or drops bars when their times are uneven"
    if subject.reads_calendar:
        return None
    expected = expected.assign(**{when: expected[when].map(moved)})
    breach = first_difference(expected, found[found[when] >= expected[when].min()], subject.tolerance)
    return _when(breach, "when the bars' times are uneven")


def gaps_heal(subject: Examinee) -> str | None:
    """Law 4. A missing value acts as if its row were absent, and blanks nothing after it."""
    bars = subject.bars
    times = pd.Index(bars["time"].unique()).sort_values()
    holes = times[[len(times) // 3, len(times) // 3 + 1]].append(subject.later_times[[len(subject.later_times) // 4]])
    gone = bars["time"].isin(holes)
    found = subject.result(bars.assign(**{name: bars[name].mask(gone) for name in _values(bars)}))
    if not subject.reads_calendar:
        kept = found[~found[bar_time_column(found)].isin(holes)]
        breach = first_difference(subject.result(bars[~gone]), kept, subject.tolerance)
        return _when(breach, "when a row is blank instead of absent")
    ends = [table[table[bar_time_column(table)] == times[-1]] for table in (subject.expected, found)]
    blank = [int(end[_values(end)].isna().to_numpy().sum()) for end in ends]
    return None if len(ends[0]) == len(ends[1]) and blank[1] <= blank[0] else "a gap blanks the outputs long after it"


def units_do_not_matter(subject: Examinee) -> str | None:
    """Law 5. Prices times 2^±30 give the same answer in those units."""
    bars, expected = subject.bars, subject.expected
    powers = {name: subject.price_power(expected, name) for name in _values(expected)}
    undeclared = [name for name, power in powers.items() if power is None]
    for factor in (2.0**30, 2.0**-30):
        found = subject.result(bars.assign(**{name: bars[name] * factor for name in PRICES if name in bars}))
        if len(found) == len(expected):
            found = found.assign(**{n: found[n] / factor**p for n, p in powers.items() if p is not None})
        tables = [table.drop(columns=undeclared) for table in (expected, found)]
        if breach := first_difference(tables[0], tables[1], subject.tolerance):
            return breach.when(f"when prices are multiplied by {factor:g}")
    return None


def repeatable(subject: Examinee) -> str | None:
    """Law 6. The same input and seed give the same output, also after save and load."""
    fitted = subject.ready(subject.bars)
    if isinstance(fitted, Savable):
        with tempfile.TemporaryDirectory() as folder:
            fitted.save(Path(folder) / "model.foretape")
            fitted = load(Path(folder) / "model.foretape")
    breach = first_difference(subject.expected, subject.predict(fitted, subject.bars), 0)
    return _when(breach, "on a second run")


def names_do_not_matter(subject: Examinee) -> str | None:
    """Law 7. Renaming the symbols and the events changes no number, even where it changes their order."""
    symbols = _new_names(subject.bars["symbol"])
    bars = subject.bars.assign(symbol=subject.bars["symbol"].map(symbols)).sort_values("symbol", kind="stable")
    if (events := subject.events) is not None:
        renames = {"symbol": symbols, "event": _new_names(events.get("event", ()))}
        events = events.assign(**{key: events[key].replace(names) for key, names in renames.items() if key in events})
    found = subject.result(bars.reset_index(drop=True), events)
    if "symbol" in found:
        found = found.assign(symbol=found["symbol"].map({new: old for old, new in symbols.items()}))
    kept = [name for name in subject.expected if name != "event"]
    breach = first_difference(subject.expected[kept], found[kept], subject.tolerance)
    return _when(breach, "when the symbols and events are renamed")


LAWS = (
    no_look_ahead,
    live_equals_batch,
    bars_not_clocks,
    gaps_heal,
    units_do_not_matter,
    repeatable,
    names_do_not_matter,
)


def _new_names(names: Iterable[str]) -> dict[str, str]:
    """In the opposite order, and starting with words that foretape uses for other things."""
    old = sorted(set(names), reverse=True)
    new = chain(("calendar", "constant", "price", "season"), (f"z{number:09}" for number in count()))
    return dict(zip(old, new, strict=False))


def _when(breach: Breach | None, circumstance: str) -> Breach | None:
    return breach and breach.when(circumstance)


def _told(events: Any) -> dict[str, Any]:
    return {} if events is None else {"events": events}


def _values(table: pd.DataFrame) -> list[str]:
    return [name for name in table if table[name].dtype.kind == "f"]
