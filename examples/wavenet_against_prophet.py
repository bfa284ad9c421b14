"""WaveNet against Prophet on one stock's volume and price, with the naive forecast beside both.

Without naive, a small error on a price looks like skill. Needs `pip install prophet`; it is left out otherwise.
"""

import argparse
import logging
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from plotly.subplots import make_subplots

import foretape as ft

HORIZON, STRIDE, PROPHET_BARS = 10, 21, 756
COLOURS = {"actual": "#bbbbbb", "naive": "#333333", "wavenet": "#0072b2", "prophet": "#d55e00"}


def prophet_medians(times, values, origins):
    """Refitted at each origin on three years of logs, since Prophet cannot read new bars otherwise."""
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    for origin in origins:
        past = slice(max(0, origin + 1 - PROPHET_BARS), origin + 1)
        model = Prophet(uncertainty_samples=0).fit(pd.DataFrame({"ds": times[past], "y": np.log(values[past])}))
        yield np.exp(model.predict(pd.DataFrame({"ds": times[origin + 1 : origin + 1 + HORIZON]}))["yhat"].to_numpy())


def draw(figure, row, times, values, origins, medians):
    """The series, and each model's forecast from each origin as a line of its own."""
    tested = slice(origins[0], None)
    lines = {"actual": (times[tested], values[tested])}
    ahead = origins[:, None] + np.arange(HORIZON + 1)
    for name, median in medians.items():
        broken = np.full(ahead.shape, np.nan)  # the blank at each origin keeps the forecasts apart
        broken[:, 1:] = median
        lines[name] = times[ahead.ravel()], broken.ravel()
    for name, (x, y) in lines.items():
        line = {"color": COLOURS[name], "width": 1 if name in ("actual", "naive") else 2.5}
        style = {"mode": "lines", "line": line, "legendgroup": name, "showlegend": row == 1}
        figure.add_scatter(x=x, y=y, name=name, row=row, col=1, **style)


def main(file, start, page):
    bars = ft.read(file)
    times = bars["time"].to_numpy()
    origins = np.flatnonzero(bars["time"] >= start)[:-HORIZON:STRIDE]
    forecasts = ft.WaveNet(target=["volume", "price"], horizon=HORIZON).fit(bars, until=start).predict(bars)
    forecasts = forecasts[forecasts["origin"].isin(times[origins])]
    columns, errors = {"volume": "volume", "price": "adj_close" if "adj_close" in bars else "close"}, {}
    figure = make_subplots(2, 1, shared_xaxes=True, subplot_titles=("Volume", "Price"), vertical_spacing=0.08)
    for row, (target, column) in enumerate(columns.items(), 1):
        values = bars[column].to_numpy()
        truth = values[origins[:, None] + np.arange(1, HORIZON + 1)]
        medians = {
            "naive": values[origins, None],
            "wavenet": forecasts["q50"][forecasts["target"] == target].to_numpy().reshape(-1, HORIZON),
        }
        if find_spec("prophet"):
            medians["prophet"] = np.array(list(prophet_medians(times, values, origins)))
        errors[target] = {name: np.abs(median - truth).mean() for name, median in medians.items()}
        draw(figure, row, times, values, origins, medians)
    print(f"Mean absolute error over {len(origins)} origins and {HORIZON} steps")
    print(pd.DataFrame(errors).to_string(float_format="{:,.2f}".format))
    if not find_spec("prophet"):
        print("Prophet is not installed, so it was left out.")
    title = f"Median forecasts of the next {HORIZON} bars, made every {STRIDE} bars. Drag to zoom."
    figure.update_layout(title=title, template="plotly_white", height=900).write_html(page)
    print(f"The charts are in {page}")
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="daily bars of one stock")
    parser.add_argument("--start", default="2017-01-01")
    parser.add_argument(
        "--page", type=Path, default="wavenet_against_prophet.html", help="the HTML file for the charts"
    )
    main(**vars(parser.parse_args()))
