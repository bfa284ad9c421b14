import numpy as np
import pytest

from foretape.stats.robust import Extremes, RobustMeans, RollingSize, SlotMeans, Streaks, group_medians, others_means


def whole(values):
    return np.array(values, float)[:, None], np.array([0, len(values)])


def test_robust_means_are_plain_ones_until_a_value_is_wild():
    values = np.random.default_rng(0).uniform(-1, 1, 300)
    values[:6] = [1, -1, 1, -1, 1, -1]
    mean, twin = 0.0, []
    for count, value in enumerate(values, 1):
        twin.append(mean)
        mean += max(2 / 21, 1 / count) * (value - mean)
    values[200] = 1e9
    means = RobustMeans(1, 1, (20,)).feed(*whole(values))[0].ravel()
    assert means[:201] == pytest.approx(twin[:201])
    assert np.abs(means - twin).max() < 0.4


def test_robust_means_follow_a_lasting_change_even_after_a_stale_spell():
    values = [*np.random.default_rng(0).normal(size=50), *[0] * 5000, *[1000] * 150]
    assert RobustMeans(1, 1, (20,)).feed(*whole(values))[0][-1, 0, 0] == pytest.approx(1000, rel=0.01)


def test_slot_means_use_only_earlier_bars_of_the_slot():
    values, offsets = whole([1, 10, 3, np.nan, 5, 30])
    means = SlotMeans(1, 2, 1, span=100).feed(values, np.array([0, 1] * 3), offsets)
    np.testing.assert_allclose(means.ravel(), [np.nan, np.nan, 1, 10, 2, 10])


def test_a_streak_is_surprising_only_where_streaks_are_rare():
    rare, lengths = Streaks(1, 1).feed(*whole([0] * 300 + [1, np.nan, 1, 1]))
    usual, _ = Streaks(1, 1).feed(*whole([1] * 100_000))
    assert lengths[-4:, 0].tolist() == [1, 0, 2, 3]
    assert rare[-1, 0] > 12
    assert usual.max() < 1


def test_extremes_are_those_of_earlier_rows():
    low, high = Extremes(1, 1, rate=0).feed(*whole([2, 5, np.nan, 1, 3]))
    np.testing.assert_array_equal(np.hstack([low, high]).T, [[np.nan, 2, 2, 2, 1], [np.nan, 2, 5, 5, 5]])


def test_others_means_leave_out_the_row_itself():
    means = others_means(whole([1, 7, 3, 5, np.nan])[0], np.array([0, 1, 0, 0, 0]))
    np.testing.assert_array_equal(means.ravel(), [4, np.nan, 3, 2, 3])


def test_a_rolling_size_is_that_of_the_last_known_values_and_forgets_a_wild_one():
    values = np.random.default_rng(0).normal(size=60)
    values[[3, 20, 21]], values[10] = np.nan, 1e30
    known = [values[:row][np.isfinite(values[:row])][-7:] for row in range(1, 60)]
    rolling = RollingSize(1, 1, 7)
    sizes = np.concatenate([rolling.feed(part[:, None], np.array([0, 30]))[0][:, 0] for part in np.split(values, 2)])
    np.testing.assert_allclose(sizes, [np.nan, *(np.sqrt(np.mean(each**2)) for each in known)])


def test_a_group_with_too_few_known_values_has_no_median():
    values, group = np.array([5, 1, 9, np.nan, 2, 4, 7, 3]), np.array([0, 0, 1, 1, 0, 2, 2, 0])
    np.testing.assert_array_equal(group_medians(values, group, 2), [2.5, 2.5, np.nan, np.nan, 2.5, 5.5, 5.5, 2.5])
