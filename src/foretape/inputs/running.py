"""From bars to what every predictor reads: scaled history, and what is known about each bar ahead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array, numbered
from foretape.data.events import Timeline
from foretape.data.known_at import pool_keys, symbol_cohorts
from foretape.data.panel import Panel
from foretape.inputs.ahead import BarsAhead
from foretape.inputs.events import EVENT_FLAGS, EventRun
from foretape.inputs.input import Input, positions_of
from foretape.inputs.known import KnownRun
from foretape.inputs.scaling import Scaled, Scaler
from foretape.inputs.schema import InputSchema
from foretape.inputs.support import Support
from foretape.inputs.transform import formula_run, is_formula
from foretape.stats.event_effects import EventEffects
from foretape.stats.trailing import ExponentialMeans, same_time_means
lazy from foretape.inputs.formulas import ScaledFormulaRun

LEAST_VOLATILITY = 0.5  # as a share of the usual one, that special bars are expected to have
FARTHEST = 30  # a pattern is a forecast in itself, so it is cut where other inputs are squashed
BY_ORIGIN = (
    *("origins", "shared", "time_index", "by_step", "last", "anchor", "scale", "long_scale"),
    *("still", "tangent", "bounds", "zero_chance"),
)


@final
@dataclass(frozen=True, eq=False)
class InputBlock:
    """A block of bars, ready for predictors. An origin is a row that is forecast from.

    The schema's `layout` says what each column of `past`, `shared`, `by_time` and `by_step` is.
    """

    panel: Panel
    value: Array  # (row, output), transformed
    shock: Array  # (row, output): the innovation over its long-run size
    breaks: Array  # (row, output): whether a new level or size is confirmed
    past: Array  # (row, input)
    origins: Array  # rows
    shared: Array  # (origin, input)
    times: Array  # the distinct times of the bars ahead
    by_time: Array  # (time, input)
    time_index: Array  # (origin, step), into the two above
    by_step: Array  # (origin, step, input)
    last: Array  # (origin, output)
    anchor: Array  # (origin, step, output), less `last`
    scale: Array  # (origin, step, output); NaN during warm-up
    long_scale: Array  # (origin, output): the long-run scale over the present one
    still: Array  # (origin, output): whether it has not moved yet, so that its scale is a mere floor
    tangent: Array  # (origin, output): the level at which its logs gave way to points; NaN until they do
    bounds: Array  # (origin, output, 2), in its own units
    zero_chance: Array  # (origin, step, output). The anchor and the scale are those of the other values

    def at(self, origins: Array) -> InputBlock:
        """The same bars, with only some of the origins."""
        return replace(self, **{name: getattr(self, name)[origins] for name in BY_ORIGIN})

    def ahead_of(self, origins: Array, steps: Array) -> Array:
        """All that is known about the bars `steps` + 1 after the origins; the two broadcast together."""
        cells = origins * self.time_index.shape[1] + steps
        rest = self.by_step.reshape(self.time_index.size, self.by_step.shape[2]).take(cells, 0)
        return np.concatenate([self.by_time.take(self.time_index.take(cells), 0), rest], -1)


@final
class InputRun:
    """Computes the inputs that a schema lists. Columns that are known ahead are read from all the rows of `like`."""

    def __init__(self, schema: InputSchema, like: Panel, events: Timeline) -> None:
        self._schema, layout, symbols = schema, schema.layout, len(like.symbols)
        self._past = positions_of(layout.past, schema.offered.past)
        self._by_step = positions_of(layout.by_step, schema.offered.by_step)
        averaged = [replace(each, source="series") for each in layout.shared if each.source == "panel"]
        self._averaged = positions_of(averaged, schema.series_inputs)
        self._cohorts = symbol_cohorts(like)
        self._undated = [at for at, each in enumerate(layout.by_time) if not each.identifies_date]
        self._flags = [schema.calendar_inputs.names.index(flag) for flag in schema.flag_rates]
        self._scaler = Scaler(schema.scaling, schema.transforms, schema.calendar, symbols)
        self._growth = np.stack([transform.growth for transform in schema.targets], 1)
        self._walks = np.array([transform.is_walk for transform in schema.targets])
        self._logs = np.array([transform.log for transform in schema.targets])
        self._logs = np.array([transform.log for transform in schema.targets])
        names = [transform.name for transform in schema.transforms]
        self._targets = {name: formula_run(name, like) for name in names if is_formula(name, like)}
        self._formulas = _formula_values(schema.formulas, layout.past, like)
        self._shared_formulas = _formula_values(schema.shared_formulas, layout.shared, like)
        self._kinds = [EventRun(kind, like.symbols, schema.calendar.spacing, schema.has_walk) for kind in schema.kinds]
        self._known = [KnownRun(column, like) for column in schema.known]
        rates = [np.array(list(schema.flag_rates.values()))] * bool(schema.flag_rates)
        rates += [np.full(EVENT_FLAGS, schema.scaling.event_effect_rate) for _ in schema.kinds]
        self._effects = [EventEffects(symbols, schema.outputs, rate) for rate in rates]
        self._effect_means = [ExponentialMeans(symbols, schema.outputs, schema.scaling.effect_spans) for _ in rates]
        flags = len(schema.kinds) + 2 * len(schema.known)
        self._supports = [Support(transform, schema.calendar, like, flags) for transform in schema.targets]
        self._patterns = [each.start(names.index(each.name), schema.calendar, symbols) for each in schema.patterns]
        self.know(events)

    def know(self, events: Timeline) -> None:
        self.events = events
        for kind in self._kinds:
            kind.know(events)
        for column in self._known:
            column.know(events)

    def feed(self, panel: Panel, origins: Array) -> InputBlock:
        schema, outputs, squashed = self._schema, slice(self._schema.outputs), self._schema.scaling.squashed
        now, now_index = numbered(panel.time)
        grid, asked_index = schema.calendar.after(panel, origins, schema.horizon + 1)
        times, index = numbered(np.concatenate([now, grid[:, :-1].ravel()]))
        calendar = schema.calendar_inputs.at(times)
        calendar_now = calendar[index[: len(now)][now_index]]
        time_index = index[len(now) :].reshape(len(grid), schema.horizon).astype(np.int32)[asked_index]
        next_times = grid[asked_index]

        computed = {name: run.values(panel)[:, 0] for name, run in self._targets.items()}
        scaled = self._scaler.feed(panel.with_columns(computed), origins, times, time_index)
        fed = [kind.feed(panel, origins, next_times) for kind in self._kinds]
        events, event_moves = [each[:2] for each in fed], [each[2] for each in fed if each[2].size]
        columns = [column.feed(panel, origins, next_times[:, :-1]) for column in self._known]
        flagged = [(calendar_now[:, self._flags], calendar[:, self._flags], time_index)] * bool(self._flags)
        cells = np.arange(time_index.size, dtype=np.int32).reshape(time_index.shape)
        flagged += [
            (past[:, :EVENT_FLAGS], ahead[..., :EVENT_FLAGS].reshape(-1, EVENT_FLAGS), cells) for past, ahead in events
        ]
        known = [*events, *columns, *self._usual_effects(flagged, scaled, panel, origins)]

        last, size = scaled.last[origins, outputs], scaled.size[origins, outputs]
        scale = self._scale(scaled, origins)
        anchor = np.repeat((scaled.level[origins, outputs] - last)[:, None], schema.horizon, 1)
        for moves in event_moves:
            anchor += moves * np.where(self._logs, 1, scaled.long_size[origins, outputs])[:, None]
        by_step = [np.empty((*time_index.shape, 0), np.float32), *(ahead for _, ahead in known)]
        for output, (expected, usual_error) in scaled.seasons.items():
            anchor[..., output] += expected
            change = np.arcsinh(anchor[..., output] / scale[..., output]) / 2
            by_step.append(squashed(np.stack([change, usual_error], -1)))

        past = [squashed(scaled.inputs), squashed(self._formulas(panel)), calendar_now[:, self._undated]]
        past += [values for values, _ in known]
        for pattern in self._patterns:
            recent, later = pattern.feed(scaled, panel, BarsAhead(origins, times, time_index, scale))
            past.append(squashed(recent))
            by_step.append(np.nan_to_num(np.stack(later, -1, dtype=np.float32), copy=False).clip(-FARTHEST, FARTHEST))
        shared = [self._panel_means(scaled, panel), self._shared_formulas(panel)]
        causes = _causes_of_zeros(events, columns, len(panel), time_index.shape)
        supports = list(zip(self._supports, scaled.raw.T, strict=False))
        bounds = np.stack([each.bounds(raw, panel, origins) for each, raw in supports], 1)
        zeros = [each.zero_chances(raw, panel, origins, times, time_index, causes) for each, raw in supports]
        # Zero must be the least value for its chance to be told by the lowest quantiles.
        tangent = scaled.tangent[origins, outputs]
        zero_is_least = (bounds[..., 0] == 0) | (self._logs & np.isnan(tangent))
        return InputBlock(
            panel=panel,
            value=scaled.value[:, outputs],
            shock=scaled.shock[:, outputs],
            breaks=scaled.breaks[:, outputs],
            past=np.concatenate(past, 1)[:, self._past],
            origins=origins,
            shared=np.concatenate([squashed(values[origins]) for values in shared], 1),
            times=times,
            by_time=calendar,
            time_index=time_index,
            by_step=np.concatenate(by_step, -1)[..., self._by_step],
            last=last,
            anchor=anchor,
            scale=scale,
            long_scale=scaled.long_size[origins, outputs] / size,
            still=scaled.still[origins, outputs],
            tangent=tangent,
            bounds=bounds,
            zero_chance=np.stack(zeros, -1) * zero_is_least[:, None],
        )

    def _scale(self, scaled: Scaled, origins: Array) -> Array:
        """The usual size of the anchor's error, shaped (origin, step, output)."""
        outputs, steps = slice(self._schema.outputs), np.arange(1, self._schema.horizon + 1)
        scale = scaled.size[origins, None, outputs] * self._growth
        if (missed := scaled.missed[origins, outputs] * self._walks).any():  # a walk goes on while it is not seen
            scale *= np.sqrt(1 + missed[:, None] / steps[:, None])
        for output, sizes in scaled.slot_sizes.items():
            scale[..., output] *= np.sqrt((sizes**2).cumsum(1) / steps) if self._walks[output] else sizes
        for output, powers in scaled.extra_powers.items():
            unlike = np.flatnonzero(powers)
            scale[unlike, :, output] *= steps ** powers[unlike, None]
        return np.asarray(scale)

    def _panel_means(self, scaled: Scaled, panel: Panel) -> Array:
        scaling = self._schema.scaling
        values = scaled.inputs[:, self._averaged].clip(-scaling.panel_limit, scaling.panel_limit)
        keys = pool_keys(panel.time, panel.offsets, self._cohorts)
        pool = numbered(keys)[1]
        symbols = np.bincount(pool)[pool, None]
        return np.asarray(same_time_means(values, pool) * (symbols / (symbols + scaling.panel_prior)))

    def _usual_effects(
        self, flagged: list[tuple[Array, Array, Array]], scaled: Scaled, panel: Panel, origins: Array
    ) -> list[tuple[Array, Array]]:
        """What each group of flags did to this symbol before: to a walk's volatility, and to any other's level."""
        limit = self._schema.scaling.limit
        innovation = scaled.innovation[:, : self._schema.outputs].clip(-limit, limit)
        values = np.where(self._walks, np.abs(innovation) - 1, innovation)
        found = []
        for effects, means, (flags, table, index) in zip(self._effects, self._effect_means, flagged, strict=True):
            now, later = effects.feed(flags, values, panel.offsets, origins, table, index)
            if self._walks.any():  # variances add up along a walk
                variance = np.maximum(1 + later[..., self._walks], LEAST_VOLATILITY) ** 2
                later[..., self._walks] = np.log(variance.cumsum(1) / (1 + np.arange(index.shape[1]))[:, None])
            past = means.feed(now.astype(np.float64), panel.offsets).astype(np.float32)
            found.append((past.reshape(len(now), past.shape[1] * past.shape[2]), later))
        return found


def _causes_of_zeros(
    events: list[tuple[Array, Array]], columns: list[tuple[Array, Array]], rows: int, cells: tuple[int, ...]
) -> tuple[Array, Array]:
    """For each row and each bar ahead: whether it is an event's own, and whether a known column is low, or high."""

    def flags(part: int, shape: tuple[int, ...]) -> Array:
        found = [each[part][..., :1] > 0 for each in events]
        found += [sign * each[part][..., :1] > 0 for each in columns for sign in (-1, 1)]
        return np.concatenate([np.empty((*shape, 0), bool), *found], -1)

    return flags(0, (rows,)), flags(1, cells)


def _formula_values(formulas: Sequence[str], inputs: Sequence[Input], like: Panel) -> Callable[[Panel], Array]:
    """The values of those among the inputs that come from formulas."""
    if not formulas:
        return lambda panel: np.empty((len(panel), 0), np.float32)
    run = ScaledFormulaRun(formulas, like)
    columns = [run.names.index(each.name) for each in inputs if each.source == "formula"]
    return lambda panel: run.values(panel).take(columns, 1)
