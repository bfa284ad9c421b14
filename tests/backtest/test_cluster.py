"""A real Dask scheduler on loopback, with two worker processes."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import foretape as ft


@pytest.fixture
def cluster(tmp_path):
    """The scheduler, and each worker's process by name."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", str(tmp_path)]
        workers = {name: subprocess.Popen([*command, "--name", name], stderr=subprocess.DEVNULL) for name in "ab"}
        try:
            with Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def kill_a_busy_worker(scheduler, workers, over):
    """Both are busy only once the first fold has finished, since the others start from it."""
    while not over.wait(0.005):
        busy = [state for state in list(scheduler.workers.values()) if state.processing]
        if len(busy) == 2:
            workers[busy[0].name].kill()
            return busy[0].name
    return None


def test_a_used_forecaster_can_travel_to_another_process():
    bars = ft.simulate_market(300)
    fitted = ft.backtest(ft.Auto(), bars, start=bars["time"][280]).fitted
    assert pickle.loads(pickle.dumps(fitted)).forecast(bars).equals(fitted.forecast(bars))


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(cli, cluster, tmp_path):
    bars = ft.simulate_market(420, 2)
    bars.loc[50, "volume"] = 0  # so that the workers have something to note
    bars.to_csv(tmp_path / "bars.csv", index=False)
    command = ["backtest", tmp_path / "bars.csv", "--start", bars["time"][300].date(), "--refit", 20, "--horizon", 3]
    command += ["--target", "volume", "--model", "dense", "--param", "steps=12", "--param", "members=1"]
    local = cli(*command, "--resume", tmp_path / "local")
    over = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_busy_worker, *cluster, over)
        try:
            remote = cli(*command, "--resume", tmp_path / "remote", "--cluster", cluster[0].address)
        finally:
            over.set()
    assert remote.code == 0, remote.err
    assert cluster[1][killed.result()].wait() != 0
    assert remote.out == local.out
    assert len(local.out.splitlines()) == 1 + 2 * 120 * 3
    assert set(local.err.splitlines()) <= set(remote.err.splitlines())
    assert "count as missing" in remote.err
