"""The one training loop. Batches are made on the host in one fixed shape, so new data compiles nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foretape.core.errors import InputError
from foretape.core.progress import progress
from foretape.nets.settings import LossCurve, Training, TrainingState
from foretape.nets.stacking import lanes_for, shared
from foretape.nets.weights import WeightLayout

Loss = Callable[[Any, Any], jax.Array]

LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.02
WARM_UP_SHARE = 0.05
AVERAGED_SHARE = 0.05  # of the run; averaging the weights over it takes out the noise of single batches
OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


def train[Net](
    net: Net,
    loss: Loss,
    draw: Callable[[], Any],
    holdout: Sequence[Any],
    training: Training,
    *,
    default_steps: int,
    label: str = "Training",
    resumed: TrainingState | None = None,
    keep: Callable[[TrainingState], None] | None = None,
) -> tuple[Net, LossCurve]:
    """Minimise `loss(net, draw())`, and return the weights that did best on the `holdout` batches.

    With no holdout, the last weights are returned. `loss` must be a module-level function or a frozen dataclass, so
    that its compiled form is reused. `keep` is given the state at each check, from which a run can be `resumed`.
    """
    steps, rate = training.steps or default_steps, training.learning_rate or LEARNING_RATE
    decay = WEIGHT_DECAY if training.weight_decay is None else training.weight_decay
    layout, best = WeightLayout.flatten(net)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(OPTIMISER.init, best))
    state = jax.device_put((best, best, zeros))
    holdout = jax.device_put(list(holdout))
    take_step = shared(_Step(layout, loss), lanes_for(len(best)))
    rows: list[tuple[int, float, float]] = []
    lowest, stalled, step = math.inf, 0, 0
    if resumed is not None:
        state = jax.device_put(jax.tree.unflatten(jax.tree.structure(state), resumed.arrays))
        best, lowest, stalled, step = resumed.best, resumed.lowest, resumed.stalled, resumed.step
        rows = list(zip(resumed.curve.steps, resumed.curve.training, resumed.curve.holdout, strict=True))
    checks = np.unique(np.linspace(0, steps, training.checks + 1).astype(int)[1:].clip(1))
    with progress(label, steps) as advance:
        advance(step)
        for check in checks[checks > step].tolist():
            losses = []
            while step < check:
                state, value = take_step(state, (draw(), _rates(step, steps, rate, decay)))
                losses.append(value)
                step += 1
                advance(1)
            averaged = state[1]
            trained = float(np.mean(jax.device_get(losses)))
            held = float(np.mean([_loss(averaged, batch, layout, loss) for batch in holdout])) if holdout else math.nan
            rows.append((step, trained, held))
            if math.isfinite(trained) and (not holdout or held < lowest):
                best, lowest, stalled = np.array(averaged), held, 0
            elif (stalled := stalled + 1) >= training.patience:
                break
            if keep is not None:
                arrays = tuple(np.asarray(leaf) for leaf in jax.tree.leaves(state))
                keep(TrainingState(arrays=arrays, best=best, lowest=lowest, stalled=stalled, curve=_curve(rows)))
    if lowest == math.inf or not np.isfinite(best).all():
        raise InputError(f"Training diverged at a learning rate of {rate}; lower it.")
    return layout.build(best), _curve(rows)


def _curve(rows: list[tuple[int, float, float]]) -> LossCurve:
    return LossCurve(*(np.array(column) for column in zip(*rows, strict=True)))


def _rates(step: int, steps: int, rate: float, decay: float) -> np.ndarray:
    """This step's learning rate, weight decay and averaging rate."""
    schedule = min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (0.51 + 0.49 * math.cos(math.pi * step / steps))
    averaging = min(1, max(2 / (step + 1), 1 / (AVERAGED_SHARE * steps)))
    return np.array([rate * schedule, decay, averaging], np.float32)


@partial(jax.jit, static_argnums=(2, 3))
def _loss(weights: jax.Array, batch: Any, layout: WeightLayout, loss: Loss) -> jax.Array:
    return loss(layout.build(weights), batch)


@final
@dataclass(frozen=True)
class _Step:
    """Equal for networks of one design, which so share one compiled step."""

    layout: WeightLayout
    loss: Loss

    def __call__(self, state: Any, inputs: tuple[Any, jax.Array]) -> tuple[Any, jax.Array]:
        (weights, averaged, moments), (batch, rates) = state, inputs
        value, gradient = jax.value_and_grad(lambda flat: self.loss(self.layout.build(flat), batch))(weights)
        direction, moments = OPTIMISER.update(jnp.nan_to_num(gradient), moments)
        weights = weights - rates[0] * (direction + rates[1] * weights)
        return (weights, averaged + rates[2] * (weights - averaged), moments), value
