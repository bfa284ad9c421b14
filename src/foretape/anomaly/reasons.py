"""Why a bar raised an alarm, in a trader's words."""

import math
from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.checks import Criterion
from foretape.anomaly.inputs import Prepared
from foretape.anomaly.schema import GAP, LOWER_WICK, MOVE, RANGE, UPPER_WICK, PartSchema
from foretape.core.arrays import Array

SECOND_CAUSE_SHARE = 0.75  # of the largest error
LARGE_MOVE = 4.0  # long-run standard deviations; a trader would name such a move before all else
QUIET_RANGE, WIDE_RANGE = 1.3, 2.0  # times the usual
LEAST_RATIO = 0.25  # in logs; nearer values are given in full, since "1.0× expected" says nothing
THIN_VOLUME, HEAVY_VOLUME = 0.7, 1.5

type Movement = tuple[float, int, float]  # a row of `shocks.MOVEMENT`


class _Bar(NamedTuple):
    """One bar's parts, as distances from their anchors, then its columns, flags and long-run moves."""

    found: list[float]
    expected: list[float]
    anchor: list[float]
    scale: list[float]
    logs: list[bool]
    long_run_bars: list[float]
    raw: list[float]
    frozen_bars: list[float]
    impossible: int
    moves: list[Movement]
    market: Movement


@final
class Reasons:
    def __init__(self, schema: PartSchema, checks: tuple[Criterion, ...]) -> None:
        self._schema, self._checks = schema, checks
        self._outside = checks.index(Criterion("outside", -1))
        self._is_own = np.array([check.kind != "market" for check in checks])
        names = [part.name for part in schema.parts]
        self._volume = names.index("volume") if schema.has_candle and "volume" in names else None

    def of(self, block: Prepared, expected: Array, values: Array, is_market: Array) -> list[str]:
        """One for each bar. `values` are the results of its checks, and `is_market` says whose alarm it is."""
        parts, flags, shocks = block.parts, block.flags, block.shocks
        due = self._schema.unbent(expected.astype(np.float64)) * parts.scale
        tables = [parts.distance, due, parts.anchor, parts.scale, parts.logs, parts.deviation_bars, parts.raw]
        tables += [flags.frozen_bars, flags.impossible, shocks.moves, shocks.market_moves]
        bars = map(_Bar, *(table.tolist() for table in tables), strict=True)
        rows = zip(bars, values, is_market, strict=True)
        return [self._market(bar, results) if whole else self._reason(bar, results) for bar, results, whole in rows]

    def _market(self, bar: _Bar, values: Array) -> str:
        part, (distance, bars, size) = self._schema.moving_parts[0], bar.market
        if size < LARGE_MOVE:
            own = self._reason(bar._replace(market=(math.nan, 1, math.nan)), values * self._is_own)
            return f"the whole market: most symbols are abnormal; for this one, {own}"
        move = f"{self._name(part)} {self._amount(part, distance, bar, '+')}{_within(bars)}"
        if self._schema.parts[part].kind == "level":
            move += " from its recent mean"
        return f"the whole market: the median symbol's {move}, {self._deviations(part, size, bar)}"

    def _reason(self, bar: _Bar, values: Array) -> str:
        schema, index = self._schema, int(np.abs(values).argmax())
        check = self._checks[index]
        if bar.impossible >= 0:
            return self._lasting(Criterion("not positive", bar.impossible), False, bar)
        if values[self._outside]:  # it explains whatever else is odd about the bar
            return "open or close outside the high and low"
        if check.kind in ("shock", "market"):
            return self._shock(max(check.subject, schema.moving_parts[0]), bar)
        if check.kind not in ("bar", "miss", "shift", "noise"):
            return self._lasting(check, values[index] > 0, bar)
        lead = MOVE if schema.has_candle else check.subject
        is_large = bar.moves[schema.moving_parts.index(lead)][2] >= LARGE_MOVE
        if check.kind in ("shift", "noise"):
            return self._shock(lead, bar) if is_large else self._lasting(check, values[index] > 0, bar)
        errors = np.abs(values[index - check.subject :][: len(bar.found)])  # there is a like check for each part
        if not is_large:
            return self._errors(errors, bar)
        if not schema.has_candle:
            return self._shock(lead, bar)
        first = int(errors.argmax())
        is_larger = first in (GAP, UPPER_WICK, LOWER_WICK) and abs(bar.found[first]) > abs(bar.found[MOVE])
        if is_larger or (first > RANGE and first != self._volume):
            return f"{self._shock(MOVE, bar)}; {self._error(first, bar)}"
        return self._shock(MOVE, bar)

    def _lasting(self, check: Criterion, up: bool, bar: _Bar) -> str:
        """A check on a stretch of bars, or a flag."""
        (kind, subject, bars), columns = check, self._schema.columns
        if kind == "shift" and self._schema.parts[subject].kind == "change":
            return f"{self._name(subject)} drifting {'up' if up else 'down'} for about {bars} bars{_given_peers(bar)}"
        if kind == "shift":
            side = "above" if up else "below"
            return f"{self._name(subject)} {side} expected for about {bars} bars{_given_peers(bar)}"
        if kind == "noise":
            return f"{self._name(subject)} unusually {'erratic' if up else 'calm'} for about {bars} bars"
        if kind == "record":
            what = columns[subject] if bars == 1 else f"the {bars}-bar mean of {columns[subject]}"
            return f"{what} at a record {'high' if up else 'low'}"
        if kind == "season":
            return f"{columns[subject]} further {'above' if up else 'below'} its daily pattern than ever before"
        if kind == "thawed":
            part = self._schema.part_of_column[subject]
            return f"{self._name(part)} {self._amount(part, bar.found[part], bar, '+')}, after standing still"
        if kind == "not positive":
            return f"{columns[subject]} is {'negative' if bar.raw[subject] else 'zero'}"
        if len(columns) > 1 and all(bar.frozen_bars):
            return f"frozen: every value the same for {min(bar.frozen_bars) + 1:.0f} bars"
        return f"frozen: {columns[subject]} the same for {bar.frozen_bars[subject] + 1:.0f} bars"

    def _name(self, part: int) -> str:
        return "opening gap" if self._schema.has_candle and part == GAP else self._schema.parts[part].name

    def _shock(self, part: int, bar: _Bar) -> str:
        distance, bars, size = bar.moves[self._schema.moving_parts.index(part)]
        if self._schema.parts[part].kind == "level":
            was, usual = self._levels(part, bar, distance, 0)
            move = f"{was} against a recent mean of {usual}"
        else:
            move = f"{self._amount(part, distance, bar)}{_within(bars)}"
        text = f"{self._name(part)} {move}, {self._deviations(part, size, bar)}"
        if part != self._schema.moving_parts[0]:
            return text
        market, market_bars, _ = bar.market
        if self._schema.parts[part].kind == "change" and market_bars == bars and math.isfinite(market):
            text += f", while the median symbol moved {self._amount(part, market, bar)}"
        return text + self._on_volume(bar)

    def _deviations(self, part: int, size: float, bar: _Bar) -> str:
        return f"{size:,.{size < 100:d}f} standard deviations of the last {bar.long_run_bars[part]:.0f} bars"

    def _errors(self, sizes: Array, bar: _Bar) -> str:
        first, *rest = np.argsort(-sizes, kind="stable")[:2].tolist()
        causes = [first, *(part for part in rest if sizes[part] > SECOND_CAUSE_SHARE * sizes[first])]
        is_wick = self._schema.parts[first].kind == "wick"
        if self._schema.has_candle and (MOVE in causes or (is_wick and abs(bar.found[MOVE]) > bar.found[first])):
            causes = [MOVE, *(part for part in causes if part != MOVE)][:2]
        text = " and ".join(self._error(part, bar) for part in causes) + _given_peers(bar)
        if causes != [self._volume] or math.isnan(bar.found[RANGE]):
            return text + self._on_volume(bar) if max(causes) <= RANGE else text
        move, width = abs(bar.found[MOVE]), max(bar.found[RANGE], abs(bar.found[MOVE]))
        if width > WIDE_RANGE * bar.scale[RANGE]:
            name, part = ("move", MOVE) if move > width / 2 else ("range", RANGE)
            return f"{text}, on a {name} of {self._amount(part, bar.found[part], bar)}"
        return text + ", on a quiet price" * (width < QUIET_RANGE * bar.scale[RANGE])

    def _on_volume(self, bar: _Bar) -> str:
        if self._volume is None or not bar.logs[self._volume] or math.isnan(bar.found[self._volume]):
            return ""
        ratio = _exp(bar.found[self._volume])
        return f", on {'ordinary' if THIN_VOLUME < ratio < HEAVY_VOLUME else f'{_times(ratio)} the usual'} volume"

    def _error(self, part: int, bar: _Bar) -> str:
        name, found, expected = self._name(part), bar.found[part], bar.expected[part]
        if self._schema.parts[part].kind != "level":
            if not bar.long_run_bars[part] and self._schema.long_run:
                return f"{name} {self._amount(part, found, bar)}, after standing still"
            return f"{name} {self._amount(part, found, bar)} against {self._amount(part, expected, bar)} expected"
        if not bar.logs[part] or abs(found - expected) <= LEAST_RATIO:
            was, due = self._levels(part, bar, found, expected)
            return f"{name} {was} against {due} expected"
        checkable = f" ({_times(_exp(found))} the usual)" * (abs(expected) > LEAST_RATIO)
        return f"{name} {_times(_exp(found - expected))} expected{checkable}"

    def _levels(self, part: int, bar: _Bar, *distances: float) -> list[str]:
        """The values that lie at these distances from a level's recent mean."""
        levels, usual = [bar.anchor[part] + distance for distance in distances], bar.scale[part]
        if bar.logs[part]:
            levels, usual = [_exp(level) for level in levels], _exp(levels[-1]) * usual
        return [_number(level, usual) for level in levels]

    def _amount(self, part: int, distance: float, bar: _Bar, sign: str = "") -> str:
        """A change or a width, with enough digits to show a usual one."""
        sign = "+" if self._schema.parts[part].kind == "change" else sign
        if not bar.logs[part]:
            return _number(distance, bar.scale[part], sign)
        digits = int(min(max(1 - math.log10(100 * max(bar.scale[part], abs(distance) / 20)), 1), 6))
        return f"{_exp(distance) - 1:{sign}z,.{digits}%}"


def _within(bars: int) -> str:
    return f" in {bars} bars" * (bars > 1)


def _given_peers(bar: _Bar) -> str:
    return ", given the other symbols" * math.isfinite(bar.market[0])


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


def _number(value: float, usual: float, sign: str = "") -> str:
    """With enough decimals to show a `usual` change."""
    if 1e-9 < usual < 1e12:
        return f"{value:{sign}z,.{max(math.ceil(0.7 - math.log10(usual)), 0)}f}"
    return f"{0 if abs(value) < 1e-100 else value:{sign}.6g}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2g}×"
