import numpy as np
import pytest

import foretape as ft
from foretape.anomaly.alarms import Episodes, threshold_for
from foretape.data.reading import as_panel

SCORES = np.abs(np.random.default_rng(0).normal(size=(20_000, 6))).max(1)


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.1])
def test_the_threshold_gives_the_rate(rate):
    assert np.mean(threshold_for(SCORES, rate) < SCORES) == pytest.approx(rate, rel=0.15)


def test_faults_among_the_held_out_scores_are_set_aside():
    assert threshold_for(np.concatenate([SCORES, np.linspace(5, 50, 800)]), 0.005) < 4


def test_a_rate_rarer_than_the_sample_lies_beyond_it():
    assert threshold_for(SCORES[:200], 1e-5) > threshold_for(SCORES[:200], 1e-3) > np.quantile(SCORES[:200], 0.99)


def test_episodes_merge_within_a_symbol_and_across_blocks():
    panel, episodes = as_panel(ft.simulate_market(20, 2)), Episodes(2, merge=3)
    assert episodes.feed(panel, np.array([0, 3, 7, 19, 20])).tolist() == [1, 1, 2, 3, 1]
    assert episodes.feed(panel, np.array([1, 21])).tolist() == [3, 2]
