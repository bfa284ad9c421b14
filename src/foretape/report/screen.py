"""Where each symbol of a survey stands at its last bar."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foretape.anomaly.finding import Anomalies
from foretape.data.panel import Panel
from foretape.forecast.forecasts import quantile_name
from foretape.forecast.model import Model

RECENT_BARS = 20


def screen_of(
    bars: Panel, trend: pd.DataFrame | None, anomalies: Anomalies | None, forecast: pd.DataFrame | None, model: Model
) -> pd.DataFrame:
    """A row for each symbol that has a price, with the columns of those analyses that applied.

    `time, price`; `change` over the recent bars; `trend_N` and `lean_N` (p_up less p_down) for each window; `alarms`
    in the recent bars, and the latest one's `alarm_time`, `alarm_reason` and `alarm_scope`; `low` and `high`, the
    forecast's outer quantiles of the price at its last step.
    """
    screen = _last_prices(bars).set_index("symbol")
    if trend is not None:
        for window, rows in trend.set_index("symbol").groupby("window"):
            screen[f"trend_{window}"], screen[f"lean_{window}"] = rows["label"], rows["p_up"] - rows["p_down"]
    if anomalies is not None:
        recent = anomalies.scores.groupby("symbol", sort=False).tail(RECENT_BARS)
        latest = anomalies.alarms.drop_duplicates("symbol", keep="last").set_index("symbol")
        screen["alarms"] = recent.groupby("symbol")["alarm"].sum()
        screen["alarm_time"] = latest["time"].astype(object)
        screen["alarm_reason"], screen["alarm_scope"] = latest["reason"], latest["scope"]
    if forecast is not None and "price" in model.targets:
        rows = forecast
        ends = rows[(rows["target"] == "price") & (rows["step"] == model.horizon)].set_index("symbol")
        screen["low"], screen["high"] = (ends[quantile_name(model.levels[at])] for at in (0, -1))
    return screen.reset_index()


def _last_prices(panel: Panel) -> pd.DataFrame:
    if not {"close", "adj_close"} & set(panel.columns) or np.isnan(panel.column("price")).all():
        return panel.table({"price": np.nan, "change": np.nan}, panel.last_rows())
    priced = replace(panel, columns={"price": panel.column("price")})
    priced = priced.take(np.flatnonzero(np.isfinite(priced.column("price"))))
    prices, last = priced.column("price"), priced.last_rows()
    before = prices[np.maximum(last - RECENT_BARS, priced.offsets[:-1][priced.lengths > 0])]
    change = np.divide(prices[last], before, out=np.full(len(last), np.nan), where=before > 0) - 1
    return priced.table({"price": prices[last], "change": change}, last)
