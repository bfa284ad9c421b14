import numpy as np
import pytest

from foretape.stats.bootstrap import fewest_dates, mean_interval, ratio_interval


def overlapping(rng, dates, overlap, symbols=1):
    """Sums of the next `overlap` fat-tailed returns, of symbols that mostly move together."""
    returns = rng.standard_t(4, (dates + overlap, 1)) + 0.3 * rng.normal(size=(dates + overlap, symbols))
    running = returns.cumsum(0)
    return running[overlap:] - running[:-overlap]


@pytest.mark.parametrize(("dates", "overlap", "symbols"), [(12, 1, 1), (100, 10, 8), (1000, 10, 3), (400, 1, 20)])
def test_a_true_zero_is_rejected_as_often_as_claimed(dates, overlap, symbols):
    rng, time = np.random.default_rng(1), np.repeat(np.arange(dates), symbols)
    found = [
        mean_interval(overlapping(rng, dates, overlap, symbols).ravel(), time, overlap=overlap) for _ in range(400)
    ]
    assert 0.005 <= np.mean([each.outcome != "no edge" for each in found]) <= 0.07


def test_a_long_independent_sample_gets_the_textbook_interval():
    values = np.random.default_rng(0).normal(0.1, 1, 20_000)
    found = mean_interval(values)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 / np.sqrt(len(values)), rel=0.2)
    assert (found.outcome, mean_interval(-values).outcome) == ("edge", "worse")


def test_copies_of_a_symbol_add_no_confidence():
    values, time = np.random.default_rng(0).normal(size=300), np.arange(300)
    assert mean_interval(np.tile(values, 9), np.tile(time, 9)) == pytest.approx(mean_interval(values))


def test_too_few_dates_give_no_bounds_and_no_edge():
    values = 5 + np.random.default_rng(0).normal(size=fewest_dates(10))
    assert mean_interval(values, overlap=10).outcome == "edge"
    short = mean_interval(values[1:], overlap=10)
    assert (short.bounded, short.outcome, short.estimate) == (False, "no edge", pytest.approx(values[1:].mean()))


def test_missing_constant_and_empty_samples():
    assert mean_interval(np.array([np.nan, *[2.0] * 16])) == (2, 2, 2)
    assert mean_interval(np.zeros(50)).outcome == "no edge"
    assert np.isnan(mean_interval(np.full(5, np.nan)).estimate)
    assert ratio_interval(np.zeros(50), np.zeros(50)).outcome == "no edge"


def test_one_huge_gain_does_not_hide_a_steady_one_and_makes_none_alone():
    noise, crash = np.random.default_rng(0).normal(size=1000), 60.0 * (np.abs(np.arange(1000) - 800) < 10)
    assert mean_interval(0.4 + noise + crash, overlap=10).outcome == "edge"
    assert mean_interval(noise - noise.mean() + crash, overlap=10).outcome == "no edge"
