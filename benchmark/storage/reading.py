"""Reading our own files: within limits, with every type checked, and with a clear error."""

import csv
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from tokenize import TokenError
from types import UnionType
from typing import Any, TypeAliasType, cast, get_args, get_origin, get_type_hints

from benchmark.base.errors import BenchmarkError

MAX_TEXT_BYTES = 64 * 10**6  # a record takes under 1 kB per image
MAX_NPZ_BYTES = 500 * 10**6  # unpacked; a record's curves take 2.5 kB per image

_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError),
    *(EOFError, csv.Error, zipfile.BadZipFile, zlib.error, NotImplementedError, TokenError),
)
_type_hints = cache(get_type_hints)


@contextmanager
def reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Whatever fails while a stored file is taken apart becomes one line about that file."""
    try:
        yield
    except BenchmarkError:
        raise
    except OSError as error:
        raise BenchmarkError(
            f"Cannot read the {kind} {error.filename or path}: {error.strerror or error}."
        ) from error
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise BenchmarkError(f"{path} is damaged or no {kind} ({cause}). {remedy}") from error


def read_small(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise ValueError(f"{path.name} has over {MAX_TEXT_BYTES / 1e6:g} MB")
    return content


def read_json(path: Path, newest: int) -> dict[str, Any]:
    """Read a file with a `format`, which is checked and taken out."""
    return read_versioned_json(path, newest)[1]


def read_versioned_json(path: Path, newest: int) -> tuple[int, dict[str, Any]]:
    """Return a file's `format`, which is checked, and the rest of its content."""
    content = as_declared(dict, json.loads(read_small(path)), path.name)
    require_format(path, found := content.pop("format"), newest)
    return found, content


def read_npz(path: Path) -> dict[str, Any]:
    """Sizes are checked first, since numpy allocates whatever a header states."""
    from numpy.lib import format as npy

    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
            raise ValueError(f"{path.name} unpacks to over {MAX_NPZ_BYTES / 1e6:g} MB")
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise ValueError(f"{member.filename} is encrypted")
            with archive.open(member) as file:
                npy.read_magic(file)
                shape, _, dtype = npy.read_array_header_1_0(file)
                if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
                    raise ValueError(f"{member.filename} is not the array that its header states")
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = npy.read_array(file)
    return arrays


def as_declared[Stored](kind: type[Stored], value: object, name: str) -> Stored:
    """What JSON gave, as the dataclass or other type `kind`, with every annotation checked."""
    return cast(Stored, _conformed(kind, value, name))


def _conformed(kind: Any, value: Any, name: str) -> Any:
    if isinstance(kind, TypeAliasType):
        kind = kind.__value__
    if kind is Any or (type(value) is kind and kind is not float):
        return value
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return value
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        for part in parts:
            with suppress(ValueError):
                return _conformed(part, value, name)
    elif isinstance(value, dict) and origin is Mapping:
        return {key: _conformed(parts[1], one, key) for key, one in value.items()}
    elif isinstance(value, dict) and isinstance(kind, type) and is_dataclass(kind):
        hints = _type_hints(kind)
        return kind(**{k: _conformed(hints.get(k, Any), one, k) for k, one in value.items()})
    elif isinstance(value, list) and (origin is Sequence or ... in parts):
        items = [_conformed(parts[0], one, name) for one in value]
        return items if origin is Sequence else tuple(items)
    elif isinstance(value, list) and origin is tuple and len(value) == len(parts):
        return [_conformed(part, one, name) for part, one in zip(parts, value, strict=True)]
    raise ValueError(f"`{name}` cannot be {value!r:.40}")


def require_format(path: Path, found: object, newest: int) -> None:
    if type(found) is not int:
        raise ValueError(f"its format, {found!r}, is no whole number")
    if found > newest:
        raise BenchmarkError(f"{path} has format {found}, of a newer vesselbench. Upgrade it.")


def refuse_replacing_newer(path: Path, newest: int) -> None:
    """A damaged JSON file may be written anew, but not one that a later release has made."""
    try:
        with reading(path, "file", ""):
            found = int(json.loads(read_small(path))["format"])
    except BenchmarkError:
        return
    require_format(path, found, newest)
