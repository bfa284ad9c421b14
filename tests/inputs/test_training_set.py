import tracemalloc

import numpy as np

import foretape as ft
from foretape.forecast import regression
from foretape.inputs import training_set
from foretape.inputs.training_set import TrainingSet
from foretape.io.reading import as_panel


def test_a_long_horizon_leaves_symbols_out_of_training_and_changes_no_input(monkeypatch, caplog):
    bars, model = ft.simulate_market(300, 8), ft.Linear(horizon=50)
    whole = TrainingSet.of(model.task, as_panel(bars))
    monkeypatch.setattr(training_set, "MOST_TRAINING_CELLS", 3 * 300 * 50)
    part = TrainingSet.of(model.task, as_panel(bars))
    assert part.labels.shape == (3 * 300, 50, 1) and "uses 3 of the 8 symbols" in caplog.text
    rows = np.flatnonzero(part.panel.lengths[whole.panel.symbol_index])
    np.testing.assert_array_equal(part.labels, whole.labels[rows])
    for name in ("past", "shared", "value"):  # those that look across symbols have still seen them all
        np.testing.assert_array_equal(getattr(part.inputs, name), getattr(whole.inputs, name)[rows])
    forecast = model.fit(bars).forecast(bars)
    assert len(forecast) == 8 * 50 and forecast["q50"].notna().all()


def test_garch_widths_come_in_blocks_that_change_nothing(monkeypatch):
    bars, model = ft.simulate_market(700), ft.GARCH(horizon=300)
    monkeypatch.setattr(regression, "MOST_WIDTHS_AT_ONCE", 10**9)
    whole = model.fit(bars).forecast(bars)
    monkeypatch.setattr(regression, "MOST_WIDTHS_AT_ONCE", 100_000)
    tracemalloc.start()
    fitted = model.fit(bars)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitted.forecast(bars).equals(whole)
    assert peak < 70e6  # at once, the 20,000 cells of the design take 48 MB for each array
