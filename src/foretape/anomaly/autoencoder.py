"""The autoencoder detector. JAX is loaded only when one is fitted or run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, final

import numpy as np

from foretape.anomaly.context import BarContext
from foretape.anomaly.model import AnomalyModel
from foretape.anomaly.reconstructor import Reconstruction, Reconstructor
from foretape.anomaly.schema import MOVE, RANGE, PartSchema
from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between
from foretape.core.modelfile import require_shape
from foretape.nets.settings import LossCurve, Training, Weights

if TYPE_CHECKING:
    from foretape.anomaly.network import MaskedAutoencoder

RARE_SHARE = 0.001
DECAY_BARS = 2000  # with few bars and little weight decay, the spreads after a wild day are left to chance
# A stale open, or a wick on a coarse tick, is often known exactly, and one more tick is still no anomaly.
LEAST_SPREADS = {"gap": 0.2, "upper wick": 0.55, "lower wick": 0.55}
WHOLE_BAR_ALONE, WHOLE_BAR_AMONG_PEERS = 0.7, 0.5


@final
@dataclass(frozen=True, kw_only=True)
class Autoencoder(AnomalyModel):
    """A masked autoencoder: it hides the prices, or one other column, and reconstructs them from the rest.

    Parameters:
        inputs: Columns or formulas to watch. The default is the bars themselves.
        rate: The share of ordinary bars that raise an alarm. The default is 0.005, but a monitored series, such as
            traffic or a sensor, then gets used to what it keeps doing, and has far fewer.
        threshold: A score above which to raise an alarm, in place of a `rate`.
        merge: Alarms up to this many bars apart form one episode.
        novel: Score a bar only by how far it goes beyond all that its symbol has shown.
        outputs: Further columns for the scores table: `code`, `rebuilt`.
        calendar: The trading calendar's name. By default it is worked out from the bars.
        seed: Fixes every random choice.
        layers: The width of each of the encoder's layers. The decoder mirrors them.
        code: How many numbers the window is squeezed into; by default a third of its values.
        window: How many bars are read at once; by default enough for about 18 values.
        peers: In a panel of five or more symbols, judge each by what the others did at the same time, and report a
            shock to the whole market once.
        training: How the network is trained; see `Training`.

    Example:
        >>> model = ft.Autoencoder(rate=0.01, layers=[32, 16], window=5)
        >>> model.layers
        (32, 16)
    """

    name: ClassVar[str] = "autoencoder"

    layers: Sequence[int] = (64, 32)
    code: int | None = None
    window: int | None = None
    peers: bool = True
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The number of layers", len(self.layers), 1, 16)
        for width in self.layers:
            require_between("A layer's width", width, 1, 2048)
        if self.code is not None:
            require_between("code", self.code, 1, 256)
        if self.window is not None:
            require_between("window", self.window, 1, 256)

    @property
    def uses_peers(self) -> bool:
        return self.peers

    def window_for(self, schema: PartSchema) -> int:
        return self.window or max(2, -(-18 // len(schema.parts)))

    def new_net(self, like: BarContext, rng: np.random.Generator) -> MaskedAutoencoder:
        from foretape.anomaly.network import MaskedAutoencoder, widths_of

        values = like.bar.shape[1] + like.past.shape[1]
        code = self.code or max(1, values // 3)
        if code >= values:
            raise InputError(
                f"A code of {code} for a window of {values} values is no bottleneck. "
                "Make the code smaller, or the window longer."
            )
        return MaskedAutoencoder(widths_of(like), tuple(self.layers), code, rng)

    def learn(self, schema: PartSchema, train: BarContext, holdout: BarContext) -> Reconstructor:
        from foretape.anomaly.network import fit_network
        from foretape.nets.weights import weights_of

        decay = float(np.clip(DECAY_BARS / len(train.bar), 0.02, 1.5))
        rng, training = np.random.default_rng(self.seed), self.training.or_else(learning_rate=0.02, weight_decay=decay)
        net, curve = fit_network(self.new_net(train, rng), train, holdout, _masks(schema), training, rng)
        familiar = np.quantile(np.nan_to_num(train.bar), [RARE_SHARE, 1 - RARE_SHARE], 0)
        return FittedNetwork(self, weights_of(net), curve, familiar.astype(np.float32))


@final
@dataclass(frozen=True, eq=False)
class FittedNetwork(Reconstructor):
    model: Autoencoder
    weights: Weights
    curve: LossCurve
    familiar: Array  # the lowest and highest value of each part that it is shown; beyond them it would only be guessing

    @property
    def losses(self) -> LossCurve:
        return self.curve

    def check_fits(self, schema: PartSchema, like: BarContext) -> None:
        require_shape("familiar", self.familiar, (2, len(schema.parts)))
        self._net(like)

    def _net(self, like: BarContext) -> MaskedAutoencoder:
        from foretape.nets.weights import with_weights

        return with_weights(self.model.new_net(like, np.random.default_rng(0)), self.weights)

    def start(self, schema: PartSchema, like: BarContext) -> Reconstruction:
        from foretape.anomaly.network import NetworkRun

        run, masks = NetworkRun(self._net(like)), _masks(schema)
        own, part = masks.argmax(0), np.arange(len(schema.parts))
        weight = _whole_bar_weights(schema)
        least = np.array([LEAST_SPREADS.get(each.name, 0) for each in schema.parts], np.float32)
        past_limits = np.tile(self.familiar, like.past.shape[1] // len(part))

        def judge(inputs: BarContext) -> tuple[Array, Array]:
            shown = inputs._replace(bar=inputs.bar.clip(*self.familiar), past=inputs.past.clip(*past_limits))
            centre, below, above = run.guess(shown, masks).transpose(1, 0, 2, 3)
            miss = inputs.bar[:, None] - centre
            errors = miss / np.maximum(np.where(miss < 0, below, above), least)
            given_rest, given_past = errors[:, own, part], weight * errors[:, -1]
            whole = np.abs(given_past) > np.abs(given_rest)
            return np.where(whole, given_past, given_rest), np.where(whole, centre[:, -1], centre[:, own, part])

        def denoise(inputs: BarContext) -> tuple[Array, Array]:
            out = run.denoise(inputs)
            return out[:, : len(part)], out[:, len(part) :]

        return Reconstruction(judge, denoise)


def _masks(schema: PartSchema) -> Array:
    """(mask, part): the candle, each other column, and last the whole bar."""
    group = np.maximum(np.arange(len(schema.parts)) - RANGE * schema.has_candle, 0)
    masks = np.unique(group)[:, None] == group
    return masks if len(masks) == 1 else np.concatenate([masks, np.ones((1, len(group)), bool)])


def _whole_bar_weights(schema: PartSchema) -> Array:
    """How much each part's error counts with the whole bar hidden. It finds large moves that their volume bears out.

    News gives gaps and volumes heavy tails. A panel has some on most days, so there only the wildest moves count.
    """
    weight = WHOLE_BAR_AMONG_PEERS if schema.pools_symbols else WHOLE_BAR_ALONE
    weights = np.full(len(schema.parts), weight, np.float32)
    if schema.has_candle and schema.pools_symbols:
        weights[np.arange(len(weights)) != MOVE] = 0
    elif schema.has_candle:
        weights[MOVE : RANGE + 1] = 1
    return weights
