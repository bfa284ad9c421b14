"""A network's weights as bare arrays, for the model file, and as one vector, for speed."""

from dataclasses import dataclass
from typing import Any, final

import jax
import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.nets.settings import Weights


def weights_of(net: Any) -> Weights:
    """Without names, so that a network's attributes may be renamed and its saved models still open."""
    return tuple(np.asarray(leaf) for leaf in jax.tree.leaves(net))


def with_weights[Net](template: Net, weights: Weights) -> Net:
    """A network shaped like `template`, holding `weights`."""
    if [array.shape for array in weights_of(template)] != [array.shape for array in weights]:
        raise InputError("The saved weights do not fit the network that the model describes; fit it again.")
    net: Net = jax.tree.unflatten(jax.tree.structure(template), weights)
    return net


@final
@dataclass(frozen=True)
class WeightLayout:
    """Rebuilds a network from one flat vector, which is far cheaper to pass to compiled code and to update."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    @staticmethod
    def flatten(net: Any) -> tuple[WeightLayout, Array]:
        leaves, structure = jax.tree.flatten(net)
        vector = np.concatenate([np.asarray(leaf, np.float32).ravel() for leaf in leaves])
        return WeightLayout(structure, tuple(leaf.shape for leaf in leaves)), vector

    def build(self, vector: Any) -> Any:
        sizes = [int(np.prod(shape)) for shape in self.shapes]
        is_host = isinstance(vector, np.ndarray)
        parts: Any = np.split(vector, np.cumsum(sizes)[:-1]) if is_host else jax.lax.split(vector, sizes)
        return jax.tree.unflatten(self.structure, [p.reshape(s) for p, s in zip(parts, self.shapes, strict=True)])
