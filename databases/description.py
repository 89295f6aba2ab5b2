"""What the module of a built-in database states about it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from databases.files import Role
from databases.splits import Split


@dataclass(frozen=True)
class Description:
    name: str
    title: str  # also the name of its folder
    images: int
    size: tuple[int, int]  # width, height
    angle: int  # degrees
    fov_width: int  # pixels
    observers: tuple[str, ...]
    terms: str
    citation: str
    address: str  # the folder that holds the archives, or the page on which to register
    archives: tuple[str, ...]
    ids: tuple[str, ...]  # every copy has these
    # Each ends "folder/folder/stem" of a file, in any letter case and without spaces; its group
    # is the id. The first pattern that fits wins.
    patterns: Mapping[Role, str]
    splits: Mapping[str, Split]
    standard_split: str  # what the split `standard` is, in words; tables print it
    downloadable: bool = True
    how_to_fetch: str = "Get"  # starts the instructions for importing it
    gigabytes: int = 1  # the most that an archive or a folder may unpack to
    in_all: bool = True  # whether `--db all` and the study include it
    official_split: bool = False  # whether `standard` is the split of the database's makers
    page: str = ""  # where a browser finds the archives, if not at the address
    aliases: tuple[str, ...] = ()
    subjects: Mapping[str, str] = field(default_factory=dict)  # by id, where images share one
    # By name, a pattern to find in the ids of a group. The first that fits wins.
    groups: Mapping[str, str] = field(default_factory=dict)
    # Images that some copies lack. With any, every id that fits a pattern is taken, listed or not.
    optional: tuple[str, ...] = ()
    second_ids: tuple[str, ...] = ()  # what the second observer labelled, if not everything
    withheld: tuple[str, ...] = ()  # test images whose labels the official download lacks
    empty_labels: tuple[str, ...] = ()  # published so; no fault of a copy
    # Where folders make the standard split, the one that trains. Patterns then have two groups,
    # the folder and the name, and every id "folder/NAME" is taken.
    training_folder: str = ""

    def group(self, image_id: str) -> str:
        """Return the group of an image; empty if the database has none."""
        return next((name for name, part in self.groups.items() if re.search(part, image_id)), "")
