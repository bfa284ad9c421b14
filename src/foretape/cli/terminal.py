"""Text and tables for a person at a terminal. Users' text stays text: no markup and no control codes."""

import math
import re
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 40
CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return CONTROL_CODES.sub(lambda match: repr(match.group())[1:-1], text)


def say(message: str) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def show_text(text: str) -> None:
    """A paragraph of a summary."""
    from rich.console import Console

    Console().print(plain(text), markup=False, highlight=False, emoji=False)


def show_table(table: "pd.DataFrame", title: str | None = None) -> None:
    """A compact table; the middle of a long one is left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from foretape.data.writing import with_iso_times

    half, cut = MOST_ROWS // 2, len(table) > MOST_ROWS
    shown = with_iso_times(table.iloc[[*range(half), *range(-half, 0)]] if cut else table)
    caption = f"{len(table):,} rows; write them all with -o" if cut else None
    view = Table(
        title=Text(plain(title)) if title else None, caption=caption, box=box.SIMPLE_HEAD, title_justify="left"
    )
    for name in shown:
        view.add_column(Text(plain(str(name))), justify="right" if shown[name].dtype.kind in "fiu" else "left")
    for position, row in enumerate(shown.itertuples(index=False)):
        if cut and position == half:
            view.add_row("…")
        view.add_row(*(Text(_cell(value)) for value in row))
    Console().print(view)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return plain(str(value))
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
