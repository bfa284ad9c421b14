"""Numbers as people write them: 1.234,5 and $1,234.5, 0.36K, (12), 57,77,575."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array

_NOTHING = "- -- --- . .. – — ? na n/a n.a. n.a nan null none nil nd n/d nat <na> missing #n/a #na #div/0! #value! "
_NOTHING += "#ref! #num! #name? #null! inf -inf +inf infinity -infinity"
_NOT_AVAILABLE = ("n/a", "invalid security", "field not applicable", "history", "requesting data...")  # Bloomberg's
MISSING = frozenset(["", *_NOTHING.split(), *(f"#n/a {why}" for why in _NOT_AVAILABLE)])
POWERS = {"k": 3, "tsd": 3, "m": 6, "mn": 6, "mio": 6, "mln": 6, "b": 9, "bn": 9, "mrd": 9, "md": 9, "t": 12}
POWERS |= {"万": 4, "萬": 4, "亿": 8, "億": 8}
_CODES = "USD EUR GBP GBX CHF JPY CNY INR CAD AUD NZD HKD SGD KRW SEK NOK DKK PLN CZK HUF RUB TRY BRL MXN ZAR"
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹₩₽₺₿¢]|{_CODES.replace(' ', '|')}|Rs\.?|kr|zł|元|円|원)"
# Valid for both Python and Arrow's RE2.
NUMBER = (
    rf"^(?:=\"|')?(?P<before>[-+−–(]?) ?{_CURRENCY}? ?(?P<sign>[-+−–]?)"
    rf"(?P<digits>[0-9](?:[0-9.,'’ ]*[0-9.])?|[.,][0-9]+)"
    rf"(?P<power>[eE][-+]?[0-9]+| ?(?i:{'|'.join(POWERS)}))? ?(?:%|bps?|{_CURRENCY})?(?P<after>[-)]?)[*\"]?$"
)
IS_NUMBER = re.compile(NUMBER).match
IS_PADDED = re.compile(r"0[0-9]{5}$").match  # 031424 is a date of six digits, and no serial number
IS_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$").match


def _marks(decimal: str) -> tuple[str, str]:
    """The decimal and the thousands mark, for a pattern."""
    return (r"\.", ",") if decimal == "." else (",", r"\.")


def _grouped(decimal: str) -> str:
    point, group = _marks(decimal)
    return rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'’ ][0-9]{{2,3}})*[{group}'’ ][0-9]{{3}})(?:{point}[0-9]*)?"


def _proof(decimal: str) -> str:
    """Matches a number that can be read with this decimal mark alone."""
    point, group = _marks(decimal)
    not_three_after = rf"{point}(?:[0-9]{{1,2}}|[0-9]{{4,}})"
    no_group_before = rf"(?:^[^0-9]*0|[0-9]{{4}}|[0-9][{group}'’ ][0-9]{{3}}){point}[0-9]+"
    two_groups = rf"{group}[0-9]{{2,3}}{group}[0-9]{{3}}"
    return rf"(?:{not_three_after}|{no_group_before}|{two_groups})(?:[eE][-+]?[0-9]+)?[^0-9.,]*$"


def tidy_text(column: Any) -> Any:
    """Text without padding, and with full-width digits and no-break spaces made plain."""
    column = column.cast(pa.string())
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.utf8_normalize(column, "NFKC")
    return pc.utf8_trim_whitespace(column)


def is_text(column: Any) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def decimal_mark(columns: Sequence[Any], separator: str | None) -> tuple[str, str | None]:
    """The decimal mark of a file's numbers, and a value that leaves it in doubt, if they cannot settle it."""
    texts = [chunk for column in columns if is_text(column) for chunk in pa.chunked_array(column).chunks]
    cells = pa.chunked_array([chunk.cast(pa.string()) for chunk in texts], pa.string())
    if not len(cells):
        return ".", None
    for part in (cells.take(np.arange(0, len(cells), 1 + len(cells) // 5000)), cells):
        votes = {mark: pc.sum(pc.match_substring_regex(part, _proof(mark))).as_py() or 0 for mark in ".,"}
        if any(votes.values()):
            return max(votes, key=votes.__getitem__), None
    commas = cells.filter(pc.match_substring_regex(cells, "[0-9],[0-9]"))
    small_wholes = pc.any(pc.match_substring_regex(cells, "^[1-9][0-9]{2}$")).as_py()
    settled = not len(commas) or separator == "," or small_wholes or (len(texts) and any(map(_has_fractions, columns)))
    return ".", None if settled else commas[0].as_py()


def _has_fractions(column: Any) -> bool:
    return pa.types.is_floating(column.type) and bool(np.nansum(parse_numbers(column, ".")[0] % 1))


def parse_numbers(column: Any, decimal: str) -> tuple[Array, Array]:
    """A column as float64, NaN where missing, and the rows that hold something other than a number."""
    none = np.empty(0, np.int64)
    if not is_text(column):
        return _floats(column), none
    text = tidy_text(column)
    blank = pc.is_in(pc.utf8_lower(text), pa.array(MISSING))
    text = pc.if_else(blank, pa.scalar(None, pa.string()), text)
    if pc.all(pc.match_substring_regex(text, rf"^-?\$?{_grouped(decimal)}$"), min_count=0).as_py():
        try:
            return _floats(_plain(pc.replace_substring(text, "$", ""), decimal)), none
        except pa.ArrowInvalid:
            pass  # a sign with no digits, which the full pattern finds
    parts = pc.extract_regex(text, NUMBER)
    before, sign, digits, power, after = (pc.struct_field(parts, position) for position in range(5))
    valid = pc.match_substring_regex(digits, f"^{_grouped(decimal)}$")
    suffix = pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(power)), pa.array(POWERS.keys()))
    power = pc.coalesce(pa.array(f"e{exponent}" for exponent in POWERS.values()).take(suffix), power)
    written = pc.binary_join_element_wise(_plain(digits, decimal), power, "")
    values = _floats(pc.if_else(valid, written, pa.scalar(None, pa.string())))
    signs = pc.binary_join_element_wise(before, sign, after, "")
    negative = np.asarray(pc.match_substring_regex(signs, "[-−–(]").fill_null(False))
    wrong = np.asarray(pc.and_(text.is_valid(), pc.invert(valid.fill_null(False))))
    return np.where(negative, -values, values), np.flatnonzero(wrong)


def _plain(digits: Any, decimal: str) -> Any:
    for mark in ("," if decimal == "." else ".", "'", "’", " "):
        digits = pc.replace_substring(digits, mark, "")
    return digits if decimal == "." else pc.replace_substring(digits, ",", ".")


def _floats(column: Any) -> Array:
    values = np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    endless = np.isinf(values)
    return np.where(endless, np.nan, values) if endless.any() else values
