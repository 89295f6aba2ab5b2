"""HRF (Budai et al. 2013): 45 images of 3504 x 2336 in three groups; five of each train."""

from collections.abc import Iterable

from databases.description import Description
from databases.splits import train_on, two_fold


def _ids(**groups: Iterable[int]) -> tuple[str, ...]:
    return tuple(f"{number:02}_{group}" for group, numbers in groups.items() for number in numbers)


_IDS = _ids(dr=range(1, 16), g=range(1, 16), h=range(1, 16))
# Drawn once, in this order, with random.Random(0).sample.
_TRAINING = _ids(dr=(1, 7, 13, 14, 15), g=(5, 7, 8, 9, 15), h=(4, 6, 8, 9, 10))
_HALF = _ids(
    dr=(2, 3, 5, 9, 10, 13, 14, 15), g=(2, 5, 6, 8, 11, 12, 14), h=(2, 4, 6, 7, 8, 9, 10, 13)
)

HRF = Description(
    name="hrf",
    title="HRF",
    images=45,
    size=(3504, 2336),
    angle=45,
    fov_width=3263,
    observers=("manual1",),
    terms="CC BY 4.0",
    citation="Budai et al., Int. J. Biomed. Imaging, 2013, doi:10.1155/2013/154860",
    address="https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/",
    archives=("all.zip",),
    ids=_IDS,
    groups={"healthy": "_h$", "glaucoma": "_g$", "diabetic retinopathy": "_dr$"},
    patterns={
        # A label has the name of its image, so only its folder tells them apart.
        "label": r"(?:manual|label)[^/]*/(\d\d_(?:dr|g|h))",
        "image": r"/(\d\d_(?:dr|g|h))",
        "fov": r"/(\d\d_(?:dr|g|h))_mask",
    },
    standard_split="15 training images, drawn once, 5 from each group; the other 30 are scored",
    splits={
        "standard": train_on(_TRAINING),
        "first-n": train_on(_ids(dr=range(1, 6), g=range(1, 6), h=range(1, 6))),
        "two-fold": two_fold(_IDS, _HALF),
    },
)
