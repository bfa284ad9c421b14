"""Causal sequence encoders. All take (time, lane, input), and carry their state from one block to the next."""

from abc import abstractmethod
from typing import Any, ClassVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.nets.layers import Affine, Perceptron
from foretape.nets.wavenet import gated

State = tuple[Any, ...]  # arrays shaped (anything, lane, anything)


class Encoder(eqx.Module):
    """The part of a `Network` that reads the past: an Equinox module from (time, lane, input) to (time, lane, size).

    Its output at a position must depend on no later position.

    Example:
        >>> class Latest(ft.Encoder):
        ...     size = 4
        ...
        ...     def blank(self, lanes):
        ...         return ()
        ...
        ...     def __call__(self, x, state):
        ...         return x[..., :4], state
        >>> Latest()(np.zeros((100, 1, 30)), ())[0].shape
        (100, 1, 4)
    """

    takes_numpy: ClassVar[bool] = False  # whether, given NumPy's arrays, it computes with NumPy

    @property
    @abstractmethod
    def size(self) -> int:
        """The width of the output."""

    @abstractmethod
    def blank(self, lanes: int) -> State:
        """The state before any bar."""

    @abstractmethod
    def __call__(self, x: jax.Array, state: State) -> tuple[jax.Array, State]:
        """The output at every position, and the trail of states: `state` with one more entry for each position."""

    def resume(self, x: jax.Array, state: State, lengths: jax.Array) -> tuple[jax.Array, State]:
        """The output, and each lane's state after its first `lengths` positions, since the rest are padding."""
        output, trails = self(x, state)
        xp = output.__array_namespace__()

        def after(trail: jax.Array, size: int) -> Any:
            return xp.take_along_axis(trail, (xp.arange(size)[:, None] + lengths)[..., None], axis=0)

        return output, tuple(after(trail, len(part)) for trail, part in zip(trails, state, strict=True))


@final
class GatedBlock(eqx.Module):
    """A dilated causal convolution of kernel 2 under a tanh × sigmoid gate, with a residual and a skip output."""

    convolution: Affine
    outputs: Affine
    dilation: int = eqx.field(static=True)

    def __init__(self, channels: int, dilation: int, rng: np.random.Generator):
        self.convolution = Affine(2 * channels, 2 * channels, rng)
        self.outputs = Affine(channels, 2 * channels, rng, gain=0.5)
        self.dilation = dilation

    def __call__(self, x: jax.Array, tail: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        xp, channels = (np if isinstance(x, np.ndarray) else jnp), x.shape[-1]
        trail = xp.concatenate([tail, x])
        both = self.convolution(xp.concatenate([trail[: len(x)], x], -1))
        outputs = self.outputs(gated(both, xp))
        return x + outputs[..., :channels], outputs[..., channels:], trail


@final
class WaveNetEncoder(Encoder):
    """Gated blocks; the output is the sum of their skip connections and of the projected input."""

    takes_numpy: ClassVar[bool] = True

    entry: Affine
    blocks: tuple[GatedBlock, ...]

    def __init__(self, inputs: int, channels: int, dilations: tuple[int, ...], rng: np.random.Generator):
        self.entry = Affine(inputs, channels, rng, gain=0.5)
        self.blocks = tuple(GatedBlock(channels, dilation, rng) for dilation in dilations)

    @property
    def size(self) -> int:
        return len(self.entry.bias)

    def blank(self, lanes: int) -> State:
        return tuple(np.zeros((block.dilation, lanes, self.size), np.float32) for block in self.blocks)

    def __call__(self, x: jax.Array, state: State) -> tuple[jax.Array, State]:
        skips = x = self.entry(x)
        trails = []
        for block, tail in zip(self.blocks, state, strict=True):
            x, skip, trail = block(x, tail)
            skips = skips + skip
            trails.append(trail)
        return skips, tuple(trails)


@final
class LSTMLayer(eqx.Module):
    from_input: Affine
    from_memory: Affine

    def __init__(self, inputs: int, size: int, memory: int, rng: np.random.Generator):
        self.from_input = Affine(inputs, 4 * size, rng, gain=0.7)
        self.from_memory = Affine(size, 4 * size, rng, gain=0.5, bias=False)
        # Cells start with time constants spread up to `memory` bars; with the usual start all forget within ten.
        forget = np.linspace(0, np.log(memory), size)
        self.from_input.bias[: 2 * size] = np.concatenate([forget, -0.5 * forget])

    def __call__(self, x: jax.Array, state: jax.Array) -> tuple[jax.Array, jax.Array]:
        size = state.shape[-1] // 2

        def advance(carried: jax.Array, driven: jax.Array) -> tuple[jax.Array, jax.Array]:
            gates = driven + self.from_memory(carried[:, :size])
            forget, admit, reveal = jnp.split(sigmoid(gates[:, : 3 * size]), 3, -1)
            cell = forget * carried[:, size:] + admit * jnp.tanh(gates[:, 3 * size :])
            carried = jnp.concatenate([reveal * jnp.tanh(cell), cell], -1)
            return carried, carried

        _, states = jax.lax.scan(advance, state[0], self.from_input(x))
        return states[..., :size], jnp.concatenate([state, states])


@final
class LSTMEncoder(Encoder):
    layers: tuple[LSTMLayer, ...]

    def __init__(self, inputs: int, size: int, layers: int, memory: int, rng: np.random.Generator):
        self.layers = tuple(LSTMLayer(size if depth else inputs, size, memory, rng) for depth in range(layers))

    @property
    def size(self) -> int:
        return len(self.layers[0].from_memory.weight)

    def blank(self, lanes: int) -> State:
        return tuple(np.zeros((1, lanes, 2 * self.size), np.float32) for _ in self.layers)

    def __call__(self, x: jax.Array, state: State) -> tuple[jax.Array, State]:
        trails = []
        for layer, carried in zip(self.layers, state, strict=True):
            x, trail = layer(x, carried)
            trails.append(trail)
        return x, tuple(trails)


@final
class DenseEncoder(Encoder):
    """No memory: each position sees its own inputs alone."""

    perceptron: Perceptron

    def __init__(self, inputs: int, sizes: tuple[int, ...], rng: np.random.Generator):
        self.perceptron = Perceptron((inputs, *sizes), rng)

    @property
    def size(self) -> int:
        return len(self.perceptron.layers[-1].bias)

    def blank(self, lanes: int) -> State:
        return ()

    def __call__(self, x: jax.Array, state: State) -> tuple[jax.Array, State]:
        return self.perceptron(x), ()


def sigmoid(x: jax.Array) -> jax.Array:
    """By way of tanh, which XLA computes faster on a CPU."""
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)
