"""Formula text to a tree. Only what this grammar lists can be written, and nothing is ever evaluated as Python."""

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, NoReturn, final

from foretape.core.errors import InputError

MOST_CHARACTERS = 2000
MOST_DEPTH = 64
MOST_SHOWN = 80

TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!\w)
    |(?P<name>\w+(?:\.\w+)*)
    |(?P<quoted>`[^`]+`|"[^"]+"|'[^']+'|“[^”`]+”)
    |(?P<sign>\*\*|[<>=!?]=|<>|&&|\|\||\S))""",
    re.VERBOSE,
)
SPELLINGS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
SPELLINGS |= {"−": "-", "×": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "<>": "!="}
CHOICE = "To choose between values, write where(condition, a, b)."
HINTS = {
    "=": "To compare, write ==.",
    "?": CHOICE,
    "if": CHOICE,
    "%": "Write a percentage as a fraction, such as 0.05.",
    ";": "Separate arguments with commas, and give each formula by itself.",
    ",": "Write numbers with no commas, and give each formula by itself.",
}
NOT, COMPARISON, NEGATION = 3, 4, 7
BINDING = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
BINDING |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), COMPARISON)


@dataclass(frozen=True)
class Name:
    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Call:
    """A function or an operator. A list in square brackets is a call of `[]`."""

    function: str
    arguments: tuple[Tree, ...]
    keywords: tuple[tuple[str, Tree], ...] = ()
    is_index: bool = field(default=False, compare=False)  # `x[n]`, which is the built-in `lag` whatever is registered


@dataclass(frozen=True)
class OutputOf:
    whole: Tree
    name: str


type Tree = float | Name | Call | OutputOf


class Statement(NamedTuple):
    name: str | None
    text: str  # as typed, without the name
    tree: Tree
    optional: bool  # written `name ?= …`


class Token(NamedTuple):
    kind: str
    text: str
    start: int


@lru_cache(maxsize=4096)
def parse(formula: str) -> Statement:
    if len(formula) > MOST_CHARACTERS:
        raise InputError(f"it has {len(formula):,} characters and the limit is {MOST_CHARACTERS:,}. Name its parts.")
    return _Parser(formula).statement()


def shortened(formula: str) -> str:
    """A formula as a message shows it."""
    return repr(formula if len(formula) <= MOST_SHOWN else formula[:MOST_SHOWN] + "…")


def written(tree: Tree) -> str:
    """Text that parses back to this tree."""
    if isinstance(tree, float):
        return repr(tree).removesuffix(".0")
    if isinstance(tree, Name):
        quote = next(mark for mark in "`\"'" if mark not in tree.text) if tree.quoted else ""
        return f"{quote}{tree.text}{quote}"
    if isinstance(tree, OutputOf):
        whole = written(tree.whole)
        return (
            f"{whole}.{tree.name}" if isinstance(tree.whole, Call) and whole[-1] in ")]" else f"({whole}).{tree.name}"
        )
    inner = [written(argument) for argument in tree.arguments]
    if tree.is_index:
        return f"{inner[0]}[{inner[1]}]"
    if tree.function in BINDING:
        return f"({inner[0]} {tree.function} {inner[1]})"
    if tree.function in ("not", "0-"):
        return f"({'not ' if tree.function == 'not' else '-'}{inner[0]})"
    listed = ", ".join(inner + [f"{name}={written(value)}" for name, value in tree.keywords])
    return f"[{listed}]" if tree.function == "[]" else f"{tree.function}({listed})"


@final
class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [*map(_token, TOKEN.finditer(text.rstrip())), Token("end", "", len(text))]
        self._at = 0

    def statement(self) -> Statement:
        name, optional = None, False
        if self._next.kind in ("name", "quoted") and self._tokens[1][:2] in (("sign", "="), ("sign", "?=")):
            name, optional = self._take().text, self._take().text == "?="
        start = self._next.start
        tree = self._expression(0, 0)
        if self._next.kind != "end":
            self._fail("an operator or the end")
        return Statement(name, self._text[start:].strip(), tree, optional)

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _skip(self, sign: str) -> bool:
        found = self._next[:2] == ("sign", sign)
        self._at += found
        return found

    def _expect(self, sign: str) -> None:
        if not self._skip(sign):
            self._fail(repr(sign))

    def _fail(self, wanted: str) -> NoReturn:
        token = self._next
        found = "it ends" if token.kind == "end" else f"character {token.start + 1} is {shortened(token.text)}"
        odd_name = "Put a name with spaces or signs in backticks." if token.kind == "name" else ""
        raise InputError(f"{found} where {wanted} should come. {HINTS.get(token.text, odd_name)}".rstrip())

    def _expression(self, least: int, depth: int) -> Tree:
        tree, compared = self._operand(_deeper(depth)), False
        while self._next.kind == "sign" and (binding := BINDING.get(self._next.text, 0)) > least:
            if compared and binding == COMPARISON:
                raise InputError("comparisons do not chain. Write a < b and b < c.")
            sign, compared, depth = self._take().text, binding == COMPARISON, _deeper(depth)
            tree = Call(sign, (tree, self._expression(binding - (sign == "^"), depth)))
        return tree

    def _operand(self, depth: int) -> Tree:
        if self._skip("not"):
            return Call("not", (self._expression(NOT, depth),))
        if self._skip("-"):
            return Call("0-", (self._expression(NEGATION, depth),))
        if self._skip("+"):
            return self._expression(NEGATION, depth)
        tree = self._atom(depth)
        while True:
            if self._skip("["):
                tree = Call("lag", (tree, self._expression(0, depth := _deeper(depth))), is_index=True)
                self._expect("]")
            elif self._skip("."):
                if self._next.kind != "name":
                    self._fail("the name of an output")
                self._refuse_a_method()
                for name in self._take().text.split("."):
                    tree, depth = OutputOf(tree, name), _deeper(depth)
            else:
                return tree

    def _atom(self, depth: int) -> Tree:
        if self._skip("("):
            tree = self._expression(0, depth)
            self._expect(")")
            return tree
        if self._skip("["):
            return self._call("[]", "]", depth)
        if self._next.kind not in ("number", "name", "quoted"):
            self._fail("a number, a column or a function")
        if self._next.kind == "name" and "." in self._next.text:
            self._refuse_a_method()
        kind, text, _ = self._take()
        if kind == "number":
            if not math.isfinite(float(text)):
                raise InputError(f"{shortened(text)} is too large a number.")
            return float(text)
        if kind == "name" and self._skip("("):
            return self._call(text.lower(), ")", depth)
        return Name(text, kind == "quoted")

    def _refuse_a_method(self) -> None:
        if self._tokens[self._at + 1][:2] == ("sign", "("):
            raise InputError(
                "a function has nothing before its name. Write sma(close, 20), "
                "not close.rolling(20).mean() or talib.SMA(close, 20)."
            )

    def _call(self, function: str, closing: str, depth: int) -> Call:
        arguments: list[Tree] = []
        keywords: list[tuple[str, Tree]] = []
        while not self._skip(closing):
            if self._next.kind == "name" and self._tokens[self._at + 1][:2] == ("sign", "="):
                name, _ = self._take().text.lower(), self._take()
                keywords.append((name, self._expression(0, depth)))
            elif keywords:
                self._fail("another name=value")
            else:
                arguments.append(self._expression(0, depth))
            if not self._skip(",") and self._next[:2] != ("sign", closing):
                self._fail(f"',' or {closing!r}")
        return Call(function, tuple(arguments), tuple(keywords))


def _token(match: re.Match[str]) -> Token:
    kind = str(match.lastgroup)
    text, start = match[kind], match.start(kind)
    if kind == "name" and text.lower() in ("and", "or", "not"):
        return Token("sign", text.lower(), start)
    return Token(kind, text[1:-1] if kind == "quoted" else SPELLINGS.get(text, text), start)


def _deeper(depth: int) -> int:
    if depth >= MOST_DEPTH:
        raise InputError(f"it is nested more than {MOST_DEPTH} deep. Name its parts.")
    return depth + 1
