"""DRIVE (Staal et al. 2004): 40 images of 565 x 584; 21 to 40 train, 01 to 20 test."""

from databases.description import Description
from databases.splits import train_on, two_fold

_IDS = tuple(f"{number:02}" for number in range(1, 41))
_TEST, _TRAINING = _IDS[:20], _IDS[20:]
# Drawn once with random.Random(0).sample: ten of each set, so the training set alone halves too.
_HALF = (2, 5, 6, 7, 8, 9, 13, 14, 16, 20, 22, 23, 25, 27, 30, 33, 36, 37, 38, 39)

DRIVE = Description(
    name="drive",
    title="DRIVE",
    images=40,
    size=(565, 584),
    angle=45,
    fov_width=539,
    observers=("1st_manual", "2nd_manual"),
    terms="research; no redistribution",
    citation="Staal et al., IEEE TMI 23(4), 2004, doi:10.1109/TMI.2004.825627",
    address="https://drive.grand-challenge.org/",
    archives=("training.zip", "test.zip"),
    downloadable=False,
    how_to_fetch="Register and get",
    official_split=True,
    ids=_IDS,
    second_ids=_TEST,
    withheld=_TEST,
    patterns={
        "image": r"/(\d\d)_(?:test|training)",
        "label": r"/(\d\d)_manual1",
        "label2": r"/(\d\d)_manual2",
        "fov": r"/(\d\d)_(?:test|training)_mask",
    },
    standard_split="the official 20 training and 20 test images",
    splits={
        "standard": train_on(_TRAINING),
        "landmark": train_on(_TRAINING),
        "first-n": train_on(_TRAINING),
        "two-fold": two_fold(_IDS, (f"{number:02}" for number in _HALF)),
    },
)
