import numpy as np
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import foretape as ft

FEATURES = ft.Features(["r = rsi(close, 14)", "v = ema(log(volume), 5)"])
# A feature reads earlier rows, so these two cannot hold. Rows that have dates may still come in any order.
DO_NOT_APPLY = {
    "check_methods_sample_order_invariance": "the order of undated rows is their time",
    "check_methods_subset_invariance": "an undated row alone has no history",
}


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
    with pytest.raises(ft.InputError, match="x0, x1"):
        pipeline.fit(np.ones((9, 2)), np.ones(9))


@parametrize_with_checks(
    [ft.Features("ema(x0, 3)").transformer()], expected_failed_checks=lambda _: DO_NOT_APPLY, xfail_strict=True
)
def test_scikit_learn_s_own_checks(estimator, check):
    check(estimator)


def test_a_frame_s_columns_are_recorded_and_later_found_by_name(market):
    fitted = FEATURES.transformer().fit(market)
    assert (fitted.n_features_in_, list(fitted.feature_names_in_)) == (market.shape[1], list(market))
    np.testing.assert_array_equal(
        fitted.transform(market[["volume", "close", "time", "symbol"]]), fitted.transform(market)
    )


@pytest.mark.parametrize("columns", [["close", "volume"], ["symbol", "close", "volume"], ["time", "close", "volume"]])
def test_an_undated_fold_has_the_earlier_rows_as_history_and_never_the_later(market, columns):
    bars = market[:600].assign(time=np.arange(600))[columns]
    if "time" in columns:
        bars.index *= 3  # which says nothing, beside bar numbers
    expected = FEATURES.transformer().fit_transform(bars)
    late = bars[400:].reset_index(drop=True) if "time" in columns else bars[400:]
    assert np.isfinite(expected[400:]).all()
    np.testing.assert_array_equal(FEATURES.transformer().fit(bars[:400]).transform(late), expected[400:])
    np.testing.assert_array_equal(FEATURES.transformer().fit(late).transform(bars[:400]), expected[:400])
