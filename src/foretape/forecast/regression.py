"""Robust ridge regression for a band's centre and its width: what the fitted baselines are made of."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from itertools import pairwise
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.modelfile import require_shape
from foretape.features.garch import Garch
from foretape.forecast.inputs import Inputs
from foretape.forecast.lesson import Lesson
from foretape.forecast.predictor import Pass, Predict, Predictor, as_bands
from foretape.forecast.recipe import Recipe
from foretape.nets.steps import STEP_SHAPES, step_shapes

MOST_CELLS = 100_000
FOLDS = 4
PENALTIES = (0.3, 3, 30, 300, 3000, 1e5, 1e9)  # in origins' worth of evidence that a weight is zero
WIDTH_PENALTY = 150
ROUNDS = 4
ROBUST_REACH = 1.0  # errors beyond this many mean errors pull no harder

# Whether a model reads the input of this name ("group: detail"), when it forecasts the channel of that name.
Reads = Callable[[str, str], bool]


@final
@dataclass(frozen=True, eq=False)
class Regression(Predictor):
    """Weights for the centres, then the log widths. A GARCH, if there is one, gives the width to start from."""

    now: Array  # (past and shared inputs and a constant, step shape, 2 × output)
    ahead: Array  # (input, 2 × output)
    garches: Array  # (output or none, parameter)

    def require_fits(self, recipe: Recipe) -> None:
        inputs = len(recipe.past_names) + len(recipe.shared_names) + 1
        require_shape("The weights", self.now, (inputs, STEP_SHAPES, 2 * recipe.outputs), kind="f")
        require_shape("The weights ahead", self.ahead, (len(recipe.ahead_names), 2 * recipe.outputs), kind="f")
        require_shape("The GARCH parameters", self.garches, (recipe.outputs * bool(len(self.garches)), 4), kind="f")

    def start(self, through: Pass) -> Predict:
        recipe = through.recipe
        widths = _GarchWidths(self.garches, recipe, through.symbols)
        by_step = np.einsum("isk,hs->ihk", self.now, step_shapes(recipe.horizon)).reshape(len(self.now), -1)
        used, dated = np.flatnonzero(by_step[: len(recipe.past_names)].any(1)), len(recipe.calendar_inputs.names)
        by_past, by_shared = by_step[used], by_step[len(recipe.past_names) : -1]

        def predict(inputs: Inputs) -> Array:
            raw = inputs.past[inputs.origins][:, used] @ by_past + inputs.shared @ by_shared + by_step[-1]
            raw = raw.reshape(len(raw), recipe.horizon, 2 * recipe.outputs)
            raw += (inputs.calendar @ self.ahead[:dated]).take(inputs.time_index, 0)
            raw += np.tensordot(inputs.ahead, self.ahead[dated:], 1)
            width = 1.25 * np.exp(raw[..., recipe.outputs :].clip(-9, 5)) * widths(inputs)
            return as_bands(raw[..., : recipe.outputs], width)

        return predict


@final
class _GarchWidths:
    def __init__(self, garches: Array, recipe: Recipe, symbols: int) -> None:
        self._recipe = recipe
        self._runs = [(garch, np.full(symbols, garch.level)) for garch in (Garch(*row) for row in garches.tolist())]

    def __call__(self, inputs: Inputs) -> Array:
        """The mean error that GARCH expects, in the inputs' scale; 1 without a GARCH."""
        if not self._runs:
            return np.ones((1, 1, 1), np.float32)
        widths, horizon = np.ones(inputs.scale.shape, np.float32), self._recipe.horizon
        for output, (garch, state) in enumerate(self._runs):
            variances = garch.variances(np.array(inputs.shock[:, output]), inputs.panel.offsets, state)
            ahead = garch.ahead(variances[inputs.origins], horizon)
            if self._recipe.channels[output].is_walk:
                ahead = ahead.cumsum(1) / np.arange(1, horizon + 1)
            widths[..., output] = 0.75 * np.sqrt(ahead) * inputs.long_scale[:, [output]]
        return widths


@final
class Cells:
    """A sample of a lesson's early (origin, step) pairs in order of time, as one design matrix with its products."""

    def __init__(self, lesson: Lesson) -> None:
        recipe, inputs, rng = lesson.recipe, lesson.inputs, np.random.default_rng(0)
        total = len(lesson.early) * recipe.horizon
        origins, steps = np.divmod(rng.choice(total, min(total, MOST_CELLS), replace=False), recipe.horizon)
        origins = lesson.early[origins]
        order = np.argsort(lesson.panel.time[origins], kind="stable")
        self.origins, self.steps = origins, steps = origins[order], steps[order]
        self.labels = lesson.early_labels(origins, steps)
        self.cells_an_origin = max(1.0, len(origins) / len(lesson.early))

        # A slow input's weight changes smoothly with the step. That the origin was a special day only fades.
        names = (*recipe.past_names, *recipe.shared_names, "constant: ")
        lasting = {channel.name for channel in recipe.channels} | {"other symbols", "constant"}
        slow = np.array([name.partition(": ")[0] in lasting or name.endswith(": input") for name in names])
        self.used = np.column_stack([slow, np.ones(len(names), bool), slow]) & [True, *[recipe.horizon > 1] * 2]
        self.used[:, 0] |= recipe.horizon == 1
        now = np.concatenate([inputs.past[origins], inputs.shared[origins], np.ones((len(origins), 1), np.float32)], 1)
        shapes = step_shapes(recipe.horizon)[steps]
        parts = [now[:, self.used[:, shape]] * shapes[:, [shape]] for shape in range(STEP_SHAPES)]
        self.matrix = np.concatenate([*parts, inputs.ahead_of(origins, steps)], 1)
        positions = np.nonzero(self.used.T)[1]
        self.names = [*(names[at] for at in positions), *recipe.ahead_names]
        self.is_ahead = np.arange(len(self.names)) >= len(positions)
        self.is_shared = np.isin(self.names, recipe.shared_names) & ~self.is_ahead
        edges = np.linspace(0, len(origins), FOLDS + 1).astype(int)
        self.folds = [slice(*edge) for edge in pairwise(edges)]
        self.products = np.stack([self.matrix[fold].T @ self.matrix[fold] for fold in self.folds]).astype(np.float64)


def fit_regression(lesson: Lesson, reads: Reads, *, garch: bool = False) -> Regression:
    """With `garch`, widths come from a GARCH and from what is known ahead, and not from the past inputs."""
    recipe, cells = lesson.recipe, lesson.once(Cells)
    channels = recipe.forecast_channels
    garches = np.array([astuple(Garch.fit(shocks[lesson.early])) for shocks in lesson.inputs.shock.T if garch]).reshape(
        -1, 4
    )
    base = np.ones(cells.labels.shape, np.float32)
    if garch:
        rows, index = np.unique(cells.origins, return_inverse=True)
        base = _GarchWidths(garches, recipe, len(lesson.panel.symbols))(lesson.inputs.at(rows))[index, cells.steps]
    constant = np.array([name.startswith("constant: ") for name in cells.names])
    read = np.array([[reads(name, channel.name) for name in cells.names] for channel in channels]) | constant
    for_centre = read & ~(cells.is_shared & np.array([[channel.wanders] for channel in channels]))
    for_width = read & (cells.is_ahead | constant | (not garch))

    kept = np.flatnonzero(read.any(0))
    matrix = cells.matrix if len(kept) == len(cells.names) else cells.matrix[:, kept]
    groups = np.array([_penalty_group(name, recipe) for name in cells.names])[kept]
    known = np.isfinite(cells.labels) & np.isfinite(base)
    problem = _Problem(matrix, cells.products[:, kept[:, None], kept], cells, known)
    labels = np.where(known, cells.labels, 0)
    centres = problem.centres(labels, for_centre[:, kept], groups)
    errors = np.abs(labels - matrix @ centres) / np.where(known, base, 1)
    weights = np.zeros((len(cells.names), 2 * len(channels)), np.float32)
    weights[kept] = np.concatenate([centres, problem.log_widths(errors, for_width[:, kept], groups)], 1)
    now = np.zeros((STEP_SHAPES, len(cells.used), weights.shape[1]), np.float32)
    now[cells.used.T] = weights[~cells.is_ahead]
    return Regression(now.transpose(1, 0, 2).copy(), weights[cells.is_ahead], garches)


def _penalty_group(name: str, recipe: Recipe) -> int:
    """Groups that share a penalty: 0 the constant, 1 the calendar, 2 events and plans, 3 formulas, 4 the rest."""
    group = name.partition(": ")[0]
    told = any(group == part.name for part in (*recipe.kinds, *recipe.plans))
    return (
        0 if group == "constant" else 1 if group == "calendar" else 2 if told else 3 if name.endswith(": input") else 4
    )


@final
class _Problem:
    """Every round of every output reuses one factorisation, so that robustness costs only passes over the matrix."""

    def __init__(self, matrix: Array, products: Array, cells: Cells, known: Array) -> None:
        self._matrix, self._products, self._cells, self._known = matrix, products, cells, known
        self._shares = known.mean(0).clip(1e-6)  # a missing label takes its share out of the products

    def centres(self, labels: Array, read: Array, groups: Array) -> Array:
        reach = self._mean(np.abs(labels))
        clipped = labels.clip(-4 * reach, 4 * reach)
        moments = np.stack([self._matrix[fold].T @ clipped[fold] for fold in self._cells.folds]) / self._shares
        penalties = np.stack([self._best_penalties(moments[..., at], mine, groups) for at, mine in enumerate(read)])

        def pull(fitted: Array) -> Array:
            errors = (labels - fitted) * self._known
            reach = ROBUST_REACH * self._mean(np.abs(errors))
            return np.asarray(1.5 * errors.clip(-reach, reach))  # about two errors in three lie within reach

        return self._solve(pull, penalties, read, clipped)

    def log_widths(self, errors: Array, read: Array, groups: Array) -> Array:
        """A gamma regression with a log link, by Fisher scoring."""
        penalties = np.tile(np.where(groups, WIDTH_PENALTY, 1e-3) * self._cells.cells_an_origin, (len(read), 1))
        usual = np.maximum(self._mean(errors), 1e-6)
        first = (np.log(usual) + 0.7 * (errors / usual - 1).clip(max=4)).astype(np.float32)
        return self._solve(
            lambda fitted: 0.8 * (errors * np.exp(-fitted.clip(-14, 14)) - 1).clip(max=5), penalties, read, first
        )

    def _solve(self, pull: Callable[[Array], Array], penalties: Array, read: Array, first: Array) -> Array:
        total, weights = self._products.sum(0), np.zeros((self._matrix.shape[1], len(read)), np.float32)
        inverses = [
            np.linalg.inv(total[np.ix_(mine, mine)] + np.diag(p[mine])) for mine, p in zip(read, penalties, strict=True)
        ]
        for turn in range(ROUNDS):
            pulled = self._matrix.T @ ((pull(self._matrix @ weights) if turn else first) * self._known) / self._shares
            for at, (mine, inverse) in enumerate(zip(read, inverses, strict=True)):
                weights[mine, at] += inverse @ (pulled[:, at] - penalties[at] * weights[:, at])[mine]
        return weights

    def _best_penalties(self, moments: Array, read: Array, groups: Array) -> Array:
        """For each group in turn, walk to the penalty with the least error on stretches of time that are left out."""
        products, moments = self._products[:, read][:, :, read], moments[:, read]
        others, other_moments = products.sum(0) - products, moments.sum(0) - moments
        ladder = np.array(PENALTIES) * self._cells.cells_an_origin

        def error(rungs: Array) -> float:
            weights = np.linalg.solve(others + np.diag(ladder[rungs[groups[read]]]), other_moments[..., None])
            return float((weights * (products @ weights - 2 * moments[..., None])).sum())

        rungs = np.array([0, 3, 2, 2, 3])
        lowest = error(rungs)
        for group in sorted(set(groups[read]) - {0}, reverse=True):
            for direction in (1, -1):
                start = rungs[group]
                while 0 <= rungs[group] + direction < len(ladder):
                    if (found := error(trial := rungs + direction * (np.arange(len(rungs)) == group))) >= lowest:
                        break
                    rungs, lowest = trial, found
                if rungs[group] != start:
                    break
        return np.asarray(ladder[rungs[groups]])

    def _mean(self, values: Array) -> Array:
        return np.asarray((values * self._known).mean(0) / self._shares, np.float32)
