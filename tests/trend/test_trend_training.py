import numpy as np
import pytest

import foretape as ft


def steps(rng, count):
    return [10 + (np.arange(60) > rng.integers(15, 45)) + rng.normal(0, 0.05, 60) for _ in range(count)]


def test_a_user_can_teach_it_that_a_step_is_a_trend(as_bars, tmp_path):
    rng = np.random.default_rng(0)
    net = ft.train_trend({"Down": [21 - curve for curve in steps(rng, 12)]}, effort=0.3)
    ft.Trend(net=net).fit().save(tmp_path / "steps")
    taught, unseen = ft.load(tmp_path / "steps"), as_bars(*steps(rng, 50))
    assert (ft.detect_trend(unseen)["label"] == "up").mean() < 0.1
    assert (taught.predict(unseen)["label"] == "up").mean() > 0.9
    assert (taught.predict(as_bars(*rng.normal(size=(1000, 60)).cumsum(1)))["label"] != "none").mean() < 0.07


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({}, "no shapes"),
        ({"sideways": [np.arange(20)]}, "label"),
        ({"up": [np.arange(5)]}, "needs 10"),
        ({"up": [np.ones(20)]}, "constant"),
    ],
)
def test_bad_shapes_are_refused(shapes, words):
    with pytest.raises(ft.InputError, match=words):
        ft.train_trend(shapes)
