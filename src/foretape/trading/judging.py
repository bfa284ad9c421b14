"""The verdict on a signal, and the reasons to doubt it."""

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.data.clock import HOUR
from foretape.stats.bootstrap import Outcome
from foretape.trading.account import Account, Terms
from foretape.trading.market import Market
from foretape.trading.statistics import REACH, SURE, Sharpe, sharpe_ratio, sharpe_with_error, timing_returns

FEWEST_BARS = 60
SUSPICIOUS_SHARPE = 3
FEWEST_SURVIVORS = 5


@final
@dataclass(frozen=True)
class Judgement:
    """An edge makes money after costs, owes that to its timing, and is more than the luck of the variants tried."""

    verdict: Outcome
    reason: str
    net: Sharpe
    timing: Sharpe

    @staticmethod
    def of(account: Account, terms: Terms, trials: int) -> Judgement:
        net = sharpe_with_error(account.returns)
        timing = min(map(sharpe_with_error, timing_returns(account, terms)), key=lambda s: s.estimate / s.error)
        return Judgement(*_decide(account, net, timing, trials), net, timing)


def _decide(account: Account, net: Sharpe, timing: Sharpe, trials: int) -> tuple[Outcome, str]:
    if account.ruined:
        return "worse", "It loses all its capital."
    if not account.units.any():
        return "no edge", "It never takes a position."
    if len(account.returns) < FEWEST_BARS:
        return "no edge", f"{len(account.returns)} bars are too few to tell; a verdict needs {FEWEST_BARS}."
    if net.estimate < -REACH * net.error:
        is_costs = sharpe_ratio(account.returns + account.costs / account.capital) >= -REACH * net.error
        return "worse", "It loses more than chance explains" + (", because of its costs." if is_costs else ".")
    if net.deflated(1) <= SURE:
        return "no edge", "After costs, its Sharpe ratio cannot be told from zero."
    if timing.deflated(1) <= SURE:
        return "no edge", "It makes money, but holding its usual position throughout explains that; timing does not."
    if min(net.deflated(trials), timing.deflated(trials)) <= SURE:
        return "no edge", f"Alone it would pass, but the luckiest of {trials:,} worthless variants could do as well."
    tried = f", even as the best of {trials:,} variants" if trials > 1 else ""
    return "edge", f"Its timing makes money after costs, beyond what chance explains{tried}."


def market_cautions(market: Market) -> list[str]:
    """What may flatter any signal on these bars, and cannot be settled from them."""
    found = []
    symbols, last = len(market.first_rows), market.panel.last_rows()
    if symbols >= FEWEST_SURVIVORS and (market.date[last] == len(market.times) - 1).all():
        found.append(
            f"All {symbols} symbols last to the end. If they were picked for that (survivorship bias), buying, and "
            "above all buying after falls, looks better than it was."
        )
    if share := _copied_opens(market):
        found.append(
            f"{share:.0%} of the opens after a pause equal the close before it. If they are copies, nobody could "
            "trade at them; use --fill close."
        )
    return found


def cautions(market: Market, terms: Terms, judged: Judgement, late: Account, bars_a_year: float) -> tuple[str, ...]:
    found = market_cautions(market)
    if market.in_points and terms.rate and not terms.points:
        found.append("Costs are a share of the series' own size, which is too little for a spread; use --cost-points.")
    if judged.verdict == "edge" and late.returns.mean() < 0.25 * judged.net.estimate * late.returns.std():
        found.append("Most of the edge is gone one bar later, so it rests on getting the very next price.")
    if judged.verdict == "edge" and judged.net.estimate * math.sqrt(min(bars_a_year, 365)) > SUSPICIOUS_SHARPE:
        found.append(
            "A Sharpe ratio this high is usually a leak. Check that every column was known at its bar's close."
        )
    return tuple(found)


def _copied_opens(market: Market) -> float:
    """The share of opens after a weekend or a night that repeat the close before, if it is too many for chance."""
    gaps = market.panel.time - market.previous(market.panel.time)
    gaps[market.first_rows] = 0
    paused = market.at_open & (gaps > max(1.5 * np.median(gaps), HOUR))
    same = np.isclose(market.fill[paused], market.previous(market.close)[paused], rtol=1e-9, atol=0)
    return float(same.mean()) if len(same) >= 10 and same.mean() > 0.25 else 0.0
