"""`benchmark.load`, and the example that is built on it."""

import pickle
import runpy
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import benchmark
from benchmark.storage.records import read_records

EXAMPLE = Path(__file__).parents[3] / "examples" / "own_network.py"
ARRAYS = {"image": "images", "reference": "labels", "second": "labels2", "fov": "fov"}


def manifest(folder_db, copies=1):
    """A database without FOV masks or a second observer."""
    lines = ["image,label,subject,group"]
    for number in range(copies):
        (folder_db / f"{number}.png").write_bytes((folder_db / "images/1.png").read_bytes())
        lines.append(f"{number}.png,labels/1.png,p{number // 2},dry")
    (folder_db / "list.csv").write_text("\n".join(lines))
    return folder_db / "list.csv"


def test_samples_are_the_files_and_folds_are_those_that_are_scored(folder_db):
    folds = benchmark.load(folder_db).folds
    assert [len(fold.train) for fold in folds] == [2, 2]
    assert folds[0].train == folds[1].test
    samples = {sample.id: sample for fold in folds for sample in fold.test}
    assert sorted(samples) == ["01", "1", "10", "11"]
    for name, folder in ARRAYS.items():
        stored = np.asarray(Image.open(folder_db / folder / "10.png"))
        for sample in (samples["10"], pickle.loads(pickle.dumps(samples["10"]))):
            assert getattr(sample, name).dtype == stored.dtype
            np.testing.assert_array_equal(getattr(sample, name), stored)
    maps = {name: sample.reference for name, sample in samples.items()}
    assert benchmark.score(maps, folder_db, "truth").mcc[0] == 100


@pytest.mark.parametrize("kind", ["files", "estimated", "phantom"])
def test_changing_an_array_changes_no_later_one(kind, folder_db):
    db = {"files": folder_db, "estimated": manifest(folder_db)}.get(kind, kind)
    sample = benchmark.load(db).folds[0].test[0]
    for name in ("image", "reference", "fov"):
        before = sample[name].copy()
        sample[name][:] = 0
        assert before.any() and np.array_equal(sample[name], before)


def test_a_split_file_gives_subjects_and_groups_in_any_letter_case(folder_db):
    lines = "id,split,subject,group", "01,train,P1,dry", "1,test,p1,DRY", "10,test,p2,wet"
    Path("s.csv").write_text("\n".join([*lines, "11,test,P2,Wet"]))
    database = benchmark.load(folder_db, "s.csv")
    test = database.folds[0].test
    assert [sample.subject for sample in test] == ["P1", "p2", "p2"]
    assert "both train and test (P1)" in database.note
    benchmark.score({sample.id: sample.second for sample in test}, folder_db, "mine", split="s.csv")
    rows = benchmark.table(by="group")
    assert set(zip(rows["group"], rows["images"], strict=True)) == {("dry", 1), ("wet", 2)}


def test_a_subject_of_a_manifest_is_not_parted_by_its_letter_case(folder_db):
    path = manifest(folder_db, 4)
    path.write_text(path.read_text().replace("p0", "P0", 1).replace("p1", "P1", 1))
    folds = benchmark.load(path, "leave-one-out").folds
    assert [[sample.id for sample in fold.test] for fold in folds] == [["0", "1"], ["2", "3"]]


def test_a_fov_is_estimated_and_texts_need_no_pixels(folder_db):
    first, second = benchmark.load(manifest(folder_db, 2)).folds[0].test
    np.testing.assert_array_equal(first.fov, benchmark.estimate_fov(first.image))
    (folder_db / "1.png").unlink()
    assert (second.id, second.subject, second.group, second.second) == ("1", "p0", "dry", None)
    assert "image" in second and "second" not in second
    with pytest.raises(ValueError, match=r"1\.png cannot be read"):
        _ = second.image


@pytest.mark.parametrize("order", [("image", "fov"), ("fov", "image")])
def test_an_estimated_fov_is_made_once_for_all_workers(order, folder_db, monkeypatch):
    sample = benchmark.load(manifest(folder_db)).folds[0].test[0]
    first, second, late = (pickle.loads(pickle.dumps(sample)) for _ in range(3))
    image = benchmark.read_image(folder_db / "0.png")
    expected = {"image": image, "fov": benchmark.estimate_fov(image)}
    first[order[0]][:] = 0
    (folder_db / "0.png").rename(folder_db / "away")  # one decoding serves both
    np.testing.assert_array_equal(first[order[1]], expected[order[1]])
    with monkeypatch.context() as patch:
        patch.setattr("databases.lazy.find_fov", None)
        np.testing.assert_array_equal(second.fov, expected["fov"])
    (folder_db / "away").rename(folder_db / "0.png")
    stored = late._fields._fov_file
    stored.write_bytes(stored.read_bytes()[:-5])  # as while another worker writes it
    np.testing.assert_array_equal(late.fov, expected["fov"])


def test_samples_that_were_read_keep_no_pixels(folder_db):
    first, *others = benchmark.load(manifest(folder_db, 40)).folds[0].train
    one_image = dict(first)["image"].nbytes
    tracemalloc.start()
    for sample in others:
        dict(sample)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < len(others) * one_image / 10


def test_loading_imports_nothing_heavy(folder_db):
    code = (
        "import sys, benchmark; dict(benchmark.load('clinic').folds[0].test[0]); "
        "print({'torch', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_data_loader_with_a_worker_makes_batches(folder_db):
    torch = pytest.importorskip("torch", reason="the extra `nets` is not installed")
    samples = benchmark.load(folder_db).folds[0].train
    (batch,) = torch.utils.data.DataLoader(samples, batch_size=2, num_workers=1)
    assert batch.id == [sample.id for sample in samples]
    for name in ARRAYS:
        assert torch.is_tensor(batch[name])
        np.testing.assert_array_equal(getattr(batch, name), [sample[name] for sample in samples])
    assert benchmark.score(
        dict(zip(batch.id, batch.reference, strict=True))
        | {sample.id: sample.reference for sample in benchmark.load(folder_db).folds[0].test},
        folder_db,
        "truth",
    ).mcc[0] == pytest.approx(100)


def test_the_example_learns_the_phantom_under_two_seeds(monkeypatch, capsys):
    pytest.importorskip("torch", reason="the extra `nets` is not installed")
    assert len(EXAMPLE.read_text().splitlines()) < 60
    monkeypatch.setattr(sys, "argv", ["own_network.py", "phantom", "100"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    out = capsys.readouterr().out
    assert "own-network" in out and "second-observer" in out
    runs = [record for record in read_records(Path("results/runs")) if not record.is_observer]
    assert [record.contender.seed for record in runs] == [1, 2]
    assert runs[0].images[0].counts != runs[1].images[0].counts
    assert min(image.auc for record in runs for image in record.images) > 85
