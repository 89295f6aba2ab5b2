"""Find the images in the files and folders that a user names, and name their outputs."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, repeat
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmark.base.errors import BenchmarkError
from databases.dicom import is_dicom
from databases.files import drive_as_folder, files_below, folded, picture_name, picture_stem


class Inputs(NamedTuple):
    roots: Sequence[Path]  # what the user named
    pictures: Sequence[str]  # absolute; text, since a path object takes ten times the memory
    remark: str  # about the files that were passed over


def find_pictures(
    given: Sequence[Path], is_output: Callable[[Path], bool] = lambda _: False
) -> Inputs:
    """Return the named files, whatever their suffixes, and the images in the named folders."""
    roots = [Path(os.path.abspath(path.expanduser())) for path in given]  # noqa: PTH100 (keeps links)
    if not any(root.exists() for root in roots):
        raise BenchmarkError(
            f"{roots[0] if roots else 'The input'} does not exist. Name pictures, or their folder."
        )
    pictures: dict[str, None] = {}
    others: Counter[str] = Counter()
    for root in roots:
        for path in files_below(root) if root.is_dir() else [root]:
            if path != root and is_output(path):
                continue
            if path == root or picture_name(path):
                pictures[str(path)] = None
            elif is_dicom(path):
                others["DICOM without a picture"] += 1
            else:
                others[path.suffix.lower() or "no suffix"] += 1
    kinds = ", ".join(f"{suffix} ({number})" for suffix, number in others.most_common(5))
    remark = f"Passed over other files: {kinds}." if others else ""
    if not pictures:
        raise BenchmarkError(
            f"{roots[0]} holds no pictures. Expected JPEG, PNG, TIFF, PPM, BMP, GIF, WebP or DICOM "
            f"files, in it or in its subfolders. {remark}".rstrip()
        )
    return Inputs(roots, list(pictures), remark)


def name_choices(inputs: Inputs) -> Iterator[tuple[str, Iterator[str]]]:
    """Yield each image with candidate names for its outputs, the best first.

    A name is the image's path below the folder that all inputs share.
    """
    present = (root if root.is_dir() else root.parent for root in inputs.roots if root.exists())
    base = os.path.commonpath([drive_as_folder(folder) for folder in present])

    def names(picture: str) -> tuple[str, str]:
        path = drive_as_folder(Path(picture))
        inside = path.relative_to(base) if path.is_relative_to(base) else Path(path.name)
        whole = PurePosixPath(inside.as_posix())
        return str(whole.parent / (picture_stem(whole) or whole.name)), str(whole)

    uses = Counter(folded(names(picture)[0]) for picture in inputs.pictures)
    for picture in inputs.pictures:
        short, whole = names(picture)
        plain = [short, whole] if uses[folded(short)] == 1 else [whole]
        yield picture, chain(plain, map("{}-{}".format, repeat(whole), count(2)))
