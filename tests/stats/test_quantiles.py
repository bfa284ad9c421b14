import numpy as np
import pytest
from scipy import stats

from foretape.forecast.calibration import LEVELS
from foretape.stats.quantiles import deviation_over_width


@pytest.mark.parametrize("law", [stats.norm(), stats.t(4), stats.t(8), stats.laplace()])
@pytest.mark.parametrize("band", [(0.1, 0.9), (0.01, 0.5), (0.25, 0.75)])
def test_a_bands_width_gives_the_standard_deviation(law, band):
    ratio = deviation_over_width(LEVELS, law.ppf(LEVELS), *band)
    assert ratio * np.diff(law.ppf(band))[0] == pytest.approx(law.std(), rel=0.04)
