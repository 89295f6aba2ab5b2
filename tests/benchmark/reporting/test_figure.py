"""`benchmark figure`: which images and rows it draws, and that its pixels are their errors."""

import base64
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab
from sklearn.metrics import matthews_corrcoef

import benchmark
from benchmark.reporting.plate.drawing import paint_panels
from benchmark.reporting.plate.zooming import Zoom, read_zoom
from benchmark.storage.overlays import FALSE_ALARM, FOUND, MISSED
from benchmark.storage.records import read_records
from databases.sample import Sample

NAME = "<b>$x$_y"
IDS = ["01", "1", "10", "11"]
SPOILT = {"01": 0.04, "1": 0.0, "10": 0.08, "11": 0.02}  # the share of flipped pixels


@pytest.fixture
def scored(folder_db, tmp_path):
    """Predictions of `folder_db`, scored under NAME. Returns each one's MCC by scikit-learn."""
    rng, mcc = np.random.default_rng(0), {}
    (tmp_path / "maps").mkdir()
    for name, share in SPOILT.items():
        label, fov = (benchmark.read_mask(folder_db / k / f"{name}.png") for k in ("labels", "fov"))
        mask = label ^ (rng.random(label.shape) < share)
        Image.fromarray(mask).save(tmp_path / "maps" / f"{name}.png")
        mcc[name] = 100 * matthews_corrcoef(label[fov], mask[fov])
    benchmark.score("maps", folder_db, name=NAME, jobs=1)
    return mcc


def drawn(db, method, **keywords):
    """The texts and the panels of a figure."""
    root = ElementTree.parse(benchmark.figure(db, method, "a.svg", jobs=1, **keywords)).getroot()
    links = [node.get("{http://www.w3.org/1999/xlink}href") for node in root.findall(".//{*}image")]
    files = [io.BytesIO(base64.b64decode(link.partition(",")[2])) for link in links]
    panels = [np.asarray(Image.open(file).convert("RGB")) for file in files]
    return [node.text for node in root.findall(".//{*}text")], panels


def test_rows_are_the_best_median_and_worst_image(folder_db, scored):
    texts, panels = drawn(folder_db, NAME)
    assert texts[:3] == ["Photograph", "Label", NAME]
    assert [text for text in texts if ": " in text] == ["Best: 1", "Median: 01", "Worst: 10"]
    expected = [f"MCC {scored[name]:.2f}" for name in ("1", "01", "10")]
    assert [text for text in texts if "MCC" in text] == expected
    assert len(panels) == 9


def test_a_panel_shows_the_recorded_errors(folder_db, scored, tmp_path):
    _, (_, label, errors) = drawn(folder_db, NAME, image="10", zoom=None)
    (record,) = (row for row in read_records(tmp_path / "results/runs") if row.method == NAME)
    counts = record.images[IDS.index("10")].counts
    areas = [(errors == colour).all(axis=2).sum() for colour in (FOUND, FALSE_ALARM, MISSED)]
    scale = label[..., 0].astype(bool).sum() / (counts.tp + counts.fn)
    assert np.divide(areas, scale) == pytest.approx([counts.tp, counts.fp, counts.fn], rel=0.05)


def test_a_method_without_a_record_is_scored_under_the_same_protocol(folder_db, scored, tmp_path):
    benchmark.score("maps", folder_db, name="whole", region="frame", jobs=1)
    texts, _ = drawn(folder_db, ["whole", "nguyen", "second-observer"], image="median")
    assert texts[2:5] == ["whole", "Nguyen", "Second observer"]
    assert "MCC on the whole frame" in texts
    (record,) = (row for row in read_records(tmp_path / "results/runs") if row.method == "nguyen")
    assert record.protocol.region == "frame"
    with pytest.raises(ValueError, match="not scored under one protocol"):
        drawn(folder_db, ["whole", NAME])


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("new/a.PNG", b"\x89PNG")])
def test_the_command_needs_no_earlier_run(cli, folder_db, tmp_path, name, start):
    done = cli("figure", "--db", folder_db, "--method", "bankhead", "--out", name, "--jobs", 1)
    assert done.out.strip() == name
    assert (tmp_path / name).read_bytes().startswith(start)


def test_predictions_that_are_gone_or_changed_are_named(folder_db, scored, tmp_path):
    shutil.copy(tmp_path / "maps/1.png", tmp_path / "maps/10.png")
    with pytest.raises(ValueError, match="no longer give the recorded counts"):
        drawn(folder_db, NAME, image="10")
    shutil.rmtree(tmp_path / "maps")
    with pytest.raises(ValueError, match="have moved") as error:
        drawn(folder_db, NAME)
    assert str(tmp_path / "maps") in str(error.value)
    arrays = {name: benchmark.read_mask(folder_db / "labels" / f"{name}.png") for name in IDS}
    benchmark.score(arrays, folder_db, name="held")
    with pytest.raises(ValueError, match=r"were arrays.* Save them in a folder"):
        drawn(folder_db, "held")
    assert not (tmp_path / "a.svg").exists()


def test_of_several_seeds_the_first_is_drawn_and_named(folder_db, scored):
    for seed in (2, 1):
        benchmark.score("maps", folder_db, name="net", seed=seed, jobs=1)
    assert drawn(folder_db, "net", image="1")[0][2:4] == ["net", "seed 1"]
    assert drawn(folder_db, "net@seed 2", image="1")[0][2:4] == ["net", "seed 2"]


@pytest.mark.parametrize("kind", ["maps", "labels", "images"])
def test_a_figure_replaces_no_input(folder_db, scored, tmp_path, kind):
    file = (tmp_path if kind == "maps" else folder_db) / kind / "10.png"
    before = file.read_bytes()
    with pytest.raises(ValueError, match="another --out"):
        benchmark.figure(folder_db, NAME, file, image="1", jobs=1)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"--out": "a.jpg"}, "end it in"),
        ({"--image": "12"}, "not a scored image"),
        ({"--zoom": "1,2,3,4"}, "--zoom"),
        ({"--zoom": "nan"}, "--zoom"),
        ({"--zoom": "5000,10"}, "outside image"),
        ({"--method": "ngyuen"}, "Did you mean nguyen"),
        ({"--method": "nguyen@best"}, "no setting"),
        ({"--method": "unet"}, "takes long to train"),
        ({"--db": "all"}, "one database"),
        ({"--db": "phantom"}, "was scored only on"),
        ({"--region": "frame"}, "was scored only on"),
    ],
)
def test_bad_requests_are_refused(cli, folder_db, scored, options, words):
    given = {"--db": folder_db, "--method": NAME, "--out": "a.png", "--jobs": 1} | options
    assert (
        words in cli("figure", *(word for pair in given.items() for word in pair), fails=True).err
    )


@pytest.mark.parametrize("zoom", [Zoom(), read_zoom((250, 40, 44))])
def test_the_inset_enlarges_the_errors_in_the_far_corner(zoom):
    fov, label = np.ones((300, 300), bool), np.zeros((300, 300), bool)
    mask = label.copy()
    mask[30:50, 240:260] = True
    sample = Sample("a", np.zeros((300, 300, 3), np.uint8), fov, label, None)
    alarms = (paint_panels(sample, [mask], fov, zoom)[2] == FALSE_ALARM).all(axis=2)
    assert alarms[300:, :300].sum() == pytest.approx(3**2 * alarms[:300, 300:].sum(), rel=0.2)


def test_the_colours_stay_apart_under_colour_blindness():
    # Machado, Oliveira and Fernandes 2009, at full severity, in linear RGB.
    protan = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]
    deutan = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
    tritan = [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]]
    linear = (np.array([FOUND, FALSE_ALARM, MISSED, (64, 64, 64)]) / 255) ** 2.2
    for vision in (protan, deutan, tritan):
        seen = rgb2lab(np.clip(linear @ np.transpose(vision), 0, 1) ** (1 / 2.2))
        assert min(deltaE_ciede2000(seen[a], seen[b]) for a in range(4) for b in range(a)) > 15
