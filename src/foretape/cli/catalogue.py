"""The commands: each is the function in the file of its name, and is built only when it is wanted."""

import inspect
import pkgutil
from collections.abc import Callable
from importlib import import_module

from foretape.cli import commands

# A command that is not listed comes last.
TOPICS = {
    "Start here": ("report", "demo", "check"),
    "Analyse": ("features", "trend", "anomalies", "forecast", "events", "classify"),
    "Test": ("backtest", "trade", "tune", "audit"),
    "Put to use": ("watch", "columns"),
}


def command_names() -> list[str]:
    order = [name for names in TOPICS.values() for name in names]
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    return [name for name in order if name in found] + [name for name in found if name not in order]


def topic_of(name: str) -> str:
    return next((topic for topic, names in TOPICS.items() if name in names), "More")


def function_of(name: str) -> Callable[..., None]:
    function: Callable[..., None] = getattr(import_module(f"{commands.__name__}.{name}"), name)
    return function


def summary_of(name: str) -> str:
    return (inspect.getdoc(function_of(name)) or "").partition("\n")[0]
