"""Robust ridge regression of a band's centre and log width. Arrays only."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array

PENALTIES = (0.3, 3, 30, 300, 3000, 1e5, 1e9)  # in origins' worth of evidence that a weight is zero
FIRST_RUNGS = (0, 3, 2, 2, 3)  # for each group
WIDTH_PENALTY = 150
EARLY_ROUNDS, FINAL_ROUNDS = 4, 2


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

    def fit(self, early_labels: Array, labels: Array, base_width: Array) -> tuple[Array, Array]:
        """Weights shaped (input, 2 × output), without the holdout and then with it."""
        early, outputs = slice(self.folds[-1].start), labels.shape[1]
        known = np.isfinite(early_labels[early])
        reach = 4 * _mean(np.abs(np.nan_to_num(early_labels[early])), known)
        clipped = np.nan_to_num(early_labels[early]).clip(-reach, reach)
        moments = np.stack([self.matrix[fold].T @ clipped[fold] for fold in self.folds[:-1]]) / _share(known)
        centres = [self._best_penalties(moments[..., at], self.read[at]) for at in range(outputs)]
        widths = [np.where(self.groups, WIDTH_PENALTY * self.cells_an_origin, 1e-3)] * outputs
        penalties = np.stack(centres + widths)
        weights = np.zeros(self.read.T.shape, np.float32)
        first = self._improve(
            weights, early_labels[early], base_width[early], self.products[:-1], penalties, EARLY_ROUNDS
        )
        return first, self._improve(first, labels, base_width, self.products, penalties, FINAL_ROUNDS)

    def _improve(
        self, weights: Array, labels: Array, base: Array, products: Array, penalties: Array, rounds: int
    ) -> Array:
        """Huber regression for the centres and gamma regression for the widths, by Fisher scoring."""
        matrix, total, weights = self.matrix[: len(labels)], products.sum(0), weights.copy()
        known = np.isfinite(labels) & np.isfinite(base)
        labels, base, outputs = np.where(known, labels, 0), np.where(known, base, 1), labels.shape[1]
        systems = [total[np.ix_(mine, mine)] + np.diag(p[mine]) for mine, p in zip(self.read, penalties, strict=True)]
        inverses = [np.linalg.inv(system) for system in systems]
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
            pulled = matrix.T @ np.concatenate([pull * known / _share(known) for pull in pulls], 1, dtype=np.float32)
            for at, (mine, inverse) in enumerate(zip(self.read, inverses, strict=True)):
                weights[mine, at] += inverse @ (pulled[:, at] - penalties[at] * weights[:, at])[mine]
        return weights

    def _best_penalties(self, moments: Array, read: Array) -> Array:
        """For each group in turn, walk to the penalty with the least error on stretches of time that are left out."""
        products, moments = self.products[:-1, read][:, :, read], moments[:, read]
        others, other_moments = products.sum(0) - products, moments.sum(0) - moments
        ladder, groups = np.array(PENALTIES) * self.cells_an_origin, self.groups[read]

        def error(rungs: Array) -> float:
            weights = np.linalg.solve(others + np.diag(ladder[rungs[groups]]), other_moments[..., None])
            return float((weights * (products @ weights - 2 * moments[..., None])).sum())

        rungs = np.array(FIRST_RUNGS)
        lowest = error(rungs)
        for group in sorted(set(groups) - {0}, reverse=True):
            for direction in (1, -1):
                while 0 <= rungs[group] + direction < len(ladder):
                    if (found := error(trial := rungs + direction * (np.arange(len(rungs)) == group))) >= lowest:
                        break
                    rungs, lowest = trial, found
                if rungs[group] != FIRST_RUNGS[group]:
                    break
        return np.asarray(ladder[rungs[self.groups]])


def _share(known: Array) -> Array:
    """A missing label is taken to remove its share of the products."""
    return np.asarray(known.mean(0, dtype=np.float32).clip(1e-6))


def _mean(values: Array, known: Array) -> Array:
    return np.asarray((values * known).mean(0) / _share(known), np.float32)
