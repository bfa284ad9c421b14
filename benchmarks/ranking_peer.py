"""Run by ranking.py with the peers' Python: alphalens-reloaded's figures for each signal in a table, and its time."""

import contextlib
import io
import json
import sys
import time

import alphalens
import pandas as pd

HORIZON, GROUPS = 5, 5


def figures(factor: pd.Series, prices: pd.DataFrame) -> dict:
    with contextlib.redirect_stdout(io.StringIO()):
        data = alphalens.utils.get_clean_factor_and_forward_returns(
            factor.dropna(), prices, quantiles=GROUPS, periods=(HORIZON,), filter_zscore=None
        )
    measures = alphalens.performance
    ends = (measures.quantile_turnover(data["factor_quantile"], group, HORIZON).mean() for group in (1, GROUPS))
    return {
        "ic": measures.factor_information_coefficient(data).iloc[:, 0].mean(),
        "groups": measures.mean_return_by_quantile(data)[0].iloc[:, 0].tolist(),
        "turnover": list(ends),
    }


def main() -> None:
    table = pd.read_parquet(sys.argv[1]).set_index(["time", "symbol"]).sort_index()
    prices = table.pop("price").unstack()
    start = time.perf_counter()
    found = {name: figures(factor, prices) for name, factor in table.items()}
    print(json.dumps({"figures": found, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
