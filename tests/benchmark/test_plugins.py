import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import benchmark
from databases.catalog import open_database

SOURCE = """
import cv2
import numpy as np

import benchmark
from {helper} import GAIN


def plain(image, fov):
    green = image[..., 1].astype(np.float32)
    image[:] = 0
    return GAIN * (cv2.blur(green, (9, 9)) - green)


@benchmark.plugin(search={{"window": (3, 9, 15)}}, lengths=["window"], threshold=2)
def tunable(image, fov, window=3, mode="mean"):
    green = image[..., 1].astype(np.float32)
    return cv2.blur(green, (window, window)) - green


def mask(image, fov):
    return plain(image, fov) > 3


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
    samples = [one.load() for one in open_database(str(folder_db), Path()).test_entries.values()]
    results = [(one, benchmark.segment(one.image, "mine.py:plain", one.fov)) for one in samples]
    aucs = [roc_auc_score(s.reference[s.fov], result.score[s.fov]) for s, result in results]
    assert (ours["method"], ours["auc"]) == ("mine:plain", pytest.approx(100 * np.mean(aucs)))
    assert ours["mcc"] > 20
    assert "mine:plain" in cli("table", "--method", "mine.py:plain").out


def test_a_function_that_returns_a_mask_has_no_auc(helper, folder_db, cli):
    ours = rows(cli, "run", "--db", folder_db, "--method", "mine.py:mask")[0]
    cut = benchmark.run(folder_db, "mine.py:plain", threshold=3).iloc[0]
    assert (ours["auc"], ours["mcc"]) == (None, cut["mcc"])


@pytest.mark.parametrize("as_module", [False, True])
def test_an_edit_even_of_an_imported_file_invalidates_results(as_module, helper, folder_db, cli):
    name = Path("mine.py").rename(f"own_{helper.name}")
    spec = f"{name.stem if as_module else name}:plain"
    command = ("run", "--db", folder_db, "--method", spec)
    before = rows(cli, *command)[0]["auc"]
    assert "0 images computed" in cli(*command).err
    helper.write_text("GAIN = -1")
    assert rows(cli, *command)[0]["auc"] == pytest.approx(100 - before)
    name.write_text(name.read_text().replace("return GAIN *", "return -GAIN*"))
    assert rows(cli, *command)[0]["auc"] == pytest.approx(before)


def test_new_weights_invalidate_results(folder_db, cli):
    body = "image[..., 1] * np.load('sign.npy')"
    Path("net.py").write_text(f"import numpy as np\ndef net(image, fov): return {body}")
    aucs = []
    for sign in (1.0, -1.0):
        np.save("sign.npy", sign)
        aucs.append(rows(cli, "run", "--db", folder_db, "--method", "net.py:net")[0]["auc"])
    assert sum(aucs) == pytest.approx(100)


def test_declared_parameters_are_tuned_and_follow_the_pictures_size(helper, folder_db, cli):
    chosen = ("--db", folder_db, "--method", "mine.py:tunable")
    default = rows(cli, "run", *chosen)[0]
    tuned = rows(cli, "tune", *chosen, "--objective", "mcc")[0]
    assert tuned["mcc"] > default["mcc"] + 10
    again = rows(cli, "run", *chosen, "--params", "tuned", "--objective", "mcc")[0]
    assert again["mcc"] == tuned["mcc"]
    (line,) = (
        one for one in cli("methods", "mine.py:tunable").out.splitlines() if "window  " in one
    )
    assert line.split() == ["window", "3", "3", "6", "9", "3"]
    assert "window=x is not valid" in cli("run", *chosen, "--set", "window=x", fails=True).err


def test_a_live_function_is_a_method_and_never_reuses_results(folder_db):
    sign = [1.0]

    def closure(image, fov):
        return sign[0] * image[..., 1]

    first = benchmark.run(folder_db, closure).iloc[0]
    sign[0] = -1.0
    assert first["auc"] + benchmark.run(folder_db, closure).iloc[0]["auc"] == pytest.approx(100)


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
    return benchmark.run(db, spec).iloc[0]["auc"]


@pytest.mark.parametrize("style", STYLES)
def test_every_style_of_writing_it_gives_the_same_scores(style, folder_db, cli):
    if style == "tensor":
        pytest.importorskip("torch", reason="the extra `nets` is not installed")
    write({"a.py": f"{RIDGES}def mine(image, fov): return ridges(image)"})
    write({"b.py": RIDGES + STYLES[style]})
    both = ("--method", "a.py:mine", "--method", "b.py:mine")
    plain, styled, _ = rows(cli, "run", "--db", folder_db, *both, "--jobs", 2)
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
    found = benchmark.run(folder_db, ["one/one.py:mine", "two/two.py:mine"], jobs=2)["auc"]
    assert found[0] == pytest.approx(100 - found[1])
    assert found[0] == auc(folder_db, "one/one.py:ridges")


@pytest.mark.parametrize(
    "path", ["Path(__file__).parents[1] / 'runs' / 'a' / 'w.npy'", "f'{FOLDER}/w.npy'"]
)
def test_weights_are_found_under_a_path_that_is_put_together(path, folder_db):
    body = f"SIGN = np.load({path})\ndef mine(image, fov): return SIGN * ridges(image)"
    write({"code/a.py": f"{RIDGES}from pathlib import Path\nFOLDER = 'runs/a'\n{body}"})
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
