import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from foretape.core.executors import run_all
from foretape.core.gpus import use_safe_gpu_defaults

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
# A worker imports our modules as it unpickles a task, which must not start JAX before the settings are made.
IN_A_WORKER = """
import os, foretape as ft, foretape.forecast.network_training, foretape.classify.training, foretape.anomaly.network
import jax._src.xla_bridge
assert not jax._src.xla_bridge.backends_are_initialized()
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false" and "autotune_level=0" in os.environ["XLA_FLAGS"]
assert jax.numpy.ones(2).sum() == 2  # XLA ends the process over a flag that it does not know
"""


@pytest.fixture
def gpu_build(monkeypatch, tmp_path):
    for name in (PREALLOCATE, "XLA_FLAGS"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    (tmp_path / "jax_plugins").mkdir()
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("gpu_build")
def test_a_worker_gets_the_safe_settings_and_its_caller_does_not():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(run_all(exec, [IN_A_WORKER], pool)) == [None]
    assert list(run_all(os.getenv, [PREALLOCATE], None)) == [None]


@pytest.mark.usefixtures("gpu_build")
def test_the_user_s_settings_stand(monkeypatch):
    monkeypatch.setenv(PREALLOCATE, "true")
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_autotune_level=4")
    use_safe_gpu_defaults(), use_safe_gpu_defaults()
    assert os.environ[PREALLOCATE] == "true"
    assert os.environ["XLA_FLAGS"] == "--xla_gpu_autotune_level=4 --xla_gpu_exclude_nondeterministic_ops=true"
