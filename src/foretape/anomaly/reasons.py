"""Why a bar raised an alarm, in a trader's words."""

import math
from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.checks import Criterion
from foretape.anomaly.inputs import Prepared
from foretape.anomaly.schema import GAP, MOVE, RANGE, PartSchema
from foretape.core.arrays import Array

SECOND_CAUSE_SHARE = 0.75  # of the largest error
QUIET_RANGE, WIDE_RANGE = 1.3, 2.0  # times the usual
LEAST_RATIO = 0.25  # in logs; nearer values are given in full, since "1.0× expected" says nothing
THIN_VOLUME, HEAVY_VOLUME = 0.7, 1.5


class _Bar(NamedTuple):
    """One bar's parts, as distances from their anchors, then its columns and flags."""

    found: list[float]
    expected: list[float]
    anchor: list[float]
    scale: list[float]
    raw: list[float]
    frozen_bars: list[float]
    impossible: int


@final
class Reasons:
    def __init__(self, schema: PartSchema, checks: tuple[Criterion, ...]) -> None:
        self._schema, self._checks = schema, checks
        names = [part.name for part in schema.parts]
        self._volume = names.index("volume") if schema.has_candle and "volume" in names else None

    def of(self, block: Prepared, expected: Array, values: Array) -> list[str]:
        """One for each bar. `values` are the results of its checks."""
        parts = block.parts
        distances = [self._schema.unbent(bent.astype(np.float64)) * parts.scale for bent in (parts.values, expected)]
        tables = *distances, parts.anchor, parts.scale, parts.raw, block.flags.frozen_bars, block.flags.impossible
        bars = zip(*(table.tolist() for table in tables), strict=True)
        return [self._reason(_Bar(*bar), results) for bar, results in zip(bars, values, strict=True)]

    def _reason(self, bar: _Bar, values: Array) -> str:
        columns = self._schema.columns
        index = int(np.abs(values).argmax())
        (kind, subject, bars), up = self._checks[index], values[index] > 0
        if bar.impossible >= 0:
            kind, subject = "not positive", bar.impossible
        elif values[-1] and self._checks[-1].kind == "outside":  # it explains whatever else is odd about the bar
            kind = "outside"
        if kind == "bar":
            return self._errors(np.abs(values[: len(bar.found)]), bar)
        if kind == "shift" and self._schema.parts[subject].kind == "change":
            return f"{self._name(subject)} drifting {'up' if up else 'down'} for about {bars} bars"
        if kind == "shift":
            return f"{self._name(subject)} {'above' if up else 'below'} expected for about {bars} bars"
        if kind == "noise":
            return f"{self._name(subject)} unusually {'erratic' if up else 'calm'} for about {bars} bars"
        if kind == "record":
            what = columns[subject] if bars == 1 else f"the {bars}-bar mean of {columns[subject]}"
            return f"{what} at a record {'high' if up else 'low'}"
        if kind == "season":
            return f"{columns[subject]} further {'above' if up else 'below'} its daily pattern than ever before"
        if kind == "outside":
            return "open or close outside the high and low"
        if kind == "not positive":
            return f"{columns[subject]} is {'negative' if bar.raw[subject] else 'zero'}"
        if len(columns) > 1 and all(bar.frozen_bars):
            return f"frozen: every value the same for {min(bar.frozen_bars) + 1:.0f} bars"
        return f"frozen: {columns[subject]} the same for {bar.frozen_bars[subject] + 1:.0f} bars"

    def _name(self, part: int) -> str:
        return "opening gap" if self._schema.has_candle and part == GAP else self._schema.parts[part].name

    def _errors(self, sizes: Array, bar: _Bar) -> str:
        first, *rest = np.argsort(-sizes, kind="stable")[:2].tolist()
        causes = [first, *(part for part in rest if sizes[part] > SECOND_CAUSE_SHARE * sizes[first])]
        text = " and ".join(self._error(part, bar) for part in causes)
        if (volume := self._volume) is None or math.isnan(bar.found[volume] + bar.found[RANGE]):
            return text
        if causes == [volume]:
            move, width = abs(bar.found[MOVE]), max(bar.found[RANGE], abs(bar.found[MOVE]))
            if width > WIDE_RANGE * bar.scale[RANGE]:
                name, part = ("move", MOVE) if move > width / 2 else ("range", RANGE)
                return f"{text}, on a {name} of {self._amount(part, bar.found[part], bar)}"
            return text + ", on a quiet price" * (width < QUIET_RANGE * bar.scale[RANGE])
        if max(causes) > RANGE or not self._schema.parts[volume].log:
            return text
        ratio = _exp(bar.found[volume])
        size = "ordinary" if THIN_VOLUME < ratio < HEAVY_VOLUME else f"{_times(ratio)} the usual"
        return f"{text}, on {size} volume"

    def _error(self, index: int, bar: _Bar) -> str:
        part, found, expected = self._schema.parts[index], bar.found[index], bar.expected[index]
        name = self._name(index)
        if part.kind == "level":
            was, due, usual = bar.anchor[index] + found, bar.anchor[index] + expected, bar.scale[index]
            if part.log and abs(found - expected) > LEAST_RATIO:
                return f"{name} {_times(_exp(found - expected))} expected"
            if part.log:
                was, due, usual = _exp(was), _exp(due), _exp(due) * usual
            return f"{name} {_number(was, usual)} against {_number(due, usual)} expected"
        return f"{name} {self._amount(index, found, bar)} against {self._amount(index, expected, bar)} expected"

    def _amount(self, index: int, distance: float, bar: _Bar) -> str:
        """A change or a width, with enough digits to show a usual one."""
        part = self._schema.parts[index]
        sign = "+" if part.kind == "change" else ""
        if not part.log:
            return _number(distance, bar.scale[index], sign)
        digits = int(min(max(1 - math.log10(100 * bar.scale[index]), 1), 6))
        return f"{_exp(distance) - 1:{sign}z,.{digits}%}"


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


def _number(value: float, usual: float, sign: str = "") -> str:
    """With enough decimals to show a `usual` change."""
    decimals = math.ceil(0.7 - math.log10(usual)) if 1e-9 < usual < 1e12 else None
    return f"{value:{sign}.6g}" if decimals is None else f"{value:{sign}z,.{max(decimals, 0)}f}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2g}×"
