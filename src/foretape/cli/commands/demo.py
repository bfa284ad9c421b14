from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.commands.report import write_report


def demo(out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write to.")] = Path("demo")) -> None:
    """Write a report on built-in S&P 500 and NASDAQ bars.

    Example: foretape demo -o demo
    """
    from foretape.data.reading import as_panel
    from foretape.data.samples import demo_bars

    out.mkdir(parents=True, exist_ok=True)
    write_report(as_panel(demo_bars()), out / "report.html")
