"""Losses, written with operators alone so that NumPy and JAX arrays both work."""

from typing import Any


def pinball(error: Any, level: Any) -> Any:
    """The quantile loss of `error` = truth − forecast."""
    return 0.5 * abs(error) + (level - 0.5) * error


def squared(error: Any) -> Any:
    return error**2


def huber(error: Any) -> Any:
    """Half the square up to an error of one, and in a straight line beyond."""
    near = abs(error).clip(max=1)
    return near * (abs(error) - near / 2)


# What a network's centre may minimise. With none of its own, it shares the pinball loss of the quantiles.
CENTRE_LOSSES: dict[Any, Any] = {"pinball": None, "mae": abs, "mse": squared, "huber": huber}
