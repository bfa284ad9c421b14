"""`check`: how files were read, and what is wrong with their bars."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import pandas as pd

from foretape.core.plotting import Plottable
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.data.quality.faults import find_faults
from foretape.io.readers.bars import Reading
from foretape.io.readers.options import ReadOptions
from foretape.io.reading import Loaded, bars_table, load

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces", "  ": "spaces"}
SPELLINGS = {
    "ymd": "",
    "dmy": "day first",
    "mdy": "month first",
    "epoch": "Unix time",
    "serial": "Excel serial dates",
    "count": "bar numbers",
}
MOST_COLUMNS_LISTED = 8


@final
@dataclass(frozen=True, eq=False)
class Check(Plottable):
    """What `check` found.

    Attributes:
        files: How each file was read: `file, symbols, bars, first, last, format, columns`.
        faults: What is wrong: `symbol, start, end, kind, factor, bars, serious`.
        skipped: Why any file was left out.
        bars: The bars, as `read` returns them.

    Example:
        >>> len(ft.check(bars).faults)
        0
    """

    files: pd.DataFrame  # file, symbols, bars, first, last, format, columns
    faults: pd.DataFrame  # symbol, start, end, kind, factor, bars, serious
    skipped: tuple[str, ...]
    panel: Panel

    @staticmethod
    def of(loaded: Loaded) -> Check:
        files = pd.DataFrame([_described(reading) for reading in loaded.readings])
        return Check(files, find_faults(loaded.panel), tuple(loaded.skipped), loaded.panel)

    @cached_property
    def bars(self) -> pd.DataFrame:
        """The bars as `read` returns them."""
        return bars_table(self.panel)

    @property
    def is_sound(self) -> bool:
        """Whether every file was read, and no fault is serious."""
        return not self.skipped and not self.faults["serious"].any()

    @property
    def summary(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.faults["kind"].value_counts().items())
        serious = f", {self.faults['serious'].sum():,} serious ({kinds})" if kinds else ""
        sizes = ((len(self.panel), "bar"), (len(self.panel.symbols), "symbol"), (len(self.faults), "fault"))
        bars, symbols, faults = (f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in sizes)
        return f"{bars} of {symbols}, with {self.panel.clock}. {faults}{serious}."

    def __repr__(self) -> str:
        return f"Check({self.summary})"


def check(source: Any, **options: Any) -> Check:
    """Read as `read` does, with its options, and report how, and what is wrong. Nothing is repaired.

    Parameters:
        source: A file, a folder, a pattern, a DataFrame or an array; or a list of them.
        options: Any keywords of `read`.

    Example:
        >>> ft.check(bars).is_sound
        True
    """
    return Check.of(load(source, ReadOptions(**options)))


def _described(reading: Reading) -> dict[str, Any]:
    header, layout = reading.header, reading.layout
    facts = [SEPARATOR_NAMES.get(header.separator or "", "")]
    facts += ["no header" * (not any(header.labels)), "decimal comma" * (reading.decimal == ",")]
    facts += [SPELLINGS.get(reading.spelling, reading.spelling) if layout.time else "no dates", "wide" * layout.is_wide]
    sources = {
        "time": " + ".join(map(header.title, layout.time)),
        "symbol": " + ".join(map(header.title, layout.symbol)),
    }
    for value in layout.values:
        is_each = layout.is_wide and value.symbol == header.labels[value.column]
        sources.setdefault(value.name, "each column" if is_each else header.title(value.column))
        if value.plus is not None:
            sources[value.name] += f" + {header.title(value.plus)}"
    columns = [
        f"{name}={label}" for name, label in sources.items() if label and name in ("time", "symbol", *BAR_COLUMNS)
    ]
    extras = [name for name in sources if name not in ("time", "symbol", *BAR_COLUMNS)]
    more = ", …" * (len(extras) > MOST_COLUMNS_LISTED)
    return {
        "file": header.source,
        "symbols": reading.symbols,
        "bars": reading.bars,
        "first": reading.clock.text(reading.span.first),
        "last": reading.clock.text(reading.span.last),
        "format": ", ".join(filter(None, facts)) or "typed columns",
        "columns": ", ".join(columns) + f"; also {', '.join(extras[:MOST_COLUMNS_LISTED])}{more}" * bool(extras),
    }
