"""JSON as web services and pandas write it: the largest table anywhere in the document."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import pandas as pd

from foretape.core.errors import InputError
from foretape.data.names import folded, role_of
from foretape.io.readers.objects import from_object
from foretape.io.readers.table import RawTable, kind_of

SYMBOL_KEY = re.compile(r"\d*(symbol|ticker|instrument)$")
ZONE_ENTRY = re.compile(rb'(?i)time[ _]?zone\w*" ?: ?"[\w/]+"')
DEEPEST = 8


def read_document(text: bytes, source: str, name: str) -> RawTable:
    text = re.sub(rb"\A(\s*(```|//).*\n)+", b"", text).rstrip(b"` \r\n")  # as copied from a page
    try:
        is_lines = re.search(rb"[}\]]\s*\n\s*[{\[]", text[:100_000])
        found = [json.loads(line) for line in text.splitlines() if line.strip()] if is_lines else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {str(error)[:100]}.") from None
    symbols: set[str] = set()
    alike: dict[Any, dict[str, pd.DataFrame]] = {}
    for key, part in _parts(found, "", {}, symbols):
        alike.setdefault((len(part),) if part.shape[1] == 1 else ("rows", *part.columns), {})[key] = part
    if not alike:
        raise InputError(f"{source} holds no list of rows or values. It begins {text[:100].decode(errors='ignore')!r}.")
    frame = _combined(max(alike.values(), key=lambda parts: sum(part.size for part in parts.values())))
    # Unlike a frame's, its rows are a vendor's: a daily bar may carry an hour, and a holiday nulls.
    table = from_object(frame, source, symbols.pop() if len(symbols) == 1 else name)
    zones = {zone.decode() for zone in ZONE_ENTRY.findall(text[:10_000] + text[-10_000:])}
    return replace(table, typed=False, preamble=" ".join(sorted(zones)) if len(zones) < 3 else "")


def _parts(
    node: Any, key: str, siblings: dict[str, Any], symbols: set[str], depth: int = 0
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table or column under a node, with its key. Any symbols named on the way are added to `symbols`."""
    if isinstance(node, str) and SYMBOL_KEY.match(folded(key)):
        symbols.add(node)
    if not isinstance(node, dict | list) or not node or depth > DEEPEST:
        return
    values = list(node.values()) if isinstance(node, dict) else node
    holds_tables = isinstance(values[0], list) and _holds_rows(values[0])
    if isinstance(node, dict) and not holds_tables and all(kind_of(k) in ("date", "number") for k in list(node)[:20]):
        yield key, _rows(values, siblings).set_axis(_index(list(node)))
    elif isinstance(node, list) and not any(map(_holds_rows, values[:20])):
        rows = _rows(values, siblings)
        is_indexed = rows.shape[1] > 1 and isinstance(index := siblings.get("index"), list) and len(index) == len(rows)
        yield key, rows.set_axis(_index(siblings["index"])) if is_indexed else rows
    else:
        children = node.items() if isinstance(node, dict) else ((key, child) for child in node)
        for label, child in children:
            yield from _parts(child, label, node if isinstance(node, dict) else {}, symbols, depth + 1)


def _holds_rows(item: Any) -> bool:
    """Whether an item of a list is a wrapping around tables, and not a row."""
    if isinstance(item, dict):
        has_time = any(role_of(label) == "time" and not isinstance(cell, list) for label, cell in item.items())
        return not has_time and any(isinstance(cell, list) for cell in item.values())
    return isinstance(item, list) and any(isinstance(cell, dict | list) for cell in item)


def _rows(items: list[Any], siblings: dict[str, Any]) -> pd.DataFrame:
    if all(isinstance(item, dict) for item in items):
        is_nested = any(isinstance(cell, dict) for cell in items[0].values())
        return pd.json_normalize(items) if is_nested else pd.DataFrame(items)
    if not all(isinstance(item, list) for item in items):
        return pd.Series(items).to_frame()
    rows = pd.DataFrame(dict(enumerate(zip_longest(*items))))
    for labels in siblings.values():  # such as "columns" beside "data"
        fits = isinstance(labels, list) and len(labels) == rows.shape[1]
        if fits and all(isinstance(label, str) and kind_of(label) == "text" for label in labels):
            return rows.set_axis(labels, axis=1)
    return rows


def _index(labels: list[Any]) -> pd.Index:
    is_count = str(labels[0]) == "0"
    return pd.RangeIndex(len(labels)) if is_count else pd.Index(labels, name="time")


def _combined(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Tables of one shape. Their keys name columns, or else symbols."""
    first = next(iter(parts.values()))
    if len(parts) == 1:
        return first
    if first.columns.tolist() == [0, 1]:  # pairs of a time and a value
        parts = {key: part.drop_duplicates(0).set_index(0).rename_axis("time") for key, part in parts.items()}
    elif first.shape[1] > 1:
        return pd.concat(parts, names=["symbol"])
    return pd.DataFrame({key: part.iloc[:, 0] for key, part in parts.items()})
