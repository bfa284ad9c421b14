"""A page may be forwarded, so it names files and never the folders that they lie in."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

FOLDER = "FOLDER"


def without_folders(text: str, paths: Iterable[str]) -> str:
    """The text, with each of these files and each file below these folders under its bare name."""
    folders = set()
    for given in paths:
        for path in (Path(given), Path(os.path.expanduser(given)), Path(given).resolve()):  # noqa: PTH111 (Path's raises)
            folders.add(path if os.path.isdir(path) else path.parent)  # noqa: PTH112
    names = sorted((str(each) for each in folders if each.name), key=len, reverse=True)
    if not names:
        return text
    below = r"(?:[/\\][^/\\:;,]+?(?=[/\\]))*[/\\]"  # its subfolders
    return re.sub(rf"(?<![\w.])(?:\./)?(?:{'|'.join(map(re.escape, names))}){below}", "", text)
