"""What tells detectors apart: how they reconstruct a bar. They share their inputs, their score and the alarm rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from foretape.anomaly.context import BarContext
from foretape.anomaly.schema import PartSchema
from foretape.core.arrays import Array
from foretape.nets.settings import LossCurve


class Reconstruction(NamedTuple):
    """Two functions of each bar's inputs. Their arrays are shaped (row, part), but for the code."""

    judge: Callable[[BarContext], tuple[Array, Array]]  # the standardised errors, and the values that were expected
    denoise: Callable[[BarContext], tuple[Array, Array]]  # the reconstructed parts, and the code


class Reconstructor(ABC):
    @abstractmethod
    def start(self, schema: PartSchema, like: BarContext) -> Reconstruction:
        """Get ready for inputs as wide as `like`, or refuse them."""

    @abstractmethod
    def check_fits(self, schema: PartSchema, like: BarContext) -> None:
        """Refuse saved arrays of the wrong shape."""

    @property
    def losses(self) -> LossCurve | None:
        return None
