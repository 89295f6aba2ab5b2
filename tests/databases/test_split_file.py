"""Splits that papers use, a user's own split, groups, and FIVES."""

from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from databases.catalog import ALL, BUILTIN, check_database, open_database
from databases.download import import_files
from databases.errors import DataError


def sides(database):
    return [
        [[entry.id for entry in side] for side in (fold.train, fold.test)]
        for fold in database.folds
    ]


def under(text, db="phantom"):
    Path("mine.csv").write_bytes(text.encode())
    return open_database(db, Path(), "mine.csv")


def test_chases_splits_keep_each_child_on_one_side(lay_out, tmp_path):
    lay_out("chase", tmp_path / "CHASE_DB1")
    ((train, test),) = sides(open_database("chase", tmp_path, "first-20"))
    assert (len(train), train[-1], len(test), test[0]) == (20, "Image_10R", 8, "Image_11L")
    folds = sides(open_database("chase", tmp_path, "leave-one-out"))
    assert [test for _, test in folds] == [
        [f"Image_{child:02}L", f"Image_{child:02}R"] for child in range(1, 15)
    ]
    assert all(len({*train, *test}) == 28 == len(train) + 2 for train, test in folds)
    parting = under("id,split\nImage_01L,train\nImage_01R,test", "chase")
    assert "both train and test (Image_01)" in parting.note
    assert "leaves out 26 of 28" in parting.note


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("stare", {"healthy": 10, "abnormal": 10}),
        ("hrf", {"healthy": 15, "glaucoma": 15, "diabetic retinopathy": 15}),
        ("aria", {"healthy": 61, "diabetes": 59, "macular degeneration": 22}),
        ("chase", {"": 28}),
    ],
)
def test_groups_have_their_published_sizes(name, groups, lay_out, tmp_path):
    lay_out(name, tmp_path / name)
    entries = open_database(name, tmp_path, "leave-one-out").test_entries
    assert Counter(entry.group for entry in entries.values()) == groups


@pytest.mark.parametrize(
    "text",
    [
        "id,split\n01,train\n02,test\n03,train",
        "\ufeffSplit;ID;note\r\nTraining;1;a\r\n;;\r\nTEST;2;b\r\ntrain;3;\r\n",
        "id\tsplit\tfold\n03.png\ttrain\t0\n02.png\ttest\t0\n01.png\ttrain\t0",
    ],
)
def test_a_split_is_the_same_however_it_is_saved(text):
    database = under(text)
    assert sides(database) == [[["01", "03"], ["02"]]]
    assert database.split == under("id,split\n02,test\n01,train\n03,train").split
    assert database.split != under("id,split\n02,test\n01,train").split


def test_folds_may_list_their_test_images_alone():
    expected = [[["01"], ["02", "03"]], [["02", "03"], ["01"]]]
    assert sides(under("id,split,fold\n01,test,10\n02,test,9\n03,test,9")) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,split\n01,train\n1,test", "line 3: 01 is in both train and test"),
        ("id,split\n01,val\n02,test", "line 2: the split is 'val'"),
        ("id,split\n09,test", "line 2: the database has no image '09'"),
        ("id,split\n01,train", "no image as test"),
        ("id,split,fold\n01,test,1\n01,test,2", "line 3: 01 is tested on line 2 too"),
        ("id,split,fold\n01,train,1\n02,test,", "line 3: the fold is empty"),
        ("id,split,folds\n01,test,1", "Rename it to 'fold'"),
        ("01,test", "no header with the columns id and split"),
    ],
)
def test_a_split_without_one_meaning_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        under(text)


def test_fives_keeps_its_repeated_names_apart(picture, tmp_path):
    source = tmp_path / "FIVES A Fundus Image Dataset for AI-based Vessel Segmentation"
    for row, (side, count) in enumerate([("train", 24), ("test", 8)], 1):
        for number in range(count):
            name = f"{number + 1}_{'ADGN'[4 * number // count]}.png"
            for folder in ("Original", "Ground truth"):
                picture(source / side / folder / name, row)
    (source / "train/Original/Thumbs.db").write_text("litter")
    (source / "Quality Assessment.xlsx").write_text("litter")
    import_files("fives", tmp_path / "data", [source])
    for data in (tmp_path / "data", source):
        database = open_database("fives", data)
        (fold,) = database.folds
        assert (len(fold.train), len(fold.test)) == (24, 8)
        assert list(Counter(entry.group for entry in fold.test).values()) == [2] * 4
        assert database.entries["test/1_A"].group == "macular degeneration"
        rows = [database.entries[name].load().reference for name in ("train/1_A", "test/1_A")]
        assert [label[:, 0].argmax() for label in rows] == [1, 2]
    (source / "test/Ground truth/1_A.png").unlink()
    with pytest.raises(DataError, match="no label for test/1_A"):
        open_database("fives", source)
    assert "fives" in BUILTIN.keys() - ALL


def test_only_the_labels_that_fives_publishes_empty_are_no_problem(eye, tmp_path):
    for name in ("train/447_G", "train/449_G", "test/1_A"):
        label = Image.fromarray(eye.reference & name.startswith("test")).convert("RGB")
        for folder, picture in (("Original", Image.fromarray(eye.image)), ("Ground truth", label)):
            path = tmp_path / "FIVES" / f"{name.replace('/', f'/{folder}/')}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.save(path)
    report = check_database("fives", tmp_path)
    assert "3 of 800 images" in report.note
    assert ["449_G.png marks no vessel" in problem for problem in report.problems] == [True]
