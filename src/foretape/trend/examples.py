"""Labelled shapes to train on: simulated ones, and a user's own."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, suggestion
from foretape.core.threads import thread_map
from foretape.io.reading import as_panel
from foretape.trend.families import FAMILIES, as_quoted
from foretape.trend.noises import Draw
from foretape.trend.series import signed_logs
from foretape.trend.shapes import FEWEST_BARS, LONGEST_SEEN, shapes_of

SIGNS = {"up": 1, "down": -1, "none": 0}
CURVES_A_LENGTH = 2500


class Examples(NamedTuple):
    """Shapes, and whether each rises. None falls: the net treats a fall as a mirrored rise."""

    odd: Array
    even: Array
    rises: Array
    family: Array  # a position in FAMILIES
    length: Array

    @staticmethod
    def of(curves: Array, rises: Array | bool, family: Array | int = 0) -> Examples:
        odd, even, moves = shapes_of(curves)
        labels = np.asarray(rises, np.float32), family, curves.shape[1]
        return Examples(odd[moves], even[moves], *(np.broadcast_to(label, moves.shape)[moves] for label in labels))

    @staticmethod
    def joined(parts: Iterable[Examples]) -> Examples:
        return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def simulated_examples(count: int, rng: np.random.Generator) -> Examples:
    """About `count` curves of all families. Lengths are even on a log scale, with fewer of the longest."""
    shares = np.array([family.weight for family in FAMILIES.values()])
    rises = np.array([family.kind == "rising" for family in FAMILIES.values()])
    lengths = np.geomspace(FEWEST_BARS - 0.49, 1.5 * LONGEST_SEEN, max(count // CURVES_A_LENGTH, 40))
    lengths = lengths.round().astype(int)
    sizes = np.minimum(1, (200 / lengths) ** 0.7)
    sizes = np.ceil(count * sizes / sizes.sum()).astype(int)

    def batch(job: tuple[np.random.Generator, int, int]) -> Examples:
        own, size, length = job
        counts = own.multinomial(size, shares / shares.sum())
        parts = [family.curves(Draw(own, int(n), length)) for family, n in zip(FAMILIES.values(), counts, strict=True)]
        family = np.repeat(np.arange(len(counts)), counts)
        return Examples.of(as_quoted(Draw(own, size, length), np.concatenate(parts)), rises[family], family)

    return Examples.joined(
        thread_map(batch, zip(rng.spawn(len(sizes)), sizes.tolist(), map(int, lengths), strict=True))
    )


def labelled_examples(shapes: Mapping[str, Any], count: int, rng: np.random.Generator) -> Examples:
    """A user's curves, each with enough blurred and trimmed copies to make about `count` in all."""
    labelled = [(curve, _sign(label)) for label, source in shapes.items() for curve in _curves(source, label)]
    if not labelled:
        raise InputError("There are no shapes to learn from; give at least one, labelled up, down or none.")
    parts = []
    for curve, sign in labelled:
        copies = max(min(count, 500 * count // len(curve)) // len(labelled), 1)
        trims = rng.integers(min(len(curve) // 10, (len(curve) - FEWEST_BARS) // 2) + 1, size=(min(copies, 8), 2))
        trims[0] = 0
        for head, tail in trims:
            kept = curve[head : len(curve) - tail] * (sign or 1)
            draw = Draw(rng, -(-copies // len(trims)), len(kept))
            blur = draw.sometimes(0.8) * draw.around(0.05, 0.7) * np.diff(kept).std() * draw.normal()
            parts.append(Examples.of(kept + blur, sign != 0))
    examples = Examples.joined(parts)
    if not len(examples.rises):
        raise InputError("Every shape is constant, and such a window is always none; give shapes that move.")
    return examples


def _sign(label: str) -> int:
    if (word := str(label).strip().lower()) not in SIGNS:
        raise InputError(f"A shape's label is {label!r}. {suggestion(word, SIGNS)}")
    return SIGNS[word]


def _curves(source: Any, label: str) -> list[Array]:
    """Known values as detection would see them: in logs, unless they reach zero."""
    if isinstance(source, list | tuple | np.ndarray) and all(np.ndim(curve) == 1 for curve in source):
        named = {f"number {number}": np.asarray(curve, np.float64) for number, curve in enumerate(source, 1)}
    else:
        panel = as_panel(source)
        named = {panel.symbols[symbol]: panel.column("price")[rows] for symbol, rows in panel.segments()}
    curves = []
    for name, values in named.items():
        known = values[np.isfinite(values)]
        if len(known) < FEWEST_BARS:
            raise InputError(f"The {label} shape {name} has {len(known)} values; a shape needs {FEWEST_BARS}.")
        curves.append(signed_logs(known) if known.min() > 0 or known.max() < 0 else known)
    return curves
