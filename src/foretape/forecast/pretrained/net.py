"""A pretrained net's file, and the arithmetic that training and forecasting share."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between
from foretape.core.files import PathLike
from foretape.core.modelfile import Savable, load, require_shape
from foretape.forecast.pretrained.history import PRICE, SERIES
from foretape.forecast.pretrained.inputs import STEP_TERMS, offered_layout, step_terms
from foretape.inputs.input import InputLayout, positions_of
from foretape.nets.settings import LossCurve
from foretape.nets.wavenet import Layers, decode, layer_shapes

SHIPPED = Path(__file__).with_name("weights.foretape")
WIDTH_OF_SCALE = 1.3  # a standard deviation over a mean absolute error, where the widths start
MOST_LOG_WIDTH = 4


@final
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PretrainedNet(Savable):
    """A WaveNet that was trained on many symbols' daily bars, as `pretrain` returns it. Save it for `Pretrained`.

    Attributes:
        cutoff: A date, as text. It has seen no bar of that day or later.
        layout: The inputs that it reads.
        dilations: Those of its blocks.
        horizon: The farthest step that it was trained on.
        layers: Its weights, by name.
        levels: Probabilities, in rising order, with the median in the middle.
        shape: For the price, the volume and the range, the quantiles of its errors at `levels`, over its widths.
        curve: The losses during training; the holdout is of symbols that were left out.
        symbols: How many it was trained on.
        bars: How many they had.

    Example:
        >>> ft.PretrainedNet.shipped().cutoff
        '2017-01-01'
    """

    cutoff: str
    layout: InputLayout
    dilations: tuple[int, ...]
    horizon: int
    layers: dict[str, Array]
    levels: tuple[float, ...]
    shape: Array
    curve: LossCurve
    symbols: int
    bars: int

    @staticmethod
    @cache
    def shipped() -> PretrainedNet:
        """The net that comes with foretape."""
        return PretrainedNet.at(SHIPPED)

    @staticmethod
    def at(path: PathLike) -> PretrainedNet:
        """The net in a file that `foretape pretrain` wrote."""
        if not isinstance(net := load(path), PretrainedNet):
            raise InputError(f"{path} holds no pretrained net. Make one with foretape pretrain.")
        return net

    def __repr__(self) -> str:
        return f"<PretrainedNet: {self.description}>"

    @property
    def description(self) -> str:
        """Its size, and what it was trained on."""
        weights = sum(layer.size for layer in self.layers.values())
        return f"{weights:,} weights, from {self.bars:,} bars of {self.symbols:,} symbols before {self.cutoff}"

    def check_saved(self) -> None:
        np.datetime64(self.cutoff, "D")
        require_between("Its horizon", self.horizon, 1, 1000)
        for dilation in self.dilations:
            require_between("A dilation", dilation, 1, 4096)
        for part, inputs in vars(self.layout).items():
            positions_of(inputs, getattr(offered_layout(), part))
        channels, head = self.layers["from state"].shape
        for name, shape in shapes_of(self.layout, channels, len(self.dilations), head).items():
            require_shape(f"The layer {name}", self.layers[name], shape)
        require_shape("The shape of its errors", self.shape, (len(SERIES), len(self.levels)))
        if len(self.levels) < 3 or (np.diff([0, *self.levels, 1]) <= 0).any():
            raise InputError("its levels are out of order")


def shapes_of(layout: InputLayout, channels: int, blocks: int, head: int) -> dict[str, tuple[int, ...]]:
    return layer_shapes(
        inputs=len(layout.past),
        direct=len(layout.past) + len(layout.shared),
        ahead=len(layout.by_step) + STEP_TERMS,
        channels=channels,
        blocks=blocks,
        head=head,
        outputs=3 * len(SERIES),
        step_shapes=STEP_TERMS,
    )


def bands_of(layers: Layers, state: Any, past: Any, shared: Any, ahead: Any, steps: Any, xp: Any) -> tuple[Any, ...]:
    """The centres, the lower widths and the upper ones, each (origin, step, series), in the history's scale.

    The price's are for one bar of a walk. Its centre is the last price and its widths are equal: all stocks share one
    history of the market, so any direction that a net learned from them would be a memory of those years.
    """
    terms = step_terms(steps, xp)
    ahead = xp.concatenate([ahead, xp.broadcast_to(terms, (*ahead.shape[:2], STEP_TERMS))], -1)
    raw = decode(layers, state, past, xp.concatenate([past, shared], -1) / 4, ahead, terms, xp)
    count, is_level = len(SERIES), (np.arange(len(SERIES)) != PRICE).astype(np.float32)
    centre, log_width, skew = raw[..., :count] * is_level, raw[..., count:-count], raw[..., -count:] * is_level
    widths = [xp.exp(xp.clip(log_width + side * skew, -MOST_LOG_WIDTH, MOST_LOG_WIDTH)) for side in (-1, 1)]
    return centre, WIDTH_OF_SCALE * widths[0], WIDTH_OF_SCALE * widths[1]
