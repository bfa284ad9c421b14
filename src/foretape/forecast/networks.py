"""The network models. They differ in their encoder alone."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, final

import numpy as np

from foretape.core.errors import InputError, require_between, suggestion
from foretape.core.losses import CENTRE_LOSSES
from foretape.forecast.baselines import Linear
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predictor
from foretape.inputs.training_set import TrainingSet
from foretape.nets.settings import Training
lazy from foretape.forecast.network_training import train_members
lazy from foretape.nets.encoders import DenseEncoder, Encoder, LSTMEncoder, WaveNetEncoder


@dataclass(frozen=True, kw_only=True)
class Network(Model):
    """The base of the network models. For one of your own, subclass it and supply `name`, `memory` and `encoder`.

    Its other parameters are those of `Model`.

    Parameters:
        head: The width of the last layer.
        dropout: The share of the encoder's outputs that is dropped at random in training.
        members: How many networks are trained from different starts and averaged.
        linear_skip: Solve a linear path from inputs to outputs first, as `Linear` does, so that the layers learn only
            what it cannot.
        loss: What the centre minimises: `pinball`, `mae`, `mse`, `huber`, or a function of a JAX array of errors. The
            widths always minimise the pinball loss.
        training: How the networks are trained; see `Training`.

    Example:
        >>> isinstance(ft.WaveNet(members=4, dropout=0.1, loss="huber"), ft.Network)
        True
    """

    fewest_bars: ClassVar[int] = 200

    head: int = 32
    dropout: float = 0.0
    members: int = 2
    linear_skip: bool = True
    loss: str | Callable[[Any], Any] = "pinball"
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("head", self.head, 2, 4096)
        require_between("dropout", self.dropout, 0, 0.95)
        require_between("members", self.members, 1, 256)
        if not callable(self.loss) and self.loss not in CENTRE_LOSSES:
            raise InputError(f"There is no loss {self.loss!r}. {suggestion(str(self.loss), CENTRE_LOSSES)}")

    @property
    @abstractmethod
    def memory(self) -> int:
        """How many bars back the encoder can see."""

    @abstractmethod
    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder:
        """A new encoder of this many inputs, with its first weights drawn from `rng`."""

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        return train_members(self, data, fits, self.same_task(Linear) if self.linear_skip else None)


@final
@dataclass(frozen=True, kw_only=True)
class WaveNet(Network):
    """Gated, dilated causal convolutions with residual and skip connections.

    Its other parameters are those of `Network` and `Model`.

    Parameters:
        channels: The width of each block.
        dilations: How many bars back each block reaches.
        stacks: How many times the dilations repeat.

    Example:
        >>> ft.WaveNet(target="volume", channels=32, dilations=[1, 2, 4], stacks=2).memory
        14
    """

    name = "wavenet"

    channels: int = 16
    dilations: Sequence[int] = (1, 2, 4, 8, 16)
    stacks: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("channels", self.channels, 1, 1024)
        require_between("The number of blocks", self.stacks * len(self.dilations), 1, 128)
        for dilation in self.dilations:
            require_between("A dilation", dilation, 1, 4096)

    @property
    def memory(self) -> int:
        return self.stacks * sum(self.dilations)

    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder:
        return WaveNetEncoder(inputs, self.channels, tuple(self.dilations) * self.stacks, rng)


@final
@dataclass(frozen=True, kw_only=True)
class LSTM(Network):
    """A stateful LSTM. Its state is never reset in use.

    Its other parameters are those of `Network` and `Model`.

    Parameters:
        size: The width of the state.
        layers: How many LSTMs are stacked.
        reach: It is trained to look back this many bars and more.

    Example:
        >>> ft.LSTM(target="volume", size=32, reach=100).memory
        100
    """

    name = "lstm"

    size: int = 16
    layers: int = 1
    reach: int = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("size", self.size, 1, 1024)
        require_between("layers", self.layers, 1, 16)
        require_between("reach", self.reach, 2, 10_000)

    @property
    def memory(self) -> int:
        return self.reach

    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder:
        return LSTMEncoder(inputs, self.size, self.layers, self.reach, rng)


@final
@dataclass(frozen=True, kw_only=True)
class Dense(Network):
    """Fully connected layers with no memory of their own: they see the origin's inputs alone.

    Its other parameters are those of `Network` and `Model`.

    Parameters:
        sizes: The width of each layer.

    Example:
        >>> ft.Dense(target="volume", sizes=[64, 32]).sizes
        (64, 32)
    """

    name = "dense"

    sizes: Sequence[int] = (32, 16)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The number of layers", len(self.sizes), 1, 16)
        for size in self.sizes:
            require_between("A layer's size", size, 1, 4096)

    @property
    def memory(self) -> int:
        return 0

    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder:
        return DenseEncoder(inputs, tuple(self.sizes), rng)
