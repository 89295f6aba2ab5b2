"""STARE (Hoover et al. 2000): 20 images of 700 x 605, scored in two folds."""

from databases.description import Description
from databases.splits import leave_one_out, train_on, two_fold

_NUMBERS = (1, 2, 3, 4, 5, 44, 77, 81, 82, 139, 162, 163, 235, 236, 239, 240, 255, 291, 319, 324)
_IDS = tuple(f"im{number:04}" for number in _NUMBERS)
# Drawn once: the first ten ids after random.Random(0).shuffle.
_HALF = tuple(f"im{number:04}" for number in (1, 3, 4, 139, 162, 163, 239, 255, 291, 319))
# The paper's ten normal eyes. The other ten show pathology.
_HEALTHY = tuple(f"im{number:04}" for number in (77, 81, 82, 162, 163, 235, 236, 239, 240, 255))

STARE = Description(
    name="stare",
    title="STARE",
    images=20,
    size=(700, 605),
    angle=35,
    fov_width=651,
    observers=("ah", "vk"),
    terms="none stated",
    citation="Hoover, Kouznetsova, Goldbaum, IEEE TMI 19(3), 2000, doi:10.1109/42.845178",
    address="https://cecas.clemson.edu/~ahoover/stare/probing/",
    archives=("stare-images.tar", "labels-ah.tar", "labels-vk.tar"),
    ids=_IDS,
    groups={"healthy": "|".join(_HEALTHY), "abnormal": "im"},
    patterns={
        "image": r"/(im\d{4})",
        "label": r"/(im\d{4})[._-]ah",
        "label2": r"/(im\d{4})[._-]vk",
    },
    standard_split="two-fold cross-validation, drawn once; every image is scored",
    splits={
        "standard": two_fold(_IDS, _HALF),
        "landmark": leave_one_out({name: name for name in _IDS}),
        "first-n": train_on(_IDS[:10]),
        "two-fold": two_fold(_IDS, _HALF),
    },
)
