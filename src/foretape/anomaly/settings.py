"""What a detector reads, and when it raises an alarm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from foretape.anomaly.schema import PartSchema
from foretape.core.errors import InputError, require_between, suggestion
from foretape.core.settings import Unfitted

USUAL_RATE = 0.005
OUTPUTS = ("code", "rebuilt")


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Unfitted):
    name: ClassVar[str]

    inputs: Sequence[str] = ()
    rate: float | None = None
    threshold: float | None = None
    merge: int = 3
    novel: bool = False
    outputs: Sequence[str] = ()
    calendar: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None:
            require_between("rate", self.rate, 1e-9, 0.2)
        require_between("merge", self.merge, 0, 1_000_000)
        require_between("seed", self.seed, 0, 2**63)
        if self.threshold is not None:
            require_between("threshold", self.threshold, 0, 1e9)
        if self.novel and self.rate not in (None, USUAL_RATE):
            raise InputError("Records have no steady rate, so novel takes none. Set a threshold instead.")
        for output in self.outputs:
            if output not in OUTPUTS:
                raise InputError(f"There is no output {output!r}. {suggestion(output, OUTPUTS)}")

    @property
    def uses_peers(self) -> bool:
        return False

    def window_for(self, schema: PartSchema) -> int:
        """How many bars it reads at once."""
        return 1
