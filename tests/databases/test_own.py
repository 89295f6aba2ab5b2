"""A user's folder or manifest."""

import shutil

import numpy as np
import PIL.Image
import pytest

from databases.catalog import check_database, open_database
from databases.errors import DataError


@pytest.fixture
def own(picture, tmp_path):
    """own(ids) writes mine/, where the image and label of the nth id mark row n."""

    def write(ids, label="{}.png", name="mine"):
        for row, image_id in enumerate(ids):
            picture(tmp_path / name / "images" / f"{image_id}.{'JPG' if row % 2 else 'jpg'}", row)
            picture(tmp_path / name / "labels" / label.format(image_id), row)
            picture(tmp_path / name / "fov" / f"{image_id}.gif", slice(None))
        return tmp_path / name

    return write


def opened(path, split=None):
    return open_database(str(path), path, split)


def folds(database):
    return [([e.id for e in f.train], [e.id for e in f.test]) for f in database.folds]


@pytest.mark.parametrize("label", ["{}.png", "{}_label.tif", "{}_manual1.gif"])
def test_files_pair_by_id_never_by_order_or_prefix(label, own, picture):
    ids = ["1", "10", "11", "01", "train/1_A", "test/1_A", "=a b.c [é] 5%_<b>", "a", "a_mask"]
    root = own(ids, label)
    picture(root / "images/._1.jpg")
    picture(root / "labels/__MACOSX/1.png")
    (root / "images/Thumbs.db").touch()
    database = opened(root)
    assert (database.name, database.builtin, database.location) == ("mine", False, str(root))
    assert list(database.test_entries) == sorted(ids)
    for row, image_id in enumerate(ids):
        sample = database.test_entries[image_id].load()
        assert sample.image[row].all() and sample.reference[row].all()
        assert sample.fov.all() and sample.second is None


def test_the_default_split_is_two_fixed_halves(own):
    database = opened(own("abcde"))
    assert database.split == "two-fold"
    assert folds(database) == [(list("abd"), list("ce")), (list("ce"), list("abd"))]


def test_one_image_is_scored_with_nothing_to_train_on(own):
    assert folds(opened(own("a"))) == [([], ["a"])]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("images/c.png", "no label for c"),
        ("labels/c.png", r"c\.png has no image"),
        ("images/a.png", "both candidates for a"),
        ("labels/a_mask.png", "both candidates for a"),
        ("labels2/a.png", "no second observer's label for b"),
    ],
)
def test_what_does_not_pair_is_reported_on_opening(extra, message, own, picture):
    root = own("ab")
    picture(root / extra, row=7)
    with pytest.raises(DataError, match=message):
        opened(root)


def test_a_label_of_another_size_is_reported_with_both_sizes(own, picture):
    root = own("a")
    entry = opened(root).test_entries["a"]
    picture(root / "labels/a.png", size=(8, 6))
    for attempt in (lambda: opened(root), entry.load):
        with pytest.raises(DataError, match=r"a\.png is 8 x 6, but its image a\.jpg is 16 x 12"):
            attempt()


def test_the_fov_is_estimated_unless_given_and_must_not_be_empty(own, picture):
    root = own("a")
    picture(root / "fov/a.gif", slice(0))
    with pytest.raises(DataError, match=r"a\.gif is an empty FOV"):
        opened(root).test_entries["a"].load()
    (root / "fov/a.gif").unlink()
    picture(root / "images/a.jpg", slice(0))
    assert "a.jpg is blank" in check_database(str(root), root).problems[0]

    disc = np.hypot(*np.mgrid[-100:100, -120:120]) < 90
    PIL.Image.fromarray(disc[..., None] * np.uint8([180, 90, 40])).save(root / "images/a.jpg")
    picture(root / "labels/a.png", size=(240, 200))
    database = opened(root)
    assert database.fov_source == "estimated"
    assert np.mean(database.test_entries["a"].load().fov == disc) > 0.98


def test_a_wrong_folder_is_named_with_the_expected_layout(lay_out, tmp_path):
    with pytest.raises(DataError, match=f"{tmp_path.name} is not a database.*images/ and labels/"):
        opened(tmp_path)
    with pytest.raises(DataError, match=r"--db hrf --data .*copy"):
        opened(lay_out("hrf", tmp_path / "copy"))


def test_a_built_in_name_wins_over_a_folder_of_that_name(own, tmp_path):
    own("ab", name="stare")
    assert not open_database("./stare", tmp_path / "data").builtin
    with pytest.raises(DataError, match=" is not in "):
        open_database("stare", tmp_path / "data")


CLEAN = """image,label,subject,split
images/01.jpg,labels/01.png,p,train
images/b.JPG,labels/b.png,p,train
images/c.jpg,labels/c.png,q,test
"""


@pytest.fixture
def manifest(own):
    def write(text, encoding="utf-8"):
        path = own(["01", "b", "c"]) / "list.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("image,label", "Image, LABEL ").replace("train", "Training"),
        "Our study\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n",
        CLEAN.replace(",", "\t"),
    ],
)
def test_a_manifest_reads_alike_however_it_was_saved(text, manifest):
    database = opened(manifest(text))
    assert (database.name, database.split) == ("list", "standard")
    assert folds(database) == [(["01", "b"], ["c"])]
    assert database.test_entries["c"].label.parts[-3:] == ("mine", "labels", "c.png")


def test_two_fold_keeps_a_subject_together(manifest):
    assert folds(opened(manifest(CLEAN), "two-fold")) == [
        (["01", "b"], ["c"]),
        (["c"], ["01", "b"]),
    ]


def test_a_manifest_keeps_images_of_one_stem_apart(manifest, picture):
    path = manifest("image,label\nimages/c.jpg,labels/c.png\nimages/c.png,labels/b.png\n")
    picture(path.parent / "images/c.png")
    assert list(opened(path).test_entries) == ["c.jpg", "c.png"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("q,test", "p,test", "subject p is in both train and test"),
        ("q,test", "q,val", "line 4: the split is 'val'"),
        ("q,test", ",test", "line 4: the subject is empty"),
        ("q,test", "q,train", "marks no image as test"),
        ("q,test", "q,test,x", "line 4: more cells"),
        ("labels/c.png", "", "line 4: no image or no label"),
        ("labels/c.png", "labels/d.png", r"d\.png cannot be read"),
        ("images/c.jpg", "./images/01.jpg", "on line 2 too"),
        ("split", "splits", "Rename it to 'split'"),
        ("label,", "truth,", "no header with the columns image and label"),
        ("q,", "é,", "not CSV in UTF-8"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(old, new, message, manifest):
    with pytest.raises(DataError, match=message):
        opened(manifest(CLEAN.replace(old, new), "cp1252"))


@pytest.mark.parametrize("label", ["{}.png", "{}_0000.png"])
def test_nnunets_channel_number_pairs_with_or_without_it(label, picture, tmp_path):
    for row, name in enumerate(["eye_a", "eye_b"]):
        picture(tmp_path / f"mine/images/{name}_0000.png", row)
        picture(tmp_path / "mine/labels" / label.format(name), row)
    entries = opened(tmp_path / "mine").test_entries
    assert {name: entry.label.name for name, entry in entries.items()} == {
        label.format(name).removesuffix(".png"): label.format(name) for name in ["eye_a", "eye_b"]
    }


def test_nnunets_folders_state_a_split_if_the_test_images_have_labels(picture, tmp_path):
    for name, part in zip("abc", ["Tr", "Tr", "Ts"], strict=True):
        picture(tmp_path / f"mine/images{part}/{name}_0000.png")
    for name in "ab":
        picture(tmp_path / f"mine/labelsTr/{name}.png")
    assert list(opened(tmp_path / "mine").test_entries) == ["a", "b"]
    picture(tmp_path / "mine/labelsTs/c.png")
    assert folds(opened(tmp_path / "mine")) == [(["a", "b"], ["c"])]


def test_a_label_is_no_fov(folder_db):
    (folder_db / "fov/01.png").write_bytes((folder_db / "labels/01.png").read_bytes())
    with pytest.raises(DataError, match=r"01\.png is no field of view"):
        opened(folder_db).test_entries["01"].load()
    (problem,) = check_database(str(folder_db), folder_db).problems
    assert "01.png is no field of view" in problem


@pytest.mark.parametrize(
    ("folder", "change", "doubt"),
    [
        ("labels", lambda sample, _: sample.reference & False, "marks no vessel"),
        ("labels", lambda _, other: other.reference, "does not follow"),
        ("labels2", lambda _, other: other.second, "does not follow"),
        ("labels", lambda sample, _: sample.reference[:, ::-1], "does not follow"),
        ("labels", lambda sample, _: ~sample.fov & (np.arange(168) == 3), "outside the FOV"),
    ],
    ids=["empty", "swapped", "second-swapped", "mirrored", "outside"],
)
def test_check_names_a_label_that_is_not_its_images(folder, change, doubt, folder_db):
    assert not check_database(str(folder_db), folder_db).problems
    entries = opened(folder_db).test_entries
    path = folder_db / folder / "10.png"
    PIL.Image.fromarray(change(entries["10"].load(), entries["11"].load())).save(path)
    (problem,) = check_database(str(folder_db), folder_db).problems
    assert problem.startswith(str(path)) and doubt in problem


@pytest.mark.parametrize("folder", ["STARE", "DRIVE", "CHASE_DB1", "ARIA"])
def test_no_label_of_a_real_database_is_doubted(folder, real):
    assert not check_database(folder, real(folder).parent).problems


def test_check_names_a_photograph_of_several_eyes(folder_db):
    shutil.rmtree(folder_db / "fov")
    for folder in ("images", "labels", "labels2"):
        pixels = np.asarray(PIL.Image.open(folder_db / folder / "10.png"))
        PIL.Image.fromarray(np.hstack([pixels, pixels])).save(folder_db / folder / "10.png")
    problems = check_database(str(folder_db), folder_db).problems
    (problem,) = (problem for problem in problems if "several eyes" in problem)
    assert problem.startswith(str(folder_db / "images" / "10.png"))
