"""The target transform: how each series is put on a common scale, chosen from the training bars."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.panel import Panel
from foretape.features.trailing import ExponentialMeans

LEVEL_SPANS = (1, 3, 8, 20, 66, 250)
WALK_SPAN, REVERTING_SPAN = 1, 20
MOST_STRAYS = 0.03  # the share of zero or negative values that may go missing under logs
FLOOR_SHARE = 0.05  # of the usual surprise


def series_of(name: str, panel: Panel) -> Array:
    """A series in its own units: a column, `price`, or `range`, which is ln(high/low)."""
    if name == "range" and name not in panel.columns:
        with np.errstate(all="ignore"):
            return np.asarray(np.log(panel.column("high") / panel.column("low")))
    return panel.column(name)


@final
@dataclass(frozen=True, eq=False)
class Channel:
    """One series that a model reads. It is forecast as (value − anchor) / (trailing surprise × growth).

    The anchor is an exponential mean of the given `span`: the last value for a series that wanders like a price.
    """

    name: str
    log: bool
    never_negative: bool
    span: int
    floor: float  # the least surprise; relative to the level, unless under logs
    growth: Array  # of the anchor's error, for each step

    @staticmethod
    def learn(name: str, panel: Panel, horizon: int) -> "Channel":
        raw = series_of(name, panel)
        known = raw[np.isfinite(raw)]
        if not len(known):
            raise InputError(f"{name} has no values in the training bars; choose another target.")
        log = bool(np.mean(known <= 0) <= MOST_STRAYS)
        if log and (strays := int((known <= 0).sum())):
            note(f"{name} is modelled in logs, so its {strays:,} zero or negative values count as missing.")
        values = _transformed(raw, log)
        spans = (WALK_SPAN, REVERTING_SPAN)
        anchors = ExponentialMeans(len(panel.symbols), 1, spans).feed(values[:, None], panel.offsets)[:, 0]
        size = np.ones(len(values)) if log else _symbol_means(np.abs(values), panel)[panel.symbol_index]

        def error(anchor: int, step: int) -> float:
            same = panel.symbol_index[step:] == panel.symbol_index[:-step]
            with np.errstate(all="ignore"):
                errors = (np.abs(values[step:] - anchors[:-step, anchor]) / size[step:])[same]
            errors = errors[np.isfinite(errors)]
            return float(errors.mean()) if len(errors) else 0.0

        # A walk's last value is far better than its mean one step ahead: 2.3 times, against 0.7 for pure noise.
        anchor = 0 if name not in ("volume", "range") and error(1, 1) >= 1.4 * error(0, 1) else 1
        first = error(anchor, 1)
        far = min(max(horizon, 2), max(int(panel.lengths.max()) // 4, 2))
        power = np.clip(np.log(error(anchor, far) / first) / np.log(far), 0, 1) if first and error(anchor, far) else 0.5
        growth = np.arange(1, horizon + 1) ** power
        return Channel(name, log, bool(known.min() >= 0), spans[anchor], max(FLOOR_SHARE * first, 1e-9), growth)

    @property
    def wanders(self) -> bool:
        """Whether its centre is a call on direction, which other symbols' same-date bars may not inform."""
        return self.span == WALK_SPAN or self.name not in ("volume", "range")

    def values(self, panel: Panel) -> Array:
        return _transformed(series_of(self.name, panel), self.log)

    def in_own_units(self, values: Array) -> Array:
        return np.asarray(np.exp(values) if self.log else np.maximum(values, 0) if self.never_negative else values)


def _transformed(raw: Array, log: bool) -> Array:
    with np.errstate(all="ignore"):
        values = np.log(raw) if log else raw
    return np.where(np.isfinite(values), values, np.nan)


def _symbol_means(values: Array, panel: Panel) -> Array:
    known = np.isfinite(values)
    index, count = panel.symbol_index[known], len(panel.symbols)
    return np.asarray(np.bincount(index, values[known], count) / np.bincount(index, minlength=count).clip(1))
