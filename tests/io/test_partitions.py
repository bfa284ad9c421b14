"""A series in a file for each period."""

import pandas as pd
import pytest

import foretape as ft


def folder_of(tmp_path, starts):
    for name, start in starts.items():
        bars = pd.DataFrame({"date": pd.date_range(start, periods=20), "close": range(1, 21)})
        bars.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("first", "second", "symbol"),
    [
        ("MSFT_2018", "MSFT_2019", "MSFT"),
        ("BTCUSDT-1d-2018-12", "BTCUSDT-1d-2019-01", "BTCUSDT-1d"),
        ("EURUSD_M1_201812", "EURUSD_M1_201901", "EURUSD_M1"),
        ("sales 2018 Q4", "sales 2019 Q1", "sales"),
    ],
)
def test_files_named_for_their_period_make_one_series(tmp_path, first, second, symbol):
    folder = folder_of(tmp_path, {first: "2018-12-01", second: "2019-01-01"})
    bars = ft.read(folder)
    assert bars["symbol"].tolist() == [symbol] * 40
    pd.testing.assert_frame_equal(pd.concat(ft.read_batches(folder, rows=10)), bars)


@pytest.mark.parametrize(
    "starts",
    [
        {"HK_2018": "2024-01-01", "HK_2020": "2024-03-01"},
        {"CL_2019-06": "2019-01-01", "CL_2019-12": "2019-01-10"},
        {"MSFT_2019": "2019-01-01"},
    ],
)
def test_tickers_contracts_and_a_lone_file_keep_their_names(tmp_path, starts):
    assert set(ft.read(folder_of(tmp_path, starts))["symbol"]) == set(starts)
