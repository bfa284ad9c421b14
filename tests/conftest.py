import os
from pathlib import Path
from typing import NamedTuple

import pytest

# Set before NumPy and JAX are imported: test workers then share the cores, and what they compile.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parent.parent / ".jax_cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")

import foretape as ft
from foretape.cli import app
from foretape.core.formula_text import USER_FUNCTIONS


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Exit 2, no output, and one error line that holds the words."""
        errors = [line for line in self.err.splitlines() if not line.startswith("Note: ")]
        assert (self.code, self.out, len(errors)) == (2, "", 1), self
        assert all(word in errors[0] for word in words), errors[0]


@pytest.fixture(autouse=True)
def forget_registered_functions():
    yield
    USER_FUNCTIONS.clear()


@pytest.fixture
def cli(capfd):
    """Run a foretape command line in this process."""

    def run(*arguments):
        capfd.readouterr()
        code = app.run([str(argument) for argument in arguments])
        return Ran(code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def market():
    return ft.simulate_market(600, 2)


@pytest.fixture
def market_file(market, tmp_path):
    market.to_csv(tmp_path / "market.csv", index=False)
    return tmp_path / "market.csv"
