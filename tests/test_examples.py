import foretape as ft
from examples import wavenet_against_prophet


def test_wavenet_beats_naive_on_volume_and_only_matches_it_on_price(tmp_path):
    ft.simulate_market(1500).to_csv(tmp_path / "stock.csv", index=False)
    errors = wavenet_against_prophet.main(tmp_path / "stock.csv", "2013-06-01")
    assert errors["volume"]["wavenet"] < 0.95 * errors["volume"]["naive"]
    assert 0.97 < errors["price"]["wavenet"] / errors["price"]["naive"] < 1.03
