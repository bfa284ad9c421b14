"""Training a net such as the one that ships, on any daily bars."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from foretape.core.arrays import offsets_of
from foretape.core.errors import InputError, note, require_between
from foretape.core.files import PathLike
from foretape.core.modelfile import load
from foretape.data.calendar.calendar import Calendar
from foretape.data.calendar.markets import learn_calendar
from foretape.data.clock import DAY
from foretape.data.events import Timeline
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.forecast.pretrained.episodes import EpisodeSampler, MarketBars
from foretape.forecast.pretrained.history import SERIES
from foretape.forecast.pretrained.inputs import is_daily, offered_layout
from foretape.forecast.pretrained.loss import (
    CHUNK,
    HORIZON,
    LEVELS,
    SHAPE,
    Batch,
    PinballLoss,
    draw_batch,
    error_shape,
)
from foretape.forecast.pretrained.net import PretrainedNet, shapes_of
from foretape.inputs.events import event_rows
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.nets.settings import Training, TrainingState
from foretape.nets.training import train
from foretape.nets.wavenet import first_layers

STEPS, LEARNING_RATE, WEIGHT_DECAY = 3000, 0.003, 0.1
CHECKS = 20
CHANNELS, HEAD, DILATIONS = 48, 96, (1, 2, 4, 8, 16, 32)
LANES = 8
STEPS_A_POOL, USES_OF_A_ROW = 200, 3  # working out the inputs takes longer than a GPU's steps on them
HELD_OUT_SYMBOLS, HOLDOUT_BATCHES = 20, 8  # one in so many symbols is left out
FEWEST_BARS = 2000
TRAINING_SEED, HOLDOUT_SEED, BATCH_SEED = range(3)


def pretrain(
    bars: Any,
    *,
    events: Any = None,
    until: Any = None,
    channels: int = CHANNELS,
    training: Training | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
) -> PretrainedNet:
    """Train a WaveNet for `Pretrained` on many symbols' daily bars. It runs on a GPU if JAX finds one.

    Parameters:
        bars: Anything that `read` takes, such as a folder. The symbols may be of several exchanges.
        events: The dates of each symbol's reports, or of any one kind of event that is known ahead.
        until: Use only the bars before this date. It becomes the net's cut-off; without it, the day after the last bar.
        channels: The width of the net.
        training: The steps, learning rate and weight decay. By default, those of the net that ships.
        seed: For the first weights, and for the bars that are drawn.
        checkpoint: A file that keeps the progress. If it is there, the same call goes on from it, to the same result.

    Example:
        >>> net = ft.pretrain(ft.simulate_market(500, 5), channels=4, training=ft.Training(steps=2, checks=1))
        >>> net.cutoff
        '2011-12-03'
    """
    require_between("channels", channels, 2, 512)
    require_between("seed", seed, 0, 2**63)
    training = (training or Training(checks=CHECKS, patience=CHECKS)).or_else(
        steps=STEPS, learning_rate=LEARNING_RATE, weight_decay=WEIGHT_DECAY
    )
    panel = as_panel(bars)
    stop = None if until is None else panel.clock.instant(until, "until")
    panel = panel if stop is None else panel.between(stop=stop)
    if len(panel) < FEWEST_BARS:
        raise InputError(f"Pretraining needs {FEWEST_BARS:,} bars, and works best on millions; got {len(panel):,}.")
    calendar = learn_calendar(panel)
    if not is_daily(calendar):
        raise InputError("Pretraining needs daily bars, five or more a week. For shorter ones, add --resample 1d.")
    last_day = calendar.wall(np.array([panel.time.max() if stop is None else stop - 1]))[0] // DAY
    trained, left_out = _markets(panel, calendar, place_events(events, calendar))

    layout, rng = offered_layout(), np.random.default_rng(seed)
    layers = first_layers(shapes_of(layout, channels, len(DILATIONS), HEAD), rng)
    layers[SHAPE] = np.zeros((len(SERIES), len(LEVELS)), np.float32)
    purpose = _fingerprint(trained, (channels, training, seed))
    resumed = _resumed(checkpoint, purpose)
    steps = training.steps or STEPS
    batches = _batches(
        EpisodeSampler(trained, simulated=True), range(resumed.step if resumed else 0, steps), steps, seed
    )
    layers, curve = train(
        layers,
        PinballLoss(DILATIONS),
        lambda: next(batches),
        _holdout(left_out, min(HOLDOUT_BATCHES, steps)),
        training,
        default_steps=STEPS,
        label="Pretraining",
        resumed=resumed,
        keep=None if checkpoint is None else lambda state: replace(state, purpose=purpose).save(checkpoint),
    )
    shape = np.sort(error_shape(layers.pop(SHAPE), np))
    return PretrainedNet(
        cutoff=str(np.datetime64(int(last_day) + 1, "D")),
        layout=layout,
        dilations=DILATIONS,
        horizon=HORIZON,
        layers={name: layer.astype(np.float16) for name, layer in layers.items()},  # every saved model holds a copy
        levels=LEVELS,
        shape=shape,
        curve=curve,
        symbols=int(np.count_nonzero(panel.lengths)),
        bars=len(panel),
    )


def _markets(panel: Panel, calendar: Calendar, events: Timeline) -> tuple[list[MarketBars], list[MarketBars]]:
    """The symbols to train on, and those that are left out, each by market."""
    if len(kinds := sorted(set(events.kinds))) > 1:
        raise InputError(f"Pretraining takes one kind of event, and these have {len(kinds)}: {', '.join(kinds[:5])}.")
    columns = {name: values for name, values in panel.columns.items() if name in BAR_COLUMNS}
    panel = replace(panel, columns=columns or {"close": panel.column("close")})
    has_event = np.zeros(len(panel), bool)
    for kind in kinds:
        has_event[event_rows(events, kind, panel)] = True
    order = [symbol for symbol in panel.content_order() if panel.lengths[symbol]]
    is_left_out = np.arange(len(order)) % HELD_OUT_SYMBOLS == HELD_OUT_SYMBOLS - 1
    market_of = calendar.market_of(panel.symbols)[order]
    sides: tuple[list[MarketBars], list[MarketBars]] = [], []
    for side, markets in enumerate(sides):
        for number, market in enumerate(calendar.markets):
            if symbols := np.array(order)[(market_of == number) & (is_left_out == side)].tolist():
                flags = np.concatenate([has_event[slice(*panel.offsets[at : at + 2])] for at in symbols])
                markets.append(MarketBars(replace(market, others=()), _only(panel, symbols), flags))
    return sides


def _only(panel: Panel, symbols: list[int]) -> Panel:
    rows = np.concatenate([np.arange(*panel.offsets[symbol : symbol + 2]) for symbol in symbols])
    names, columns = tuple(panel.symbols[symbol] for symbol in symbols), panel.columns
    offsets = offsets_of(panel.lengths[symbols])
    return Panel(names, offsets, panel.time[rows], panel.clock, {name: columns[name][rows] for name in columns})


def _batches(episodes: EpisodeSampler, steps: range, total: int, seed: int) -> Iterator[Batch]:
    """Each step's batch depends on its number alone. The next pool is made while one is in use."""
    rows = max(min(STEPS_A_POOL, total) * LANES * CHUNK // USES_OF_A_ROW, CHUNK)
    with ThreadPoolExecutor(1) as background:
        first = steps.start // STEPS_A_POOL
        coming = background.submit(episodes.pool, rows, [seed, TRAINING_SEED, first])
        for number in count(first):
            pool, stop = coming.result(), (number + 1) * STEPS_A_POOL
            if stop < total:
                coming = background.submit(episodes.pool, rows, [seed, TRAINING_SEED, number + 1])
            for step in range(max(steps.start, stop - STEPS_A_POOL), stop):
                yield draw_batch(pool, LANES, np.random.default_rng([seed, BATCH_SEED, step]))


def _holdout(markets: list[MarketBars], batches: int) -> list[Batch]:
    if not markets:
        return []
    pool = EpisodeSampler(markets, simulated=False).pool(batches * LANES * CHUNK, [HOLDOUT_SEED])
    return [draw_batch(pool, LANES, np.random.default_rng(number)) for number in range(batches)]


def _fingerprint(markets: list[MarketBars], settings: tuple[Any, ...]) -> str:
    digest = hashlib.sha256(repr((settings, offered_layout())).encode())
    for _, panel, has_event in markets:
        for array in (panel.time, has_event, *panel.columns.values()):
            digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()


def _resumed(checkpoint: PathLike | None, purpose: str) -> TrainingState | None:
    if checkpoint is None or not Path(checkpoint).exists():
        return None
    state = load(checkpoint)
    if not isinstance(state, TrainingState) or state.purpose != purpose:
        raise InputError(f"{checkpoint} is of a run with other bars or settings. Give the same, or delete it.")
    note(f"Going on from step {state.step:,}, which {checkpoint} holds.")
    return state
