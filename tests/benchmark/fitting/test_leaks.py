"""Copies of training images are recognised, and other images are not taken for copies."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import benchmark
from benchmark.base.digests import array_digest
from benchmark.base.fingerprints import COPY_SIMILARITY, image_fingerprint, similarities
from benchmark.fitting.search.outcome import SHIPPED_SEARCHES, read_outcomes
from benchmark.storage.models import SHIPPED, read_own_model
from databases.phantom import draw_phantom

COPIES = {
    "recompressed": lambda image: image,
    "resized": lambda image: image.resize((224, 256)),
    "grey": lambda image: image.convert("L"),
    "green": lambda image: image.getchannel("G"),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "cropped": lambda image: ImageOps.crop(image, image.width // 25),
    "padded": lambda image: ImageOps.expand(image, (60, 0, 0, 20)),
    "white margin": lambda image: ImageOps.expand(image, 60, "white"),
    "grey bars": lambda image: ImageOps.expand(image, (0, 40), (114, 114, 114)),
    "blue side": lambda image: ImageOps.expand(image, (90, 0, 0, 0), (170, 200, 250)),
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_jpeg_copy_matches_its_original_and_no_other_eye(kind):
    original, *others = (draw_phantom(seed, 300).image for seed in range(4))
    COPIES[kind](Image.fromarray(original)).save("copy.jpg", quality=60)
    copy = [image_fingerprint(benchmark.read_image("copy.jpg"))]
    assert similarities(copy, [image_fingerprint(original)]) >= COPY_SIMILARITY
    assert similarities(copy, [*map(image_fingerprint, others)]) < COPY_SIMILARITY


def test_pictures_without_detail_match_only_their_own_pixels():
    black, grey = (image_fingerprint(np.full((50, 60, 3), level, np.uint8)) for level in (0, 90))
    assert similarities([black, grey], [grey]).tolist() == [0, 1]


@pytest.fixture
def leaky_db(folder_db):
    """Its test image `11` is a resized JPEG copy of the training image `01`."""
    Image.open(folder_db / "images/01.png").resize((150, 150)).save(folder_db / "copy.jpg")
    Image.open(folder_db / "labels/01.png").resize((150, 150)).save(folder_db / "label.png")
    rows = ["images/01.png,labels/01.png,train", "copy.jpg,label.png,test"]
    (folder_db / "leaky.csv").write_text("\n".join(["image,label,split", *rows]))
    return folder_db / "leaky.csv"


@pytest.mark.parametrize(
    ("command", "method"),
    [("tune", "nguyen"), ("run", "sofka"), ("train", "sofka"), ("study", "nguyen")],
)
def test_every_command_refuses_a_copy_before_it_fits_anything(command, method, leaky_db, cli):
    error = cli(command, "--db", leaky_db, "--method", method, fails=True).err
    assert "Image copy of leaky is among the images that train or tune" in error
    assert not [*Path().rglob("*.npz"), *Path().rglob("search.json")]


def test_a_saved_model_and_a_saved_setting_recognise_a_copy(leaky_db, folder_db):
    (model,) = benchmark.train(folder_db, "sofka", all_images=True, out="model.npz")
    with pytest.raises(ValueError, match="is a copy of one"):
        benchmark.run(leaky_db, "sofka", model=model)
    benchmark.tune(folder_db, "nguyen", ranges={"window": [5]})
    (search,) = read_outcomes(next(Path("results").rglob("search.json")))
    number = next(n for n, fold in enumerate(search.folds, 1) if "01" in fold.training)
    with pytest.raises(ValueError, match="is a copy of one"):
        benchmark.run(leaky_db, "nguyen", params=next(Path().rglob(f"setting-{number}.json")))


def test_a_format_1_setting_refuses_the_same_pixels(folder_db):
    digest = array_digest(benchmark.read_image(folder_db / "images/10.png"))
    setting = {"format": 1, "method": "nguyen", "parameters": {}, "training": [digest]}
    Path("old.json").write_text(json.dumps(setting))
    with pytest.raises(ValueError, match="Image 10 of clinic is among"):
        benchmark.run(folder_db, "nguyen", params="old.json")


def test_a_format_1_search_refuses_copies_of_the_images_at_hand(folder_db):
    benchmark.tune(folder_db, "nguyen", ranges={"window": [5]})
    path = next(Path("results").rglob("search.json"))
    path.write_text(json.dumps({"format": 1, "searches": json.loads(path.read_text())["searches"]}))
    for folder, suffix in [("images", ".jpg"), ("labels", ".png")]:
        Path("copies", folder).mkdir(parents=True)
        for file in (folder_db / folder).iterdir():
            Image.open(file).resize((150, 150)).save(Path("copies", folder, file.stem + suffix))
    with pytest.raises(ValueError, match="is a copy of one"):
        benchmark.run("copies", "nguyen", params="tuned", train_db=folder_db)


def test_a_format_1_setting_refuses_a_copy_of_an_image_beside_it(leaky_db, folder_db):
    digest = array_digest(benchmark.read_image(folder_db / "images/01.png"))
    setting = {"format": 1, "method": "nguyen", "parameters": {}, "training": [digest]}
    Path("old.json").write_text(json.dumps(setting))
    with pytest.raises(ValueError, match="Image copy of leaky is among"):
        benchmark.run(leaky_db, "nguyen", params="old.json")


def test_all_that_ships_recognises_copies():
    stored = [item for path in SHIPPED.glob("*.npz") for item in read_own_model(path).training]
    for outcome in read_outcomes(SHIPPED_SEARCHES):
        stored += [item for fold in outcome.folds for item in fold.training.values()]
    assert all(":" in item for item in stored)


def test_the_shipped_network_refuses_a_resized_training_image(real):
    for folder, name in [("images", "Image_01L.jpg"), ("labels", "Image_01L_1stHO.png")]:
        Path("small", folder).mkdir(parents=True)
        Image.open(real("CHASE_DB1", name)).resize((512, 512)).save(f"small/{folder}/eye.png")
    with pytest.raises(ValueError, match="Image eye of small is among"):
        benchmark.run("small", "compact", model="shipped")
