import numpy as np
import pytest

from foretape.stats.sizes import GrowthPowers, Sizes, SlotSizes
from foretape.stats.zeros import ZeroChances

NOISE = np.random.default_rng(0).normal(size=3000)
MEAN_SIZE = np.sqrt(2 / np.pi)


def whole(values):
    return np.array([0, len(values)])


def long_sizes(innovations, floor=1e-9):
    floors = np.full((len(innovations), 1), floor)
    return Sizes(1, 1, (20, 1000), 66, 10, 0.05).feed(innovations[:, None], floors, whole(innovations)).sizes[:, 0, 1]


@pytest.mark.parametrize("factor", [1e-2, 1e3])
def test_the_long_run_size_starts_afresh_after_a_break(factor):
    sizes = long_sizes(NOISE[:1060] * np.where(np.arange(1060) < 1000, 1, factor), floor=0.04)
    assert sizes[-1] == pytest.approx(factor * MEAN_SIZE, rel=0.3)


def test_a_stormy_month_is_no_break():
    assert long_sizes(NOISE[:1020] * np.where(np.arange(1020) < 1000, 1, 5))[-1] < 1.3 * MEAN_SIZE


@pytest.mark.parametrize("busy", [1, 4])
def test_slots_get_their_own_sizes_only_where_those_differ(busy):
    position, true = np.arange(3000), np.where(np.arange(24) < 6, busy, 1)
    ahead, origin = np.arange(24)[None], np.array([2999])
    _, found = SlotSizes(1, 24).feed(NOISE * true[position % 24], position, whole(NOISE), origin, ahead)
    np.testing.assert_allclose(found[0], true / true.mean(), rtol=0.1 if busy == 1 else 0.4)


@pytest.mark.parametrize(("innovations", "power"), [(NOISE, 0.5), (np.diff(NOISE), 0), (1 + 0.1 * NOISE, 1)])
def test_the_growth_of_a_walk_of_noise_and_of_a_trend(innovations, power):
    powers, _ = GrowthPowers(1, 1).feed(innovations, whole(innovations))
    assert powers[-1, 0] == pytest.approx(power, abs=0.07)


def test_zeros_are_put_down_to_their_own_cause():
    weekday = np.arange(3000, dtype=np.int32) % 7
    values = 1.0 * (weekday != 6) * (NOISE < 0.52)  # zero on 30% of the other days
    ahead = np.tile(np.arange(7, dtype=np.int32)[:, None], (1000, 1, 1))
    found = ZeroChances(1, 7, 0).feed(values, weekday[:, None].copy(), whole(values), np.arange(2000, 3000), ahead)
    np.testing.assert_allclose(found.mean(0), [0.3] * 6 + [1], atol=0.07)
