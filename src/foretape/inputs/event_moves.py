"""Each kind of event's effect on the direction of the targets that are walks, measured on the training bars.

It joins the anchor, so it counts whatever the validation says of the model's other calls on direction.
"""

from dataclasses import replace

import numpy as np

from foretape.core.arrays import Array
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.events import KNOTS, NEVER, EventKind, event_rows
from foretape.inputs.transform import TargetTransform
from foretape.stats.abnormal_moves import abnormal_moves
from foretape.stats.trailing import ExponentialMeans

USUAL_SIZE_SPAN = 1000


def with_moves(
    kinds: tuple[EventKind, ...], events: Timeline, panel: Panel, targets: tuple[TargetTransform, ...]
) -> tuple[EventKind, ...]:
    """Each kind is measured on what the commoner ones leave, so that kinds which come together count once."""
    if not kinds or not any(target.is_walk for target in targets):
        return kinds
    date = np.unique(panel.time, return_inverse=True)[1]
    changes = {output: _changes(target, panel) for output, target in enumerate(targets) if target.is_walk}
    measured = []
    for kind in kinds:
        age, moves = _ages(event_rows(events, kind.name, panel), panel), np.zeros((KNOTS[-1] + 2, len(targets)))
        for output, change in changes.items():
            found = abnormal_moves(change, age, panel.symbol_index, date, KNOTS[-1])
            moves[: len(found), output] = found
            change -= moves[age.clip(max=len(moves) - 1), output]
        reach = len(np.trim_zeros(moves.any(1), "b"))
        measured.append(replace(kind, moves=moves[:reach]) if reach else kind)
    return tuple(measured)


def _changes(target: TargetTransform, panel: Panel) -> Array:
    """In logs; or else in usual changes, since the points of two symbols have nothing in common."""
    changes = np.diff(target.values(panel), prepend=np.nan)
    changes[panel.offsets[:-1][panel.lengths > 0]] = np.nan
    if target.log:
        return changes
    sizes = ExponentialMeans(len(panel.symbols), 1, (USUAL_SIZE_SPAN,)).feed(np.abs(changes)[:, None], panel.offsets)
    return np.asarray(changes / np.where(sizes[:, 0, 0] > 0, sizes[:, 0, 0], np.nan))


def _ages(events: Array, panel: Panel) -> Array:
    """For each row, the bars since its symbol's latest event."""
    rows, latest = np.arange(len(panel)), np.full(len(panel), -1)
    latest[events] = events
    latest = np.maximum.accumulate(latest)
    return np.where(latest >= panel.offsets[panel.symbol_index], rows - latest, NEVER)
