"""From paths to `RawTable`s: folders, archives and formats, within the limits on size."""

import bz2
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from foretape.core.errors import InputError
from foretape.data.names import role_of
from foretape.io.readers.delimited import read_delimited
from foretape.io.readers.documents import read_document
from foretape.io.readers.objects import from_object
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.table import RawTable
from foretape.io.readers.text import Content, as_utf8
from foretape.io.readers.workbooks import read_workbook, require_modest_sheets

STANDARD_INPUT = "-"
LARGEST_FILE = 16 << 30
MOST_EXPANSION, ALWAYS_UNPACKED = 200, 128 << 20  # prices pack about tenfold
WORTH_MAPPING = 32 << 20
MOST_MEMBERS = 100_000
MOST_PARQUET_CELLS = 4_000_000_000
PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
SUFFIX = re.compile(
    r"(\.(csv|tsv|tab|txt|dat|prn|json|jsonl|ndjson|parquet|pq|feather|arrow|xlsx|xlsm|xlsb|xls|ods|zip|gz|bz2|xz))+$",
    re.IGNORECASE,
)
NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)\b", re.IGNORECASE)
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, RuntimeError)


def are_paths(source: Any) -> bool:
    is_list = isinstance(source, list | tuple) and all(isinstance(part, str | os.PathLike) for part in source)
    return is_list or isinstance(source, str | os.PathLike)


def list_files(source: Any) -> list[Path]:
    """The files that paths stand for. Folders are searched to any depth."""
    files = []
    for path in map(Path, [source] if isinstance(source, str | os.PathLike) else source):
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            files.append(path)
        elif found := _data_files([file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]):
            files += [path / file for file in found]
        else:
            raise InputError(f"{path} holds no CSV, Parquet, Excel or zip file.")
    if not files:
        raise InputError("No files were given.")
    return list(dict.fromkeys(files))


def _data_files(paths: Sequence[PurePath]) -> list[PurePath]:
    found = [path for path in paths if SUFFIX.search(path.name) and not any(map(NOT_DATA.match, path.parts))]
    # Beside other data, these are notes and manifests.
    return [path for path in found if path.suffix.lower() not in (".txt", ".json")] or found


def _name(path: PurePath) -> str:
    """The file's name, or its folder's in a set partitioned as `symbol=AAPL/part-0.parquet`."""
    for key, _, value in (part.partition("=") for part in reversed(path.parent.parts)):
        if value and role_of(key) == "symbol":
            return unquote(value)
    is_part = re.match(r"part[-._]\d", path.name) and (folders := [p for p in path.parent.parts if "=" not in p])
    name = folders[-1] if is_part else SUFFIX.sub("", path.name) or path.name
    return name.encode(errors="replace").decode()


def tables_in(path: Path, options: ReadOptions, rows: int | None = None) -> Iterator[RawTable]:
    """A file's tables. With `rows`, a Parquet file comes in pieces of that many."""
    source = "Standard input" if str(path) == STANDARD_INPUT else str(path)
    try:
        if str(path) == STANDARD_INPUT:
            yield from _tables(_at_most(sys.stdin.buffer, LARGEST_FILE, source), source, "series", options)
            return
        with path.open("rb") as file:
            if file.peek(4)[:4] == b"PAR1" and file.seekable():
                yield from _parquet(str(path), source, _name(path), rows)
                return
            if (size := path.stat().st_size) > LARGEST_FILE:
                raise _too_large(source, LARGEST_FILE)
            data: Content
            if size > WORTH_MAPPING:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            else:
                data = file.read() if size else _at_most(file, LARGEST_FILE, source)  # a pipe has no size
        yield from _tables(data, source, _name(path), options)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder.") from None
    except DAMAGE as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({str(error)[:100]})"
        raise InputError(f"Cannot read {source}: {reason}.") from None


def _tables(data: Content, source: str, name: str, options: ReadOptions, packed: bool = False) -> Iterator[RawTable]:
    head = data[:200]
    limit = min(LARGEST_FILE, max(ALWAYS_UNPACKED, MOST_EXPANSION * len(data)))
    opener = next((opener for magic, opener in PACKED.items() if head.startswith(magic)), None)
    archive = zipfile.ZipFile(io.BytesIO(data)) if head.startswith((b"PK\3\4", b"PK\5\6")) else None
    is_workbook = archive is not None and bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))
    if packed and (opener or archive) and not is_workbook:
        raise InputError(f"{source} is an archive inside an archive. Unpack the outer one first.")
    if archive and sum(member.file_size for member in archive.infolist()) > limit:
        raise _too_large(source, limit)
    if opener:
        yield from _tables(_at_most(opener(io.BytesIO(data)), limit, source), source, name, options, True)
    elif archive and not is_workbook:
        members = {PurePath(member.filename): member for member in archive.infolist() if not member.is_dir()}
        if not 0 < len(found := _data_files(sorted(members))) <= MOST_MEMBERS:
            raise InputError(f"{source} holds {len(found):,} data files; it must hold from 1 to {MOST_MEMBERS:,}.")
        for path in found:
            content = _at_most(archive.open(members[path]), limit, source)
            yield from _tables(content, f"{source}/{path}", _name(path), options, True)
    elif is_workbook or head.startswith(b"\xd0\xcf\x11\xe0"):
        if archive:
            require_modest_sheets(archive, source)
        yield from read_workbook(data[:], source, name, options)
    elif head.startswith(b"PAR1"):
        yield from _parquet(pa.BufferReader(data), source, name, None)
    elif head.startswith(b"ARROW1"):
        yield from_object(pa.ipc.open_file(data).read_all(), source, name)
    elif re.match(rb'(\xef\xbb\xbf)?(\s*(```|//).*\n)*\s*(\{\s*"|\[\s*[\[{"\d-])', head):
        yield read_document(as_utf8(data, source, options.encoding)[0][:], source, name)
    elif re.match(rb"\s*<(!doctype|html|\?xml)|%PDF", head, re.IGNORECASE):
        raise InputError(f"{source} is a web page or a document, not a table. Download it again, as CSV.")
    else:
        yield read_delimited(data, source, name, options)


def _at_most(file: Any, limit: int, source: str) -> bytes:
    content = io.BytesIO()
    while block := file.read(1 << 22):
        if content.write(block) and content.tell() > limit:
            raise _too_large(source, limit)
    return content.getvalue()


def _too_large(source: str, limit: int) -> InputError:
    if limit == LARGEST_FILE:
        return InputError(f"{source} is over {limit >> 30} GB, the limit for one file. Split it, or use Parquet.")
    return InputError(f"{source} unpacks to over {MOST_EXPANSION} times its size, the limit. Unpack it yourself.")


def _parquet(where: Any, source: str, name: str, rows: int | None) -> Iterator[RawTable]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(where) as file:
        if rows is not None and file.metadata.num_rows > rows:
            for batch in file.iter_batches(rows):
                yield from_object(pa.Table.from_batches([batch]), source, name)
        elif file.metadata.num_rows * file.metadata.num_columns > MOST_PARQUET_CELLS:
            raise InputError(f"{source} has over {MOST_PARQUET_CELLS:,} cells, the limit. Read it in batches.")
        else:
            yield from_object(file.read(), source, name)
