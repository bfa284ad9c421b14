"""From a target to bits, and from the outputs' probabilities back to a class or an abstention."""

from typing import Any

import numpy as np
import pandas as pd

from foretape.classify.settings import ClassifierSettings
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.inputs.transform import TargetTransform, series_of

ABSTAIN = "abstain"


def later(panel: Panel, values: Array, rows: Array, horizon: int) -> Array:
    """The value `horizon` bars after each row; NaN past its symbol's end."""
    ends = panel.offsets[panel.symbol_index[rows] + 1]
    return np.where(rows + horizon < ends, values[np.minimum(rows + horizon, ends - 1)], np.nan)


def outcomes(model: ClassifierSettings, transform: TargetTransform, panel: Panel, rows: Array) -> Array:
    """What is classified at each row; NaN where it is unknown."""
    if not model.is_direction:
        return later(panel, series_of(transform.name, panel), rows, model.horizon)
    values = transform.values(panel)
    change = later(panel, values, rows, model.horizon) - values[rows]
    if 0 in model.thresholds:
        change[change == 0] = np.nan  # a stale price went neither way, and would teach that prices fall
    return np.asarray(np.expm1(change)) if transform.log else change


def bits_of(model: ClassifierSettings, values: Array) -> Array:
    """The thermometer code, on a new last axis; NaN where the value is."""
    return np.where(np.isnan(values)[..., None], np.nan, values[..., None] > np.array(model.thresholds)).astype("f4")


def plain_logits(line: Array, ahead: Array) -> Array:
    """The guess with no network: a `line` in the distance to each threshold. Shaped (row, 1, threshold)."""
    return np.asarray(line[0] + line[1] * ahead[:, None, -line.shape[1] :])


def decoded(model: ClassifierSettings, above: Array) -> dict[str, Any]:
    """The result's columns. `above` is each output's probability that the target passes its threshold.

    It is shaped (row, polarity, threshold). A bit is `?` where an output is unsure, and `x` where two disagree.
    """
    on, off = above >= model.confidence, above < 1 - model.confidence
    ones, zeros, clash = np.asarray(on.all(1)), np.asarray(off.all(1)), on.any(1) & off.any(1)
    acts = (ones | zeros).all(1) & ~(zeros[:, :-1] & ones[:, 1:]).any(1)
    mean = above.mean(1)
    level = (mean >= 0.5).sum(1)
    letters = np.select([ones, zeros, clash], [b"1", b"0", b"x"], b"?")
    code = np.ascontiguousarray(letters).view(f"S{len(model.thresholds)}")[:, 0].astype(str)
    names = pd.array([*model.class_names, ABSTAIN], dtype="str")
    return {
        **dict(zip(model.probability_names, mean.T, strict=True)),
        "code": pd.array(code, dtype="str"),
        "level": level,
        "acts": acts,
        "label": names.take(np.where(acts, level, len(names) - 1)),
        "signal": np.sign(2 * level - len(model.thresholds)) * acts,
    }
