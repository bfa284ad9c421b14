"""Settings under which several processes share a GPU, and a run on one can be repeated."""

import os
from importlib.util import find_spec

# Autotuning picks kernels by timing them, and some kernels add in whatever order their threads finish.
REPEATABLE = {"xla_gpu_autotune_level": "0", "xla_gpu_exclude_nondeterministic_ops": "true"}


def use_safe_gpu_defaults() -> None:
    """For the command line and for workers, before JAX's first computation. What the user has set stands."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes 75% of the memory at once
    if find_spec("jax_plugins") is None:  # no GPU build, so no reason to risk a flag that a later XLA refuses
        return
    given = os.environ.get("XLA_FLAGS", "")
    missing = [f"--{flag}={value}" for flag, value in REPEATABLE.items() if flag not in given]
    os.environ["XLA_FLAGS"] = " ".join([given, *missing]).strip()
