import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def as_bars():
    """One symbol for each curve, in order, with bar numbers for times."""

    def make(*curves):
        names = np.repeat([f"S{number:05}" for number in range(len(curves))], [len(curve) for curve in curves])
        times = np.concatenate([np.arange(len(curve)) for curve in curves])
        return pd.DataFrame({"symbol": names, "time": times, "close": np.concatenate(curves).astype(float)})

    return make
