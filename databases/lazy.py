"""Samples for users' training loops, which read each array when it is used and keep none."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from databases.files import FileEntry, Role, find_fov, read_role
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


class _Reader(Mapping[str, Any]):
    """The fields of an entry. Each array is the caller's own, so it may be changed in place."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        has_second = not isinstance(entry, FileEntry) or entry.label2
        self._names = [name for name in (*_TEXTS, *_ROLES) if name != "second" or has_second]
        self._estimated_fov: tuple[bytes, tuple[int, ...]] | None = None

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
        if path := getattr(entry, _ROLES[name]):
            return read_role(_ROLES[name], path)
        # Estimating a FOV costs more than decoding its image, and packed it takes a few kilobytes.
        if self._estimated_fov is None:
            fov = find_fov(self["image"], entry.image)
            self._estimated_fov = zlib.compress(np.packbits(fov).data, 1), fov.shape
        packed, (height, width) = self._estimated_fov
        bits = np.frombuffer(zlib.decompress(packed), np.uint8)
        return np.unpackbits(bits, count=height * width).view(bool).reshape(height, width)


# The phantom draws all the arrays of a sample at once.
_generated: Callable[[Any], object] = lru_cache(8)(lambda entry: entry.load())
