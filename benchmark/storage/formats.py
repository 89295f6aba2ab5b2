"""The reader and writer of every versioned JSON file. msgspec converts and checks the types."""

import io
import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from benchmark.base.errors import BenchmarkError
from benchmark.storage.files import write_file
from benchmark.storage.reading import read_small, reading

type Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


@dataclass(frozen=True)
class JsonFormat[Content]:
    """A kind of JSON file with a `format` number.

    A layout checks what types cannot say in its `__post_init__`, by raising ValueError. One that
    needs to know the number of the file that was read declares the field `format`.
    """

    layout: type[Content]
    version: int  # written, and the newest that is read
    kind: str  # its name in error messages
    remedy: str  # for a damaged file

    def read(self, path: Path) -> Content:
        with reading(path, self.kind, self.remedy):
            return self.decode(read_small(path), path)

    def decode(self, text: bytes | str, path: Path) -> Content:
        """Return the content of `text`. Call it inside `reading`, which words the errors."""
        # msgspec's own parser refuses a BOM, and file names that are not valid Unicode.
        content = msgspec.convert(json.loads(text), dict[str, Any])
        require_format(path, content["format"], self.version)
        return msgspec.convert(content, self.layout)

    def write(self, path: Path, content: Content) -> None:
        self.refuse_replacing_newer(path)
        write_file(path, self.encode(content))

    def encode(self, content: Content) -> bytes:
        # The hook gets subclasses of str and float, such as numpy's doubles.
        fields = msgspec.to_builtins(content, enc_hook=lambda value: json.loads(json.dumps(value)))
        return json_bytes({"format": self.version} | fields)

    def refuse_replacing_newer(self, path: Path) -> None:
        """Raise if a later release has made the file. A damaged one may be written anew."""
        try:
            with reading(path, self.kind, ""):
                found = int(json.loads(read_small(path))["format"])
        except BenchmarkError:
            return
        require_format(path, found, self.version)


def require_format(path: Path, found: object, newest: int) -> None:
    if type(found) is not int:
        raise ValueError(f"its format, {found!r}, is no whole number")
    if found > newest:
        raise BenchmarkError(f"{path} has format {found}, of a newer vesselbench. Upgrade it.")


def json_bytes(content: object) -> bytes:
    """Return indented JSON, with each list of numbers on one line."""
    text = json.dumps(content, indent=1)
    text = re.sub(r"\[\n[-+.,\de\s]*\]", lambda found: "".join(found[0].split()), text)
    return text.encode() + b"\n"


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()
