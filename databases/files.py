"""The files of one sample, and the walk that finds pictures below a folder."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from databases.decoding import read_size
from databases.dicom import is_dicom, is_dicom_document
from databases.errors import DataError
from databases.fov import estimate_fov
from databases.images import read_fov, read_image, read_label
from databases.sample import Image, Mask, Sample

type Role = Literal["image", "label", "label2", "fov"]
FOLDERS: Mapping[Role, str] = {
    "image": "images",
    "label": "labels",
    "label2": "labels2",
    "fov": "fov",
}
_DICOM_SUFFIXES = ("dcm", "dicom")
_SUFFIXES = (
    *("jfif", "jif", "jpe", "jpeg", "jpg", "mpo", "pjpeg"),
    *("pbm", "pgm", "pnm", "ppm"),
    *("bmp", "btf", "dib", "gif", "png", "tif", "tiff", "webp"),
    *_DICOM_SUFFIXES,
)


def picture_stem(path: PurePath) -> str | None:
    """Return the name without its picture suffix and `.gz`; None for any other file."""
    name = path.stem if path.suffix.lower() == ".gz" else path.name
    stem, _, suffix = name.rpartition(".")
    return stem if stem and suffix.lower() in _SUFFIXES else None


def picture_name(path: Path) -> str | None:
    """Return `picture_stem`, or the whole name of a DICOM picture, which often has no suffix."""
    stem = picture_stem(path)
    if stem and not path.name.lower().removesuffix(".gz").endswith(_DICOM_SUFFIXES):
        return stem
    return None if is_dicom_document(path) else stem or (path.name if is_dicom(path) else None)


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, as unfinished imports are, or left by macOS."""
    return name.startswith(".") or name == "__MACOSX"


def files_below(root: Path) -> Iterator[Path]:
    """Yield every file that is not hidden, in a fixed order. Follows links, but not in loops."""
    above: dict[str, frozenset[str]] = {}
    for folder, subfolders, names in os.walk(root, onerror=_refuse_unreadable, followlinks=True):
        seen, real = above.pop(folder, frozenset()), os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        above |= {os.path.join(folder, name): seen | {real} for name in subfolders}  # noqa: PTH118
        yield from (Path(folder, name) for name in sorted(names) if not is_litter(name))


def drive_as_folder(path: PurePath) -> PurePath:
    """Return `D/photos` for `D:/photos`, since paths on two drives have no folder in common."""
    return path.with_segments(*re.findall(r"[^\\/:?]+", path.drive), path.relative_to(path.anchor))


def _refuse_unreadable(error: OSError) -> None:
    """Raise for an unreadable folder other than `lost+found`, lest its pictures be left out."""
    if isinstance(error, PermissionError) and Path(error.filename).name != "lost+found":
        raise DataError(f"{error.filename} cannot be read. Allow it, or name the other folders.")


def read_role(role: Role, path: Path) -> Image | Mask:
    """Decode a file with the checks that its role calls for."""
    if role == "image":
        return read_image(path)
    return read_fov(path) if role == "fov" else read_label(path)


def find_fov(image: Image, path: Path) -> Mask:
    """Return the estimated FOV of the image that came from `path`."""
    fov = estimate_fov(image)
    if not fov.any():
        raise DataError(f"{path} is blank: it shows no field of view. Replace or remove it.")
    return fov


@dataclass(frozen=True)
class FileEntry:
    id: str
    subject: str
    image: Path
    label: Path
    label2: Path | None = None
    fov: Path | None = None
    group: str = ""

    def size(self) -> tuple[int, int]:
        return read_size(self.image)

    def load(self) -> Sample:
        image = read_image(self.image)
        reference = read_label(self.label)
        second = read_label(self.label2) if self.label2 else None
        fov = read_fov(self.fov) if self.fov else find_fov(image, self.image)
        for path, mask in ((self.label, reference), (self.label2, second), (self.fov, fov)):
            if path and mask is not None and mask.shape != image.shape[:2]:
                raise DataError(self._misfit(path, mask.shape[::-1], image.shape[1::-1]))
        return Sample(self.id, image, fov, reference, second)

    def header_problems(self) -> list[str]:
        """List the files that are no pictures or not of the image's size, without decoding."""
        problems, sizes = [], {}
        for path in filter(None, (self.image, self.label, self.label2, self.fov)):
            try:
                sizes[path] = read_size(path)
            except DataError as error:
                problems.append(str(error))
        if wanted := sizes.get(self.image):
            problems += [
                self._misfit(p, size, wanted) for p, size in sizes.items() if size != wanted
            ]
        return problems

    def _misfit(self, path: Path, size: tuple[int, ...], wanted: tuple[int, ...]) -> str:
        return (
            f"{path} is {size[0]} x {size[1]}, but its image {self.image.name} is "
            f"{wanted[0]} x {wanted[1]}. Masks are never resized; supply one of the image's size."
        )


def folded(name: str) -> str:
    """Return the name as macOS and Windows compare it, without letter case."""
    return unicodedata.normalize("NFC", name).casefold()
