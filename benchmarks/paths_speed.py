"""10,000 ten-step paths for 500 symbols, against the time that NumPy takes to draw as many normal numbers."""

import time

import numpy as np

import foretape as ft

SYMBOLS, BARS, PATHS, STEPS, REPEATS = 500, 250, 10_000, 10, 3


def least_seconds(work):
    """On the wall clock, and on all the cores together."""
    found = []
    for _ in range(REPEATS):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        found.append([time.perf_counter(), time.process_time()] - start)
    return np.min(found, 0)


bars = ft.simulate_market(BARS, SYMBOLS)
fitted = ft.HAR(horizon=STEPS).fit(bars)
paths = fitted.simulate(bars, PATHS)
numpy = least_seconds(lambda: np.random.default_rng(0).standard_normal((SYMBOLS, PATHS, STEPS)))
for name, seconds in {
    "NumPy's normal numbers": numpy,
    "the paths, from the forecasts": least_seconds(paths.values),
    "the paths, from the bars": least_seconds(lambda: fitted.simulate(bars, PATHS).values()),
}.items():
    print(f"{name:32}{seconds[0]:6.2f} s, {seconds[0] / numpy[0]:4.1f} times NumPy's; {seconds[1]:6.2f} s of CPU")
