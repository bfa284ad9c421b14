"""`trade`: would this signal have made money, and can that be told from luck?"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, require_between
from foretape.core.files import PathLike
from foretape.core.threads import thread_map
from foretape.data.clock import EARLIEST
from foretape.data.panel import Panel
from foretape.io.reading import as_panel
from foretape.trading.account import Account, Terms
from foretape.trading.adjusting import with_adjusted_close
from foretape.trading.columns import Walking
from foretape.trading.doubts import refusal, settle_jumps, without_jumps
from foretape.trading.judging import Judgement
from foretape.trading.market import Market, require_fill
from foretape.trading.prints import without_bad_prints
from foretape.trading.result import TradingTest
from foretape.trading.signals import STRENGTH, Signals, requests_in
from foretape.trading.sizing import (
    VOLATILITY_WARM_UP,
    budgets,
    equal_budgets,
    in_proportion,
    market_neutral,
    require_rankable,
    trailing_volatility,
)
from foretape.trading.statistics import SURE, Sharpe, sharpe_ratio

MOST_VARIANTS = 10_000
SIZES = ("sign", "signal", "rank")
SAME_SIZE = 0.05  # positions that differ by less than this share are the same for the result
BORROW_BPS = 50  # a year, for shares that are easy to borrow
POINTS_RISK = 0.1  # points of different series cannot be added, so a panel of them is sized to this yearly volatility


def trade(
    bars: Any,
    signal: Any,
    *,
    size: str = "sign",
    cost_bps: float = 5,
    cost_points: float = 0,
    borrow_bps: float | None = None,
    fill: str = "open",
    risk: float | None = None,
    volatility: Any = None,
    drift: float = 0.2,
    trials: int | None = None,
    start: Any = None,
    bars_a_year: float | None = None,
    jumps: str | Sequence[str] | None = None,
    models: Any = None,
    refit: int | None = None,
    events: Any = None,
    settings: Mapping[str, Any] | None = None,
    warm: bool = True,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> TradingTest:
    """Hold a long position while `signal` is above zero and a short one while it is below, and judge the result.

    `signal` is a formula, a model, a model's name or file, or a list of variants, of which the best is reported.
    `trials` counts all the variants ever tried, if there were more. Orders fill at the next bar's open, or its close.
    Short positions pay `borrow_bps` a year: by default 50, or nothing in a test without other costs.

    `risk` sizes positions for that yearly volatility, by a trailing estimate or by `volatility`, a formula or a
    forecaster. A position is traded back to its size once it is off by the share `drift`.

    A quiet jump by a split's ratio, which the bars do not explain, is refused if the result depends on it. `jumps` says
    what such jumps are: "real", "split", or a list that also names single ones, as in ["split", "ABC@2020-03-02=real"].

    Formulas may read the outputs of `models`, which are walked forward as by `walk_forward`. A model that is only
    named, as in `trend.p_up`, has its defaults and those of the `settings` that apply to it.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        signal: What says when to be long and when short. It may also be a Series with the index of `bars`.
        size: A position follows the signal's `sign`, its size (`signal`), or its `rank` in a market-neutral book.
        cost_bps: The cost of trading, in hundredths of a percent of the value traded.
        cost_points: A further cost for each unit traded, in the price's own units.
        borrow_bps: The yearly cost of a short position.
        fill: Whether orders fill at the next bar's `open` or its `close`.
        risk: The yearly volatility to size positions for, such as 0.1.
        volatility: The estimate to size them by.
        drift: How far a position may drift from its size before it is traded back.
        trials: How many variants were ever tried.
        start: The first date to test on.
        bars_a_year: For yearly figures. By default it is measured from the times.
        jumps: What jumps that look like splits are.
        models: Models whose outputs the formulas read.
        refit: Fit again every so many bars. By default there is one fit.
        events: A table from `read_events`, or a file of events.
        settings: Settings for the models that are only named.
        warm: Whether a forecaster's refit goes on from an earlier fit.
        executor: Where the folds run. Default: this machine's cores.
        resume: A folder that keeps the fits, where a later run finds them.

    Example:
        >>> ft.trade(bars, "close - sma(close, 50)", cost_bps=2).verdict
        'no edge'
    """
    bars, requests = requests_in(bars, signal)
    terms = _terms(cost_bps, cost_points, borrow_bps, drift)
    _check(len(requests), size, fill, risk, trials, bars_a_year)
    panel, in_points = without_bad_prints(as_panel(bars))
    panel, doubts = settle_jumps(with_adjusted_close(panel), jumps)
    first = EARLIEST if start is None else panel.clock.instant(start, "--start")
    if volatility is not None and risk is None and np.count_nonzero(panel.lengths) == 1:
        raise InputError("--volatility sizes nothing for one symbol without --risk. Add --risk 0.1, or leave it out.")

    walking = Walking(start, refit, events, warm, executor, resume)

    def orders_on(panel: Panel) -> Orders:
        whole = Market.of(panel, in_points=in_points, use_opens=fill == "open")
        wanted = Signals(panel, models, settings or {})
        if size == "rank":
            require_rankable(whole, "Add symbols, or use --size sign.")
        output = "signal" if size == "sign" else STRENGTH
        formulas = list(dict.fromkeys(wanted.formula(request, output) for request in requests))
        sizer = None if volatility is None else wanted.formula(volatility, "volatility" + "_points" * in_points)
        year = bars_a_year or whole.bars_a_year
        return _orders(wanted, wanted.bars(walking), whole, formulas, Sizing(size, sizer, risk, year), first)

    orders = orders_on(panel)
    market, formulas, stances, budget, plain, year = orders
    if doubts:
        # Buy-and-hold meets every jump in the test. An earlier one can still reach the signal, or the sizes.
        is_met = any(panel.time[jump.before] >= market.times[0] for jump in doubts)
        if is_met or not orders.agrees_with(orders_on(without_jumps(panel, doubts))):
            raise refusal(panel, doubts)
    tried = max(trials or 1, len(formulas))

    @lru_cache(maxsize=1)
    def account(variant: int) -> Account:
        return Account.run(market, stances[variant], budget, terms)

    ratios = np.array(thread_map(lambda variant: sharpe_ratio(account(variant).returns), range(len(formulas))))
    ranked = np.argsort(-ratios, kind="stable").tolist()
    best, strategy = ranked[0], account(ranked[0])
    judged = Judgement.of(strategy, terms, tried)
    for variant in ranked[1:]:  # the highest ratio may be mere exposure, and a lower one a true edge
        if judged.verdict == "edge" or Sharpe(ratios[variant], len(market.times) ** -0.5).deflated(tried) <= SURE:
            break
        if (other := Judgement.of(rival := account(variant), terms, tried)).verdict == "edge":
            best, strategy, judged = variant, rival, other
    accounts = {
        "strategy": strategy,
        "buy_and_hold": Account.run(market, np.ones_like(stances[best]), plain, terms),
        "one_bar_later": Account.run(market, market.previous(stances[best]), budget, terms),
    }
    variants = pd.DataFrame({"signal": [formulas[v] for v in ranked], "sharpe": ratios[ranked] * math.sqrt(year)})
    return TradingTest(formulas[best], accounts, judged, terms, variants, tried, year)


class Sizing(NamedTuple):
    by: str  # one of SIZES
    volatility: str | None  # a formula
    risk: float | None
    bars_a_year: float


class Orders(NamedTuple):
    """The bars that are tested, and what is decided at the close of each."""

    market: Market
    formulas: list[str]
    stances: list[Array]  # of each variant, as multiples of the budget
    budget: Array
    plain_budget: Array  # without a target for the risk, as buy-and-hold has it
    bars_a_year: float

    def agrees_with(self, other: Orders) -> bool:
        stances = zip(self.stances, other.stances, strict=True)
        if not all(np.allclose(mine, theirs, rtol=0, atol=SAME_SIZE) for mine, theirs in stances):
            return False
        sizes = ((self.budget, other.budget), (self.plain_budget, other.plain_budget))
        return all(np.allclose(mine, theirs, rtol=SAME_SIZE, atol=0) for mine, theirs in sizes)


def _orders(wanted: Signals, panel: Panel, whole: Market, formulas: list[str], sizing: Sizing, first: int) -> Orders:
    """Variants are compared on the same bars, so all wait for the slowest to warm up."""
    (by, sizer, risk, year), many = sizing, len(whole.first_rows) > 1
    plain = budget = np.ones(len(whole.rows))
    if many or risk is not None:
        spread = trailing_volatility(whole) if sizer is None else wanted.values(sizer, panel)[whole.rows]
        if many:
            plain = budgets(whole, spread, POINTS_RISK if whole.in_points else None, year)
        budget = plain if risk is None else budgets(whole, spread, risk, year)
        if by == "rank" and risk is None and sizer is None:
            budget = equal_budgets(whole)

    stances, begins = [], [first]
    for formula in formulas:
        values = wanted.values(formula, panel)[whole.rows]
        if by == "rank" and wanted.apart:
            note(f"The symbols are ranked by their values of the bar before, since {wanted.apart}.")
            values = whole.previous(values, np.nan)
        begins.append(_first_known(values, whole, f"The signal {formula}"))
        stances.append(_stance(by, values, whole, budget))
    if many or risk is not None:
        what = f"The volatility (a trailing one needs {VOLATILITY_WARM_UP + 1} bars that move)"
        begins.append(_first_known(np.where(spread > 0, spread, np.nan), whole, what))

    begin = max(begins)
    if len(whole.times) < 2 or begin > whole.times[-2]:
        since, ends = (panel.clock.text(int(time)) for time in (begin, whole.times[-1]))
        raise InputError(f"The test would start at {since}, and the bars end at {ends}. Start earlier, or add bars.")
    market, kept = whole.since(begin)
    return Orders(market, formulas, [stance[kept] for stance in stances], budget[kept], plain[kept], year)


def _stance(by: str, signal: Array, market: Market, budget: Array) -> Array:
    if by == "sign":
        return np.asarray((signal > 0).astype(np.int8) - (signal < 0))
    return in_proportion(market, signal) if by == "signal" else market_neutral(market, signal, budget)


def _terms(cost_bps: float, cost_points: float, borrow_bps: float | None, drift: float) -> Terms:
    require_between("--cost-bps", cost_bps, 0, 1000)
    require_between("--cost-points", cost_points, 0, 10**15)
    require_between("--drift", drift, 0, math.inf)
    if borrow_bps is None:
        borrow_bps = BORROW_BPS if cost_bps or cost_points else 0
    require_between("--borrow-bps", borrow_bps, 0, 100_000)
    return Terms(cost_bps / 1e4, cost_points, borrow_bps / 1e4, drift)


def _check(
    variants: int, size: str, fill: str, risk: float | None, trials: int | None, bars_a_year: float | None
) -> None:
    require_between("The number of signals", variants, 1, MOST_VARIANTS)
    require_fill(fill)
    if size not in SIZES:
        raise InputError(f"--size is {size!r}; give sign, signal or rank.")
    if risk is not None and not 0 < risk <= 2:
        raise InputError(f"--risk is {risk}; give a yearly volatility above 0 and up to 2, such as 0.1 for 10%.")
    if trials is not None:
        require_between("--trials", trials, 1, 10**12)
    if bars_a_year is not None:
        require_between("--bars-a-year", bars_a_year, 1, 10**10)


def _first_known(values: Array, market: Market, what: str) -> int:
    known = ~np.isnan(values)
    if not known.any():
        raise InputError(f"{what} has no value on any bar. Supply more history, or shorten its windows.")
    return int(market.panel.time[known].min())
