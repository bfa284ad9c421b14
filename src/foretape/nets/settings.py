"""What goes into and comes out of training. Importing this loads no JAX."""

from dataclasses import dataclass
from typing import final

from foretape.core.arrays import Array
from foretape.core.errors import require_between


@final
@dataclass(frozen=True, kw_only=True)
class Training:
    """How a network is trained: AdamW on a cosine schedule, keeping the weights that did best on the holdout.

    `steps` of None lets the model size the run to its data. Training stops after `patience` checks of the holdout
    without a gain; a run has `checks` of them.
    """

    steps: int | None = None
    learning_rate: float = 0.01
    weight_decay: float = 0.02
    checks: int = 12
    patience: int = 4

    def __post_init__(self) -> None:
        if self.steps is not None:
            require_between("steps", self.steps, 1, 10_000_000)
        require_between("learning_rate", self.learning_rate, 1e-8, 100)
        require_between("weight_decay", self.weight_decay, 0, 100)
        require_between("checks", self.checks, 1, 100_000)
        require_between("patience", self.patience, 1, 100_000)


@final
@dataclass(frozen=True, eq=False)
class LossCurve:
    """The mean training loss since the last check, and the holdout's loss, at each check."""

    steps: Array
    training: Array
    holdout: Array
