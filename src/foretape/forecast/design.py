"""A training set as one design matrix, which all the regressions share."""

from itertools import pairwise
from typing import final

import numpy as np

from foretape.inputs.input import CONSTANT, EFFECT, Input
from foretape.inputs.training_set import TrainingSet
from foretape.nets.steps import STEP_SHAPES, step_shapes

FEWEST_CELLS, MOST_CELLS = 20_000, 100_000
CELLS_AN_ORIGIN = 4  # its steps say much the same
TRAINING_FOLDS = 4


@final
class DesignMatrix:
    """A sample of (origin, step) pairs in order of time, cut into folds of which the last is the holdout.

    `columns` says which input each column of `matrix` holds. A slow one has a column for each shape over the steps.
    """

    def __init__(self, data: TrainingSet) -> None:
        self.data = data
        schema, inputs, rng = data.schema, data.inputs, np.random.default_rng(0)
        rows = np.concatenate([data.train, data.holdout])
        rows, total = rows[np.argsort(data.panel.time[rows], kind="stable")], len(rows) * schema.horizon
        wanted = int(np.clip(CELLS_AN_ORIGIN * len(rows), FEWEST_CELLS, MOST_CELLS))
        origins, steps = np.divmod(np.sort(rng.choice(total, min(total, wanted), replace=False)), schema.horizon)
        edges = np.linspace(0, np.searchsorted(origins, len(data.train)), TRAINING_FOLDS + 1).astype(int).tolist()
        self.folds = [slice(*edge) for edge in pairwise([*edges, len(origins)])]
        self.origins, self.steps = origins, steps = rows[origins], steps
        self.labels, self.train_labels = data.labels[origins, steps], data.train_labels(origins, steps)
        self.cells_an_origin = max(1.0, len(origins) / len(rows))

        at_origin = (*schema.layout.past, *schema.layout.shared, CONSTANT)
        slow = np.array([_is_slow(each) for each in at_origin])
        # A slow input's weight changes smoothly with the step. That the origin was a special day only fades.
        self.used = np.column_stack([slow & (schema.horizon > 1), np.ones_like(slow), slow & (schema.horizon > 2)])
        now = np.concatenate([inputs.past[origins], inputs.shared[origins], np.ones((len(origins), 1), np.float32)], 1)
        shapes = step_shapes(schema.horizon)[steps]
        parts = [now.compress(self.used[:, shape], 1) * shapes[:, [shape]] for shape in range(STEP_SHAPES)]
        self.matrix = np.concatenate([*parts, inputs.ahead_of(origins, steps)], 1)
        positions = np.nonzero(self.used.T)[1]
        self.columns = [*(at_origin[at] for at in positions), *schema.layout.ahead]
        self.is_ahead = np.arange(len(self.columns)) >= len(positions)
        self.is_shared = np.array([each in schema.layout.shared for each in self.columns])
        self.products = np.stack([self.matrix[fold].T @ self.matrix[fold] for fold in self.folds]).astype(np.float64)


def _is_slow(each: Input) -> bool:
    return each.source in ("series", "panel", "formula", "constant") or (each.statistic == EFFECT and each.span > 1)
