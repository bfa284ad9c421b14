"""What goes into and comes out of training. Importing this loads no JAX."""

from dataclasses import dataclass, replace
from typing import Any, final

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.core.modelfile import Savable, require_shape
from foretape.core.settings import conform

type Weights = tuple[Array, ...]  # a network's, in the order of its fields

LIMITS = {
    "steps": (1, 10_000_000),
    "learning_rate": (1e-8, 100),
    "weight_decay": (0, 100),
    "checks": (1, 100_000),
    "patience": (1, 100_000),
}


@final
@dataclass(frozen=True, kw_only=True)
class Training:
    """How a network is trained: AdamW on a cosine schedule, keeping the weights that did best on the holdout.

    Parameters:
        steps: How many batches to learn from. By default the model sizes this to its data.
        learning_rate: The peak of the schedule. By default the model chooses.
        weight_decay: AdamW's decay. By default the model chooses.
        checks: How many times in a run the holdout's loss is measured.
        patience: Training stops after this many checks without a gain.

    Example:
        >>> model = ft.WaveNet(training=ft.Training(steps=2000, learning_rate=0.003))
    """

    steps: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    checks: int = 10
    patience: int = 4

    def __post_init__(self) -> None:
        conform(self)
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None:
                require_between(name, value, low, high)

    def or_else(self, **defaults: Any) -> Training:
        """With a model's own choices in place of None."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


@final
@dataclass(frozen=True, eq=False)
class LossCurve:
    """The mean training loss since the last check, and the holdout's loss, at each check."""

    steps: Array
    training: Array
    holdout: Array

    def check_saved(self) -> None:
        require_shape("A loss curve's steps", self.steps, (None,), kind="iuf")
        for losses in (self.training, self.holdout):
            require_shape("A loss curve", losses, self.steps.shape)


@final
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainingState(Savable):
    """All that training needs to go on from a check. `purpose` tells one run from another."""

    arrays: tuple[Array, ...]  # the weights, their running mean, and the optimiser's state
    best: Array
    lowest: float
    stalled: int
    curve: LossCurve
    purpose: str = ""

    @property
    def step(self) -> int:
        return int(self.curve.steps[-1])
