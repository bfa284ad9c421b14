"""Networks that train at the same time share their steps, since one small network leaves a GPU nearly idle.

Members, folds and trials each train in a thread of their own. Whichever thread reaches the device first takes along
the steps that the others have ready. None waits for company, so each may start and stop when it likes.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from operator import itemgetter
from threading import Lock
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

Step = Callable[[Any, Any], Any]  # of a state, which lives on the device, and inputs that come from the host

MOST_LANES = 8
MOST_STACKED_WEIGHTS = 500_000  # a network of this size is taken to fill a GPU alone


def lanes_for(weights: int) -> int:
    """How many networks of this size share a step. On a CPU each has a core to itself, and gains nothing."""
    return 1 if jax.default_backend() == "cpu" else int(np.clip(MOST_STACKED_WEIGHTS // weights, 1, MOST_LANES))


@cache
def shared(step: Step, lanes: int) -> Step:
    """The compiled `step`, to be called from any number of threads."""
    return jax.jit(step) if lanes == 1 else _Stack(step, lanes)


@final
class _Stack:
    """Spare lanes are padded, so a network's arithmetic is the same whatever company it has."""

    def __init__(self, step: Step, lanes: int) -> None:
        self._run, self._lanes = jax.jit(partial(_stacked, step)), lanes
        self._device = Lock()
        self._queues: dict[Any, deque[tuple[Any, Any, Future[Any]]]] = {}  # by the shapes of the inputs

    def __call__(self, state: Any, inputs: Any) -> Any:
        result = Future[Any]()
        queue = self._queues.setdefault(tuple(map(np.shape, jax.tree.leaves(inputs))), deque())
        queue.append((state, inputs, result))
        with self._device:
            while not result.done():
                self._serve([queue.popleft() for _ in range(min(len(queue), self._lanes))])
        return result.result()

    def _serve(self, waiting: list[tuple[Any, Any, Future[Any]]]) -> None:
        states, inputs, _ = zip(*waiting, *waiting[:1] * (self._lanes - len(waiting)), strict=True)
        try:
            # Waiting for the device is what lets the other threads' steps gather.
            outputs = jax.block_until_ready(self._run(states, jax.tree.map(lambda *parts: np.stack(parts), *inputs)))
        except BaseException as error:
            for _, _, result in waiting:
                result.set_exception(error)
            raise
        for (_, _, result), output in zip(waiting, outputs, strict=False):
            result.set_result(output)


def _stacked(step: Step, states: tuple[Any, ...], inputs: Any) -> list[Any]:
    outputs = jax.vmap(step)(jax.tree.map(lambda *parts: jnp.stack(parts), *states), inputs)
    return [jax.tree.map(itemgetter(lane), outputs) for lane in range(len(states))]
