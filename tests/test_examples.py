"""The examples reach their articles' results, and draw them."""

import pytest

import foretape as ft
from examples import autoencoder_anomalies, lstm_reprints, natural_trend_net, wavenet_against_prophet


@pytest.fixture
def page(tmp_path):
    return tmp_path / "charts.html"


def test_wavenet_beats_naive_on_volume_and_only_matches_it_on_price(tmp_path, page):
    ft.simulate_market(1500).to_csv(tmp_path / "stock.csv", index=False)
    errors = wavenet_against_prophet.main(tmp_path / "stock.csv", "2013-06-01", page)
    assert errors["volume"]["wavenet"] < 0.95 * errors["volume"]["naive"]
    assert 0.97 < errors["price"]["wavenet"] / errors["price"]["naive"] < 1.03
    assert page.read_text().count('"name":"wavenet"') == 2


def test_the_lstm_sees_the_drop_that_a_lagged_copy_cannot_and_in_noise_sees_20_steps_better_than_one(page):
    scores, shares = lstm_reprints.main(page, steps=1200)
    assert scores["lstm"][0] == pytest.approx(-0.007, abs=0.001)
    assert scores["lagged copy"][0] > 0
    assert scores["lstm"][1] < scores["dense"][1] / 3
    assert shares.loc["lstm", 1] < 0.15
    assert 0.3 < shares.loc["lstm", 20] < shares.loc["oracle", 20]
    assert "20-step paths" in page.read_text()


def test_the_two_curve_net_sorts_the_twelve_curves(page):
    scores, drawn = natural_trend_net.main(page), page.read_text()
    for name, (_, direction) in natural_trend_net.curves().items():
        assert (scores[name] > 0.5) == (direction == "up")
        assert f"{name}: {scores[name]:.3f}" in drawn


def test_the_autoencoder_finds_the_crisis_and_draws_its_losses(page, capsys):
    autoencoder_anomalies.main(page)
    assert "\n2008-" in capsys.readouterr().out
    assert "Loss of the autoencoder" in page.read_text()
