"""What is to be forecast, and from what. Models of one task share their inputs."""

from dataclasses import dataclass
from typing import final


@final
@dataclass(frozen=True, kw_only=True)
class Task:
    targets: tuple[str, ...]
    horizon: int
    levels: tuple[float, ...]  # of the quantiles, in rising order
    inputs: tuple[str, ...]  # formulas
    known: tuple[str, ...]  # columns that are known ahead
    calendar: str | None


def series_name(target: str) -> str:
    """A return is forecast as the change in the price."""
    return "price" if target == "return" else target
