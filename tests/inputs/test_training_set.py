import numpy as np

import foretape as ft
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
