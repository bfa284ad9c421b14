"""The commands: each is the function in the file of its name, and is built only when it is wanted."""

import inspect
from collections.abc import Callable
from importlib import import_module

TOPICS = {
    "Start here": ("report", "demo", "check"),
    "Analyse": ("features", "trend", "anomalies", "forecast", "risk", "events", "classify"),
    "Test": ("backtest", "trade", "rank", "tune", "audit"),
    "Put to use": ("watch", "pretrain", "columns"),
}


def command_names() -> list[str]:
    return [name for names in TOPICS.values() for name in names]


def topic_of(name: str) -> str:
    return next(topic for topic, names in TOPICS.items() if name in names)


def function_of(name: str) -> Callable[..., None]:
    function: Callable[..., None] = getattr(import_module(f"foretape.cli.commands.{name}"), name)
    return function


def summary_of(name: str) -> str:
    return (inspect.getdoc(function_of(name)) or "").partition("\n")[0]
