"""The independent half of trading_equity.py. It runs in the peers' Python, and never imports foretape."""

import json
import sys
import warnings

import numpy as np
import pandas as pd

SIGNALS = {
    "average": lambda close: close - close.rolling(200).mean(),
    "reversal": lambda close: -close.diff(),
    "momentum": lambda close: np.sign(close.diff(60)).clip(lower=0),
}
CASH = 1e15  # it trades whole shares, and with this much the rounding does not show


def run_backtesting(case: str, cost: str, path: str, out: str) -> None:
    """backtesting.py works out its own signal, sizes, fills and commissions."""
    from backtesting import Backtest, Strategy

    bars = pd.read_csv(path, sep="|" if "=F" in path else ",", index_col="Date", parse_dates=True)
    volume = bars["Volume"]
    factor = bars.get("Adj Close", bars["Close"]) / bars["Close"]
    bars = bars[["Open", "High", "Low", "Close"]].mul(factor, axis=0).dropna()
    side = np.sign(SIGNALS[case](bars["Close"]))
    first = int(side.notna().argmax())
    # It would fill where nothing traded, so it is told to send no order into such a bar.
    waits = volume.reindex(bars.index).shift(-1) == 0
    bars = bars.assign(side=side, waits=waits)[first - 1 :]  # it places no order on its first bar

    class Follow(Strategy):
        def init(self) -> None:
            pass

        def next(self) -> None:
            wanted = self.data.side[-1]
            if wanted != np.sign(self.position.size) and not self.data.waits[-1]:
                self.position.close()
                if wanted:
                    (self.buy if wanted > 0 else self.sell)(size=1 - 1e-12)

    warnings.filterwarnings("ignore", "Some trades remain open")
    curve = Backtest(bars, Follow, cash=CASH, commission=float(cost) / 1e4).run()["_equity_curve"]["Equity"]
    (curve[1:] / CASH).to_csv(out)


def run_vectorbt(folder: str, settings: str) -> None:
    import quantstats
    import vectorbt

    tables = {name: pd.read_parquet(f"{folder}/{name}.parquet") for name in ("close", "price", "size")}
    portfolio = vectorbt.Portfolio.from_orders(**tables, **json.loads(settings))
    returns = pd.read_parquet(f"{folder}/returns.parquet")["strategy"]
    figures = {"sharpe": quantstats.stats.sharpe(returns), "drawdown": quantstats.stats.max_drawdown(returns)}
    print(json.dumps({"equity": (portfolio.value() - portfolio.init_cash + 1).tolist(), **figures}))


if __name__ == "__main__":
    {"backtesting": run_backtesting, "vectorbt": run_vectorbt}[sys.argv[1]](*sys.argv[2:])
