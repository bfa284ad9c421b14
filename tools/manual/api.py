"""The Python reference, from the signatures and docstrings of the public names."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import foretape as ft

HEAD = """# Python reference

Every public name of `import foretape as ft`. This page is generated from the docstrings by `make docs-outputs`, so
`help(ft.backtest)` says the same. In the examples, `np` is NumPy, `pd` is pandas, and `bars` is `ft.simulate_market()`.
"""
# Each topic holds the names from these folders of the source.
TOPICS = {
    "Reading and simulating bars": ("io", "data"),
    "Features": ("features",),
    "Trends": ("trend",),
    "Anomalies": ("anomaly",),
    "Forecasting": ("forecast", "inputs", "nets"),
    "Portfolio risk": ("risk",),
    "Events": ("event_study",),
    "Backtests and audits": ("backtest", "audit"),
    "Classifying, trading and ranking": ("classify", "trading", "ranking"),
    "Pages and charts": ("report",),
    "Model files and errors": ("core",),
}
TOPIC_OF_FOLDER = {folder: topic for topic, folders in TOPICS.items() for folder in folders}
# Members that only foretape itself calls. To list one would be to promise that it stays.
INTERNAL = {
    "against_chance", "bands_of", "design", "dynamics_by_output", "fit_and_score", "group_key", "known_shape", "of",
    "or_else", "polarities", "readable", "readable_figures", "require_bars", "risk_sentences", "run_through",
    "spread_sentence", "test_sentences", "unfit_for", "validated_shrinkage", "window_for",
}  # fmt: skip
SECTION = re.compile(r"^(Parameters|Attributes|Example):\n", re.MULTILINE)
ENTRY = re.compile(r"^    (\**\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)
WIDEST_LINE = 100


def api_page() -> str:
    names: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name in sorted(ft.__all__, key=lambda name: (name[0].isupper(), name.lower())):
        names[TOPIC_OF_FOLDER[getattr(ft, name).__module__.split(".")[1]]].append(name)

    contents = [(topic, ", ".join(map(_link, members))) for topic, members in names.items()]
    parts = [HEAD.rstrip(), _table(("Topic", "Names"), contents)]
    for topic, members in names.items():
        parts.append(f"## {topic}")
        for name in members:
            parts += _entry(name, getattr(ft, name))
    return "\n\n".join(parts) + "\n"


def _heading(name: str) -> str:
    """Anchors ignore case, so `backtest` and `Backtest` need different words."""
    return f"class {name}" if inspect.isclass(getattr(ft, name)) else name


def _link(name: str) -> str:
    return f"[`{name}`](#{_heading(name).lower().replace(' ', '-')})"


def _linked(text: str) -> str:
    """Class names become links. A lower-case word in backticks is more often a parameter than a function."""
    return re.sub(r"`([A-Z]\w+)`", lambda word: _link(word[1]) if word[1] in ft.__all__ else word[0], text)


def _entry(name: str, public: Any) -> Iterator[str]:
    about, *rest = SECTION.split(inspect.getdoc(public))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    yield f"### {_heading(name)}"
    is_built_by_users = "Attributes" not in sections and public is not ft.InputError
    if is_built_by_users or "Parameters" in sections:
        line = f"ft.{name}({', '.join(_parameters(public))})"
        yield _code("text", textwrap.fill(line, WIDEST_LINE, subsequent_indent="    ", break_on_hyphens=False))
    yield _linked(about.strip())

    described = set()
    for title, column in [("Parameters", "Parameter"), ("Attributes", "Attribute")]:
        if entries := ENTRY.findall(sections.get(title, "")):
            described |= {key for key, _ in entries}
            yield _table((column, "Meaning"), [(f"`{key}`", _linked(text)) for key, text in entries])
    if members := [(f"`{call}`", text) for key, call, text in _members(public) if key not in described]:
        yield _table(("Method or property", "Meaning"), members)
    yield _code("pycon", textwrap.dedent(sections["Example"]).strip())


def _parameters(function: Any) -> list[str]:
    """As they are typed in a call. A default that is an object is shown as dots."""
    shown = []
    for each in inspect.signature(function, annotation_format=Format.STRING).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in shown):
            shown.append("*")
        word = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "") + each.name
        if each.default is not each.empty:
            is_plain = isinstance(each.default, str | int | float | tuple | None)
            word += f"={each.default!r}" if is_plain else "=..."
        shown.append(word)
    return [word for word in shown if word != "self"]


def _members(public: Any) -> Iterator[tuple[str, str, str]]:
    """The name, call and docstring of a class's documented members, less those that a public base class lists."""
    if not inspect.isclass(public):
        return
    listed = {key for base in public.__mro__[1:] if base.__name__ in ft.__all__ for key in dir(base)}
    for key, member in inspect.getmembers(public):
        if key.startswith("_") or key in listed or key in INTERNAL:
            continue
        if inspect.isfunction(member) or inspect.ismethod(member):
            call = f"{key}({', '.join(_parameters(member))})"
        elif isinstance(member, property | cached_property):
            call = key
        else:
            continue
        if text := inspect.getdoc(member):
            yield key, call, _linked(SECTION.split(text)[0])


def _code(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def _table(head: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    lines = [" | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in [head, *rows]]
    return "\n".join([f"| {lines[0]} |", "|---|---|", *(f"| {line} |" for line in lines[1:])])
