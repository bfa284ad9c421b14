from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foretape.cli.sources import Source
from foretape.cli.terminal import say
from foretape.core.files import atomic_writer

if TYPE_CHECKING:
    from foretape.data.panel import Panel


def report(source: Source, out: Annotated[Path, typer.Option("--out", "-o")] = Path("report.html")) -> None:
    """Write one self-contained HTML page.

    Example: foretape report prices.csv -o report.html
    """
    write_report(source.read(), out)


def write_report(panel: "Panel", out: Path) -> None:
    import numpy as np

    from foretape.evaluate.backtesting import backtest
    from foretape.forecast.networks import WaveNet
    from foretape.report.page import render

    model = WaveNet(target=("price", "volume") if "volume" in panel.columns else "price")
    tested = backtest(model, panel, start=panel.clock.text(int(np.quantile(panel.time, 0.8, method="lower"))))
    with atomic_writer(out) as file:
        file.write(render(panel.table(panel.columns), tested.fitted.forecast(panel), tested).encode())
    say(f"Wrote {out}")
