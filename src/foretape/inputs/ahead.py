"""The bars that are being forecast, as the inputs about them need to know them."""

from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.inputs.scaling import Scaled


class BarsAhead(NamedTuple):
    origins: Array  # rows
    times: Array  # the distinct times of the bars ahead
    time_index: Array  # (origin, step), into those
    scale: Array  # (origin, step, output): the usual size of the anchor's error

    def anchor(self, scaled: Scaled, output: int) -> Array:
        """An output's level and season, shaped (origin, step) or (origin, 1)."""
        season = scaled.seasons[output][0] if output in scaled.seasons else 0
        return np.asarray(scaled.level[self.origins, output, None] + season)
