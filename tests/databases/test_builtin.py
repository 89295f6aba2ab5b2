import pickle
import shutil
from collections import Counter

import numpy as np
import pytest

from databases.catalog import BUILTIN, check_database, default_data_dir, is_present, open_database
from databases.errors import DataError
from databases.images import read_label


def rows(path):
    return np.flatnonzero(read_label(path).any(axis=1)).tolist()


def sizes(database):
    return [(len(fold.train), len(fold.test)) for fold in database.folds]


@pytest.mark.parametrize(
    ("name", "folder", "patterns"),
    [
        ("stare", "STARE", None),
        ("stare", "stare", ("{}.ppm.gz", "labels_ah/{}.ah.pgm", "x/y/{}.VK.ppm.gz")),
        ("chase", "CHASE_DB1", None),
        ("chase", "chasedb1", ("images/{}.png", "1st_label/{}_1stHO.png")),
        ("hrf", "HRF", None),
        ("hrf", "Hrf", ("g/{}.jpg", "g_manualsegm/{}.tif", "g_fovmask/{}_mask.tif")),
        ("aria", "ARIA", ("markups/markups/{}.tif", "vessel/vessel/{}_BDP.tif")),
    ],
)
def test_files_are_found_in_every_layout(name, folder, patterns, lay_out, tmp_path):
    root = lay_out(name, tmp_path / folder, patterns)
    for data_dir in (tmp_path, root):
        entries = open_database(name, data_dir, "two-fold").test_entries
        assert list(entries) == sorted(BUILTIN[name].ids)
        entry = pickle.loads(pickle.dumps(entries[BUILTIN[name].ids[3]]))
        assert entry.id in entry.image.name and entry.id in entry.label.name
        assert (rows(entry.image), rows(entry.label)) == ([0], [1])


@pytest.mark.parametrize(
    ("name", "split", "expected"),
    [
        ("stare", None, [(10, 10)] * 2),
        ("stare", "landmark", [(19, 1)] * 20),
        ("stare", "first-n", [(10, 10)]),
        ("chase", None, [(14, 14)] * 2),
        ("chase", "landmark", [(20, 8)]),
        ("chase", "first-n", [(8, 20)]),
        ("hrf", None, [(15, 30)]),
        ("hrf", "first-n", [(15, 30)]),
        ("hrf", "two-fold", [(23, 22), (22, 23)]),
        ("aria", None, [(30, 112)]),
        ("aria", "two-fold", [(71, 71)] * 2),
    ],
)
def test_splits_have_their_sizes_and_keep_subjects_apart(name, split, expected, lay_out, tmp_path):
    database = open_database(name, lay_out(name, tmp_path / "copy"), split)
    assert sizes(database) == expected and database.split == (split or "standard")
    assert len(database.test_entries) == sum(test for _, test in expected)
    for fold in database.folds:
        assert not {e.subject for e in fold.train} & {e.subject for e in fold.test}
        if name == "hrf" and split != "two-fold":
            assert Counter(e.id[3:] for e in fold.train) == {"dr": 5, "g": 5, "h": 5}
        if name == "chase":
            assert len({e.subject for e in fold.test}) == len(fold.test) / 2


def test_unlabelled_stare_images_copies_and_litter_are_ignored(lay_out, picture, tmp_path):
    root = lay_out("stare", tmp_path / "STARE")
    lay_out("stare", root, ["all/{}.ppm", "stare-images/{}.ppm.gz"], ["im0001", "im0006"])
    for litter in ("__MACOSX/im0002.ppm", "._im0002.ppm", ".cache/im0002.ppm"):
        picture(root / litter, row=5)
    (root / "loop").symlink_to(root)
    assert len(open_database("STARE", tmp_path).test_entries) == 20


def test_two_different_files_for_one_id_are_an_error(lay_out, picture, tmp_path):
    picture(lay_out("stare", tmp_path / "STARE") / "png/im0002.png", row=5)
    with pytest.raises(DataError, match="both candidates for im0002"):
        open_database("stare", tmp_path)


@pytest.mark.parametrize(
    ("name", "lost", "message"),
    [
        ("hrf", "manual1/07_dr.tif", "no label for 07_dr.*benchmark data check hrf"),
        ("hrf", "mask/07_dr_mask.tif", "no FOV mask for 07_dr"),
        ("stare", "*/im0044.*", "no image for im0044"),
        ("stare", "*/im0044.vk.ppm", "no second observer's label for im0044"),
        ("aria", "*/aria_c_1_7*", "no image for aria_c_1_7"),
    ],
)
def test_a_missing_file_is_an_error(name, lost, message, lay_out, tmp_path):
    for path in list(lay_out(name, tmp_path / name).glob(lost)):
        path.unlink()
    with pytest.raises(DataError, match=message) as caught:
        open_database(name, tmp_path)
    assert " is not in " not in str(caught.value) and is_present(name, tmp_path)


def test_a_wholly_absent_second_observer_gives_no_second_row(lay_out, tmp_path):
    shutil.rmtree(lay_out("stare", tmp_path / "STARE") / "labels-vk")
    assert open_database("stare", tmp_path).observers == ("ah",)


def test_an_absent_database_says_what_to_get(picture, tmp_path):
    picture(tmp_path / "masks/im0001.png")
    assert not is_present("stare", tmp_path) and not is_present("stare", tmp_path / "none")
    with pytest.raises(DataError, match=r"is not in .*data get stare --from stare-images\.tar"):
        open_database("stare", tmp_path)


def test_an_incomplete_aria_says_what_it_is(lay_out, tmp_path):
    lay_out("aria", tmp_path / "ARIA", ["{}.tif", "{}_BDP.tif"])
    assert open_database("aria", tmp_path).note == (
        "142 of 143 images (no aria_a_10_10), observer BDP only, resized to 16 x 12 from 768 x 576"
    )


def test_the_143rd_aria_image_is_only_ever_tested(lay_out, tmp_path):
    root = lay_out("aria", tmp_path / "ARIA", ids=[*BUILTIN["aria"].ids, "aria_a_10_10"])
    (root / "markups/aria_c_2_2.tif").rename(root / "markups/aria_c_2_ 2.tif")
    (root / "vessel/aria_c_26_15_BSS.tif").rename(root / "vessel/aria_C_26_15_BSS.tif")
    database = open_database("aria", tmp_path)
    assert sizes(database) == [(30, 113)] and database.observers == ("BDP", "BSS")
    assert database.note.startswith("resized")
    assert sizes(open_database("aria", tmp_path, "two-fold")) == [(71, 72), (71, 71)]


def test_drive_has_a_second_observer_on_its_test_set_only(lay_out_drive, tmp_path):
    for part in ("training", "test"):
        lay_out_drive(tmp_path / "DRIVE", part)
    standard, both = (open_database("drive", tmp_path, split) for split in (None, "two-fold"))
    assert list(standard.test_entries) == [f"{n:02}" for n in range(1, 21)]
    assert (len(standard.observers), standard.fov_source) == (2, "database")
    assert (len(both.observers), sizes(both)) == (1, [(20, 20)] * 2)


def test_drive_without_test_labels_names_two_fold_but_never_switches(lay_out_drive, tmp_path):
    for part in ("training", "test"):
        lay_out_drive(tmp_path / "DRIVE", part, test_labels=False)
    with pytest.raises(DataError, match=r"no test labels.*--split two-fold"):
        open_database("drive", tmp_path)
    database = open_database("drive", tmp_path, "two-fold")
    assert list(database.test_entries) == [str(n) for n in range(21, 41)]
    assert sizes(database) == [(10, 10)] * 2 and "20 training images" in database.note
    report = check_database("drive", tmp_path)
    assert not report.problems and "--split two-fold" in report.note


def test_check_lists_every_problem_once(lay_out, picture, tmp_path):
    root = lay_out("hrf", tmp_path / "HRF")
    (root / "manual1/01_h.tif").unlink()
    (root / "images/02_h.JPG").write_bytes(b"")
    (root / "images/03_h.JPG").write_bytes((root / "images/03_h.JPG").read_bytes()[:-50])
    picture(root / "manual1/04_h.tif", size=(8, 6))
    report = check_database("hrf", tmp_path)
    assert (report.found, report.expected, report.observers) == (45, 45, ("manual1",))
    causes = ("no label for 01_h", "02_h.JPG is empty", "is 8 x 6", "03_h.JPG is damaged")
    assert all(cause in line for cause, line in zip(causes, report.problems, strict=True))


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("stair", None, "Did you mean 'stare'"),
        ("stare", "twofold", "Did you mean 'two-fold'"),
        ("phantom", "landmark", "no split 'landmark'. Use two-fold"),
    ],
)
def test_a_wrong_name_gets_the_way_out(name, split, message, tmp_path):
    with pytest.raises(DataError, match=message):
        open_database(name, tmp_path, split)


def test_the_phantom_needs_no_files_and_says_it_is_synthetic(tmp_path):
    database = open_database("phantom", tmp_path)
    assert database.synthetic and database.split == "two-fold" and is_present("phantom", tmp_path)


def test_the_data_folder_comes_from_the_environment_or_the_cache(monkeypatch, tmp_path):
    assert default_data_dir() == tmp_path / "default-data"
    monkeypatch.delenv("BENCHMARK_DATA")
    assert "vesselbench" in default_data_dir().parts


@pytest.mark.parametrize(
    ("name", "tested"), [("stare", 20), ("drive", 20), ("chase", 28), ("hrf", 30), ("aria", 112)]
)
def test_real_databases_open_and_load(name, tested, real):
    description = BUILTIN[name]
    entries = open_database(name, real(description.title).parent).test_entries
    assert len(entries) in (tested, tested + len(description.optional))
    sample = next(iter(entries.values())).load()
    assert sample.image.shape == (*description.size[::-1], 3)
    assert 0.03 < sample.reference[sample.fov].mean() < 0.2


def test_drive_second_observer_has_its_published_sensitivity(real):
    samples = [e.load() for e in open_database("drive", real("DRIVE")).test_entries.values()]
    found = [sample.second[sample.reference & sample.fov].mean() for sample in samples]
    assert round(100 * np.mean(found), 2) == 77.60
