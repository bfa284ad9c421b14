"""Why a bar raised an alarm, in a trader's words."""

import math
from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.parts import Parts
from foretape.anomaly.recipe import GAP, MOVE, RANGE, Recipe
from foretape.anomaly.scoring import Check, Scores
from foretape.core.arrays import Array
from foretape.data.timeline import EVERY_SYMBOL, Timeline

SECOND_CAUSE_SHARE = 0.75  # of the largest error
QUIET_RANGE, WIDE_RANGE = 1.3, 2.0  # times the usual
THIN_VOLUME, HEAVY_VOLUME = 0.7, 1.5


class _Bar(NamedTuple):
    """One bar's parts, as distances from their anchors."""

    found: list[float]
    expected: list[float]
    anchor: list[float]
    scale: list[float]


@final
class Reasons:
    def __init__(self, recipe: Recipe, checks: tuple[Check, ...]) -> None:
        self._recipe, self._checks = recipe, checks
        names = [part.name for part in recipe.parts]
        self._volume = names.index("volume") if recipe.has_candle and "volume" in names else None

    def of(self, rows: Array, parts: Parts, expected: Array, scores: Scores) -> list[str]:
        distances = [
            self._recipe.unbent(bent[rows].astype(np.float64)) * parts.scale[rows] for bent in (parts.values, expected)
        ]
        bars = zip(*(table.tolist() for table in (*distances, parts.anchor[rows], parts.scale[rows])), strict=True)
        return [self._reason(row, _Bar(*bar), parts, scores) for row, bar in zip(rows.tolist(), bars, strict=True)]

    def _reason(self, row: int, bar: _Bar, parts: Parts, scores: Scores) -> str:
        columns, values = self._recipe.columns, scores.values[row]
        if (column := scores.impossible[row]) >= 0:
            return f"{columns[column]} is {'negative' if parts.raw[row, column] else 'zero'}"
        index = int(np.abs(values).argmax())
        (kind, subject, bars), up = self._checks[index], values[index] > 0
        if kind == "bar":
            return self._errors(np.abs(values[: len(bar.found)]), bar)
        if kind == "shift":
            return f"{self._recipe.parts[subject].name} {'above' if up else 'below'} expected for about {bars} bars"
        if kind == "noise":
            return f"{self._recipe.parts[subject].name} unusually {'erratic' if up else 'calm'} for about {bars} bars"
        if kind == "record":
            what = columns[subject] if bars == 1 else f"the {bars}-bar mean of {columns[subject]}"
            return f"{what} at a record {'high' if up else 'low'}"
        if kind == "season":
            return f"{columns[subject]} further {'above' if up else 'below'} its daily pattern than ever before"
        if kind == "outside":
            return "open or close outside the high and low"
        if kind == "not positive":
            return f"{columns[subject]} is {'negative' if parts.raw[row, subject] else 'zero'}"
        lengths = scores.frozen_bars[row]
        what, length = (columns[subject], lengths[subject])
        if len(lengths) > 1 and lengths.all():
            what, length = "every value", lengths.min()
        return f"frozen: {what} the same for {length + 1:.0f} bars"

    def _errors(self, sizes: Array, bar: _Bar) -> str:
        first, *rest = np.argsort(-sizes, kind="stable")[:2].tolist()
        causes = [first, *(part for part in rest if sizes[part] > SECOND_CAUSE_SHARE * sizes[first])]
        text = " and ".join(self._error(part, bar) for part in causes)
        if (volume := self._volume) is None or math.isnan(bar.found[volume] + bar.found[RANGE]):
            return text
        if causes == [volume]:
            width = max(bar.found[RANGE], abs(bar.found[MOVE])) / bar.scale[RANGE]
            return text + ", on a quiet price" * (width < QUIET_RANGE) + ", on a wide move" * (width > WIDE_RANGE)
        if max(causes) > RANGE or not self._recipe.parts[volume].log:
            return text
        ratio = _exp(bar.found[volume])
        size = "ordinary" if THIN_VOLUME < ratio < HEAVY_VOLUME else f"{_times(ratio)} the usual"
        return f"{text}, on {size} volume"

    def _error(self, index: int, bar: _Bar) -> str:
        part, found, expected = self._recipe.parts[index], bar.found[index], bar.expected[index]
        name = "opening gap" if self._recipe.has_candle and index == GAP else part.name
        if part.kind == "level" and part.log:
            return f"{name} {_times(_exp(found - expected))} expected"
        if part.kind == "level":
            return f"{name} {bar.anchor[index] + found:.4g} against {bar.anchor[index] + expected:.4g} expected"
        sign = "+" if part.kind == "change" else ""
        if not part.log:
            return f"{name} {found:{sign}.3g} against {expected:{sign}.3g} expected"
        digits = int(np.clip(1 - math.log10(100 * bar.scale[index]), 1, 6))
        was, due = (f"{_exp(value) - 1:{sign}z,.{digits}%}" for value in (found, expected))
        return f"{name} {was} against {due} expected"


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2g}×"


@final
class EventNames:
    """Finds the events that belong to a bar."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._rows: dict[str, list[int]] = {}
        for row, symbol in enumerate(timeline.symbols):
            self._rows.setdefault(symbol, []).append(row)
        self._times = {symbol: timeline.at[rows] for symbol, rows in self._rows.items()}

    def between(self, symbol: str, after: float, until: float) -> str:
        """The names of a symbol's events in (after, until]."""
        names: set[str] = set()
        for key in {symbol, EVERY_SYMBOL} & self._rows.keys():
            first, stop = self._times[key].searchsorted([after, until], "right")
            names.update(self.timeline.kinds[row] for row in self._rows[key][first:stop])
        return ", ".join(sorted(names))
