"""Basic layers. They start from a NumPy generator, since JAX would compile a sampler for each shape."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.compiling import announce_jax_compiles

announce_jax_compiles()  # here, since every network is made of these layers


@final
class Affine(eqx.Module):
    """Acts on the last axis of an array of any shape."""

    weight: Any
    bias: Any

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator, *, gain: float = 1, bias: bool = True):
        self.weight = rng.normal(0, gain / np.sqrt(max(inputs, 1)), (inputs, outputs)).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32) if bias else None

    def __call__(self, x: Any) -> Any:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])  # two axes reach XLA's fast matrix product
        # A GPU's default products keep three digits, too few for live to equal batch.
        y = rows @ self.weight if isinstance(x, np.ndarray) else jnp.matmul(rows, self.weight, precision="highest")
        return (y if (bias := self.bias) is None else y + bias).reshape(*x.shape[:-1], y.shape[-1])


@final
class Perceptron(eqx.Module):
    """Affine layers of the given sizes, inputs first, with an activation between them and none after the last."""

    layers: tuple[Affine, ...]
    activation: Callable[[jax.Array], jax.Array] = eqx.field(static=True)

    def __init__(
        self,
        sizes: Sequence[int],
        rng: np.random.Generator,
        *,
        activation: Callable[[jax.Array], jax.Array] = jax.nn.relu,
        bias: bool = True,
    ):
        self.layers = tuple(Affine(inputs, outputs, rng, bias=bias) for inputs, outputs in pairwise(sizes))
        self.activation = activation

    def __call__(self, x: jax.Array) -> jax.Array:
        for layer in self.layers[:-1]:
            x = self.activation(layer(x))
        output: jax.Array = self.layers[-1](x)
        return output
