import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foretape as ft
from foretape.core import executors
from foretape.io.reading import as_panel


def test_results_keep_their_order_and_items_are_drawn_only_as_needed():
    drawn = []
    items = (drawn.append(number) or number for number in range(1000))
    results = executors.run_all(lambda number: time.sleep(0.02 * (number == 0)) or -number, items, None, threads=2)
    assert [next(results) for _ in range(3)] == [0, -1, -2]
    assert len(drawn) < 10


def test_batches_hold_whole_symbols_and_every_row_once():
    panel = as_panel(ft.simulate_market(30, 21))
    with ThreadPoolExecutor(2) as executor:
        batches = executors.map_symbols(lambda batch: batch, panel, executor)
    assert len(batches) == executors.FEWEST_BATCHES
    assert all(set(batch.lengths) == {0, 30} for batch in batches)
    assert np.array_equal(np.concatenate([batch.column("close") for batch in batches]), panel.column("close"))


def test_a_cluster_that_is_not_there_is_one_clear_error(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as held:  # a port of our own, on which nothing listens
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(ft.InputError, match="No Dask scheduler answers"), executors.cluster(address):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ft.InputError, match=r"foretape\[cluster\]"), executors.cluster(address):
            pass
