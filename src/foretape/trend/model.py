"""The trend model, and the run that takes it through bars in batch or live."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, require_between, some_of
from foretape.core.executors import map_symbols
from foretape.core.modelfile import Savable
from foretape.core.plotting import with_plot
from foretape.core.settings import Unfitted
from foretape.core.summary import Summary
from foretape.data.clock import EARLIEST
from foretape.data.panel import Panel
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
from foretape.trend.aftermath import what_followed
from foretape.trend.labelling import Judged, judge, table_of
from foretape.trend.network import TrendNet, shipped_net
from foretape.trend.screening import screen_of
from foretape.trend.segments import segments_of
from foretape.trend.series import CleanSeries, KnownValues, column_of
from foretape.trend.shapes import FEWEST_BARS

WHOLE = "all"
MOST_BARS, MOST_WINDOWS = 10_000_000, 100


@final
@dataclass(frozen=True, kw_only=True)
class Trend(Unfitted):
    """Labels the last `window` bars up, down or none, by their shape.

    Parameters:
        window: A number of bars, several, or `"all"` for each symbol's whole series.
        rate: Series with no trend get a label at most this share of the time.
        column: The series to judge.
        net: One from `train_trend`, in place of the shipped one.

    Example:
        >>> screen = ft.Trend(window=[60, 120]).fit().screen(bars)
    """

    window: int | str | Sequence[int | str] = 60
    rate: float = 0.05
    column: str = "price"
    net: TrendNet | None = None

    def __post_init__(self) -> None:
        is_one = isinstance(self.window, str) or np.ndim(self.window) == 0
        given: Any = [self.window] if is_one else self.window
        windows = tuple(dict.fromkeys(map(_window, given)))
        require_between("The number of windows", len(windows), 1, MOST_WINDOWS)
        object.__setattr__(self, "window", windows[0] if is_one else windows)
        super().__post_init__()
        require_between("rate", self.rate, 0.001, 0.5)

    @property
    def windows(self) -> tuple[int | str, ...]:
        return (self.window,) if isinstance(self.window, int | str) else tuple(self.window)

    def fit(self, bars: Any = None, *, events: Any = None, until: Any = None) -> TrendDetector:
        """Nothing is learnt from the bars, so none are needed."""
        return TrendDetector(self, self.net or shipped_net())


def _window(given: Any) -> int | str:
    text = str(given).strip().lower().removesuffix(".0")
    if text == WHOLE:
        return WHOLE
    if not text.removeprefix("-").isdecimal() or len(text) > 20:
        raise InputError(f"window is {given!r}; give a whole number of bars, or {WHOLE}.")
    require_between("window", int(text), FEWEST_BARS, MOST_BARS)
    return int(text)


@final
@dataclass(frozen=True, eq=False)
class TrendDetector(Savable):
    """What `Trend.fit` returns. It holds its net, so a saved one gives the same labels whatever is shipped later.

    Attributes:
        model: The description that was fitted.
        net: The `TrendNet`.

    Example:
        >>> len(ft.Trend().fit().screen(bars))
        1
    """

    model: Trend
    net: TrendNet

    @property
    def cutoff(self) -> int:
        """Before every bar, since the net has seen none of them."""
        return EARLIEST

    def __repr__(self) -> str:
        return f"<TrendDetector: {self.model.column}, window {self.model.window}, false alarms {self.model.rate:g}>"

    def summary(self) -> Summary:
        """The net's `limits`: the score that trendless curves of each length pass at each rate."""
        return Summary.of(
            self, limits={"length": self.net.lengths, **dict(zip(self.net.rates, self.net.limits.T, strict=True))}
        )

    def predict(self, bars: Any, *, events: Any = None, executor: Executor | None = None) -> pd.DataFrame:
        """`symbol, time, window, p_up, p_down, p_none, label, chance`, for each bar that ends a full window."""
        panel = as_panel(bars)
        tables = map_symbols(partial(_rolling, self), panel, executor)
        return self._shown(pd.concat(tables, ignore_index=True), panel)

    def screen(self, bars: Any) -> pd.DataFrame:
        """Each symbol's last window, the clearest rise first and the clearest fall last, with its `change`."""
        panel = as_panel(bars)
        return self._shown(screen_of(*TrendRun(self, panel).judged(panel, last_only=True), panel), panel)

    def segments(self, bars: Any) -> pd.DataFrame:
        """Each trend's `start`, `end` and `size`, found with hindsight, and the bar at which it was `detected`."""
        panel = as_panel(bars)
        return self._shown(segments_of(*TrendRun(self, panel).judged(panel), panel), panel)

    def followed(self, bars: Any, *, horizon: int = 20) -> pd.DataFrame:
        """The mean move over the `horizon` bars after each label, and a 95% interval for its excess over all bars'."""
        require_between("horizon", horizon, 1, MOST_BARS)
        self._require_rolling("What followed a label")
        panel = as_panel(bars)
        return self._shown(what_followed(*TrendRun(self, panel).judged(panel), panel, int(horizon)), panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live labels: each `update` gives that bar's rows of `predict`."""
        self._require_rolling("Live use")
        return Stream(lambda panel: TrendRun(self, panel), history)

    def require_bars(self, panel: Panel) -> None:
        """Refuse bars that would give no label at all, and tell of symbols that are too short for a window."""
        known = np.bincount(panel.symbol_index, np.isfinite(column_of(panel, self.model.column)), len(panel.symbols))
        needs = sorted({FEWEST_BARS if isinstance(window, str) else window for window in self.model.windows})
        if (most := int(known.max())) < needs[0]:
            other_way = f", or use --window {most} or less" if most >= FEWEST_BARS else ""
            longest = f"{panel.symbols[known.argmax()]}{', the longest series,' * (len(known) > 1)}"
            raise InputError(f"{longest} has {most:,} values; the window needs {needs[0]:,}. Supply more{other_way}.")
        for need in needs:
            if len(short := np.flatnonzero(known < need)):
                names = some_of([panel.symbols[symbol] for symbol in short])
                note(f"Too few values for a window of {need:,}: {len(short):,} of {len(known):,} symbols ({names}).")

    def _shown(self, table: pd.DataFrame, panel: Panel) -> pd.DataFrame:
        """The table's columns do not say which series was judged, and its page must."""
        table.attrs.update(target=self.model.column, rate=self.model.rate)
        return with_plot(table, panel)

    def _require_rolling(self, purpose: str) -> None:
        if WHOLE in self.model.windows:
            raise InputError(f"{purpose} needs a rolling window. Give a number of bars in place of {WHOLE}.")


def _rolling(detector: TrendDetector, panel: Panel) -> pd.DataFrame:
    return TrendRun(detector, panel).feed(panel)


def detect_trend(bars: Any, window: Any = 60, *, last: bool = False, **settings: Any) -> pd.DataFrame:
    """The trend table, with a row for each bar that ends a full window; or with `last` the ranked screen.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        window: A number of bars, several, or `"all"` for each symbol's whole series.
        last: Judge only each symbol's last window, and rank the symbols.
        settings: Any other keywords of `Trend`.

    Example:
        >>> ft.detect_trend(bars, 60, last=True)["window"].tolist()
        [60]
    """
    detector, panel = Trend(window=window, **settings).fit(), as_panel(bars)
    detector.require_bars(panel)
    return detector.screen(panel) if last else detector.predict(panel)


@final
class TrendRun:
    """Replays each symbol's last window of values, with the new ones, through the batch code."""

    pools_symbols = False

    def __init__(self, detector: TrendDetector, like: Panel) -> None:
        model = detector.model
        self._judge = partial(judge, detector.net, model.rate)
        self._lengths = sorted(window for window in model.windows if isinstance(window, int))
        self._whole = WHOLE in model.windows
        self._values = KnownValues(model.column, len(like.symbols), max(self._lengths, default=0))

    def add_events(self, events: Any) -> None:
        pass

    def skip(self, panel: Panel) -> None:
        self._values.feed(panel)

    def feed(self, panel: Panel) -> pd.DataFrame:
        return table_of(*self.judged(panel), panel)

    def judged(self, panel: Panel, *, last_only: bool = False) -> tuple[list[Judged], CleanSeries]:
        series = self._values.feed(panel)
        lasts = series.offsets[1:][np.diff(series.offsets) > 0] - 1

        def ends(length: int) -> Array:
            if last_only:
                return np.asarray(lasts[series.seen[lasts] >= length])
            return np.flatnonzero((series.seen >= length) & (series.rows >= 0))

        wanted = {length: ends(length) for length in self._lengths}
        if self._whole:
            for length in np.unique(series.seen[lasts]).tolist():
                if length >= FEWEST_BARS:
                    wanted.setdefault(length, lasts[series.seen[lasts] == length])
        wanted = wanted or {FEWEST_BARS: lasts[:0]}  # so that an empty table has its columns
        return [self._judge(series, wanted[length], length) for length in sorted(wanted)], series
