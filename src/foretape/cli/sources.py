"""The options that say where bars and events come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

    from foretape.data.panel import Panel

CalendarName = Annotated[
    str | None,
    typer.Option("--calendar", help="An exchange, such as XNYS. Default: recognised.", rich_help_panel="Reading"),
]


@dataclass(frozen=True, kw_only=True)
class Source:
    files: Annotated[list[Path], typer.Argument(help="Files or folders of bars.", show_default=False)]

    def read(self) -> "Panel":
        from foretape.data.reading import as_panel

        return as_panel(self.files)


@dataclass(frozen=True, kw_only=True)
class EventSource:
    events: Annotated[
        list[Path] | None, typer.Option(help="Events that become known when they happen.", rich_help_panel="Events")
    ] = None
    schedule: Annotated[
        list[Path] | None, typer.Option(help="Events whose dates are known ahead.", rich_help_panel="Events")
    ] = None

    def read(self) -> "pd.DataFrame | None":
        from foretape.data.events import read_events

        tables = [read_events(path) for path in self.events or []]
        tables += [read_events(path, scheduled=True) for path in self.schedule or []]
        return read_events(tables) if tables else None
