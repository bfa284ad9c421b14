"""`rank`: which signals sort the winners from the losers?"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from numbers import Integral
from typing import Any

import numpy as np

from foretape.core.errors import InputError, note, require_between, some_of
from foretape.core.executors import run_all
from foretape.core.files import PathLike
from foretape.core.progress import progress
from foretape.data.clock import EARLIEST
from foretape.data.panel import Panel
from foretape.io.readers.categories import category_columns
from foretape.io.readers.options import ReadOptions
from foretape.io.reading import as_panel, load
from foretape.ranking.judging import RankedSignal
from foretape.ranking.measures import measure
from foretape.ranking.result import Ranking
from foretape.ranking.sectors import sectors_of
from foretape.ranking.universe import Universe
from foretape.trading.adjusting import with_adjusted_close
from foretape.trading.columns import Walking
from foretape.trading.doubts import jump_caution, settle_jumps
from foretape.trading.market import Market, require_fill
from foretape.trading.prints import without_bad_prints
from foretape.trading.signals import STRENGTH, Signals, requests_in
from foretape.trading.sizing import FEWEST_RANKED, require_rankable

MOST_HORIZON, MOST_GROUPS = 1000, 100
MOST_ROWS_AT_ONCE = 20_000_000  # over the signals that share this machine's memory


def rank(
    bars: Any,
    signal: Any = (),
    *,
    horizon: int = 5,
    groups: int = 5,
    neutral: Any = None,
    cost_bps: float = 5,
    fill: str = "open",
    trials: int | None = None,
    start: Any = None,
    jumps: str | Sequence[str] | None = None,
    models: Any = None,
    refit: int | None = None,
    events: Any = None,
    settings: Mapping[str, Any] | None = None,
    warm: bool = True,
    executor: Executor | None = None,
    resume: PathLike | None = None,
) -> Ranking:
    """Rank the symbols by each signal on every date, and judge whether the higher ones went on to do better.

    With one symbol, its bars are ranked over time.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        signal: Anything that `trade` takes, or a list of them, such as a `feature_set`.
        horizon: How many bars ahead the returns reach.
        groups: How many equal groups the symbols are sorted into.
        neutral: Rank within sectors: a column, a dict from symbol to sector, or a file of those two columns.
        cost_bps: The cost of trading, in hundredths of a percent of the value traded.
        fill: Whether the returns that could be traded start at the next bar's `open` or its `close`.
        trials: How many signals were ever tried, if there were more.
        start: The first date to rank on. Models are fitted on the bars before it.
        jumps: What jumps that look like splits are, as for `trade`.
        models: Models whose outputs the formulas read.
        refit: Fit again every so many bars. By default there is one fit.
        events: A table from `read_events`, or a file of events.
        settings: Settings for the models that are only named. With no model, its `inputs` are ranked too.
        warm: Whether a forecaster's refit goes on from an earlier fit.
        executor: Where the folds run. Default: this machine's cores.
        resume: A folder that keeps the fits, where a later run finds them.

    Example:
        >>> ft.rank(ft.simulate_market(300, symbols=10), ft.feature_set("default")).verdict
        'no edge'
    """
    _check(horizon, groups, cost_bps, fill, trials)
    bars, requests = requests_in(bars, signal)
    columns = category_columns(neutral)
    panel = load(bars, ReadOptions(categories=columns)).panel if columns and not isinstance(bars, Panel) else bars
    panel, in_points = without_bad_prints(as_panel(panel))
    panel, doubts = settle_jumps(with_adjusted_close(panel), jumps)
    wanted = Signals(panel, models, settings or {}, horizon)
    formulas = [wanted.formula(each, STRENGTH) for each in requests]
    if not (formulas := formulas + wanted.take_spare_inputs()):
        raise InputError("There is nothing to rank. Give a formula or a model as --signal.")
    universe = _universe(panel, in_points, fill == "open" and not _fills_late(wanted), start, neutral, groups)
    readers = wanted.readers(formulas, wanted.bars(Walking(start, refit, events, warm, executor, resume)))
    outcomes, earlier, tried = universe.outcomes(horizon), universe.earlier(horizon), max(trials or 1, len(readers))

    def judged(name: str) -> RankedSignal:
        found = measure(universe, universe.sort(readers[name]()), outcomes, earlier, groups, cost_bps / 1e4)
        return RankedSignal.of(name, found, horizon, tried)

    ranked = []
    with progress("Ranking", len(readers)) as advance:
        for each in run_all(judged, readers, None, threads=max(MOST_ROWS_AT_ONCE // len(panel), 1)):
            ranked.append(each)
            advance(1)
    _require_ranks(ranked, universe, horizon)
    ranked.sort(key=lambda each: each.merit, reverse=True)
    best, cautions = universe.sort(readers[ranked[0].name]()), (jump_caution(panel, doubts),) if doubts else ()
    return Ranking(tuple(ranked), best, universe, horizon, cost_bps, tried, cautions)


def _check(horizon: int, groups: int, cost_bps: float, fill: str, trials: int | None) -> None:
    require_between("--horizon", horizon, 1, MOST_HORIZON)
    require_between("--groups", groups, 2, MOST_GROUPS)
    require_between("--cost-bps", cost_bps, 0, 1000)
    if not all(isinstance(number, Integral) for number in (horizon, groups)):
        raise InputError(f"--horizon is {horizon} and --groups is {groups}; give whole numbers.")
    require_fill(fill)
    if trials is not None:
        require_between("--trials", trials, 1, 10**12)


def _fills_late(wanted: Signals) -> bool:
    """A ranking needs every symbol's close, and an early market's next open may come before a late one's close."""
    if wanted.apart:
        note(f"Returns that could be traded start at the next close, since {wanted.apart}.")
    return bool(wanted.apart)


def _universe(panel: Panel, in_points: bool, use_opens: bool, start: Any, neutral: Any, groups: int) -> Universe:
    market = Market.of(panel, in_points=in_points, use_opens=use_opens)
    first = EARLIEST if start is None else panel.clock.instant(start, "--start")
    if first > (end := int(market.panel.time.max())):
        raise InputError(f"--start is {start}, but the bars end at {panel.clock.text(end)}. Start earlier.")
    market, _ = market.since(first)
    if (symbols := len(market.first_rows)) > 1:
        require_rankable(market, "Add symbols, or give one alone to rank its bars over time.")
        if groups > symbols:
            raise InputError(f"--groups is {groups}, but there are {symbols} symbols. Give fewer groups.")
    elif neutral is not None:
        raise InputError("--neutral ranks symbols within groups, and there is one symbol. Leave it out.")
    universe = Universe.of(market, None if neutral is None else sectors_of(neutral, panel))
    if neutral is not None and 2 * (len(universe.starts) - 1) > len(universe.rows):
        raise InputError("--neutral leaves most symbols alone in their groups. Give something that several share.")
    return universe


def _require_ranks(ranked: list[RankedSignal], universe: Universe, horizon: int) -> None:
    if not (unranked := [each.name for each in ranked if not np.isfinite(each.measures.ic).any()]):
        return
    market = universe.market
    if (dates := len(market.times)) <= horizon + 1:
        raise InputError(f"The dates to rank on are too few for a horizon of {horizon}: {dates}. Supply more.")
    if (market.close == market.close[market.panel.offsets[market.panel.symbol_index]]).all():
        raise InputError("The prices never move, so there are no returns to rank.")
    needs = "to change" if universe.is_one_symbol else f"to differ among {FEWEST_RANKED} or more symbols on a date"
    message = f"Nothing can be ranked by {some_of(unranked)}: it is constant or unknown, and a signal needs {needs}."
    if len(unranked) == len(ranked):
        raise InputError(message)
    note(message)
