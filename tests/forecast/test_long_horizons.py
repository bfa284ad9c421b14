import tracemalloc

import foretape as ft
from foretape.forecast import regression


def peak_of(work):
    """Its result, and the most memory that it held at once, in MB."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_garch_widths_come_in_blocks_that_change_nothing(monkeypatch):
    bars, model = ft.simulate_market(700), ft.GARCH(horizon=300)
    monkeypatch.setattr(regression, "MOST_WIDTHS_AT_ONCE", 10**9)
    whole = model.fit(bars).forecast(bars)
    monkeypatch.setattr(regression, "MOST_WIDTHS_AT_ONCE", 100_000)
    fitted, peak = peak_of(lambda: model.fit(bars))
    assert fitted.forecast(bars).equals(whole)
    assert peak < 70  # at once, the design's 20,000 cells take 48 MB for each array


def test_a_forecast_s_memory_does_not_grow_with_the_square_of_the_horizon():
    fitted = ft.Naive(horizon=1000).fit(ft.simulate_market(1100))
    bars = ft.simulate_market(1100, 40).groupby("symbol").tail(30)
    fitted.forecast(bars[:30])
    table, peak = peak_of(lambda: fitted.forecast(bars))
    assert len(table) == 40 * 1000 and peak < 200  # a whole ring of waiting forecasts takes 960 MB
