"""A series that comes as a file for each year, month or day, such as BTCUSDT-1m-2024-01.csv."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foretape.core.errors import some_of
from foretape.data.clock import DAY
from foretape.data.panel import Panel

DATED_NAME = re.compile(r"(.+?)[-_ .]?((?:19|20)\d\d)(?:[-_ .]?[qQ]?\d\d?){0,2}")
SLACK = 7 * DAY  # a week's bar, or another zone's evening, may spill into the next year


class Span(NamedTuple):
    """The first and last time of some bars, and where they were read."""

    first: int
    last: int
    source: str

    @staticmethod
    def of(source: str, panel: Panel) -> Span:
        return Span(int(panel.time[panel.offsets[:-1]].min()), int(panel.time[panel.last_rows()].max()), source)


def joined_names(panels: Sequence[Panel], spans: Sequence[Span], notes: list[str]) -> list[Panel]:
    """The panels, with one symbol for the instalments of each series.

    Their bars must lie in the year that they are named for, and follow each other. Tickers that look like years and
    futures contracts do not.
    """
    stems: dict[str, list[int]] = {}
    for number, (panel, span) in enumerate(zip(panels, spans, strict=True)):
        is_named_by_file = len(panel.symbols) == 1 and f"{panel.symbols[0]}." in span.source
        if is_named_by_file and panel.clock.kind != "count" and (name := DATED_NAME.fullmatch(panel.symbols[0])):
            start = int(np.datetime64(name[2], "us").astype(np.int64))
            if start - SLACK <= span.first and span.last < start + 366 * DAY + SLACK:
                stems.setdefault(name[1], []).append(number)
    renamed, joined = list(panels), []
    for stem, numbers in stems.items():
        in_turn = all(one.last <= other.first for one, other in pairwise(sorted(spans[n] for n in numbers)))
        if in_turn and len({panels[number].symbols for number in numbers}) > 1:
            joined.append(stem)
            for number in numbers:
                renamed[number] = replace(panels[number], symbols=(stem,))
    if joined:
        notes.append(f"Files whose names differ only in a date are read as one series: {some_of(joined)}.")
    return renamed
