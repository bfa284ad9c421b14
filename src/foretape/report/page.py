"""One self-contained HTML page."""

import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader
from plotly.offline import get_plotlyjs

from foretape.evaluate.backtesting import Backtest


def render(bars: pd.DataFrame, forecast: pd.DataFrame, tested: Backtest) -> str:
    """The fan charts, the loss curves, and the backtest against naive."""
    charts = {}
    for (symbol, target), rows in forecast.groupby(["symbol", "target"]):
        history = bars[bars["symbol"] == symbol].tail(60)
        past = history[target] if target != "price" else history.get("adj_close", history["close"])
        charts[f"{symbol}: {target}"] = go.Figure(
            [
                go.Scatter(x=history["time"], y=past, name=target),
                go.Scatter(x=rows["time"], y=rows["q10"], name="10%", line_width=0, mode="lines"),
                go.Scatter(x=rows["time"], y=rows["q90"], name="90%", line_width=0, mode="lines", fill="tonexty"),
                go.Scatter(x=rows["time"], y=rows["q50"], name="median"),
            ]
        )
    curve = tested.fitted.predictor.curves[0]
    charts["Loss"] = go.Figure(
        [go.Scatter(x=curve.steps, y=getattr(curve, n), name=n) for n in ("training", "holdout")]
    )
    for target, scores in tested.scores.groupby("target"):
        lines = [go.Scatter(x=rows["step"], y=rows["pinball"], name=name) for name, rows in scores.groupby("model")]
        charts[f"Backtest: {target}"] = go.Figure(lines)
    drawn = {title: chart.to_html(full_html=False, include_plotlyjs=False) for title, chart in charts.items()}
    template = Environment(loader=PackageLoader("foretape.report"), autoescape=True).get_template("page.html")
    return template.render(charts=drawn, plotly=get_plotlyjs())
