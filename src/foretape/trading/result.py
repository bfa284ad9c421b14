"""What a trading test found."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError
from foretape.core.plotting import Plottable
from foretape.stats.bootstrap import Outcome
from foretape.trading import exports
from foretape.trading.account import Account, Terms
from foretape.trading.judging import Judgement, cautions
from foretape.trading.statistics import REACH, performance


@final
@dataclass(frozen=True, eq=False, repr=False)
class TradingTest(Plottable):
    """The best variant of a signal, beside buy-and-hold and beside itself one bar later.

    Attributes:
        verdict: Whether the signal has an edge; `explanation` says why.
        sharpe: The yearly Sharpe ratio after costs; `sharpe_interval` bounds it.
        equity: The account's value over time.
        trades: A row for each trade.
        variants: Each variant's `signal` and `sharpe`, best first.

    Example:
        >>> trades = ft.trade(bars, "close - sma(close, 50)").trades
    """

    signal: str
    accounts: dict[str, Account]  # strategy, buy_and_hold, one_bar_later
    judged: Judgement
    terms: Terms
    variants: pd.DataFrame  # signal, sharpe; best first
    trials: int
    bars_a_year: float

    def __repr__(self) -> str:
        return f"TradingTest({self.signal!r}: {self.explanation})"

    @property
    def verdict(self) -> Outcome:
        return self.judged.verdict

    @property
    def sharpe(self) -> float:
        """After costs, for a year."""
        return self.judged.net.estimate * math.sqrt(self.bars_a_year)

    @property
    def sharpe_interval(self) -> tuple[float, float]:
        """Holds the true ratio 95% of the time, for a signal that was chosen before the test."""
        reach = REACH * self.judged.net.error * math.sqrt(self.bars_a_year)
        return self.sharpe - reach, self.sharpe + reach

    @property
    def deflated_sharpe(self) -> float:
        """From 0 to 1: how sure it is that the ratio beats the luckiest of `trials` worthless variants."""
        return self.judged.net.deflated(self.trials)

    @property
    def timing_sharpe(self) -> float:
        """The Sharpe ratio of what is left when each symbol's usual position is taken away."""
        return self.judged.timing.estimate * math.sqrt(self.bars_a_year)

    @property
    def in_points(self) -> bool:
        """Whether gains are added up, since the prices go negative, rather than compounded."""
        return self._account.market.in_points

    @property
    def explanation(self) -> str:
        """The verdict in plain words."""
        if not self._account.units.any():
            return f"{self.verdict.capitalize()}. {self.judged.reason}"
        low, high = self.sharpe_interval
        interval = f" ({low:.2f} to {high:.2f})" if math.isfinite(low) else ""
        return f"{self.verdict.capitalize()}. {self.judged.reason} Sharpe ratio {self.sharpe:.2f}{interval}."

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        return cautions(self._account.market, self.terms, self.judged, self.accounts["one_bar_later"], self.bars_a_year)

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Return, volatility, Sharpe ratio, drawdown, turnover and break-even cost: a column for each account."""
        return pd.DataFrame({name: performance(account, self.bars_a_year) for name, account in self.accounts.items()})

    def readable_figures(self) -> pd.DataFrame:
        """`figures` as rounded text, with a label for each row."""
        amount = "{:,.5g}" if self.in_points else "{:,.1%}"
        rows = {
            "total_return": ("total, in points" if self.in_points else "total return", amount),
            "annual_return": ("return a year", amount),
            "annual_volatility": ("volatility a year", amount),
            "sharpe": ("Sharpe ratio", "{:.2f}"),
            "max_drawdown": ("largest drawdown", amount),
            "turnover": ("turnover a year", "{:,.1f}"),
            "break_even_bps": ("break-even cost, bps", "{:,.1f}"),
            "exposure": ("in the market", "{:.0%}"),
        }
        texts = {
            name.replace("_", " "): [form.format(column[key]).replace("nan", "") for key, (_, form) in rows.items()]
            for name, column in self.figures.items()
        }
        return pd.DataFrame({"": [label for label, _ in rows.values()], **texts})

    @property
    def equity(self) -> pd.DataFrame:
        """Each account at each close, indexed by time."""
        curves = {name: account.equity for name, account in self.accounts.items()}
        return pd.DataFrame(curves, exports.time_index(self._account.market))

    @property
    def returns(self) -> pd.Series:
        """The strategy's return on each bar after costs, indexed by time, as quantstats takes it."""
        return pd.Series(self._account.returns, exports.time_index(self._account.market), name="strategy")

    @property
    def table(self) -> pd.DataFrame:
        """`time`, each account's return on that bar, and the strategy's `equity`."""
        columns = {name: account.returns for name, account in self.accounts.items()} | {"equity": self._account.equity}
        return pd.DataFrame(columns, exports.time_index(self._account.market)).reset_index()

    @property
    def positions(self) -> pd.DataFrame:
        """`symbol, time, side, units, weight, fill, close`: what is held from each bar's fill on."""
        return exports.position_table(self._account)

    @property
    def trades(self) -> pd.DataFrame:
        """One row for each stretch on one side, from entry to exit."""
        return exports.trade_table(self._account, self.terms)

    def to_vectorbt(self) -> dict[str, Any]:
        """The arguments with which `vectorbt.Portfolio.from_orders` makes the same trades. It charges no borrowing."""
        if self.in_points:
            raise InputError("vectorbt refuses prices of zero or less. Use the positions and trades tables.")
        return exports.vectorbt_orders(self._account, self.terms)

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        market = self._account.market
        figures = {name: {key: _finite(v) for key, v in column.items()} for name, column in self.figures.items()}
        sides = np.sign(self._account.units)
        return {
            "signal": self.signal,
            "verdict": self.verdict,
            "reason": self.judged.reason,
            **figures.pop("strategy"),
            "sharpe_interval": [_finite(bound) for bound in self.sharpe_interval],
            "timing_sharpe": self.timing_sharpe,
            "deflated_sharpe": self.deflated_sharpe,
            "trials": self.trials,
            "trades": int(((sides != market.previous(sides)) & (sides != 0)).sum()),
            "cost_bps": round(1e4 * self.terms.rate, 9),
            "borrow_bps": 0.0 if self.in_points else round(1e4 * self.terms.borrowing, 9),
            "in_points": self.in_points,
            "symbols": len(market.first_rows),
            "start": market.panel.clock.text(int(market.times[0])),
            "end": market.panel.clock.text(int(market.times[-1])),
            "bars": len(market.times),
            "bars_a_year": self.bars_a_year,
            "filled_at_open": float(market.at_open.mean()),
            **figures,
            "variants": self.variants.to_dict("records"),
            "cautions": list(self.cautions),
        }

    @property
    def _account(self) -> Account:
        return self.accounts["strategy"]


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
