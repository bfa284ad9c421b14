"""What foretape needs of its libraries, and older releases of them lack."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import foretape as ft
from foretape.core.executors import cluster, run_all
from foretape.data.calendar.exchanges import exchange_named
from tests.floors import requirements


def test_every_library_has_a_floor():
    assert [each for each in requirements() if ">=" not in each] == []


@pytest.mark.parametrize(("name", "holiday"), [("XSHG", "2027-10-01"), ("XBOM", "2027-01-26")])
def test_holidays_that_are_announced_year_by_year_are_known(name, holiday):
    day = int(np.datetime64(holiday, "D").astype(int))
    assert day in exchange_named(name, day - 400, day - 300).holidays


def test_a_log_axis_can_be_drawn_and_a_page_written(tmp_path):
    bars = pd.DataFrame({"time": pd.bdate_range("2020-01-01", periods=400), "close": np.geomspace(1, 1000, 400)})
    result = ft.trade(bars, "close > 0")
    assert "minorloglabels" in ft.plot(result).to_json()
    ft.write_page(result, tmp_path / "page.html")
    assert "plotly" in (tmp_path / "page.html").read_text("utf-8")


def test_dask_serves_as_an_executor():
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **here) as local, cluster(local.scheduler_address) as executor:
        assert list(run_all(abs, [-1, -2], executor)) == [1, 2]
