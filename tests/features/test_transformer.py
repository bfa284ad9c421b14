import numpy as np
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

import foretape as ft

FEATURES = ft.Features(["r = rsi(close, 14)", "v = ema(log(volume), 5)"])


def test_rows_come_back_in_the_order_given(market):
    shuffled = market.sample(frac=1, random_state=0)
    table = clone(FEATURES.transformer()).set_output(transform="pandas").fit_transform(shuffled)
    assert table.index.equals(shuffled.index)
    assert table.sort_index().equals(FEATURES.predict(market)[["r", "v"]])


def test_training_bars_are_a_later_frame_s_history_and_never_its_future(market):
    expected, late = FEATURES.predict(market)[["r", "v"]], market["time"] >= market["time"][400]
    for training in (market[~late], market):
        np.testing.assert_array_equal(FEATURES.transformer().fit(training).transform(market[late]), expected[late])
    np.testing.assert_array_equal(FEATURES.transformer().fit(market[late]).transform(market[~late]), expected[~late])


def test_a_frame_as_users_have_it(market):
    bars = market[:40].set_index("time")[["close"]].rename(columns={"close": "Level"})
    bars.iloc[20] = np.nan
    found = ft.Features("diff(close)").transformer().fit_transform(bars[::-1])[::-1, 0]
    np.testing.assert_array_equal(found, bars["Level"].dropna().diff().reindex(bars.index))


def test_it_works_in_a_pipeline(market):
    bars = market[:600]
    pipeline = make_pipeline(FEATURES.transformer(), SimpleImputer(), Ridge())
    assert cross_val_score(pipeline, bars[:-1], np.log(bars["volume"][1:]), cv=TimeSeriesSplit(2)).mean() > 0.1
    with pytest.raises(ft.InputError, match="DataFrame"):
        pipeline.fit(np.ones((9, 2)), np.ones(9))
