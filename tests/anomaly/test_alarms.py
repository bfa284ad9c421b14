import numpy as np
import pytest

import foretape as ft
from foretape.anomaly.episodes import Episodes
from foretape.anomaly.pacing import Crowding
from foretape.anomaly.threshold import Tail
from foretape.io.reading import as_panel

SCORES = np.abs(np.random.default_rng(0).normal(size=(20_000, 6))).max(1)
HEAVY = np.abs(np.random.default_rng(0).standard_t(10, size=(20_000, 6))).max(1)


def threshold_for(scores, rate):
    return Tail.learn(scores).threshold(rate, scores)


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.1])
def test_the_threshold_gives_the_rate(rate):
    assert np.mean(threshold_for(SCORES, rate) < SCORES) == pytest.approx(rate, rel=0.15)


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.02])
def test_real_shocks_count_towards_the_rate(rate):
    assert np.mean(threshold_for(HEAVY, rate) < HEAVY) == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize(("count", "most"), [(100, 1.45), (200, 1.4), (500, 1.2), (1000, 1.2)])
def test_faults_among_the_held_out_scores_are_set_aside(count, most):
    faulty = np.concatenate([SCORES, np.linspace(5, 50, count)])
    assert threshold_for(faulty, 0.005) < most * threshold_for(SCORES, 0.005)
    assert Tail.learn(faulty).fault_share == pytest.approx(count / len(faulty), abs=0.002)


def test_bursts_too_common_to_be_faults_count_towards_the_rate():
    bursty = np.concatenate([SCORES, np.linspace(5, 50, 1600)])
    assert np.mean(threshold_for(bursty, 0.005) < bursty) == pytest.approx(0.005, rel=0.2)


@pytest.mark.parametrize("count", [3, 40, 500, 20_000])
def test_a_higher_rate_has_a_lower_threshold(count):
    assert (np.diff([threshold_for(HEAVY[:count], rate) for rate in np.geomspace(1e-6, 0.2, 12)]) < 0).all()


def test_the_rate_holds_when_later_scores_grow_but_faults_move_nothing():
    def later(scores):
        return Crowding(Tail.learn(HEAVY), 1).feed(scores, np.array([0, len(scores)]))

    threshold, is_fault = threshold_for(HEAVY, 0.005), np.arange(len(HEAVY)) % 25 == 0
    assert np.mean(threshold < 1.25 * HEAVY) > 0.014
    assert np.mean(later(1.25 * HEAVY) > threshold) < 0.008
    assert np.median(later(np.where(is_fault, 8, HEAVY))[is_fault]) == pytest.approx(8, rel=0.02)


def test_a_rate_rarer_than_the_sample_lies_beyond_it():
    assert threshold_for(SCORES[:200], 1e-5) > threshold_for(SCORES[:200], 1e-3) > np.quantile(SCORES[:200], 0.99)


def test_episodes_merge_within_a_symbol_and_across_blocks():
    panel, episodes = as_panel(ft.simulate_market(20, 2)), Episodes(2, merge=3)
    assert episodes.feed(panel, np.array([0, 3, 7, 19, 20])).tolist() == [1, 1, 2, 3, 1]
    assert episodes.feed(panel, np.array([1, 21])).tolist() == [3, 2]
