"""The GPU's way of training, run on whatever device the tests have."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foretape as ft
from foretape.nets import stacking, training

BARS = ft.simulate_market(400)


def forecast(seed, steps):
    model = ft.WaveNet(target="volume", channels=4, dilations=(1, 2), seed=seed, training=ft.Training(steps=steps))
    return model.fit(BARS).forecast(BARS).filter(like="q").to_numpy()


def test_stacked_networks_learn_what_they_would_alone(monkeypatch):
    runs = [(0, 12), (1, 30), (2, 20)]  # of unequal length, so that some stop while others go on
    unstacked = [forecast(*run) for run in runs]
    monkeypatch.setattr(training, "lanes_for", lambda weights: 4)
    in_turn = [forecast(*run) for run in runs]
    with ThreadPoolExecutor(3) as pool:
        at_once = list(pool.map(lambda run: forecast(*run), runs))
    np.testing.assert_array_equal(at_once, in_turn)
    np.testing.assert_allclose(at_once, unstacked, rtol=1e-3)
    assert not np.allclose(unstacked[0], unstacked[1], rtol=1e-3)


def waiting_together(stack, calls):
    """Each call's future, where all were queued before the device came free."""
    with ThreadPoolExecutor(len(calls)) as pool, stack._device:
        futures = [pool.submit(stack, *call) for call in calls]
        while sum(map(len, list(stack._queues.values()))) < len(calls):
            pass
    return futures


def test_steps_that_wait_together_take_one_call_for_each_shape_and_full_stack():
    stack, calls = stacking.shared(lambda state, inputs: state + inputs.sum(), 4), []
    run = stack._run
    stack._run = lambda *arguments: calls.append(1) or run(*arguments)
    sizes = [2, 2, 2, 2, 2, 3]
    futures = waiting_together(stack, [(float(at), np.ones(size)) for at, size in enumerate(sizes)])
    assert [float(future.result()) for future in futures] == [2, 3, 4, 5, 6, 8]
    assert len(calls) == 3


def test_a_failed_step_reaches_every_thread_in_it():
    stack = stacking.shared(lambda state, inputs: inputs.reshape(5), 4)
    for future in waiting_together(stack, [(0.0, np.ones(2))] * 3):
        with pytest.raises(TypeError, match="reshape"):
            future.result()
