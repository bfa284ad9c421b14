"""The options that say where the work runs."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
lazy import hashlib
lazy from concurrent.futures import Executor

lazy import jax

from foretape.cli.options.groups import options_under
from foretape.core.errors import InputError
from foretape.core.files import cache_folder
lazy from foretape.core.executors import cluster

DAYS_KEPT = 30  # what an interrupted run left in the cache


_option = options_under("Running", show_default=False)


@dataclass(frozen=True, kw_only=True)
class Cluster:
    cluster: Annotated[str | None, _option("Run on this Dask scheduler's workers.", "ADDRESS")] = None

    def executor(self) -> AbstractContextManager[Executor | None]:
        """What to pass as `executor=`; None means this machine."""
        return nullcontext() if self.cluster is None else cluster(self.cluster)


@dataclass(frozen=True, kw_only=True)
class Device:
    """Takes effect as it is built, since JAX settles on a device when it is first used."""

    device: Annotated[Literal["cpu", "gpu"] | None, _option("Where networks run. Default: a GPU, if any.")] = None

    def __post_init__(self) -> None:
        if self.device == "cpu":
            os.environ["JAX_PLATFORMS"] = "cpu"
        elif self.device == "gpu" and jax.default_backend() != "gpu":
            raise InputError(
                "--device is gpu, but JAX sees none. Install its CUDA build with pip install 'foretape[cuda]', "
                "or leave --device out."
            )


@dataclass(frozen=True, kw_only=True)
class Executing(Cluster, Device):
    def __post_init__(self) -> None:
        if self.cluster is not None and self.device is not None:
            raise InputError("--device cannot go with --cluster: each worker picks its own. Set JAX_PLATFORMS there.")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class Resuming:
    resume: Annotated[
        Path | None,
        _option("Keep finished folds and trials here for later runs. Default: cached until done.", "FOLDER"),
    ] = None

    @contextmanager
    def folder(self, *identity: object) -> Iterator[Path | None]:
        """The user's folder; else one in the cache, named after the run, which goes once the run has succeeded."""
        if self.resume is not None or (home := cache_folder("resume")) is None:
            yield self.resume
            return
        with suppress(OSError):
            for old in home.iterdir():
                if old.stat().st_mtime < time.time() - DAYS_KEPT * 86_400:
                    shutil.rmtree(old)
        folder = home / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
