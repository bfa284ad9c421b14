"""Slow twins of the recursions that the forecasters' inputs are made of."""

import numpy as np
import pytest

from foretape.stats.breaks import Breaks
from foretape.stats.event_effects import EventEffects
from foretape.stats.garch import Garch
from foretape.stats.seasons import Seasons
from foretape.stats.trailing import ExponentialMeans, same_time_means

RNG = np.random.default_rng(0)


def test_exponential_means_start_plain_and_skip_gaps():
    values = RNG.normal(size=60)
    values[[0, 17, 18]] = np.nan
    mean, count, expected = np.nan, 0, []
    for value in values:
        if np.isfinite(value):
            count += 1
            mean = value if count == 1 else mean + max(0.2, 1 / count) * (value - mean)
        expected.append(mean)
    found = ExponentialMeans(2, 1, (9,)).feed(np.tile(values, 2)[:, None], np.array([0, 60, 120]))
    np.testing.assert_allclose(found.ravel(), expected * 2)


def test_means_forget_the_bars_before_a_restart():
    values = np.array([[1.0], [3], [10], [20]])
    found = ExponentialMeans(1, 1, (99,)).feed(values, np.array([0, 4]), values == 10)
    assert found.ravel().tolist() == [1, 2, 10, 15]


def test_a_break_is_a_shift_that_lasts():
    values = np.random.default_rng(0).normal(size=(3000, 4))
    values[1000, 1] += 100
    values[1000:, 2:] += 20, -3
    rows, series = np.nonzero(Breaks(1, 4).feed(values, np.array([0, 3000])))
    assert series.tolist() == [2, 3]
    assert 1007 == rows[0] < rows[1] < 1040


def test_same_time_means_ignore_missing_values():
    found = same_time_means(np.array([[1.0], [2], [3], [np.nan]]), np.array([5, 6, 5, 6]))
    assert found.ravel().tolist() == [2, 2, 2, 2]


def test_garch_agrees_with_arch():
    from arch.univariate import GARCH, StudentsT, ZeroMean

    process = ZeroMean(volatility=GARCH(o=1), distribution=StudentsT(seed=0))
    simulated = process.simulate([0.05, 0.03, 0.12, 0.86, 6], 15_000)
    shocks = simulated["data"].to_numpy(copy=True)
    true = Garch(0.03, 0.12, 0.86, 1.0).variances(shocks, np.array([0, len(shocks)]), np.ones(1))
    np.testing.assert_allclose(true[300:1000], simulated["volatility"][301:1001] ** 2)
    fitted = Garch.fit(shocks)
    found = fitted.alpha, fitted.alpha + fitted.gamma, fitted.persistence
    assert found == pytest.approx((0.03, 0.15, 0.95), abs=0.025)


def test_flags_that_coincide_share_their_effect():
    flags = (RNG.random((3000, 2)) < 0.3).astype(np.float32)
    asked = np.array([2999]), np.array([[1, 0], [0, 1], [1, 1]], np.float32), np.array([[0, 1, 2]], np.int32)
    _, later = EventEffects(1, 1, np.full(2, 0.05)).feed(
        flags, flags @ np.float32([[2], [-1]]), np.array([0, 3000]), *asked
    )
    np.testing.assert_allclose(later.ravel(), [2, -1, 1], atol=1e-3)


def test_seasons_extend_a_cycle_and_its_trend_across_missing_bars():
    position = np.delete(np.arange(400), [100, 101, 250])
    profile = RNG.normal(size=12) * 5
    ahead = np.arange(400, 424)[None]
    values, truth = (profile[at % 12] + 0.1 * at for at in (position, ahead[0]))
    _, later = Seasons(1, (12,)).feed(values, position, np.array([0, 397]), np.array([396]), ahead)
    np.testing.assert_allclose(later[0, :, 0], truth, atol=0.3)
