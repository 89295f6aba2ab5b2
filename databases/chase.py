"""CHASE_DB1 (Fraz et al. 2012): both eyes of 14 children, 999 x 960, in two folds by child."""

from collections.abc import Iterable

from databases.description import Description
from databases.splits import train_on, two_fold


def _eyes(children: Iterable[int]) -> tuple[str, ...]:
    return tuple(f"Image_{child:02}{side}" for child in children for side in "LR")


_IDS = _eyes(range(1, 15))
# Drawn once, in this order, with random.Random(0).sample.
_HALF = _eyes((1, 5, 7, 8, 9, 13, 14))
_LANDMARK_TRAINING = _eyes((1, 2, 3, 4, 5, 6, 7, 8, 11, 13))

CHASE = Description(
    name="chase",
    title="CHASE_DB1",
    aliases=("chasedb",),
    images=28,
    size=(999, 960),
    angle=30,
    fov_width=917,
    observers=("1stHO", "2ndHO"),
    terms="CC BY 4.0",
    citation="Fraz et al., IEEE TBME 59(9), 2012, doi:10.1109/TBME.2012.2205687",
    address="https://researchinnovation.kingston.ac.uk/files/40659508/",
    page="https://researchinnovation.kingston.ac.uk/en/datasets/"
    "chasedb1-retinal-vessel-reference-dataset-4/",
    archives=("CHASEDB1.zip",),
    ids=_IDS,
    subjects={eye: eye[:-1] for eye in _IDS},
    patterns={
        "image": r"/(image_\d\d[lr])",
        "label": r"/(image_\d\d[lr])_1stho",
        "label2": r"/(image_\d\d[lr])_2ndho",
    },
    standard_split="two-fold cross-validation by child, drawn once; every image is scored",
    splits={
        "standard": two_fold(_IDS, _HALF),
        "landmark": train_on(_LANDMARK_TRAINING),
        "first-n": train_on(_IDS[:8]),
        "first-20": train_on(_IDS[:20]),
        "two-fold": two_fold(_IDS, _HALF),
    },
)
