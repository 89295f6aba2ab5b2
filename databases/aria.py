"""ARIA (Farnell et al. 2008): 143 images of 768 x 576 in three groups; 30 train, by group."""

from databases.description import Description
from databases.splits import train_on, two_fold


def _ids(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Drawn once with random.Random(0).sample, from each of the groups a, c and d in proportion to its
# size: the training set, then the first half. No list names aria_a_10_10, which some copies lack.
_TRAINING = _ids("""
    aria_a_11_30 aria_a_14_19 aria_a_26_10 aria_a_27_11 aria_a_42_1 aria_c_22_1 aria_c_24_2
    aria_c_27_3 aria_c_28_19 aria_c_2_3 aria_c_31_2 aria_c_34_1 aria_c_35_2 aria_c_35_26
    aria_c_38_42 aria_c_47_15 aria_c_4_8 aria_c_7_2 (0024)aria_d_30 aria_d_10_19 aria_d_10_2
    aria_d_14_2 aria_d_15_22 aria_d_22_22 aria_d_24_6 aria_d_25_2 aria_d_3_32 aria_d_4_5
    aria_d_6_11 aria_d_8_23
""")
_HALF = _ids("""
    aria_a_11_6 aria_a_12_15 aria_a_13_2 aria_a_15_35 aria_a_18_23 aria_a_20_6 aria_a_27_11
    aria_a_39_1 aria_a_43_9 aria_a_46_14 aria_a_5_9 (0031)aria_c_37 aria_c_20_1 aria_c_20_10
    aria_c_20_18 aria_c_22_9 aria_c_24_12 aria_c_25_1 aria_c_25_10 aria_c_26_15 aria_c_29_2
    aria_c_2_2 aria_c_31_2 aria_c_32_21 aria_c_34_1 aria_c_35_2 aria_c_35_27 aria_c_36_44
    aria_c_38_2 aria_c_3_2 aria_c_40_a_6 aria_c_41_15 aria_c_44_12 aria_c_44_3 aria_c_45_12
    aria_c_47_15 aria_c_47_2 aria_c_4_8 aria_c_5_4 aria_c_7_2 aria_c_9_6 (0001)aria_d_27
    (0018)aria_d_26 (0024)aria_d_30 (0026)aria_d_27 aria_d_11_22 aria_d_12_2 aria_d_12_20
    aria_d_13_22 aria_d_15_2 aria_d_15_22 aria_d_16_2 aria_d_16_21 aria_d_17_2 aria_d_1_2
    aria_d_21_2 aria_d_21_21 aria_d_22_2 aria_d_22_22 aria_d_23_1 aria_d_24_21 aria_d_24_6
    aria_d_25_33 aria_d_3_32 aria_d_4_31 aria_d_5_22 aria_d_6_11 aria_d_6_3 aria_d_8_23
    aria_d_9_24 aria_d_9_3
""")
_OTHER_HALF = _ids("""
    aria_a_10_27 aria_a_11_30 aria_a_12_34 aria_a_13_22 aria_a_14_11 aria_a_14_19 aria_a_26_10
    aria_a_34_6 aria_a_42_1 aria_a_56_1 aria_a_9_43 aria_c_1_7 aria_c_1_8 aria_c_21_12 aria_c_21_3
    aria_c_22_1 aria_c_23_23 aria_c_23_4 aria_c_24_2 aria_c_26_2 aria_c_27_3 aria_c_28_19
    aria_c_2_3 aria_c_2_8 aria_c_30_2 aria_c_31_20 aria_c_32_2 aria_c_33_4 aria_c_35_26
    aria_c_36_4 aria_c_38_42 aria_c_39_a_10 aria_c_40_b_14 aria_c_41_3 aria_c_43_1 aria_c_45_2
    aria_c_46_12 aria_c_4_1 aria_c_5_1 aria_c_6_2 aria_c_6_5 aria_c_9_1 (0001)aria_d_26
    (0003)aria_d_29 (0004)aria_d_28 (0007)aria_d_28 aria_d_10_19 aria_d_10_2 aria_d_11_1
    aria_d_13_2 aria_d_14_2 aria_d_14_20 aria_d_16_22 aria_d_17_12 aria_d_18_2 aria_d_18_21
    aria_d_1_19 aria_d_20_17 aria_d_20_2 aria_d_23_4 aria_d_25_2 aria_d_29 aria_d_2_31 aria_d_2_6
    aria_d_3_2 aria_d_3_33 aria_d_4_5 aria_d_5_2 aria_d_7_17 aria_d_7_22 aria_d_8_2
""")
_IDS = _HALF + _OTHER_HALF
_ID = r"/((?:\(\d+\))?aria_[acd](?:_(?:\d+|[ab]))+)"

ARIA = Description(
    name="aria",
    title="ARIA",
    images=143,
    size=(768, 576),
    angle=50,
    fov_width=741,
    observers=("BDP", "BSS"),
    terms="research, with citation",
    citation=(
        "Farnell et al., J. Franklin Inst. 345(7), 2008, doi:10.1016/j.jfranklin.2008.04.009; "
        "Zheng, Hijazi, Coenen, IOVS 53(13), 2012, doi:10.1167/iovs.12-9576"
    ),
    address="http://pcwww.liv.ac.uk/~yzheng/aria/",
    archives=tuple(
        f"aria_{group}_{kind}.zip" for group in "acd" for kind in ("markups", "markup_vessel")
    ),
    ids=_IDS,
    optional=("aria_a_10_10",),
    groups={"healthy": "aria_c_", "diabetes": "aria_d_", "macular degeneration": "aria_a_"},
    patterns={"image": _ID, "label": _ID + "_bdp", "label2": _ID + "_bss"},
    standard_split="30 training images, drawn once from the three groups; the others are scored",
    splits={"standard": train_on(_TRAINING), "two-fold": two_fold(_IDS, _HALF)},
)
