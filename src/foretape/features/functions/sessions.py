"""Functions that start again with each session."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array, plain
from foretape.data.clock import HOUR
from foretape.features.functions.actions import Block, EachSymbol, Feeder, Worker
from foretape.features.functions.function import Function, gives, series
from foretape.features.functions.quantities import level
lazy from foretape.features.functions.session_kernel import session_average


def _feeder() -> Feeder:
    state = np.array([np.nan, 0, 0, 0, 0])
    return lambda high, low, close, volume, hours: (
        session_average((high + low + close) / 3, plain(volume), plain(hours), state),
    )


def _with_hours(worker: Worker, block: Block, inputs: Sequence[Any]) -> Sequence[Array]:
    return worker(block, [*inputs, (block.clock.local(block.time) // HOUR).astype(np.float64)])


@final
class _SessionAverage:
    def start(self, settings: Mapping[str, Any], outputs: int, resumable: bool) -> Worker:
        return partial(_with_hours, EachSymbol(_feeder).start(settings, outputs, resumable))


FUNCTIONS = (
    Function(
        name="session_vwap",
        about="The volume-weighted typical price since the session began: at midnight, or the evening before.",
        group="Filters and cycles",
        series=series("high low close volume"),
        action=_SessionAverage(),
        outputs=gives(lambda inputs: level(inputs[:-1])),
        reads_time=True,
    ),
)
