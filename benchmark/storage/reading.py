"""Reading stored files within size limits, and with a one-line error for any damage."""

import csv
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

from benchmark.base.errors import BenchmarkError

MAX_TEXT_BYTES = 64 * 10**6  # a record takes under 1 kB per image
MAX_NPZ_BYTES = 500 * 10**6  # unpacked; a record's curves take 2.5 kB per image

_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError),
    *(EOFError, csv.Error, zipfile.BadZipFile, zlib.error, NotImplementedError, TokenError),
)


@contextmanager
def reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Turn any failure to read or parse a stored file into a one-line error that names it."""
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


def read_npz(path: Path) -> dict[str, Any]:
    """Return the arrays by name. Sizes are checked first: numpy allocates what a header states."""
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
