import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import benchmark
from benchmark.analysis.rows import summary
from benchmark.batch.folder import OutputFolder
from benchmark.storage.records import read_records
from databases.catalog import open_database

SOURCE = """
import cv2
import numpy as np

import benchmark
from {helper} import GAIN


def plain(image, fov):
    green = image[..., 1].astype(np.float32)
    image[:] = 0
    return 0.5 + GAIN * np.round(cv2.blur(green, (9, 9)) - green - 3) / 1024


@benchmark.plugin(search={{"window": (3, 9, 15)}}, lengths=["window"], threshold=2)
def tunable(image, fov, window=3, mode="mean"):
    green = image[..., 1].astype(np.float32)
    return cv2.blur(green, (window, window)) - green


def mask(image, fov):
    return plain(image, fov) > 0.501


def small(image, fov):
    return np.zeros((3, 3))


def undefined(image, fov):
    return np.full(fov.shape, np.nan)


def broken(image, fov):
    return image["green"]


def needy(image, fov, model):
    return fov


@benchmark.plugin(threshold=128)
def grey(image, fov):
    return 255 - image[..., 1]
"""


@pytest.fixture
def helper(tmp_path):
    """The file that mine.py imports. Its name is unique, since this process remembers modules."""
    path = Path(f"gain_{tmp_path.name}.py")
    path.write_text("GAIN = +1")
    Path("mine.py").write_text(SOURCE.format(helper=path.stem))
    return path


def rows(cli, *command):
    return json.loads(cli(*command, "--format", "json").out)


def test_a_plain_function_runs_beside_other_methods(helper, folder_db, cli):
    alone = rows(cli, "run", "--db", folder_db, "--method", "nguyen", "--results", "other")[0]
    both = ("run", "--db", folder_db, "--method", "mine.py:plain", "--method", "nguyen")
    ours, nguyen, _ = rows(cli, *both, "--jobs", 2)
    assert nguyen["mcc"] == alone["mcc"]  # although the function wipes its image
    samples = [
        entry.load() for entry in open_database(str(folder_db), Path()).test_entries.values()
    ]
    results = [
        (sample, benchmark.segment(sample.image, "mine.py:plain", sample.fov)) for sample in samples
    ]
    aucs = [roc_auc_score(s.reference[s.fov], result.score[s.fov]) for s, result in results]
    assert (ours["method"], ours["auc"]) == ("mine:plain", pytest.approx(100 * np.mean(aucs)))
    assert ours["mcc"] > 20
    assert "mine:plain" in cli("table", "--method", "mine.py:plain").out


def test_a_function_that_returns_a_mask_has_no_auc(helper, folder_db, cli):
    ours = rows(cli, "run", "--db", folder_db, "--method", "mine.py:mask")[0]
    cut = benchmark.run(folder_db, "mine.py:plain", threshold=0.501).iloc[0]
    assert (ours["auc"], ours["mcc"]) == (None, cut["mcc"])


@pytest.mark.parametrize("as_module", [False, True])
def test_an_edit_even_of_an_imported_file_takes_effect(as_module, helper, folder_db, cli):
    name = Path("mine.py").rename(f"own_{helper.name}")
    spec = f"{name.stem if as_module else name}:plain"
    command = ("run", "--db", folder_db, "--method", spec)
    before = rows(cli, *command)[0]["auc"]
    helper.write_text("GAIN = -1")
    assert rows(cli, *command)[0]["auc"] == pytest.approx(100 - before)
    name.write_text(name.read_text().replace("+ GAIN *", "- GAIN *"))
    assert rows(cli, *command)[0]["auc"] == pytest.approx(before)


WEIGHTED = """
from pathlib import Path
import numpy as np
import benchmark

@benchmark.plugin(version={version}, search={{"threshold": [0.2, 0.4, 0.6, 0.8]}})
def net(image, weights="none"):
    with open("calls", "a") as calls:
        calls.write(".")
    if Path("calls").stat().st_size == 3 and Path("stop").exists():
        raise eval(Path("stop").read_text())
    return np.abs(np.load(weights) - image[..., 1] / 255)
"""


def weighted_auc(command, db, weight):
    np.save("gain.npy", weight)
    return command(db, "net.py:net", weights="gain.npy", jobs=1).iloc[0]["auc"]


def calls():
    return Path("calls").stat().st_size


@pytest.mark.parametrize("command", [benchmark.run, benchmark.tune])
def test_without_a_version_new_weights_give_new_results(command, folder_db):
    write({"net.py": WEIGHTED.format(version=None)})
    assert sum(weighted_auc(command, folder_db, weight) for weight in (0, 1)) == pytest.approx(100)
    assert calls() == (8 if command is benchmark.run else 16)
    (shown,) = (record for record in read_records(Path("results")) if record.curves)
    assert summary(shown).auc > 50


def test_without_a_version_a_search_serves_only_the_weights_that_it_was_made_with(folder_db):
    write({"net.py": WEIGHTED.format(version=None)})
    tuned = weighted_auc(benchmark.tune, folder_db, 1)
    run = partial(benchmark.run, params="tuned")
    assert weighted_auc(run, folder_db, 1) == tuned
    with pytest.raises(ValueError, match="gives other results than when it was tuned"):
        weighted_auc(run, folder_db, 1.3)


def test_results_are_reused_while_the_declared_version_stays(folder_db):
    write({"net.py": WEIGHTED.format(version="Path('version').read_text()"), "version": "1"})
    first = weighted_auc(benchmark.run, folder_db, 1)
    assert (weighted_auc(benchmark.run, folder_db, 1), calls()) == (first, 4)
    write({"version": "2"})
    assert weighted_auc(benchmark.run, folder_db, 0) == pytest.approx(100 - first)


@pytest.mark.parametrize(("stop", "computed"), [("KeyboardInterrupt", 3), ("ValueError", 4)])
def test_a_run_that_was_cut_off_resumes_once_and_one_that_failed_does_not(
    stop, computed, folder_db
):
    write({"net.py": WEIGHTED.format(version=None), "stop": stop})
    with pytest.raises((KeyboardInterrupt, ValueError)):
        weighted_auc(benchmark.run, folder_db, 1)
    resumed = weighted_auc(benchmark.run, folder_db, 1)
    assert calls() == 3 + computed
    assert (weighted_auc(benchmark.run, folder_db, 1), calls()) == (resumed, 7 + computed)


@pytest.mark.parametrize("command", [benchmark.run, benchmark.tune])
@pytest.mark.parametrize("blank_first", [False, True])
def test_new_weights_after_ctrl_c_are_not_mixed_with_the_old(command, blank_first, folder_db):
    if blank_first:  # the plug-in never sees it, so it cannot show the change
        path = folder_db / "images/01.png"
        Image.new("RGB", Image.open(path).size, "white").save(path)
    write({"net.py": WEIGHTED.format(version=None), "stop": "KeyboardInterrupt"})
    with pytest.raises(KeyboardInterrupt):
        weighted_auc(command, folder_db, 0)
    after = weighted_auc(command, folder_db, 1)
    assert after == weighted_auc(command, folder_db, 1) > 50


def test_a_run_on_another_database_leaves_the_cut_off_one_to_resume(folder_db, make_db):
    write({"net.py": WEIGHTED.format(version=None), "stop": "KeyboardInterrupt"})
    with pytest.raises(KeyboardInterrupt):
        weighted_auc(benchmark.run, folder_db, 1)
    weighted_auc(benchmark.run, make_db("other", 160, 10), 1)
    weighted_auc(benchmark.run, folder_db, 1)
    assert calls() == 3 + 4 + 3


@pytest.mark.parametrize(("weight", "computed"), [(1, 1), (0, 5)])
def test_segment_resumes_only_with_the_same_weights(weight, computed, folder_db, monkeypatch):
    def segment(out, weight):
        np.save("gain.npy", weight)
        benchmark.segment_files(folder_db / "images", out, "net.py:net", weights="gain.npy", jobs=1)
        return [path.read_bytes() for path in sorted(Path(out, "masks").iterdir())]

    write({"net.py": WEIGHTED.format(version=None)})
    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "write_table", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            segment("resumed", 1)
    masks = segment("resumed", weight)
    assert calls() == 4 + computed
    assert masks == segment("fresh", weight)


@pytest.mark.parametrize(("version", "computed"), [(None, 4), (1, 0)])
def test_segment_reuses_masks_only_with_a_version(version, computed, folder_db):
    write({"net.py": WEIGHTED.format(version=version)})
    np.save("gain.npy", 1)
    for _ in range(2):
        benchmark.segment_files(folder_db / "images", "o", "net.py:net", weights="gain.npy", jobs=1)
    assert calls() == 4 + computed


def test_logits_need_a_threshold(folder_db, cli):
    write({"a.py": RIDGES + "def logits(image): return ridges(image) - 3"})
    chosen = ("run", "--db", folder_db, "--method", "a.py:logits")
    assert "give a threshold: --set threshold=0" in cli(*chosen, fails=True).err
    cut = benchmark.run(folder_db, "a.py:ridges", threshold=3).iloc[0]
    assert rows(cli, *chosen, "--set", "threshold=0")[0]["mcc"] == cut["mcc"]


DEFERRED = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from numpy.typing import NDArray

@dataclass
class Sizes:
    window: int
    unused: NDArray | None = None

def mine(image: NDArray, fov: NDArray, window: int = 9) -> NDArray:
    return ridges(image, Sizes(window).window) > 3

def pooled(image: NDArray) -> NDArray:
    import multiprocessing
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(ridges, [image]) > 3
"""
needs_forkserver = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no forkserver")


@needs_forkserver
@pytest.mark.parametrize("spec", ["as_file.py:mine", "as_module:mine", "with_pool.py:pooled"])
def test_deferred_annotations_and_forkserver_workers(spec, folder_db):
    write({Path(spec.partition(":")[0]).stem + ".py": RIDGES + DEFERRED, "a.py": RIDGES})
    expected = benchmark.run(folder_db, "a.py:ridges", threshold=3)["mcc"][0]
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        remote = pool.submit(benchmark.run, folder_db, spec, jobs=1)
        assert remote.result()["mcc"][0] == expected
    images = folder_db / "images"
    masks = benchmark.segment_files(images, "a", "a.py:ridges", threshold=3, jobs=1)
    found = benchmark.segment_files(images, "b", spec, jobs=2)
    assert found["vessel_percent"].tolist() == masks["vessel_percent"].tolist()


def test_a_scripts_function_with_deferred_annotations_reaches_worker_processes(folder_db):
    last = f"print(*benchmark.segment_files({str(folder_db / 'images')!r}, 'out', mine).status)"
    write({"script.py": f"{RIDGES}{DEFERRED}import benchmark\n{last}"})
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert set(done.stdout.split()) in ({"done"}, {"done", "flagged"}), done.stderr


def test_declared_parameters_are_tuned_and_follow_the_pictures_size(helper, folder_db, cli):
    chosen = ("--db", folder_db, "--method", "mine.py:tunable")
    default = rows(cli, "run", *chosen)[0]
    tuned = rows(cli, "tune", *chosen, "--objective", "mcc")[0]
    assert tuned["mcc"] > default["mcc"] + 10
    again = rows(cli, "run", *chosen, "--params", "tuned", "--objective", "mcc")[0]
    assert again["mcc"] == tuned["mcc"]
    (line,) = (
        line for line in cli("methods", "mine.py:tunable").out.splitlines() if "window  " in line
    )
    assert line.split() == ["window", "3", "3", "6", "9", "3"]
    assert "window=x is not valid" in cli("run", *chosen, "--set", "window=x", fails=True).err


def test_a_live_function_is_a_method_and_never_reuses_results(folder_db):
    sign = [1.0]

    def closure(image, fov):
        return sign[0] * image[..., 1]

    first = benchmark.run(folder_db, closure, threshold=0).iloc[0]
    sign[0] = -1.0
    assert first["auc"] + benchmark.run(folder_db, closure, threshold=0).iloc[0][
        "auc"
    ] == pytest.approx(100)


def test_it_runs_in_other_processes(helper, folder_db):
    distributed = pytest.importorskip("distributed", reason="the extra `dask` is not installed")
    local = benchmark.run(folder_db, "mine.py:tunable", window=7)
    options = {"n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster:
        remote = benchmark.run(
            folder_db, "mine.py:tunable", window=7, scheduler=cluster.scheduler_address, results="b"
        )
    assert remote["mcc"].tolist() == local["mcc"].tolist()
    batch = benchmark.segment_files(folder_db / "images", "out", "mine.py:tunable", window=7)
    assert (batch["vessel_percent"] > 1).all()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine.py:small", "shape (3, 3)"),
        ("mine.py:undefined", "NaN"),
        ("mine.py:broken", "mine.py, line 34"),
        ("mine.py:needy", "other arguments have defaults"),
        ("mine.py:grey", "Give a threshold from 0 to 1"),
        ("mine.py:plian", "Did you mean plain?"),
        ("mine.py", "mine.py:FUNCTION"),
        ("absent.py:plain", "does not exist"),
        ("absent.module:plain", "There is no module"),
        ("typo.py:plain", "SyntaxError"),
    ],
)
def test_a_faulty_plugin_gets_one_line(spec, message, helper, folder_db, cli):
    Path("typo.py").write_text("def plain(image, fov)")
    assert message in cli("run", "--db", folder_db, "--method", spec, fails=True).err


RIDGES = """
import cv2
import numpy as np

def ridges(image, window=9):
    green = image[..., 1].astype(np.float32)
    return cv2.blur(green, (window, window)) - green
"""
STYLES = {
    "prints": "print('loading')\ndef mine(image, fov):\n print('at work')\n return ridges(image)",
    "no FOV": "mine = ridges",
    "optional FOV": "def mine(image, fov_mask=None): return ridges(image) * fov_mask",
    "partial": "import functools\nmine = functools.partial(lambda i, f, w: ridges(i, w), w=9)",
    "wrapped": "def mine(*arrays, **more): return ridges(arrays[0]) * arrays[1]",
    "our names": "def mine(image, fov, preprocess=True, name='a'): return ridges(image)",
    "mixed tuple": "def mine(image, fov, size=(9, 0.5)): return ridges(image, size[0])",
    "class": """
import dataclasses, benchmark
@benchmark.plugin(citation="Us")
@dataclasses.dataclass(frozen=True)
class mine:
    window: int = 9
    def __call__(self, image, fov): return ridges(image, self.window)
""",
    "keeps its image": """
import time
class Net:
    def __call__(self, image, fov):
        self.image = image
        time.sleep(0.2)
        return ridges(self.image)
mine = Net()
""",
    "tensor": """
import torch
def mine(image, fov): return torch.tensor(ridges(image), requires_grad=True)[None, None]
""",
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def auc(db, spec):
    return benchmark.run(db, spec, threshold=0).iloc[0]["auc"]


@pytest.mark.parametrize("style", STYLES)
def test_every_style_of_writing_it_gives_the_same_scores(style, folder_db, cli):
    if style == "tensor":
        pytest.importorskip("torch", reason="the extra `nets` is not installed")
    write({"a.py": f"{RIDGES}def mine(image, fov): return ridges(image)"})
    write({"b.py": RIDGES + STYLES[style]})
    both = ("--method", "a.py:mine", "--method", "b.py:mine")
    plain, styled, _ = rows(
        cli, "run", "--db", folder_db, *both, "--jobs", 2, "--set", "threshold=3"
    )
    assert styled["auc"] == plain["auc"]


def test_a_functions_own_threshold_is_set_and_tuned(folder_db, cli):
    write({"a.py": RIDGES + "def mine(image, threshold=-9.0): return ridges(image) > threshold"})
    own = benchmark.run(folder_db, "a.py:mine", threshold=3).iloc[0]
    assert own["mcc"] == benchmark.run(folder_db, "a.py:ridges", threshold=3).iloc[0]["mcc"]
    chosen = ("--db", folder_db, "--method", "a.py:mine", "--objective", "mcc")
    assert rows(cli, "tune", *chosen, "--range", "threshold=-9,3,90")[0]["mcc"] == own["mcc"]


def test_numpy_defaults_and_lists_are_parameters_that_keep_their_kind(folder_db):
    seen = []

    def mine(image, fov, gain=np.float32(2), sigmas=np.arange(3), sizes=[1, 2]):  # noqa: B006, B008
        seen.extend([gain, (2 * sigmas).tolist(), sizes])
        return fov

    image = benchmark.read_image(next((folder_db / "images").iterdir()))
    benchmark.segment(image, mine, gain=3, sigmas="4,5", sizes="6")
    assert seen == [3, [8, 10], [6]]


@pytest.mark.parametrize("spec", ["{0}/nets/infer.py:mine", "{0}.nets.infer:mine", "{0}:mine"])
def test_a_package_may_use_relative_imports(spec, folder_db, tmp_path):
    name = f"package_{tmp_path.name}"
    infer = "from ..filters import ridges\ndef mine(image, fov): return ridges(image)"
    write({f"{name}/__init__.py": "from .nets.infer import mine", f"{name}/nets/__init__.py": ""})
    write({f"{name}/filters.py": RIDGES, f"{name}/nets/infer.py": infer})
    before = auc(folder_db, spec.format(name))
    write({f"{name}/filters.py": RIDGES.replace("return", "return 2 * green - green -")[:-8]})
    assert auc(folder_db, spec.format(name)) == pytest.approx(100 - before)


def test_two_plugins_each_get_their_own_model_py(folder_db):
    for name, sign in (("one", 1), ("two", -1)):
        body = "from model import SIGN\ndef mine(image, fov): return SIGN * ridges(image)"
        write({f"{name}/{name}.py": RIDGES + body, f"{name}/model.py": f"SIGN = {sign}"})
    found = benchmark.run(folder_db, ["one/one.py:mine", "two/two.py:mine"], jobs=2, threshold=0)[
        "auc"
    ]
    assert found[0] == pytest.approx(100 - found[1])
    assert found[0] == auc(folder_db, "one/one.py:ridges")


def test_weights_that_the_file_loads_are_read_anew(folder_db):
    path = "Path(__file__).parents[1] / 'runs' / 'a' / 'w.npy'"
    body = f"SIGN = np.load({path})\ndef mine(image, fov): return SIGN * ridges(image)"
    write({"code/a.py": f"{RIDGES}from pathlib import Path\n{body}"})
    Path("runs/a").mkdir(parents=True)
    aucs = []
    for sign in (1.0, -1.0):
        np.save("runs/a/w.npy", sign)
        aucs.append(auc(folder_db, "code/a.py:mine"))
    assert sum(aucs) == pytest.approx(100)


def test_the_report_cites_a_plugin_as_it_asks(folder_db, cli):
    source = "@benchmark.plugin(citation='Zebra <b>, 2020')\ndef mine(image, fov): return fov * 0.1"
    Path("cited.py").write_text(f"import benchmark\n{source}")
    cli("run", "--db", folder_db, "--method", "cited.py:mine")
    cli("report", "--out", "page.html")
    assert "Zebra &lt;b&gt;, 2020" in Path("page.html").read_text(encoding="utf-8")
