"""A WaveNet as plain functions of its weights. `xp` is the array library: JAX trains it, and NumPy runs it."""

from collections.abc import Callable, Mapping
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array, segment_of

ROWS_A_PASS = 1024  # so few that the layers stay in cache

type Layers = Mapping[str, Any]
type Delayed = Callable[[int, Any], Any]  # given a block's number and its input, that input one dilation earlier


def gated(both: Any, xp: Any) -> Any:
    """tanh of the first half times the sigmoid of the second, by way of tanh, which is faster on a CPU."""
    half = both.shape[-1] // 2
    return xp.tanh(both[..., :half]) * (0.5 + 0.5 * xp.tanh(0.5 * both[..., half:]))


def layer_shapes(
    *, inputs: int, direct: int, ahead: int, channels: int, blocks: int, head: int, outputs: int, step_shapes: int
) -> dict[str, tuple[int, ...]]:
    """`direct` inputs reach the linear skip, and `ahead` ones are those of a bar that is forecast."""
    shapes: dict[str, tuple[int, ...]] = {"entry": (inputs, channels), "entry bias": (channels,)}
    for block in range(blocks):
        shapes |= {f"{block} {part}": (channels, 2 * channels) for part in ("present", "earlier", "outputs")}
        shapes[f"{block} bias"] = (2 * channels,)
    return shapes | {
        "from state": (channels, head),
        "from inputs": (inputs, head),
        "from ahead": (ahead, head),
        "head bias": (head,),
        "hidden": (head, head // 2),
        "hidden bias": (head // 2,),
        "to outputs": (head // 2, outputs),
        "linear skip": (direct, step_shapes * outputs),
    }


def first_layers(shapes: Mapping[str, tuple[int, ...]], rng: np.random.Generator) -> dict[str, Array]:
    """Random weights, with which every output starts at zero."""

    def drawn(name: str, shape: tuple[int, ...]) -> Array:
        if len(shape) == 1 or name in ("to outputs", "linear skip"):
            return np.zeros(shape, np.float32)
        return rng.normal(0, 0.6 / np.sqrt(shape[0]), shape).astype(np.float32)

    return {name: drawn(name, shape) for name, shape in shapes.items()}


def encode(layers: Layers, inputs: Any, blocks: int, delayed: Delayed, xp: Any) -> Any:
    """The state at each position: the sum of the projected inputs and of the gated blocks' skip connections."""
    skips = x = inputs @ layers["entry"] + layers["entry bias"]
    channels = x.shape[-1]
    for block in range(blocks):
        both = x @ layers[f"{block} present"] + delayed(block, x) @ layers[f"{block} earlier"] + layers[f"{block} bias"]
        outputs = gated(both, xp) @ layers[f"{block} outputs"]
        x, skips = x + outputs[..., :channels], skips + outputs[..., channels:]
    return skips


def decode(layers: Layers, state: Any, inputs: Any, direct: Any, ahead: Any, step_shapes: Any, xp: Any) -> Any:
    """Outputs shaped (origin, step, output). `ahead` and `step_shapes` have a step axis, and the others have none."""

    def times(x: Any, name: str) -> Any:
        product = x.reshape(-1, x.shape[-1]) @ layers[name]  # NumPy would multiply a stack one matrix at a time
        return product.reshape(*x.shape[:-1], product.shape[-1])

    at_origin = state @ layers["from state"] + inputs @ layers["from inputs"] + layers["head bias"]
    hidden = xp.maximum(at_origin[:, None] + times(ahead, "from ahead"), 0)
    outputs = times(xp.maximum(times(hidden, "hidden") + layers["hidden bias"], 0), "to outputs")
    skip = (direct @ layers["linear skip"]).reshape(len(direct), step_shapes.shape[-1], outputs.shape[-1])
    return outputs + step_shapes @ skip


@final
class WaveNetRun:
    """Encodes several series in NumPy, carrying each block's latest inputs from one call to the next."""

    def __init__(self, layers: Layers, dilations: tuple[int, ...], series: int) -> None:
        self._layers, self._dilations = layers, dilations
        self._rings = [np.zeros((series, dilation, len(layers["entry bias"])), np.float32) for dilation in dilations]
        self._seen = np.zeros(series, np.int64)

    def encode(self, inputs: Array, offsets: Array, wanted: Array) -> Array:
        """The state at the `wanted` rows, in rising order, of series that lie one after another."""
        series = segment_of(offsets)
        # A row matters only if a wanted row, or the next call's first, can see it.
        ends = np.union1d(wanted, offsets[1:] - 1)
        rows = np.arange(len(inputs))
        rows = rows[ends[np.searchsorted(ends, rows)] - rows <= sum(self._dilations)]
        states = np.empty((len(rows), len(self._layers["entry bias"])), np.float32)
        for start in range(0, len(rows), ROWS_A_PASS):
            part = slice(start, start + ROWS_A_PASS)
            states[part] = self._pass(inputs[rows[part]], series[rows[part]])
        return np.asarray(states[np.searchsorted(rows, wanted)])

    def _pass(self, inputs: Array, series: Array) -> Array:
        rows = np.arange(len(series))
        before, after = rows - np.searchsorted(series, series), np.searchsorted(series, series, "right") - 1 - rows
        positions = self._seen[series] + before
        self._seen[series[after == 0]] = positions[after == 0] + 1

        def delayed(block: int, x: Array) -> Array:
            ring, dilation = self._rings[block], self._dilations[block]
            first, last = before < dilation, after < dilation
            earlier = np.roll(x, dilation, 0)
            earlier[first] = ring[series[first], positions[first] % dilation]
            ring[series[last], positions[last] % dilation] = x[last]
            return earlier

        return np.asarray(encode(self._layers, inputs, len(self._dilations), delayed, np))
