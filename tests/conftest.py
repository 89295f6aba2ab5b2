"""Shared fixtures. Tests on real data skip, with a reason, where it is absent."""

import functools
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import benchmark
from benchmark.cli.main import main
from databases.images import read_image, read_mask
from databases.phantom import draw_phantom

# Tests run side by side, and torch's threads would wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def folder_from(variable, *below):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    path = Path(os.environ[variable], *below)
    if not path.exists():
        pytest.skip(f"{variable} holds no {'/'.join(below)}")
    return path


@pytest.fixture(scope="session")
def shared():
    """shared("reference", "azzopardi") is that path among the authors' outputs and archives."""
    return lambda *below: folder_from("BENCHMARK_TEST_DATA", *below)


@pytest.fixture(scope="session")
def real():
    """real("STARE") is that database's folder; its parent is the data folder."""
    return lambda *below: folder_from("BENCHMARK_TEST_DATABASES", *below)


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test reads the user's databases, downloads one, or writes into the checkout."""
    monkeypatch.setenv("BENCHMARK_MIRROR", "http://127.0.0.1:9")
    monkeypatch.setattr("databases.download.PAUSES", (0, 0, 0))
    monkeypatch.setenv("BENCHMARK_DATA", str(tmp_path / "default-data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def eye():
    """A small phantom."""
    return draw_phantom(1, fov_width=200)


@pytest.fixture
def make_db(tmp_path):
    """Makes a user's database of four small phantoms, with FOV masks and a second observer."""

    def make(folder, fov_width, first_seed):
        root = tmp_path / folder
        for seed, name in enumerate(["01", "1", "10", "11"], first_seed):
            phantom = draw_phantom(seed, fov_width)
            pictures = [phantom.image, phantom.reference, phantom.second, phantom.fov]
            for kind, pixels in zip(["images", "labels", "labels2", "fov"], pictures, strict=True):
                (root / kind).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(root / kind / f"{name}.png")
        return root

    return make


@pytest.fixture
def folder_db(make_db):
    return make_db("clinic", 160, 0)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process. With `fails`, it must end in a one-line error."""

    def call(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["benchmark", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, err
        if fails:
            assert err.splitlines()[-1].startswith("error: ")
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture(scope="session")
def photograph(real):
    """The image of a reference case, by the start of the case's name."""
    files = {
        "drive": ("DRIVE", "test", "images", "01_test.tif"),
        "stare": ("STARE", "stare-images", "im0001.ppm"),
        "chase": ("CHASE_DB1", "Image_01L.jpg"),
    }
    return lambda case: read_image(real(*files[case[:5]]))


@pytest.fixture(scope="session")
def drive_fov(real):
    return lambda: read_mask(real("DRIVE", "test", "mask", "01_test_mask.gif"))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The file of a very small network that has learnt the phantom on the CPU."""
    pytest.importorskip("torch", reason="the extra `nets` is not installed")
    results = tmp_path_factory.mktemp("networks")
    tiny = {"size": 256, "width": 4, "steps": 150, "learning_rate": 0.01, "windows": 0, "jobs": 1}

    @functools.cache
    def trained(method):
        return benchmark.train("phantom", method, all_images=True, results=results, **tiny)[0]

    return trained
