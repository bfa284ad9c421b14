"""The lazy registry: public names, and the types that a model file may hold."""

from functools import cache
from importlib import import_module
from typing import Any

PACKAGES = (
    "core",
    "data",
    "features",
    "nets",
    "forecast",
    "forecast.coding",
    "trend",
    "anomaly",
    "evaluate",
    "evaluate.auditing",
    "evaluate.responses",
    "evaluate.trading",
    "report",
)


@cache
def _homes() -> dict[str, Any]:
    """Each public name's package. A package lists its names in its `__init__.pyi`."""
    packages = [import_module(f"foretape.{name}") for name in PACKAGES]
    return {name: package for package in packages for name in package.__all__}


def public_names() -> list[str]:
    return sorted(_homes())


def public_object(name: str) -> Any:
    if name == "__all__":
        return public_names()
    if name not in _homes():
        raise AttributeError(f"module 'foretape' has no attribute {name!r}")
    return getattr(_homes()[name], name)


def saved_types(package: str) -> dict[str, type]:
    """The table in a package's `saved.py`. Its keys are part of the file format; classes may move or be renamed."""
    module = f"foretape.{package}.saved"
    try:
        return dict(import_module(module).SAVED) if package in PACKAGES else {}
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return {}


def saved_name(cls: type) -> str | None:
    """What a model file calls this type, such as `forecast.wavenet`; None if it is not registered."""
    package = max((name for name in PACKAGES if cls.__module__.startswith(f"foretape.{name}.")), key=len, default="")
    return next((f"{package}.{name}" for name, saved in saved_types(package).items() if saved is cls), None)


def saved_type(name: str) -> type | None:
    package, _, kind = name.rpartition(".")
    return saved_types(package).get(kind)
