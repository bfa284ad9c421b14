"""WaveNet against Prophet on one stock's volume and price, with the naive forecast beside both.

Without naive, a small error on a price looks like skill. Needs `pip install prophet`; it is left out otherwise.
"""

import argparse
import logging
from importlib.util import find_spec

import numpy as np
import pandas as pd

import foretape as ft

HORIZON, STRIDE, PROPHET_BARS = 10, 21, 756


def prophet_medians(times, values, origins):
    """Refitted at each origin on three years of logs, since Prophet cannot read new bars otherwise."""
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    for origin in origins:
        past = slice(max(0, origin + 1 - PROPHET_BARS), origin + 1)
        model = Prophet(uncertainty_samples=0).fit(pd.DataFrame({"ds": times[past], "y": np.log(values[past])}))
        yield np.exp(model.predict(pd.DataFrame({"ds": times[origin + 1 : origin + 1 + HORIZON]}))["yhat"].to_numpy())


def main(file, start):
    bars = ft.read(file)
    times = bars["time"].to_numpy()
    origins = np.flatnonzero(bars["time"] >= start)[:-HORIZON:STRIDE]
    forecasts = ft.WaveNet(target=["volume", "price"], horizon=HORIZON).fit(bars, until=start).predict(bars)
    forecasts = forecasts[forecasts["origin"].isin(times[origins])]
    errors = {}
    for target, column in {"volume": "volume", "price": "adj_close" if "adj_close" in bars else "close"}.items():
        values = bars[column].to_numpy()
        truth = values[origins[:, None] + np.arange(1, HORIZON + 1)]
        medians = {
            "naive": values[origins, None],
            "wavenet": forecasts["q50"][forecasts["target"] == target].to_numpy().reshape(-1, HORIZON),
        }
        if find_spec("prophet"):
            medians["prophet"] = np.array(list(prophet_medians(times, values, origins)))
        errors[target] = {name: np.abs(median - truth).mean() for name, median in medians.items()}
    print(f"Mean absolute error over {len(origins)} origins and {HORIZON} steps")
    print(pd.DataFrame(errors).to_string(float_format="{:,.2f}".format))
    if not find_spec("prophet"):
        print("Prophet is not installed, so it was left out.")
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="daily bars of one stock")
    parser.add_argument("--start", default="2017-01-01")
    main(**vars(parser.parse_args()))
