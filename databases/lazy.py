"""Samples for users' training loops, which read each array when it is used."""

import atexit
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from uuid import uuid4

import numpy as np

from databases.files import FileEntry, Role, find_fov, read_role
from databases.images import read_image
from databases.sample import Entry, Image, Mask

_TEXTS = ("id", "subject", "group")
_ROLES: Mapping[str, Role] = {
    "image": "image",
    "reference": "label",
    "fov": "fov",
    "second": "label2",
}


def _field(name: str) -> Any:
    return property(lambda sample: sample.get(name))


class Sample(Mapping[str, Any]):
    """A photograph with its labels.

    It is also a mapping, and can be made from one, since that is what PyTorch's DataLoader
    collates. A batch is then a `Sample` of tensors. Without a second observer it lacks that key.
    """

    id: str = _field("id")
    subject: str = _field("subject")
    group: str = _field("group")
    image: Image = _field("image")
    reference: Mask = _field("reference")
    fov: Mask = _field("fov")
    second: Mask | None = _field("second")

    # A mapping would compare the arrays.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __contains__(self, name: object) -> bool:
        return name in list(self._fields)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"<Sample {self.id}>"


def lazy_samples(entries: Mapping[str, Entry]) -> dict[str, Sample]:
    return {name: Sample(_Reader(entry)) for name, entry in entries.items()}


@cache
def _fov_folder() -> Path:
    """Return the folder of estimated FOVs, which lasts as long as this process.

    An estimate can cost ten times the decoding, and a DataLoader's workers, which start anew in
    each epoch, share nothing but files.
    """
    folder = mkdtemp(prefix="vesselbench-fov-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


# The last image that was decoded before its FOV was known, so that one decoding serves both.
_spare_image: dict[Path, Image] = {}


class _Reader(Mapping[str, Any]):
    """The fields of an entry. Each array is the caller's own, so it may be changed in place."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        has_second = not isinstance(entry, FileEntry) or entry.label2
        self._names = [name for name in (*_TEXTS, *_ROLES) if name != "second" or has_second]
        estimates = isinstance(entry, FileEntry) and not entry.fov
        self._fov_file = _fov_folder() / uuid4().hex if estimates else None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Any:
        entry = self._entry
        if name not in self._names:
            raise KeyError(name)
        if name in _TEXTS:
            return getattr(entry, name)
        if not isinstance(entry, FileEntry):
            return getattr(_generated(entry), name).copy()
        if self._fov_file and name == "image":
            return self._image(entry, self._fov_file)
        if self._fov_file and name == "fov":
            return self._fov(entry, self._fov_file)
        return read_role(_ROLES[name], getattr(entry, _ROLES[name]))

    def _image(self, entry: FileEntry, fov_file: Path) -> Image:
        if (image := _spare_image.pop(fov_file, None)) is None:
            image = read_image(entry.image)
        if not fov_file.exists():
            _keep_spare(fov_file, image.copy())
        return image

    def _fov(self, entry: FileEntry, fov_file: Path) -> Mask:
        # Unpacking fails for a file that another worker is still writing.
        with suppress(OSError, zlib.error):
            packed = np.frombuffer(zlib.decompress(fov_file.read_bytes()), np.uint8)
            height, width = packed[:16].view(np.int64)
            return np.unpackbits(packed[16:], count=height * width).view(bool).reshape(-1, width)
        if (image := _spare_image.pop(fov_file, None)) is None:
            image = read_image(entry.image)
        fov = find_fov(image, entry.image)
        content = np.array(fov.shape, np.int64).tobytes() + np.packbits(fov).tobytes()
        with suppress(OSError):  # a pickled sample may outlive the folder
            fov_file.write_bytes(zlib.compress(content, 1))
        _keep_spare(fov_file, image)
        return fov


def _keep_spare(fov_file: Path, image: Image) -> None:
    _spare_image.clear()
    _spare_image[fov_file] = image


# The phantom draws all the arrays of a sample at once.
_generated: Callable[[Any], object] = lru_cache(8)(lambda entry: entry.load())
