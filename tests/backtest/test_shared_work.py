"""Work that is shared, or spread over threads, changes no result."""

import pandas as pd

import foretape as ft
from foretape.forecast.predictor import PredictorRun


def test_importance_is_the_same_when_its_runs_share_inputs_and_threads(monkeypatch):
    bars = ft.simulate_market(300, 2)
    times = pd.bdate_range("2020-01-01", periods=300, unit="us")
    bars["time"], events = times[bars.groupby("symbol").cumcount()], pd.DataFrame({"date": times[10::20]})

    def importance():
        return ft.backtest(ft.Pretrained(target="volume"), bars, start=times[250], events=events).importance

    monkeypatch.setattr("foretape.forecast.running.ROWS_WORTH_THREADS", 1)
    shared = importance()
    monkeypatch.undo()
    monkeypatch.setattr(PredictorRun, "own_inputs", lambda self, predictor, feed: feed)
    pd.testing.assert_frame_equal(shared, importance())
    assert shared["importance"].max() > 0
