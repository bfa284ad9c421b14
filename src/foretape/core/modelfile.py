"""The model file: safetensors arrays, and a JSON header that names registered types only."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.files import PathLike, atomic_writer
from foretape.core.registry import saved_name, saved_type

FORMAT = 1
MOST_BYTES = 1 << 30


class Savable:
    """A frozen dataclass, registered in its package's `saved.py`, that users save."""

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically. `foretape.load` reads it back."""
        arrays: dict[str, Array] = {}
        header = json.dumps({"format": FORMAT, **_encode(self, arrays)}, allow_nan=False)
        content = safetensors.numpy.save(arrays, {"foretape": header, "sha256": _digest(header, arrays)})
        with atomic_writer(path) as file:
            file.write(content)


def load(path: PathLike) -> Any:
    """Open a saved model. The file holds data only, so opening it runs no code."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file. Make one with --save.")
    if (size := Path(path).stat().st_size) > MOST_BYTES:
        raise InputError(f"{path} has {size:,} bytes; a model file has at most {MOST_BYTES:,}. Is it the right file?")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if "foretape" not in metadata:
                raise InputError("it is another program's safetensors file")
            header = json.loads(metadata["foretape"])
            if header["format"] > FORMAT:
                raise InputError(f"it has format {header['format']} and this release reads {FORMAT}; upgrade foretape")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if metadata.get("sha256") != _digest(metadata["foretape"], arrays):
            raise InputError("its checksum is wrong, so it is damaged; restore it or fit again")
        model = _decode(header, arrays)
        if not isinstance(model, Savable):
            raise InputError("it holds a part of a model, not a whole one")
        return model
    except InputError as error:
        raise InputError(f"Cannot open {path}: {str(error).rstrip('.')}.") from None
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"Cannot open {path}: it is cut short, damaged or not a foretape model file.") from None


def _digest(header: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"map": {key: _encode(item, arrays) for key, item in value.items()}}
    if (kind := saved_name(type(value))) is None:
        raise InputError(f"A model with a {type(value).__name__} in it cannot be saved: a model file holds data only.")
    fields = [field.name for field in dataclasses.fields(value) if field.init]
    return {"kind": kind, "fields": {name: _encode(getattr(value, name), arrays) for name in fields}}


def _decode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "array" in value:
        return arrays[value["array"]]
    if "map" in value:
        return {key: _decode(item, arrays) for key, item in value["map"].items()}
    if (cls := saved_type(value["kind"])) is None:
        raise InputError(f"it holds a {value['kind']!r}, which this release does not know; upgrade foretape")
    return cls(**{name: _decode(item, arrays) for name, item in value["fields"].items()})
