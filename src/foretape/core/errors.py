"""How foretape speaks to its user: one error type, and notes."""

import difflib
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real

from foretape.core.keywords import with_keywords

LOG = logging.getLogger("foretape")
MOST_CHOICES_LISTED, MOST_NAMES_LISTED = 12, 5
_keeping_flags: list[None] = []  # one entry for each open block, of any thread


class InputError(ValueError):
    """Bad input. The message gives the value, the rule and the way out, in one line.

    Example:
        >>> try:
        ...     ft.HAR(horizon=0)
        ... except ft.InputError as error:
        ...     print(error)
        horizon is 0; it must be between 1 and 1,000.
    """

    def __str__(self) -> str:
        return for_the_caller(super().__str__())


class WriteError(InputError):
    """The system refused a write, which the command line tells from bad input by its exit code."""


def note(message: str) -> None:
    """Tell the user of a decision made for them. Notes go to the `foretape` logger."""
    LOG.warning("%s", for_the_caller(message))


def for_the_caller(message: str) -> str:
    """A message that is written with flags, with keywords in their place unless it goes to the command line."""
    return message if _keeping_flags else with_keywords(message)


@contextmanager
def keeping_flags() -> Iterator[None]:
    """Leave messages as they are written, until the block ends."""
    _keeping_flags.append(None)
    try:
        yield
    finally:
        _keeping_flags.pop()


def some_of(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - MOST_NAMES_LISTED
    return ", ".join(names[:MOST_NAMES_LISTED]) + f" and {more:,} more" * (more > 0)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest choice, or the choices."""
    names = list(choices)
    if near := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {near[0]}?"
    more = ", …" if len(names) > MOST_CHOICES_LISTED else ""
    return f"Choose from: {', '.join(names[:MOST_CHOICES_LISTED])}{more}."


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting outside its stated limits, which are inclusive."""
    if not isinstance(value, Real):
        raise InputError(f"{name} is {value!r:.60}; it must be a number.")
    if not low <= value <= high:
        raise InputError(f"{name} is {value}; it must be between {low:,} and {high:,}.")


def whole_between(name: str, value: float, low: int, high: int) -> int:
    """A count within its limits, as an `int`, even if it is written as 60.0."""
    require_between(name, value, low, high)
    if value != int(value):
        raise InputError(f"{name} is {value}; it must be a whole number.")
    return int(value)
