"""The simple detectors that the autoencoder must beat."""

from dataclasses import dataclass
from typing import ClassVar, final

import numpy as np

from foretape.anomaly.context import BarContext
from foretape.anomaly.model import AnomalyModel
from foretape.anomaly.reconstructor import Reconstruction, Reconstructor
from foretape.anomaly.schema import PartSchema
from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between
from foretape.core.modelfile import require_shape
from foretape.stats.robust import NORMAL_MAD

LEAST_SPREAD = 0.05
TRAINING_CLIP = 4.0  # spreads; so that faults do not become a principal component


@final
@dataclass(frozen=True, kw_only=True)
class ZScore(AnomalyModel):
    """Each part of a bar, less its median, over its median absolute deviation.

    Its other parameters are those of `Autoencoder`.

    Example:
        >>> scores = ft.ZScore(rate=0.01).fit(bars, until="2013-01-01").predict(bars)
    """

    name: ClassVar[str] = "zscore"

    def learn(self, schema: PartSchema, train: BarContext, holdout: BarContext) -> Reconstructor:
        return Projection.learn(train, 0)


@final
@dataclass(frozen=True, kw_only=True)
class PCA(AnomalyModel):
    """What the first principal components of a `window` of bars leave unexplained in the latest one.

    Its other parameters are those of `Autoencoder`.

    Parameters:
        code: How many components are kept.
        window: How many bars are read at once.

    Example:
        >>> scores = ft.PCA(code=3).fit(bars, until="2013-01-01").predict(bars)
    """

    name: ClassVar[str] = "pca"

    code: int = 2
    window: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("code", self.code, 1, 256)
        if self.window is not None:
            require_between("window", self.window, 1, 256)

    def window_for(self, schema: PartSchema) -> int:
        return self.window or -(-3 * self.code // len(schema.parts))

    def learn(self, schema: PartSchema, train: BarContext, holdout: BarContext) -> Reconstructor:
        if self.code >= (values := train.bar.shape[1] + train.past.shape[1]):
            raise InputError(f"{self.code} components of {values} values leave nothing to score. Ask for fewer.")
        return Projection.learn(train, self.code)


@final
@dataclass(frozen=True, eq=False)
class Projection(Reconstructor):
    """Reconstructs a standardised window from its components. With none, the error is a robust z-score."""

    centre: Array
    spread: Array
    components: Array  # (value of the window, component)
    error_spread: Array

    @staticmethod
    def learn(train: BarContext, count: int) -> Projection:
        bar, window = np.where(train.moved, train.bar, np.nan), train.past.shape[1] // train.bar.shape[1] + 1
        centre, spread = _centre_and_spread(bar)
        scaled = _standardised(train, centre, spread).clip(-TRAINING_CLIP, TRAINING_CLIP)
        components = np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, :count]
        components = components * np.sign(components[np.abs(components).argmax(0), np.arange(count)])
        left = (scaled - scaled @ components @ components.T)[:, : scaled.shape[1] // window]
        return Projection(centre, spread, components, _centre_and_spread(left + 0 * bar)[1])

    def check_fits(self, schema: PartSchema, like: BarContext) -> None:
        for name in ("centre", "spread", "error_spread"):
            require_shape(name, getattr(self, name), (len(schema.parts),))
        require_shape("components", self.components, (like.bar.shape[1] + like.past.shape[1], None))

    def start(self, schema: PartSchema, like: BarContext) -> Reconstruction:
        def denoise(inputs: BarContext) -> tuple[Array, Array]:
            code = _standardised(inputs, self.centre, self.spread) @ self.components
            return self.centre + self.spread * (code @ self.components[: len(self.centre)].T), code

        def judge(inputs: BarContext) -> tuple[Array, Array]:
            expected = denoise(inputs)[0]
            return (inputs.bar - expected) / (self.spread * self.error_spread), expected

        return Reconstruction(judge, denoise)


def _standardised(inputs: BarContext, centre: Array, spread: Array) -> Array:
    window = np.concatenate([inputs.bar, inputs.past], 1)
    bars = window.shape[1] // len(centre)
    return np.asarray(np.nan_to_num((window - np.tile(centre, bars)) / np.tile(spread, bars)))


def _centre_and_spread(table: Array) -> tuple[Array, Array]:
    centre, spread = np.zeros(table.shape[1]), np.ones(table.shape[1])
    for index, column in enumerate(table.T):
        if len(known := column[np.isfinite(column)]):
            centre[index] = np.median(known)
            spread[index] = max(np.median(np.abs(known - centre[index])) / NORMAL_MAD, LEAST_SPREAD)
    return centre, spread
