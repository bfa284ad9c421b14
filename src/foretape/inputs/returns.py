"""The target `return` is the change in a price, so it cannot be taken of a file that holds returns already."""

import numpy as np

from foretape.core.errors import InputError, some_of
from foretape.data.panel import Panel

MOST_SIGN_CHANGES = 0.25  # from bar to bar. Returns change sign every other bar; a spread or a yield seldom does.
FEWEST_VALUES = 20


def require_prices(panel: Panel) -> None:
    price = panel.column("price")
    if names := [panel.symbols[symbol] for symbol, rows in panel.segments() if _are_returns(price[rows])]:
        raise InputError(
            f"The values of {some_of(names)} keep changing sign, so they seem to be returns, and the target return "
            "would be their change. For the quantiles of the values themselves, use --target price. For returns over "
            "several bars, supply prices."
        )


def _are_returns(values: np.ndarray) -> bool:
    signs = np.sign(values[np.isfinite(values) & (values != 0)])
    return len(signs) >= FEWEST_VALUES and bool(np.mean(signs[1:] != signs[:-1]) > MOST_SIGN_CHANGES)
