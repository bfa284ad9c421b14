"""From bars to what every predictor reads: scaled history, and what is known about each bar ahead."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar import Calendar
from foretape.data.panel import Panel
from foretape.data.timeline import Timeline
from foretape.features.calendar_inputs import CalendarInputs
from foretape.features.trailing import same_time_means
from foretape.forecast.channels import Channel, series_of
from foretape.forecast.scaling import INPUT_NAMES, Scaler, squashed

CONTEXT = {"price": (), "volume": ("volume",), "range": ("high", "low")}
SHARED_INPUTS = {"price": ("surprise size", "volatility 5", "volatility 20", "volatility 250")} | dict.fromkeys(
    ("volume", "range"), ("mean 1", "mean 3", "mean 8", "mean 66", "mean 250")
)
FEWEST_SYMBOLS_POOLED = 5


def channel_name(target: str) -> str:
    return "price" if target == "return" else target


@final
@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything about the inputs that is settled by the training bars. The first `outputs` channels are forecast."""

    calendar: Calendar
    channels: tuple[Channel, ...]
    outputs: int
    horizon: int
    pools_symbols: bool

    @staticmethod
    def learn(panel: Panel, calendar: Calendar, targets: tuple[str, ...], horizon: int) -> "Recipe":
        wanted = list(dict.fromkeys(map(channel_name, targets)))
        context = [name for name in CONTEXT if name not in wanted and _varies(name, panel)]
        channels = tuple(Channel.learn(name, panel, horizon) for name in wanted + context)
        pooled = calendar.clock.kind != "count" and np.count_nonzero(panel.lengths) >= FEWEST_SYMBOLS_POOLED
        return Recipe(calendar, channels, len(wanted), horizon, bool(pooled))

    @property
    def forecast_channels(self) -> tuple[Channel, ...]:
        return self.channels[: self.outputs]

    @cached_property
    def calendar_inputs(self) -> CalendarInputs:
        return CalendarInputs(self.calendar)

    @cached_property
    def past_names(self) -> tuple[str, ...]:
        scaled = [f"{channel.name}: {name}" for channel in self.channels for name in INPUT_NAMES]
        return (*scaled, *(f"calendar: {name}" for name in self.calendar_inputs.names))

    @cached_property
    def shared_names(self) -> tuple[str, ...]:
        """The past inputs whose means over the panel are inputs too. None of them tells a direction."""
        names = (f"{channel.name}: {name}" for channel in self.channels for name in SHARED_INPUTS.get(channel.name, ()))
        return tuple(names) if self.pools_symbols else ()

    @cached_property
    def ahead_names(self) -> tuple[str, ...]:
        return tuple(f"calendar: {name}" for name in self.calendar_inputs.names)


@final
@dataclass(frozen=True, eq=False)
class Inputs:
    """A block of bars, ready for predictors. An origin is a row that is forecast from."""

    panel: Panel
    value: Array  # (row, output), transformed
    past: Array  # (row, input)
    origins: Array  # rows
    shared: Array  # (origin, input)
    times: Array  # the distinct times of the bars ahead
    calendar: Array  # (time, input)
    time_index: Array  # (origin, step), into the two above
    ahead: Array  # (origin, step, input): what is known ahead besides the calendar
    last: Array  # (origin, output)
    anchor: Array  # (origin, step, output), less `last`
    scale: Array  # (origin, step, output); NaN during warm-up
    long_scale: Array  # (origin, output): the long-run scale over the present one

    def at(self, origins: Array) -> "Inputs":
        """The same bars, with only some of the origins."""
        names = ("origins", "shared", "time_index", "ahead", "last", "anchor", "scale", "long_scale")
        return replace(self, **{name: getattr(self, name)[origins] for name in names})

    def ahead_of(self, origins: Array, steps: Array) -> Array:
        """All that is known about the bars `steps` + 1 after the origins; the two broadcast together."""
        return np.concatenate([self.calendar[self.time_index[origins, steps]], self.ahead[origins, steps]], -1)


@final
class InputRun:
    def __init__(self, recipe: Recipe, symbols: tuple[str, ...], events: Timeline) -> None:
        self._recipe = recipe
        self._scaler = Scaler(recipe.channels, len(symbols))
        self._shared = [recipe.past_names.index(name) for name in recipe.shared_names]
        self._growth = np.stack([channel.growth for channel in recipe.forecast_channels], 1)
        self.events = events

    def feed(self, panel: Panel, origins: Array) -> Inputs:
        recipe, outputs = self._recipe, slice(self._recipe.outputs)
        scaled = self._scaler.feed(panel)
        now, now_index = np.unique(panel.time, return_inverse=True)
        asked, asked_index = np.unique(now_index[origins], return_inverse=True)
        next_times = recipe.calendar.ahead(now[asked], recipe.horizon)
        times, index = np.unique(np.concatenate([now, next_times.ravel()]), return_inverse=True)
        calendar = recipe.calendar_inputs.at(times)
        time_index = index[len(now) :].reshape(next_times.shape).astype(np.int32)[asked_index]
        own = scaled.inputs.reshape(len(panel), len(recipe.channels) * len(INPUT_NAMES))
        past = np.concatenate([squashed(own), calendar[index[: len(now)][now_index]]], 1)
        shared = squashed(same_time_means(own[:, self._shared].clip(-6, 6), panel.time)[origins])
        last, size = scaled.last[origins, outputs], scaled.size[origins, outputs]
        anchor = np.repeat((scaled.level[origins, outputs] - last)[:, None], recipe.horizon, 1)
        ahead = np.empty((len(origins), recipe.horizon, 0), np.float32)
        return Inputs(
            panel,
            scaled.value[:, outputs],
            past,
            origins,
            shared,
            times,
            calendar,
            time_index,
            ahead,
            last,
            anchor,
            size[:, None] * self._growth,
            scaled.long_size[origins, outputs] / size,
        )


def _varies(name: str, panel: Panel) -> bool:
    """Whether the bars have this series, and it says anything: a currency file's volume is often all zero."""
    columns = panel.columns.keys()
    if not (set(CONTEXT[name]) <= columns and (name != "price" or {"close", "adj_close"} & columns)):
        return False
    values = series_of(name, panel)
    known = values[np.isfinite(values)]
    return bool(len(known) and known.min() < known.max())
