"""One live update of a WaveNet forecast, for 1 symbol and for 500, against neuralforecast's `predict` for one series.

The peer is its TCN, the nearest thing that it has to a WaveNet, at its default size and with nine quantiles.
"""

import statistics
import sys
import time

from harness import arguments, timed

HISTORY, HORIZON = 600, 10


def median_milliseconds(action, items) -> float:
    seconds = []
    for item in items:
        start = time.perf_counter()
        action(item)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[5:])


def peer() -> float:
    import logging

    import numpy as np
    import pandas as pd
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import TCN

    logging.disable(logging.WARNING)
    values = np.random.default_rng(0).normal(size=HISTORY + 45).cumsum()
    frame = pd.DataFrame({"unique_id": "A", "ds": pd.bdate_range("2010-01-04", periods=len(values)), "y": values})
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    loss = MQLoss(quantiles=[level / 10 for level in range(1, 10)])
    fitted = NeuralForecast([TCN(h=HORIZON, input_size=64, loss=loss, max_steps=1, **quiet)], freq="B")
    fitted.fit(frame[:HISTORY])
    return median_milliseconds(fitted.predict, [frame[:end] for end in range(HISTORY, len(frame))])


def ours(symbols: int, updates: int) -> float:
    import foretape as ft

    bars = ft.simulate_market(HISTORY + updates, symbols)
    is_live = bars["time"] >= bars["time"][HISTORY]
    live = ft.WaveNet(horizon=HORIZON, training=ft.Training(steps=12)).fit(bars[~is_live]).stream(bars[~is_live])
    later = bars[is_live]
    items = later.to_dict("records") if symbols == 1 else [rows for _, rows in later.groupby("time")]
    return median_milliseconds(live.update, items)


def main() -> None:
    options = arguments(__doc__).parse_args()
    one, many = ours(1, 500), ours(500, 25)
    print(f"foretape, 1 symbol     {one:8.2f} ms", flush=True)
    print(f"foretape, 500 symbols  {many:8.2f} ms   {many / one:.0f} times one", flush=True)
    if options.peers:
        theirs = float(timed(options.peers, __file__, "--as-peer").out.split()[-1])
        print(f"neuralforecast TCN     {theirs:8.2f} ms   {theirs / one:.1f} times ours")


if __name__ == "__main__":
    print(peer()) if sys.argv[1:] == ["--as-peer"] else main()
