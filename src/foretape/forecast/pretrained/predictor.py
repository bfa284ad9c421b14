"""A pretrained net as a predictor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.forecast.predictor import KnownShape, Predict, Predictor, PredictorRun
from foretape.forecast.pretrained.history import PRICE, SERIES, History
from foretape.forecast.pretrained.inputs import (
    EVENT,
    KNOWN,
    SUMMED,
    Ahead,
    NetInputRun,
    NetInputs,
    by_step,
    offered_layout,
)
from foretape.forecast.pretrained.net import WIDTH_OF_SCALE, PretrainedNet, bands_of
from foretape.inputs.input import Input, positions_of
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.nets.wavenet import WaveNetRun

SHAPE_WORTH = 2000  # in bars of the user's own
CELLS_A_PASS = 2048  # origins × steps; so few that the layers stay in cache
# Past the trained horizon, the band of a volume or a range grows by this power of the step, as long memory has it.
FAR_GROWTH = 0.12
SAME_LOG = 1e-6


@final
@dataclass(frozen=True, eq=False)
class PretrainedPredictor(Predictor):
    """The net reads the bars itself, and one kind of `event`. Where it has no forecast, the band is the usual one."""

    net: PretrainedNet
    event: str | None
    series: tuple[int | None, ...]  # for each output, the net's series

    fixed_centre = True

    def known_shape(self, output: int) -> KnownShape | None:
        series = self.series[output]
        return None if series is None else KnownShape(self.net.levels, self.net.shape[series], SHAPE_WORTH)

    def require_fits(self, schema: InputSchema) -> None:
        if self.series != series_of_outputs(schema) or self.event not in (None, *(each.name for each in schema.kinds)):
            raise InputError("its pretrained net is set up for other targets or events")

    def start(self, run: PredictorRun) -> Predict:
        return _Run(self, run)


def series_of_outputs(schema: InputSchema) -> tuple[int | None, ...]:
    return tuple(SERIES.index(each.name) if each.name in SERIES else None for each in schema.targets)


@final
class _Run:
    def __init__(self, predictor: PretrainedPredictor, run: PredictorRun) -> None:
        self._predictor, self._schema, net = predictor, run.schema, predictor.net
        cohorts = run.cohorts if run.schema.pools_symbols else np.arange(run.symbols)
        self._inputs = NetInputRun(run.schema.calendar, cohorts)
        self._fed = run.own_inputs(predictor, self._feed)
        self._layers = {name: layer.astype(np.float32) for name, layer in net.layers.items()}
        self._encoder = WaveNetRun(self._layers, net.dilations, run.symbols)
        offered = vars(offered_layout())
        self._columns = {part: positions_of(inputs, offered[part]) for part, inputs in vars(net.layout).items()}
        self._spoiled: Callable[[Array, tuple[Input, ...]], Array] = run.spoiled

    def __call__(self, block: InputBlock) -> Array:
        inputs = self._fed(block)
        centre, lower, upper = self._scaled_bands(inputs, block)
        return self._in_label_units(np.stack([centre, lower, upper], -1), inputs.history, block)

    def _feed(self, block: InputBlock) -> NetInputs:
        layout, origins = self._schema.layout, block.origins
        past_events, later_events = self._events(block.past, layout.past), self._events(block.by_step, layout.by_step)
        ahead = Ahead(origins, block.times[block.time_index], later_events)
        return self._inputs.feed(block.panel, past_events, ahead)

    def _events(self, values: Array, inputs: tuple[Input, ...]) -> Array:
        """The flags of the net's event, from among the inputs that every predictor gets."""
        flags = np.zeros((*values.shape[:-1], len(EVENT)), np.float32)
        for column, each in enumerate(EVENT):
            if self._predictor.event is not None and (named := replace(each, name=self._predictor.event)) in inputs:
                flags[..., column] = values[..., inputs.index(named)]
        return flags

    def _scaled_bands(self, inputs: NetInputs, block: InputBlock) -> Array:
        """Centres, lower and upper widths, each shaped (origin, step, series), in the history's scale."""
        offered, origins, columns = offered_layout(), block.origins, self._columns
        past = self._spoiled(inputs.past[:, :-1], offered.past)[:, columns["past"]]
        shared = self._spoiled(inputs.shared[origins], offered.shared)[:, columns["shared"]]
        known = self._spoiled(inputs.ahead, KNOWN)
        states = self._encoder.encode(past, block.panel.offsets, origins)
        steps = np.arange(1, self._schema.horizon + 1, dtype=np.float32)
        trained_steps = steps.clip(max=self._predictor.net.horizon)
        summed = [KNOWN.index(each) for each in SUMMED]
        bands = np.empty((3, len(origins), len(steps), len(SERIES)), np.float32)
        for start in range(0, len(origins), size := max(1, CELLS_A_PASS // len(steps))):
            part = slice(start, start + size)
            # Past the trained horizon, only as many shocks count as would come in that time.
            sums = known[part][..., summed].cumsum(1) * (trained_steps / steps)[:, None]
            ahead = by_step(known[part], sums, trained_steps, np)[..., columns["by_step"]]
            now = states[part], past[origins[part]], shared[part]
            bands[:, part] = bands_of(self._layers, *now, ahead, trained_steps, np)
        bands[1:] *= (steps / trained_steps)[:, None] ** FAR_GROWTH
        bands[..., PRICE] = bands[:, :, trained_steps.astype(int) - 1, PRICE]  # a walk goes on at its last known pace
        return bands

    def _in_label_units(self, scaled: Array, history: History, block: InputBlock) -> Array:
        origins, steps = block.origins, np.arange(1, self._schema.horizon + 1)
        bands = np.empty((*block.scale.shape, 3), np.float32)
        bands[...] = usual = np.array([0, WIDTH_OF_SCALE, WIDTH_OF_SCALE], np.float32)
        for output, (series, transform) in enumerate(zip(self._predictor.series, self._schema.targets, strict=True)):
            if series is None:
                continue
            logs = scaled[:, :, series] * history.scale[origins, series, None, None]
            logs[..., 0] += history.anchor[origins, series, None]
            if series == PRICE:  # a walk goes on while it is not seen
                logs[..., 1:] *= np.sqrt(steps + history.missed[origins, None])[..., None]
            last = block.last[:, output, None]
            band = logs if transform.log else _in_points(logs)
            band[..., 0] -= last + block.anchor[..., output]
            band /= block.scale[..., output, None]
            if series == PRICE and transform.is_walk:
                band[..., 0] = 0
            # A price that has turned negative has left the logs that the net reads.
            its_last = history.last[origins, series, None]
            is_read = np.abs(its_last - last) < SAME_LOG if transform.log else (last > 0) | (series != PRICE)
            bands[:, :, output] = np.where((is_read & np.isfinite(band).all(-1))[..., None], band, usual)
        return bands


def _in_points(logs: Array) -> Array:
    centre = np.exp(logs[..., 0])
    return np.stack([centre, -centre * np.expm1(-logs[..., 1]), centre * np.expm1(logs[..., 2])], -1)
