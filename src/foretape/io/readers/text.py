"""Bytes as UTF-8 text."""

import re
from codecs import BOM_UTF8
from mmap import mmap

import numpy as np
lazy from chardet import detect

from foretape.core.errors import InputError

type Content = bytes | mmap
UNICODE = ("utf-8", "utf-8-sig", "utf-16")
CODE_PAGES = ("cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "big5hkscs", "gb18030")
FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,12}[\x80-\xff][@-\xff]*")


def as_utf8(data: Content, source: str, encoding: str | None) -> tuple[Content, str | None]:
    """The text, and its code page if that was guessed."""
    name = encoding or detect(_words(data), include_encodings=UNICODE + CODE_PAGES, compat_names=False)["encoding"]
    if name in (None, "utf-8") and data[:3] != BOM_UTF8:
        return data, None  # with no copy, so that a large file stays mapped
    try:
        text = str(data, name or "utf-8").removeprefix("\ufeff").encode()
    except UnicodeError:
        raise InputError(f"{source} is not text in {name}. Name its encoding with --encoding.") from None
    return text, name if encoding is None and name in CODE_PAGES else None


def _words(data: Content, reach: int = 500) -> bytes:
    """Those around the highest byte. A table's digits would drown the few letters that show its code page."""
    highest = data.find(np.frombuffer(data, np.uint8).max(initial=0).tobytes())
    start, stop = data.rfind(b"\n", 0, max(0, highest - reach)) + 1, data.find(b"\n", highest + reach)
    return b" ".join(FOREIGN_WORD.findall(data, start, stop if stop > 0 else len(data)))
