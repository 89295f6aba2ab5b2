"""FIVES (Jin et al. 2022): 800 images of 2048 x 2048 in four groups; 600 train, 200 test."""

from databases.description import Description

# Names repeat across the two sets, so an id starts with its set: train/1_A, test/1_A.
_ID = r"(train|test)(?:ing)?/{folder}/(\d+_[adgn])"

FIVES = Description(
    name="fives",
    title="FIVES",
    aliases=("fivesafundusimagedatasetforaibasedvesselsegmentation",),
    images=800,
    size=(2048, 2048),
    angle=50,
    fov_width=2048,  # that of the frame, as no copy has been measured
    observers=("consensus",),
    terms="CC BY 4.0",
    citation="Jin et al., Scientific Data 9, 475, 2022",
    address="https://doi.org/10.6084/m9.figshare.19688169",
    archives=("FOLDER",),
    downloadable=False,
    how_to_fetch="Get and unpack",
    gigabytes=4,
    official_split=True,
    in_all=False,
    ids=(),
    training_folder="train",
    empty_labels=("train/447_G", "train/448_G"),
    groups={
        "macular degeneration": "_A$",
        "diabetic retinopathy": "_D$",
        "glaucoma": "_G$",
        "healthy": "_N$",
    },
    patterns={
        "image": _ID.format(folder="(?:original|images?)"),
        "label": _ID.format(folder="(?:ground[_-]?truth|labels?)"),
    },
    standard_split="the official 600 training and 200 test images",
    splits={},
)
