"""A network's weights as named arrays, for the model file, and as one vector, for speed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, final

import jax
import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError


def weights_of(net: Any) -> dict[str, Array]:
    return {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(net)}


def with_weights[Net](template: Net, weights: Mapping[str, Array]) -> Net:
    """A network shaped like `template`, holding `weights`."""
    shapes = {name: array.shape for name, array in weights_of(template).items()}
    if shapes != {name: array.shape for name, array in weights.items()}:
        raise InputError("The saved weights do not fit the network that the model describes; fit it again.")
    net: Net = jax.tree.unflatten(jax.tree.structure(template), [weights[name] for name in shapes])
    return net


@final
@dataclass(frozen=True)
class Layout:
    """Rebuilds a network from one flat vector, which is far cheaper to pass to compiled code and to update."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    @staticmethod
    def flatten(net: Any) -> tuple[Layout, Array]:
        leaves, structure = jax.tree.flatten(net)
        vector = np.concatenate([np.asarray(leaf, np.float32).ravel() for leaf in leaves])
        return Layout(structure, tuple(leaf.shape for leaf in leaves)), vector

    def build(self, vector: Any) -> Any:
        sizes = [int(np.prod(shape)) for shape in self.shapes]
        is_host = isinstance(vector, np.ndarray)
        parts: Any = np.split(vector, np.cumsum(sizes)[:-1]) if is_host else jax.lax.split(vector, sizes)
        return jax.tree.unflatten(self.structure, [p.reshape(s) for p, s in zip(parts, self.shapes, strict=True)])
