"""The classifier's description: what it is asked, in which code it answers, and which network answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from foretape.core.errors import InputError, require_between, suggestion
from foretape.core.registry import model_class, model_names
from foretape.core.settings import Unfitted
from foretape.forecast.networks import Network
from foretape.nets.settings import Training

CODES = ("opposite", "thermometer")
MOST_THRESHOLDS = 32


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(Unfitted):
    target: str = "direction"
    thresholds: Sequence[float] = (0.0,)
    horizon: int = 1
    code: str | None = None
    confidence: float = 0.55
    network: str | Network = "dense"
    inputs: Sequence[str] = ()
    known: Sequence[str] = ()
    calendar: str | None = None
    members: int | None = None
    training: Training | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        try:
            thresholds = tuple(sorted(set(np.atleast_1d(np.array(self.thresholds, float)).tolist())))
        except TypeError, ValueError:
            thresholds = (math.nan,)
        if not all(map(math.isfinite, thresholds)):
            raise InputError(f"The thresholds are {self.thresholds!r}; give finite numbers.")
        object.__setattr__(self, "thresholds", thresholds)
        require_between("The number of thresholds", len(thresholds), 1, MOST_THRESHOLDS)
        require_between("confidence", self.confidence, 0.5, 0.999)
        if not isinstance(self.target, str):
            raise InputError(f"The target is {self.target!r}; a classifier takes one, as text.")
        if self.code not in (None, *CODES):
            raise InputError(f"There is no code {self.code!r}. {suggestion(str(self.code), CODES)}")
        if not isinstance(self.network, Network) and self.network not in (names := _network_names()):
            raise InputError(f"There is no network {self.network!r}. {suggestion(str(self.network), names)}")
        super().__post_init__()
        self.design  # noqa: B018 (building it checks the network's settings)

    @property
    def is_direction(self) -> bool:
        return self.target in ("direction", "return")

    @property
    def polarities(self) -> int:
        """How many outputs each threshold has."""
        return 2 if self.code == "opposite" or (self.code is None and len(self.thresholds) == 1) else 1

    @property
    def design(self) -> Network:
        """The forecaster whose inputs, encoder and training the classifier shares."""
        network = self.network
        design: Network = model_class("forecast", network)(training=Training()) if isinstance(network, str) else network
        return replace(
            design,
            target="return" if self.is_direction else self.target,
            horizon=self.horizon,
            inputs=self.inputs,
            known=self.known,
            calendar=self.calendar,
            seed=self.seed,
            members=design.members if self.members is None else self.members,
            training=self.training or design.training,
        )

    @property
    def class_names(self) -> tuple[str, ...]:
        """One for each level: the number of thresholds that the target is above."""
        if self.is_direction and self.thresholds == (0,):
            return "down", "up"
        between = (f"{low:g} to {high:g}" for low, high in pairwise(self.thresholds))
        return f"up to {self.thresholds[0]:g}", *between, f"above {self.thresholds[-1]:g}"

    @property
    def probability_names(self) -> tuple[str, ...]:
        count = len(self.thresholds)
        return ("p_above",) if count == 1 else tuple(f"p_above_{number + 1}" for number in range(count))


def _network_names() -> list[str]:
    return [name for name in model_names("forecast") if issubclass(model_class("forecast", name), Network)]
