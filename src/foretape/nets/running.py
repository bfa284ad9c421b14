"""Running a trained network over any amount of data, in a few fixed shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any, final

import jax
import numpy as np

from foretape.core.arrays import Array
from foretape.core.threads import thread_map
from foretape.nets.encoders import State
from foretape.nets.weights import WeightLayout

ROW_BLOCKS = (1, 64, 2048)
MOST_NUMPY_ROWS = 20_000  # NumPy is through so many before JAX has fetched its compiled code


def by_blocks(function: Callable[..., Any], arrays: tuple[Array, ...], sizes: tuple[int, ...] = ROW_BLOCKS) -> Array:
    """Apply a compiled row-wise function to arrays of any length, padded to one of a few block `sizes`."""
    count = len(arrays[0])
    size = next((size for size in sizes if count <= 4 * size - 3), sizes[-1])

    def block(start: int) -> Array:
        parts = [array[start : start + size] for array in arrays]
        if missing := size - len(parts[0]):
            parts = [np.concatenate([part, np.zeros((missing, *part.shape[1:]), part.dtype)]) for part in parts]
        return np.asarray(function(*parts))[: size - missing]

    if count == size:
        return np.asarray(function(*arrays))
    starts = range(0, max(count, 1), size)
    return np.concatenate(thread_map(block, starts) if len(starts) > 8 else [block(start) for start in starts])


@final
class BandRun:
    """A network that has an `encoder`, with the state of each of several series."""

    def __init__(self, net: Any, series: int) -> None:
        self._layout, vector = WeightLayout.flatten(net)
        self._weights = jax.device_put(vector)
        self._encoder, self._size = jax.tree.map(np.asarray, net.encoder), net.encoder.size
        self._state = net.encoder.blank(series)

    def encode(self, past: Array, offsets: Array) -> Array:
        """The encoder's output for each row of series that lie one after another."""
        in_numpy = self._encoder.takes_numpy and len(past) <= MOST_NUMPY_ROWS
        if in_numpy and len(offsets) == 2:  # one series needs no padding
            encoded, trails = self._encoder(np.asarray(past[:, None], np.float32), self._state)
            self._state = tuple(trail[len(past) :] for trail in trails)
            return np.asarray(encoded[:, 0])
        resume = self._encoder.resume if in_numpy else partial(_encode, self._weights, self._layout)
        output = np.empty((len(past), self._size), np.float32)
        lengths = offsets[1:] - offsets[:-1]
        active = np.flatnonzero(lengths)
        length, lanes = _shape_for(lengths[active])
        active = active[np.argsort(lengths[active], kind="stable")]  # like lengths together waste the least padding
        for first in range(0, len(active), lanes):
            group = active[first : first + lanes]
            padded = np.resize(group, lanes)
            alone = len(lengths) == 1  # then its state stays on the device
            state = self._state if alone else tuple(part[:, padded] for part in self._state)
            for start in range(0, lengths[group[-1]], length):
                positions = np.arange(start, start + length)[:, None]
                real = positions < lengths[padded]
                rows = (offsets[padded] + positions) * real
                encoded, state = resume(past[rows], state, real.sum(0, np.int32))
                output[rows[real]] = np.asarray(encoded)[real]
            if alone:
                self._state = state
            else:
                for kept, part in zip(self._state, state, strict=True):
                    kept[:, group] = np.asarray(part)[:, : len(group)]
        return output


def _shape_for(lengths: Array) -> tuple[int, int]:
    """The positions and the lanes of one call. A block of a wide panel has few bars of each symbol."""
    longest = lengths.max(initial=0)
    if len(lengths) == 1:
        return (1 if longest == 1 else 256), 1
    if longest == 1:
        return 1, 64
    return (32, 64) if len(lengths) > 100 else (256, 8)


@partial(jax.jit, static_argnums=1)
def _encode(weights: jax.Array, layout: WeightLayout, x: jax.Array, state: State, lengths: jax.Array) -> Any:
    return layout.build(weights).encoder.resume(x, state, lengths)
