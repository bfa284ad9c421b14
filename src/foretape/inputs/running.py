"""From bars to what every predictor reads: scaled history, and what is known about each bar ahead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.events import EVENT_FLAGS, EventRun
from foretape.inputs.known import KnownRun
from foretape.inputs.scaling import Scaled, Scaler, squashed
from foretape.inputs.schema import ECHO_SPANS, InputSchema
from foretape.inputs.transform import formula_run, is_formula
from foretape.stats.event_effects import Echoes
from foretape.stats.trailing import ExponentialMeans, same_time_means

EVENT_ECHO_RATE = 0.12
SYMBOLS_OF_DOUBT = 2  # the mean of a few symbols is mostly their own noise, so it is drawn towards zero


@final
@dataclass(frozen=True, eq=False)
class Inputs:
    """A block of bars, ready for predictors. An origin is a row that is forecast from."""

    panel: Panel
    value: Array  # (row, output), transformed
    shock: Array  # (row, output): the surprise over its long-run size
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

    def at(self, origins: Array) -> Inputs:
        """The same bars, with only some of the origins."""
        names = ("origins", "shared", "time_index", "ahead", "last", "anchor", "scale", "long_scale")
        return replace(self, **{name: getattr(self, name)[origins] for name in names})

    def ahead_of(self, origins: Array, steps: Array) -> Array:
        """All that is known about the bars `steps` + 1 after the origins; the two broadcast together."""
        cells = origins * self.time_index.shape[1] + steps
        rest = self.ahead.reshape(self.time_index.size, self.ahead.shape[2]).take(cells, 0)
        return np.concatenate([self.calendar.take(self.time_index.take(cells), 0), rest], -1)


@final
class InputRun:
    """Builds the inputs in the order of the schema's names. Planned columns are read from all the rows of `like`."""

    def __init__(self, schema: InputSchema, like: Panel, events: Timeline) -> None:
        self._schema, symbols = schema, len(like.symbols)
        self._scaler = Scaler(schema.transforms, schema.calendar, symbols)
        self._averaged = [schema.past_names.index(name) for name in schema.averaged_names]
        self._growth = np.stack([transform.growth for transform in schema.targets], 1)
        self._walks = np.array([transform.is_walk for transform in schema.targets])
        self._targets = {c.name: formula_run(c.name, like) for c in schema.transforms if is_formula(c.name, like)}
        self._formulas = _formula_inputs(schema.formulas, schema.formula_names, like)
        self._shared_formulas = _formula_inputs(schema.shared_formulas, schema.shared_formula_names, like)
        self._kinds = [EventRun(kind, like.symbols, schema.calendar.spacing, schema.has_walk) for kind in schema.kinds]
        self._plans = [KnownRun(plan, like) for plan in schema.plans]
        rates = [schema.calendar_inputs.echo_rates] * bool(len(schema.calendar_inputs.flags))
        rates += [np.full(EVENT_FLAGS, EVENT_ECHO_RATE) for _ in schema.kinds]
        self._echoes = [Echoes(symbols, schema.outputs, rate) for rate in rates]
        self._echo_means = [ExponentialMeans(symbols, schema.outputs, ECHO_SPANS) for _ in rates]
        self.events = events
        self.know(events)

    def know(self, events: Timeline) -> None:
        self.events = events
        for kind in self._kinds:
            kind.know(events)
        for plan in self._plans:
            plan.know(events)

    def feed(self, panel: Panel, origins: Array) -> Inputs:
        schema, outputs = self._schema, slice(self._schema.outputs)
        now, now_index = np.unique(panel.time, return_inverse=True)
        grid, asked_index = schema.calendar.after(panel, origins, schema.horizon + 1)
        times, index = np.unique(np.concatenate([now, grid[:, :-1].ravel()]), return_inverse=True)
        calendar = schema.calendar_inputs.at(times)
        calendar_now = calendar[index[: len(now)][now_index]]
        time_index = index[len(now) :].reshape(len(grid), schema.horizon).astype(np.int32)[asked_index]
        next_times = grid[asked_index]

        computed = {name: run.values(panel)[:, 0] for name, run in self._targets.items()}
        scaled = self._scaler.feed(panel.with_columns(computed), origins, times, time_index)
        events = [kind.feed(panel, origins, next_times) for kind in self._kinds]
        plans = [plan.feed(panel, origins, next_times[:, :-1]) for plan in self._plans]
        flags = schema.calendar_inputs.flags
        flagged = [(calendar_now[:, flags], calendar[:, flags], time_index)] * bool(len(flags))
        cells = np.arange(time_index.size, dtype=np.int32).reshape(time_index.shape)
        flagged += [
            (past[:, :EVENT_FLAGS], ahead[..., :EVENT_FLAGS].reshape(-1, EVENT_FLAGS), cells) for past, ahead in events
        ]
        known = [*events, *plans, *self._usual_effects(flagged, scaled, panel, origins)]

        last, size = scaled.last[origins, outputs], scaled.size[origins, outputs]
        scale = size[:, None] * self._growth
        if (missed := scaled.missed[origins, outputs] * self._walks).any():  # a walk goes on while it is not seen
            scale *= np.sqrt(1 + missed[:, None] / np.arange(1, schema.horizon + 1)[:, None])
        anchor = np.repeat((scaled.level[origins, outputs] - last)[:, None], schema.horizon, 1)
        seasonal = []
        for output, (expected, usual_error) in scaled.seasons.items():
            anchor[..., output] += expected
            change = np.arcsinh(anchor[..., output] / scale[..., output]) / 2
            seasonal.append(squashed(np.stack([change, usual_error], -1)))

        own = scaled.inputs.reshape(len(panel), np.prod(scaled.inputs.shape[1:]))
        past = [
            squashed(own),
            self._formulas(panel),
            calendar_now[:, schema.calendar_inputs.telltale :],
            *(part for part, _ in known),
        ]
        averages = same_time_means(own[:, self._averaged].clip(-6, 6), panel.time)
        company = np.bincount(now_index)[now_index, None]
        averages = squashed(averages * (company / (company + SYMBOLS_OF_DOUBT)))
        ahead = [np.empty((*time_index.shape, 0), np.float32), *(part for _, part in known), *seasonal]
        return Inputs(
            panel,
            scaled.value[:, outputs],
            scaled.shock[:, outputs],
            np.concatenate(past, 1),
            origins,
            np.concatenate([averages, self._shared_formulas(panel)], 1)[origins],
            times,
            calendar,
            time_index,
            np.concatenate(ahead, -1),
            last,
            anchor,
            scale,
            scaled.long_size[origins, outputs] / size,
        )

    def _usual_effects(
        self, flagged: list[tuple[Array, Array, Array]], scaled: Scaled, panel: Panel, origins: Array
    ) -> list[tuple[Array, Array]]:
        """What each group of flags did to this symbol before: to a walk's volatility, and to any other's level."""
        surprise = scaled.inputs[:, : self._schema.outputs, 0].clip(-8, 8)
        values = np.where(self._walks, np.abs(surprise) - 1, surprise)
        effects = []
        for echoes, means, (flags, table, index) in zip(self._echoes, self._echo_means, flagged, strict=True):
            now, later = echoes.feed(flags, values, panel.offsets, origins, table, index)
            if self._walks.any():  # variances add up along a walk
                variance = np.maximum(1 + later[..., self._walks], 0.5) ** 2
                later[..., self._walks] = np.log(variance.cumsum(1) / (1 + np.arange(index.shape[1]))[:, None])
            past = means.feed(now.astype(np.float64), panel.offsets).astype(np.float32)
            effects.append((past.reshape(len(now), len(ECHO_SPANS) * now.shape[1]), later))
        return effects


def _formula_inputs(formulas: Sequence[str], names: Sequence[str], like: Panel) -> Callable[[Panel], Array]:
    if not formulas:
        return lambda panel: np.empty((len(panel), 0), np.float32)
    from foretape.inputs.formulas import ScaledFormulaRun

    run = ScaledFormulaRun(formulas, like)
    columns = [run.names.index(name) for name in names]
    return lambda panel: squashed(run.values(panel).take(columns, 1))
