"""Losses, written with operators alone so that NumPy and JAX arrays both work."""

from typing import Any


def pinball(error: Any, level: Any) -> Any:
    """The quantile loss of `error` = truth − forecast."""
    return 0.5 * abs(error) + (level - 0.5) * error
