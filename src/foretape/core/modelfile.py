"""The model file: safetensors arrays, and a JSON header that names registered types only."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from foretape.core.arrays import Array
from foretape.core.encoding import decode, encode
from foretape.core.errors import InputError
from foretape.core.files import PathLike, as_path, atomic_writer
from foretape.core.migration import STEPS, migrated

FORMAT = len(STEPS) + 1
MOST_BYTES = 1 << 30
# What the constructors of saved types raise when they meet content that no release wrote.
NONSENSE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, MemoryError)


class Savable:
    """A frozen dataclass, listed in the registry's table of kinds, that users save.

    Fields are checked against their type hints on saving and loading. A saved type whose arrays must agree in shape
    also has a method `check_saved`, which raises `InputError`; compiled loops check no bounds.
    """

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically. `foretape.load` reads it back."""
        arrays: dict[str, Array] = {}
        try:
            header = json.dumps({"format": FORMAT, **encode(self, arrays)}, allow_nan=False)
            decode(json.loads(header), dict(arrays))  # never replace a good file by one that will not open
        except InputError as error:
            raise InputError(f"This model cannot be saved: {str(error).rstrip('.')}.") from None
        content = packed(header, arrays)
        if len(content) > MOST_BYTES:
            raise InputError(f"This model has {len(content):,} bytes; a model file has at most {MOST_BYTES:,}.")
        with atomic_writer(path) as file:
            file.write(content)


def load(path: PathLike) -> Any:
    """Open a saved model. The file holds data only, so opening it runs no code.

    Parameters:
        path: A file that a fitted model's `save` wrote.

    Example:
        >>> ft.HAR().fit(bars).save("har.foretape")
        >>> table = ft.load("har.foretape").forecast(bars)
    """
    if not as_path(path).is_file():
        raise InputError(f"{path}: no such model file. Make one with --save.")
    if (size := Path(path).stat().st_size) > MOST_BYTES:
        raise InputError(f"{path} has {size:,} bytes; a model file has at most {MOST_BYTES:,}. Is it the right file?")
    try:
        header, arrays = unpacked(path)
        model = decode(migrated(header, arrays), arrays)
        if not isinstance(model, Savable) or arrays:
            raise InputError("it does not hold one whole model")
        return model
    except InputError as error:
        raise InputError(f"Cannot open {path}: {str(error).rstrip('.')}.") from None
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from None
    except NONSENSE:
        raise InputError(f"Cannot open {path}: its content is damaged; restore it or fit again.") from None


def require_shape(name: str, array: Array, shape: tuple[int | None, ...], kind: str = "f") -> None:
    """For `check_saved`. None is any length, and `kind` lists NumPy's dtype kinds."""
    if array.dtype.kind not in kind:
        raise InputError(f"{name} holds {array.dtype} values")
    if array.ndim != len(shape) or any(size not in (None, found) for size, found in zip(shape, array.shape)):  # noqa: B905
        raise InputError(f"{name} has the shape {array.shape}, not {str(shape).replace('None', 'any')}")


def packed(header: str, arrays: dict[str, Array]) -> bytes:
    return bytes(safetensors.numpy.save(arrays, {"foretape": header, "sha256": _digest(header, arrays)}))


def unpacked(path: PathLike) -> tuple[Any, dict[str, Array]]:
    """The header and the arrays of a file of a known format, with the right checksum."""
    with Path(path).open("rb") as raw:
        start = raw.read(200)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if "foretape" not in metadata:
                raise InputError("it is another program's safetensors file, not a foretape model file")
            header = json.loads(metadata["foretape"])
            if header["format"] > FORMAT:
                raise InputError(f"it has format {header['format']} and this release reads {FORMAT}; upgrade foretape")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except safetensors.SafetensorError:
        if b'"foretape"' in start or not start:
            raise InputError("it is cut short or damaged; restore it or fit again") from None
        raise InputError("it is not a foretape model file, or is cut short. Make one with --save") from None
    if metadata.get("sha256") != _digest(metadata["foretape"], arrays):
        raise InputError("its checksum is wrong, so it is damaged; restore it or fit again")
    if header["format"] not in range(1, FORMAT + 1):
        raise InputError(f"no release wrote its format, {header['format']}")
    return header, arrays


def _digest(header: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
