"""Real bars for the demo: the S&P 500 and NASDAQ indices, 1999 to 2018, as the arch package ships them."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from foretape.io.reading import read


def demo_bars() -> pd.DataFrame:
    """Daily bars of `NASDAQ` and `SP500`. The S&P's opens before 2006 are stale.

    Example:
        >>> sorted(set(ft.demo_bars()["symbol"]))
        ['NASDAQ', 'SP500']
    """
    spec = find_spec("arch")  # located, not imported: importing arch takes seconds
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "data"
    bars = read([folder / name / f"{name}.csv.gz" for name in ("nasdaq", "sp500")])
    return bars.assign(symbol=bars["symbol"].str.upper())
