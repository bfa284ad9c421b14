"""A data as one design matrix, which all the regressions share."""

from itertools import pairwise
from typing import final

import numpy as np

from foretape.inputs.training_set import TrainingSet
from foretape.nets.steps import STEP_SHAPES, step_shapes

FEWEST_CELLS, MOST_CELLS = 20_000, 100_000
CELLS_AN_ORIGIN = 4  # its steps say much the same
EARLY_FOLDS = 4


@final
class DesignMatrix:
    """A sample of (origin, step) pairs in order of time, cut into folds of which the last is the holdout."""

    def __init__(self, data: TrainingSet) -> None:
        schema, inputs, rng = data.schema, data.inputs, np.random.default_rng(0)
        rows = np.concatenate([data.early, data.holdout])
        rows, total = rows[np.argsort(data.panel.time[rows], kind="stable")], len(rows) * schema.horizon
        wanted = int(np.clip(CELLS_AN_ORIGIN * len(rows), FEWEST_CELLS, MOST_CELLS))
        origins, steps = np.divmod(np.sort(rng.choice(total, min(total, wanted), replace=False)), schema.horizon)
        edges = np.linspace(0, np.searchsorted(origins, len(data.early)), EARLY_FOLDS + 1).astype(int).tolist()
        self.folds = [slice(*edge) for edge in pairwise([*edges, len(origins)])]
        self.origins, self.steps = origins, steps = rows[origins], steps
        self.labels, self.early_labels = data.labels[origins, steps], data.early_labels(origins, steps)
        self.cells_an_origin = max(1.0, len(origins) / len(rows))

        # A slow input's weight changes smoothly with the step. That the origin was a special day only fades.
        names = (*schema.past_names, *schema.shared_names, "constant: ")
        lasting = {transform.name for transform in schema.transforms} | {"other symbols", "constant"}
        slow = [name.partition(": ")[0] in lasting or name.endswith((": input", " 20")) for name in names]
        self.used = np.column_stack([slow, np.ones(len(names), bool), slow]) & [
            schema.horizon > 1,
            True,
            schema.horizon > 2,
        ]
        now = np.concatenate([inputs.past[origins], inputs.shared[origins], np.ones((len(origins), 1), np.float32)], 1)
        shapes = step_shapes(schema.horizon)[steps]
        parts = [now.compress(self.used[:, shape], 1) * shapes[:, [shape]] for shape in range(STEP_SHAPES)]
        self.matrix = np.concatenate([*parts, inputs.ahead_of(origins, steps)], 1)
        positions = np.nonzero(self.used.T)[1]
        self.names = [*(names[at] for at in positions), *schema.ahead_names]
        self.is_ahead = np.arange(len(self.names)) >= len(positions)
        self.is_shared = np.isin(
            np.arange(len(self.names)),
            np.flatnonzero(np.isin(positions - len(schema.past_names), range(len(schema.shared_names)))),
        )
        self.products = np.stack([self.matrix[fold].T @ self.matrix[fold] for fold in self.folds]).astype(np.float64)
