"""Digests of pixels, files and settings."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LENGTH = 32  # hexadecimal digits


def array_digest(*arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update((np.packbits(array) if array.dtype == bool else array.ravel()).data)
    return digest.hexdigest()[:_LENGTH]


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    """Return the digest of a file; empty unless it is a regular file that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]
    return ""


def value_digest(*values: object) -> str:
    """Return the digest of values that JSON can hold."""
    return bytes_digest(json.dumps(values, sort_keys=True).encode())
