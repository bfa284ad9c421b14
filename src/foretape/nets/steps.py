"""How the step ahead is told to a model."""

from functools import cache

import numpy as np

from foretape.core.arrays import Array

STEP_SHAPES = 3


@cache
def step_shapes(horizon: int) -> Array:
    """A few smooth functions of the step, so that a model's size does not grow with the horizon."""
    steps = np.arange(1, horizon + 1)
    return np.column_stack([np.ones(horizon), 1 / steps, np.log(steps) / np.log(horizon + 1) - 0.5]).astype(np.float32)
