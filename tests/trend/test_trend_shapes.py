import numpy as np
import pytest

from foretape.trend.shapes import LAGS, POINTS, SMOOTHEST, _lags, shapes_at, shapes_of


@pytest.mark.parametrize("length", [10, 37, 60, 700])
def test_running_sums_match_the_obvious_formulas(length):
    values = 5 + np.random.default_rng(length).normal(size=3 * length).cumsum()
    ends = np.arange(length - 1, len(values))
    odd, even, _ = shapes_at(values, ends, length)
    for row in range(0, len(ends), 7):
        window = values[row : row + length]
        scaled = (window - window.mean()) / window.std()
        assert odd[row, :POINTS] == pytest.approx(scaled.repeat(POINTS).reshape(POINTS, -1).mean(1), abs=1e-5)
        assert odd[row, POINTS + 2] == pytest.approx(2 * np.corrcoef(np.arange(length), window)[0, 1], abs=1e-5)
        roughness = [np.var(scaled[lag:] - scaled[:-lag]) + SMOOTHEST for lag in _lags(length)]
        assert np.exp(even[row, :LAGS]) == pytest.approx(roughness, rel=1e-4)


def test_a_wild_value_leaves_no_trace_once_out_of_the_window():
    values = np.random.default_rng(0).normal(size=200)
    values[[20, 130]] = 1e30
    ends = np.arange(59, 200)
    clean = ((ends >= 80) & (ends < 130)) | (ends >= 190)
    alone = shapes_of(np.array([values[end - 59 : end + 1] for end in ends[clean]]))
    for rolling, expected in zip(shapes_at(values, ends, 60), alone, strict=True):
        np.testing.assert_allclose(rolling[clean], expected, atol=1e-5)


def test_a_window_too_faint_for_fourth_powers_has_no_shape():
    fading = np.exp(-np.arange(300.0, 360))[None]
    shapes = shapes_of(np.concatenate([fading, fading * 1e100]))
    assert shapes.moves.tolist() == [False, True]
    assert np.isfinite(shapes.even).all()
