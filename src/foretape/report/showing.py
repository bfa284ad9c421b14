"""The public ways to show any result: a figure, a notebook display, or a page."""

from typing import Any

from foretape.core.errors import InputError, suggestion
from foretape.core.files import PathLike, atomic_writer, require_writable
from foretape.report.documents import document_of
from foretape.report.figures import TEMPLATE, literal
from foretape.report.page import fragment, render
from foretape.report.parts import charts_in
from foretape.report.plotly_figure import plotly_figure


def plot(result: Any, bars: Any = None, *, symbol: str | None = None, chart: str = "") -> Any:
    """A Plotly figure of a result or its table, over `bars` if given.

    It is the first chart of the result's page, for the first symbol, or else the first that has all the words of
    `chart` in its titles, such as "volume calibration".

    Parameters:
        result: A result of any kind, or its table.
        bars: The bars to draw it over, if it does not hold them.
        symbol: Which symbol to show.
        chart: Words from the chart's title.

    Example:
        >>> figure = ft.plot(ft.Naive().fit(bars).forecast(bars), bars)
    """
    import plotly.graph_objects as go

    document = document_of(result, bars)
    if symbol is not None and symbol not in document.symbols:
        raise InputError(f"This result has no chart for {symbol!r}. {suggestion(symbol, document.symbols)}")
    symbol, titles = symbol or next(iter(document.symbols), ""), []
    for section in document.sections():
        for title, found in charts_in(section.blocks, symbol, section.title):
            if all(word in title.lower() for word in chart.lower().split()):
                drawn = plotly_figure(found.draw())
                heading = {
                    "title": {"text": literal(found.title), "x": 0.01},
                    "margin": drawn["layout"]["margin"] | {"t": 70},
                }
                height = 520 if found.tall else 380
                return go.Figure(drawn["data"], drawn["layout"] | heading | {"template": TEMPLATE, "height": height})
            titles.append(title)
    choices = f"It has: {'; '.join(titles)}." if titles else "Print it, or see its table."
    raise InputError(f"This result has no chart{f' with {chart!r} in its title' * bool(chart)}. {choices}")


def to_html(result: Any, bars: Any = None) -> str:
    """A result's sentences and main table as a fragment of HTML, which is how a notebook shows it.

    Parameters:
        result: A result of any kind, or its table.
        bars: The bars to draw it over, if it does not hold them.

    Example:
        >>> "<" in ft.to_html(ft.check(bars))
        True
    """
    return fragment(document_of(result, bars))


def write_page(result: Any, path: PathLike, bars: Any = None) -> None:
    """Write a result's charts and tables as one page that works offline.

    Parameters:
        result: A result of any kind, or its table.
        bars: The bars to draw it over, if it does not hold them.
        path: The HTML file to write.

    Example:
        >>> ft.write_page(ft.Naive().fit(bars).forecast(bars), "forecast.html", bars)
    """
    require_writable(path)
    text = render(document_of(result, bars))
    with atomic_writer(path) as file:
        file.write(text.encode("utf-8", "replace"))
