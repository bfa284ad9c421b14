"""Figures and tables as the page carries them: gzipped JSON in base 64, which a browser unpacks when it needs it."""

import base64
import gzip
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.report.digits import finest_unit, wall_times
from foretape.report.thinning import Slots
from foretape.report.time_figure import Figure, TimeFigure

DIGITS = 6  # significant ones, that all but the smallest of a series' values keep
SMALL_QUANTILE = 0.02
EXACT_DIGITS = 15  # of a whole number in JavaScript
SHARE_PLACES = 6
BYTES_PER_VALUE = 2.5  # about, once packed
FEWEST_SLOTS, MOST_SLOTS = 240, 60_000  # of one figure; with more, the page would be slow to open
ATTEMPTS, MARGIN = 3, 0.85


def squeezed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, 4, mtime=0)).decode()


def packed(value: Any) -> str:
    return squeezed(json.dumps(value, default=_array, separators=(",", ":"), allow_nan=False).encode())


def packed_figures(figures: Sequence[Figure | TimeFigure], most_bytes: float) -> list[str]:
    """Every bar, if that fits; else each figure gives up the same share of its detail."""
    over_time = [each for each in figures if isinstance(each, TimeFigure)]
    longest = max((len(each.times) for each in over_time), default=0)
    share = most_bytes / (BYTES_PER_VALUE * max(sum(each.size for each in over_time), 1))
    slots = min(share * longest, longest, MOST_SLOTS)
    for _ in range(ATTEMPTS):
        most = max(int(slots), FEWEST_SLOTS)
        texts = [packed(_over_time(each, most) if isinstance(each, TimeFigure) else each) for each in figures]
        if (size := sum(map(len, texts))) <= most_bytes or most == FEWEST_SLOTS:
            break
        slots *= MARGIN * most_bytes / size
    return texts


def decimals(values: Array, places: int | None = None) -> dict[str, Any]:
    """Numbers as whole steps from one to the next, in units of their last decimal place. These pack well."""
    values = np.asarray(values, np.float64)
    is_known = np.isfinite(values)
    places = _places(values[is_known]) if places is None else places
    whole = np.rint(values[is_known] * 10.0**places).astype(np.int64)
    while places > 0 and not (whole % 10).any():
        whole, places = whole // 10, places - 1
    steps = np.full(len(values), None)
    steps[is_known] = np.diff(whole, prepend=0)
    return {"places": places, "steps": steps.tolist()}


def _places(values: Array) -> int:
    if not len(sizes := np.abs(values[values != 0])):
        return 0
    small, top = (math.floor(math.log10(size)) for size in np.quantile(sizes, [SMALL_QUANTILE, 1]))
    # A series that hardly moves, such as a currency's minutes, needs more digits to show that it does.
    spread = math.floor(math.log10(np.ptp(values) or sizes[0]))
    wanted = max(DIGITS - 1 - small, DIGITS - 3 - spread, 0 if top >= DIGITS else 2)
    return min(wanted, EXACT_DIGITS - 1 - top)


def _over_time(figure: TimeFigure, most: int) -> dict[str, Any]:
    slots = Slots.detailed(figure, most)
    series = [
        {
            "label": each.label,
            "look": each.look,
            "isShare": each.is_share,
            "since": each.since,
            "values": {
                name: decimals(values, SHARE_PLACES if each.is_share else None)
                for name, values in slots.merged(each.values).items()
            },
        }
        for each in figure.series
    ]
    spans = [each._asdict() | {"y": decimals(each.y), "texts": list(each.texts)} for each in figure.spans]
    unit, times = _times(figure.times)
    axis = {"unit": unit, "edges": decimals(slots.edges, 0), "first": decimals(times[slots.first], 0)}
    last = {} if slots.are_bars else {"last": decimals(times[slots.last], 0)}
    return {"axis": axis | last, "series": series, "spans": spans, "layout": figure.layout}


def _times(times: pd.Index) -> tuple[str, Array]:
    """Bar numbers, or local times in the smallest unit that any of them has."""
    if times.dtype.kind != "M":
        return "bar", times.to_numpy()
    wall = wall_times(times)
    unit = finest_unit(wall).replace("us", "ms")  # the finest that JavaScript's dates have
    return unit, wall.astype(f"M8[{unit}]").view(np.int64)


def _array(values: Any) -> Any:
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return values.tolist()
    return {"dtype": "f8", "bdata": base64.b64encode(values.astype("<f8").tobytes()).decode()}
