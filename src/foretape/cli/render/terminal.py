"""Text and tables for a person at a terminal. Users' text stays text: no markup and no control codes."""

import re
import shutil
import sys
import textwrap

MOST_ROWS = 40
WIDEST_TEXT = 100
CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return CONTROL_CODES.sub(lambda match: repr(match.group())[1:-1], text)


def say(message: str) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def wrapped(text: str, indent: int = 0) -> list[str]:
    """A paragraph's lines, of which all but the first are indented."""
    width = max(min(shutil.get_terminal_size().columns, WIDEST_TEXT), indent + 20)
    return textwrap.wrap(text, width, subsequent_indent=" " * indent, break_on_hyphens=False, break_long_words=False)


def show_text(text: str, label: str = "") -> None:
    """A paragraph of a summary. Its lines hang from the label, or from its own indent."""
    text, label = plain(text), plain(label)
    print("\n".join(wrapped(label + text, len(label) + len(text) - len(text.lstrip()))))
