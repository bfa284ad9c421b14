"""Robust ridge regression of a band's centre and log width. Arrays only."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array

PENALTIES = (0.3, 3, 30, 300, 3000, 1e5, 1e9)  # in origins' worth of evidence that a weight is zero
FIRST_RUNGS = (0, 3, 2, 2, 3, 5)  # for each group
WIDTH_PENALTIES = (1e-3, 600, 600, 600, 2000, 20_000)  # for each group
TRAIN_ROUNDS, FINAL_ROUNDS = 4, 2
FEW_MISSING = 0.03


@final
@dataclass(frozen=True, eq=False)
class Ridge:
    """Every round reuses the matrix's products, so that robustness costs only two passes over the matrix."""

    matrix: Array  # (cell, input)
    products: Array  # (fold, input, input)
    folds: list[slice]  # the last is the holdout
    groups: Array  # (input,): those of one group share a penalty; group 0 is the constant
    read: Array  # (2 × output, input): which inputs each centre, then each width, may use
    cells_an_origin: float

    def fit(self, train_labels: Array, labels: Array, base_width: Array) -> tuple[Array, Array, Array]:
        """Weights shaped (input, 2 × output), without the holdout and then with it; and each cell's centres by a fit
        that left its fold out.
        """
        train, outputs, known = slice(self.folds[-1].start), labels.shape[1], np.isfinite(labels)
        reach = 4 * _mean(np.abs(np.nan_to_num(labels)), known)
        clipped = np.nan_to_num(labels).clip(-reach, reach)
        moments = np.stack([self.matrix[fold].T @ clipped[fold] for fold in self.folds])
        products = [self._products_of(column) for column in known.T]
        by_fold = np.zeros(moments.shape, np.float32)
        penalties = np.tile(np.array(WIDTH_PENALTIES)[self.groups] * self.cells_an_origin, (2 * outputs, 1))
        for at in range(outputs):
            read = self.read[at]
            penalties[at], by_fold[:, read, at] = self._best_penalties(products[at], moments[..., at], read)
        left_out = np.concatenate([self.matrix[fold] @ fit for fold, fit in zip(self.folds, by_fold, strict=True)])
        weights = np.zeros(self.read.T.shape, np.float32)
        before = [each[:-1] for each in products]
        first = self._improve(weights, train_labels[train], base_width[train], before, penalties, TRAIN_ROUNDS)
        return first, self._improve(first, labels, base_width, products, penalties, FINAL_ROUNDS), left_out

    def _products_of(self, known: Array) -> Array:
        """Over the cells that have one output's label. A few cells too many only shorten each round's step."""
        if known.mean() > 1 - FEW_MISSING:
            return self.products
        parts = (self.matrix[fold][known[fold]] for fold in self.folds)
        return np.stack([part.T @ part for part in parts]).astype(np.float64)

    def _improve(
        self, weights: Array, labels: Array, base: Array, products: list[Array], penalties: Array, rounds: int
    ) -> Array:
        """Huber regression for the centres and gamma regression for the widths, by Fisher scoring."""
        matrix, weights = self.matrix[: len(labels)], weights.copy()
        known = np.isfinite(labels) & np.isfinite(base)
        labels, base, outputs = np.where(known, labels, 0), np.where(known, base, 1), labels.shape[1]
        inverses = [
            np.linalg.inv(by_fold.sum(0)[np.ix_(mine, mine)] + np.diag(penalty[mine]))
            for by_fold, mine, penalty in zip(2 * products, self.read, penalties, strict=True)
        ]
        for _ in range(rounds):
            is_first = not weights.any()
            fitted = matrix @ weights
            errors = labels - fitted[:, :outputs]
            sizes = np.abs(errors) / base
            usual = _mean(np.abs(errors), known)
            if is_first:
                level = np.maximum(_mean(sizes, known), 1e-6)
                pulls = errors.clip(-4 * usual, 4 * usual), np.log(level) + 0.5 * (sizes / level - 1).clip(max=3)
            else:
                # About two errors in three lie within the usual one, and only they resist a move.
                ratios = sizes * np.exp(-fitted[:, outputs:].clip(-14, 14))
                pulls = 1.5 * errors.clip(-usual, usual), 0.8 * (ratios - 1).clip(max=5)
            pulled = matrix.T @ np.concatenate([pull * known for pull in pulls], 1, dtype=np.float32)
            for at, (mine, inverse) in enumerate(zip(self.read, inverses, strict=True)):
                weights[mine, at] += inverse @ (pulled[:, at] - penalties[at] * weights[:, at])[mine]
        return weights

    def _best_penalties(self, products: Array, moments: Array, read: Array) -> tuple[Array, Array]:
        """For each group in turn, walk to the penalty with the least error on folds that are left out.

        Returns the penalties, and the weights of the fit without each fold.
        """
        products, moments = products[:, read][:, :, read], moments[:, read, None]
        others, other_moments = products.sum(0) - products, moments.sum(0) - moments
        ladder, groups = np.array(PENALTIES) * self.cells_an_origin, self.groups[read]

        def attempt(rungs: Array) -> tuple[float, Array, Array]:
            weights = np.linalg.solve(others + np.diag(ladder[rungs[groups]]), other_moments)
            return float((weights * (products @ weights - 2 * moments)).sum()), rungs, weights[..., 0]

        best = attempt(np.array(FIRST_RUNGS))
        for group in sorted(set(groups) - {0}, reverse=True):
            for direction in (1, -1):
                while 0 <= best[1][group] + direction < len(ladder):
                    if (found := attempt(best[1] + direction * (np.arange(len(FIRST_RUNGS)) == group)))[0] >= best[0]:
                        break
                    best = found
                if best[1][group] != FIRST_RUNGS[group]:
                    break
        return ladder[best[1][self.groups]], best[2]


def _mean(values: Array, known: Array) -> Array:
    return np.asarray((values * known).sum(0) / known.sum(0).clip(1), np.float32)
