"""A predictor that knows the shape of its errors from elsewhere need not learn it from a few dozen bars."""

from dataclasses import replace

import numpy as np

from foretape.forecast.calibration import Calibrator, probit
from foretape.forecast.predictor import Predictor
from foretape.inputs.training_set import TrainingSet


def towards_known_shape(calibrator: Calibrator, predictor: Predictor, data: TrainingSet) -> Calibrator:
    """What was learned from the training bars counts by their number, against what the known shape is worth."""
    bars, shape, drift = len(data.train) + len(data.holdout), calibrator.shape.copy(), calibrator.drift.copy()
    for output in range(data.schema.outputs):
        if (known := predictor.known_shape(output)) is not None:
            share = known.worth / (known.worth + bars)
            quantiles = np.interp(probit(calibrator.levels), probit(known.levels), known.quantiles)
            shape[:, output] += share * (quantiles - shape[:, output])
            drift[:, output] *= 1 - share
    return replace(calibrator, shape=shape, drift=drift)
