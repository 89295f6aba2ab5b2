"""The manual's commands run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import tomllib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import benchmark
from methods.registry import LONG_TRAINING, METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
TINY = "--set steps=3 --set width=4 --set size=64"


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def users_files(folder_db):
    shutil.copytree(folder_db / "images", "photos")
    shutil.copytree(ROOT / "results/study/records/drive", "results/study/records/drive")
    for folder in ("my-maps", "training-maps"):
        Path(folder).mkdir()
        for label in (folder_db / "labels2").iterdir():
            mask = benchmark.read_mask(label)
            noise = np.random.default_rng(0).random(mask.shape)
            np.save(f"{folder}/{label.stem}_pred.npy", 0.6 * noise + 0.4 * mask)
    Image.open("photos/1.png").save("im0001.ppm")
    Image.open(folder_db / "labels/1.png").convert("L").save("im0001.ah.ppm")


def shrunk(line):
    """The same command on four small eyes, with networks that train in a moment."""
    if not line.startswith("benchmark audit"):
        line = re.sub(r"(--db|check) (drive|stare|hrf|my-folder)", r"\1 clinic", line)
    if line.startswith("benchmark study") and "--db" not in line:
        line += " --db clinic --method " + ("unet" if "--networks" in line else "bankhead")
    if "--init shipped" in line:
        return line + " --set steps=2 --set patch=32"
    if "--model shipped" in line:
        return line
    if any(f"--method {name} " in line for name in LONG_TRAINING) and "study" not in line:
        line += f" {TINY}" + " --set patch=32" * ("compact" in line)
    return line


def test_the_pages_and_their_examples_are_found():
    """The tests below are made per page, so without pages they would pass."""
    with_examples = {page.stem for page in PAGES if blocks(page)}
    assert {"api", "study", "compare", "segment", "gpu", "cluster"} <= with_examples


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem
)
def test_the_commands_and_examples_of_a_page_run(page, users_files, cli, monkeypatch):
    if page.stem in ("gpu", "segment"):
        pytest.importorskip("torch", reason="the extra `nets` is not installed")
        monkeypatch.setattr(METHODS["unet"], "studied", [{"steps": 3, "width": 4, "size": 64}])
    with ExitStack() as stack:
        address = ""
        if page.stem == "cluster":
            distributed = pytest.importorskip("distributed", reason="the extra `dask` is missing")
            local = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1}
            address = stack.enter_context(distributed.LocalCluster(**local)).scheduler_address
        for language, code in blocks(page):
            if file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code)
            elif language == "python":
                exec(code.replace('"stare"', '"clinic"'), {})
            for line in code.splitlines() if language == "sh" else ():
                program, *arguments = shlex.split(re.sub(r"tcp://\S+", address, shrunk(line)))
                assert program == "benchmark"
                assert cli(*arguments).out


def test_the_guides_plugin_is_the_built_in_one(eye):
    (code,) = (text for _, text in blocks(ROOT / "docs/guides/compare.md") if "# ridges.py" in text)
    Path("ridges.py").write_text(code)
    ours, theirs = (benchmark.segment(eye.image, name) for name in ("frangi", "ridges.py:frangi"))
    np.testing.assert_array_equal(ours.mask, theirs.mask)
    assert ours.mask.any()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs/make_api.py"))["page"]()
    assert made == (ROOT / "docs/api.md").read_text("utf-8"), "Run python docs/make_api.py"


def test_the_version_is_the_same_everywhere():
    assert f"version: {benchmark.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {benchmark.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_the_runner_the_search_and_the_reporting_name_no_method():
    places = [
        "running/runner.py",
        "running/measuring.py",
        "running/planning.py",
        "fitting/leaks.py",
        "running/tuner.py",
        "fitting/search/*.py",
        "storage/overlays.py",
        "analysis/rows.py",
        "reporting/**/*.py",
    ]
    files = [path for place in places for path in (ROOT / "benchmark").glob(place)]
    names = re.compile(rf"\b({'|'.join(METHODS)})\b", re.I)
    assert all(any((ROOT / "benchmark").glob(place)) for place in places)
    assert [path.name for path in files if names.search(path.read_text("utf-8"))] == []


def test_the_architecture_guides_diagram_is_the_import_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (layers,) = (
        contract["layers"]
        for contract in settings["tool"]["importlinter"]["contracts"]
        if contract.get("containers") == ["benchmark"]
    )
    packages = [[name for name in layer.split(" | ") if name[0] != "_"] for layer in layers]
    lines = re.findall(r"^ {6}((?:\w+/ +)+)", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert [re.findall(r"\w+", line) for line in lines] == [names for names in packages if names]
