"""Copies a built-in database's files out of archives and folders."""

import gzip
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from lzma import LZMAError
from pathlib import Path, PurePath, PureWindowsPath
from tarfile import TarError
from typing import Any
from zipfile import BadZipFile

from databases.builtin import identify, place
from databases.description import Description
from databases.errors import DataError
from databases.files import files_below, is_litter, picture_stem

MAX_BYTES = 10**9  # per source, for each of a description's `gigabytes`

# zipfile raises RuntimeError for an encrypted member or an unknown compression.
_UNREADABLE = (OSError, EOFError, RuntimeError, TarError, BadZipFile, zlib.error, LZMAError)

# A path, with the folder that can tell a label from an image, and the function that opens it.
type Member = tuple[PurePath, Callable[[], Any]]


def unpack(description: Description, sources: Sequence[Path], into: Path) -> None:
    """Write each file of the database to `into`/NUMBER/ROLE/NAME, with `.gz` undone.

    Only a recognised file name comes from the source, so no member can choose where it lands.
    """
    count = 0
    for source in sources:
        before, room = count, _limit(description)
        try:
            for member in _members(description, source):
                if found := identify(description, member[0]):
                    count += 1
                    room -= _write(member, into / str(count) / place(*found), room)
                    if room < 0:
                        raise _too_large(description, source)
        except _UNREADABLE as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{source.name} cannot be unpacked: {cause}.") from error
        if count == before:
            raise DataError(f"{source.name} holds no file of {description.title}.")


def _write(member: Member, folder: Path, room: int) -> int:
    """Write a member and return its size. Writing stops soon after it passes `room`."""
    path, open_member = member
    zipped = path.suffix.lower() == ".gz"
    folder.mkdir(parents=True)
    with open_member() as raw, (folder / (path.stem if zipped else path.name)).open("wb") as file:
        content = gzip.GzipFile(fileobj=raw) if zipped else raw
        while file.tell() <= room and (block := content.read(1 << 20)):
            file.write(block)
        return file.tell()


def _members(description: Description, source: Path) -> Iterator[Member]:
    if source.is_dir():
        for path in files_below(source):
            if picture_stem(path) or path.name in description.archives:
                yield from _members(description, path)
    elif picture_stem(source):
        yield source, partial(source.open, "rb")
    elif tarfile.is_tarfile(source):
        with tarfile.open(source) as tar:
            for item in tar:
                if item.offset_data + item.size > _limit(description):
                    raise _too_large(description, source)
                name = _vetted(source, item.name, item.isfile() or item.isdir())
                if name and item.isfile():
                    yield name, partial(tar.extractfile, item)
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            if sum(info.file_size for info in archive.infolist()) > _limit(description):
                raise _too_large(description, source)
            for info in archive.infolist():
                name = _vetted(source, info.filename, not stat.S_ISLNK(info.external_attr >> 16))
                if name and not info.is_dir():
                    yield name, partial(archive.open, info)
    else:
        raise DataError(f"{source.name} is not a zip or tar archive, or is cut short.")


def _vetted(source: Path, name: str, plain: bool) -> PurePath | None:
    """Return a member's path below the archive's name, or None for a hidden file."""
    path = PureWindowsPath(name)  # knows both separators, and drives
    if path.anchor or ".." in path.parts or not plain:
        raise DataError(f"{source.name} is refused: {name!r} is a link or lies outside its root.")
    return None if any(map(is_litter, path.parts)) else PurePath(source.stem, *path.parts)


def _limit(description: Description) -> int:
    return MAX_BYTES * description.gigabytes


def _too_large(description: Description, source: Path) -> DataError:
    megabytes = _limit(description) / 1e6
    return DataError(f"{source.name} is refused: it unpacks to over {megabytes:g} MB.")
