"""Damaged files, commands that meet, Ctrl-C, missing rights and missing memory."""

import csv
import gzip
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import benchmark
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.context import open_context
from benchmark.execution.parallel import parallel_map, workers
from benchmark.fitting.journal import FileJournal
from benchmark.fitting.training import Training
from benchmark.storage.models import read_model, write_arrays, write_model
from benchmark.storage.records import read_record
from databases.errors import DataError
from databases.predictions import read_prediction, read_prediction_size

KEPT = Path(__file__).parents[1] / "format1"
SOURCE = Path(benchmark.__file__).parents[1]
RECORD = Path("results/runs/phantom", next(KEPT.glob("results/phantom/soares-*")).name)
SMALL_SOARES = ("--method", "soares", "--set", "scales=2", "--set", "samples=2000")
SMALL_SOARES += ("--set", "vessel_components=2", "--set", "background_components=2")
COMMANDS = {
    "run": ("run", "--method", "nguyen"),
    "tune": ("tune", "--method", "nguyen", "--range", "window=7,9", "--set", "preprocess=authors"),
    "train": ("train", *SMALL_SOARES),
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, users and limits")


@pytest.fixture
def kept():
    """Good files of every kind, to spoil."""
    shutil.copytree(KEPT / "results", "results/runs")
    shutil.copy(SOURCE / "benchmark/shipped/predictors.json", "results/runs")
    for path in KEPT.glob("*.*"):
        shutil.copy(path, ".")


def start(*arguments, prelude="", python=sys.executable, **options):
    code = f"{prelude}\nfrom benchmark.cli.main import main\nmain()"
    options.setdefault("env", os.environ | {"PYTHONPATH": str(SOURCE)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([python, "-c", code, *map(str, arguments)], **pipes, **options)


def ending(process):
    """Its status, and its messages without the progress."""
    try:
        lines = process.communicate(timeout=300)[1].splitlines()
    finally:
        process.kill()
    progress = ("-:--:--", " 0:00:", "Compiling", "about 0:")
    return process.returncode, [
        line for line in lines if line and not any(p in line for p in progress)
    ]


def outcome(results):
    """All that a command has found, without its times."""
    found = {path.name: read_model(path).digest for path in Path(results).glob("models/*")}
    found |= {path.name: path.read_text() for path in Path(results).rglob("setting-*.json")}
    for path in Path(results).rglob("run.json"):
        found[path.parent.name] = [image.scores for image in read_record(path.parent).images]
    assert found and not list(Path(results).rglob("*.part"))
    return found


# Damage

READERS = {
    "run.json": "table",
    "images.csv": "table",
    "curves.npz": "table",
    "search.json": "run --db phantom --method nguyen --params tuned",
    "predictors.json": "table --show models",
    "setting.json": "run --db phantom --method nguyen --params setting.json",
    "soares.npz": "run --db phantom --method soares --model soares.npz",
    "compact.safetensors": "run --db phantom --method compact --model compact.safetensors",
}


def stored(name):
    if name.endswith(".safetensors"):
        pytest.importorskip("safetensors", reason="the extra `nets` is not installed")
    return RECORD / name if (RECORD / name).exists() else next(Path().rglob(name))


def refusal(cli, name):
    (line,) = cli(*READERS[name].split(), fails=True).err.splitlines()
    assert name in line or str(RECORD) in line
    return line


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_named_in_one_line(name, kept, cli):
    whole = (path := stored(name)).read_bytes()
    half = len(whole) // 2
    zeroed = whole[:half] + bytes(40) + whole[half + 40 :]
    for content in (b"", whole[:half], zeroed, b"[]", b"[" * 200_000, b"\xff" * 99):
        path.write_bytes(content)
        assert "damaged" in refusal(cli, name)


@pytest.mark.parametrize("name", ["run.json", "images.csv", "curves.npz"])
def test_a_record_that_lacks_a_file_is_not_passed_over(name, kept, cli):
    stored(name).unlink()
    assert name in refusal(cli, name)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("run.json", "format", True),
        ("run.json", "protocol/database", None),
        ("run.json", "protocol/synthetic", "no"),
        ("run.json", "contender/changes", [1]),
        ("run.json", "provenance/created", 5),
        ("run.json", "provenance/created", "yesterday"),
        ("run.json", "images", {}),
        ("run.json", "images/01/setting", 7),
        ("run.json", "settings/0", "x"),
        ("search.json", "searches/0/created", None),
        ("search.json", "searches/0/objective", "speed"),
        ("search.json", "searches/0/folds", []),
        ("search.json", "searches/0/folds/0/training", {}),
        ("search.json", "searches/0/folds/0/best", []),
        ("search.json", "searches/0/folds/0/best/0/parameters/window", "wide"),
        ("search.json", "searches/0/folds/0/best/0/parameters/unknown", 1),
        ("search.json", "searches/0/folds/0/best/0/scores/acc", float("nan")),
        ("predictors.json", "databases/0/predictors/ddf", "wide"),
        ("predictors.json", "databases/0/predictors/ddf", 0),
        ("predictors.json", "databases/0/predictors", {}),
        ("setting.json", "parameters", []),
        ("setting.json", "parameters/window", [[1]]),
        ("setting.json", "training", "all"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(name, place, value, kept, cli):
    inner = content = json.loads(stored(name).read_text())
    *steps, last = (int(step) if step == "0" else step for step in place.split("/"))
    for step in steps:
        inner = inner[step]
    inner[last] = value
    stored(name).write_text(json.dumps(content))
    refusal(cli, name)


def resave(change, **dialect):
    rows = list(csv.reader((RECORD / "images.csv").read_text().splitlines()))
    with (RECORD / "images.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows([rows[0], *change(rows[1:])])


def with_digits(digits):
    return lambda rows: [[*r[:6], *(f"{float(c):.{digits}g}" for c in r[6:])] for r in rows]


def test_a_sorted_table_keeps_each_image_with_its_curve(kept):
    before = read_record(RECORD)
    resave(lambda rows: [*with_digits(10)(rows[::-1]), [""] * 13])
    after = read_record(RECORD)
    assert [(image.id, image.counts) for image in after.images] == [
        (image.id, image.counts) for image in before.images
    ]


@pytest.mark.parametrize(
    ("change", "delimiter", "cause"),
    [
        (lambda rows: [[int(r[0]), *r[1:]] for r in rows], ",", "no row for the id 01"),
        (list, ";", "commas"),
        (with_digits(3), ",", "rounded"),
        (lambda rows: [[*r[:2], "9", *r[3:]] for r in rows], ",", "not those of its counts"),
        (lambda rows: [[*r[:10], "nan", *r[11:]] for r in rows], ",", "auc of 01"),
        (lambda rows: rows + rows[:1], ",", "more rows"),
    ],
)
def test_a_table_that_a_spreadsheet_has_changed_is_refused(change, delimiter, cause, kept, cli):
    resave(change, delimiter=delimiter)
    line = refusal(cli, "images.csv")
    assert "spreadsheet" in line and cause in line


def test_curves_of_other_images_are_refused(kept, cli):
    np.savez(stored("curves.npz"), points=[2], threshold=[0.0, 1], tp=[1, 0], fp=[1, 0])
    assert "one curve for each image" in refusal(cli, "curves.npz")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("soares.npz", lambda m: {"arrays": {"knots": np.zeros(3)}}),
        ("soares.npz", lambda m: {"arrays": {k: v * np.nan for k, v in m.arrays.items()}}),
        ("soares.npz", lambda m: {"parameters": m.parameters | {"scales": [2, 3, 4]}}),
        ("soares.npz", lambda m: {"parameters": {"unknown": 1}}),
        ("soares.npz", lambda m: {"fov_width": "540"}),
        ("soares.npz", lambda m: {"fov_width": 0}),
        ("compact.safetensors", lambda m: {"arrays": {"onnx": np.zeros(9, np.uint8)}}),
        ("compact.safetensors", lambda m: {"method": "unet", "parameters": {"size": 64}}),
    ],
)
def test_a_whole_model_of_the_wrong_kind_is_refused(name, change, kept, cli):
    model = read_model(stored(name))
    write_model(replace(model, **change(model)), Path(name))
    refusal(cli, name)


def test_another_model_in_the_place_of_a_trained_one_is_refused(folder_db, cli):
    path = cli("train", "--db", folder_db, *SMALL_SOARES).out.splitlines()[0]
    shutil.copy(KEPT / "soares.npz", path)
    assert path in cli("run", "--db", folder_db, *SMALL_SOARES, fails=True).err


def test_a_damaged_or_foreign_checkpoint_is_named():
    with open_context(Options()) as context:
        journal = FileJournal(Path("model.npz"), "", 0, context)
        assert journal.checkpoint() is None
        write_arrays({"weights": np.zeros(1)}, {}, journal.checkpoint_file)
        with pytest.raises(BenchmarkError, match=r"checkpoint\.npz is no checkpoint"):
            journal.checkpoint()
        journal.checkpoint_file.write_bytes(b"PK")
        with pytest.raises(BenchmarkError, match=r"checkpoint\.npz is damaged"):
            journal.checkpoint()


@pytest.mark.parametrize(
    ("name", "table", "column"),
    [("cache.sqlite", "results", "value"), (".segment.sqlite", "items", "item")],
)
def test_a_damaged_cache_or_ledger_is_named(name, table, column, folder_db, cli):
    run = ("run", "--db", folder_db, "--method", "nguyen", "--results", "out")
    segment = ("segment", folder_db / "images/1.png", "--method", "nguyen", "--out", "out")
    command, path = run if name == "cache.sqlite" else segment, Path("out", name)
    cli(*command)
    for change in (
        f"UPDATE {table} SET {column} = substr({column}, 9)",
        f"UPDATE {table} SET {column} = CAST(x'ff' AS TEXT)",
        f"UPDATE {table} SET {column} = NULL",
        f"ALTER TABLE {table} RENAME {column} TO other",
    ):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(change)
        assert f"{name} is damaged" in cli(*command, fails=True).err
    path.write_bytes(path.read_bytes()[:5000])
    assert f"{name} is damaged" in cli(*command, fails=True).err


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_is_compiled_and_kept_again(suffix, tmp_path, monkeypatch):
    from methods.compiled import kernel

    def double(x):
        return 2 * x

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert kernel(double)(2) == 4
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
    assert kernel(double)(2) == 4
    assert (again := kernel(double))(2) == 4 and again.stats.cache_hits


# Commands that meet, and Ctrl-C


def test_commands_share_a_results_folder_also_with_their_twins(folder_db, cli):
    commands = [(*command, "--db", folder_db, "--results") for command in COMMANDS.values()]
    for command in commands:
        cli(*command, "alone")
    # They wait for one another after their imports, which would otherwise set them apart.
    gate = "import benchmark.running.tuner, benchmark.running.trainer; print(flush=True); input()"
    started = [
        start(*command, "shared", prelude=gate, stdin=subprocess.PIPE) for command in commands * 2
    ]
    for process in started:
        process.stdout.readline()
    for process in started:
        print(file=process.stdin, flush=True)
    endings = [ending(process) for process in started]
    assert not any(status for status, _ in endings), endings
    assert outcome("shared") == outcome("alone")


def test_a_model_that_another_command_finished_first_stays(folder_db, cli, monkeypatch):
    fit = Training._fit

    def overtaken(training):
        write_model(replace(model := fit(training), trained_on="first"), training.path())
        return model

    monkeypatch.setattr(Training, "_fit", overtaken)
    path = cli("train", "--db", folder_db, *SMALL_SOARES).out.splitlines()[0]
    assert read_model(Path(path)).trained_on == "first"


# From the second image on, a job stays inside OpenCV for good: Ctrl-C must not wait for it.
STUCK = """
import cv2, itertools, os, signal
from methods.contract import ClassicalMethod
signal.signal(signal.SIGINT, signal.default_int_handler)
prepare, calls = ClassicalMethod.prepare, itertools.count()
def stuck(method, image, fov):
    if not next(calls):
        return prepare(method, image, fov)
    os.write(1, b"stuck\\n")
    while True:
        cv2.GaussianBlur(image, (9, 9), 2)
ClassicalMethod.prepare = stuck
"""


@on_linux
@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c_waits_for_no_job_and_the_command_resumes(name, folder_db, cli):
    command = (*COMMANDS[name], "--db", folder_db, "--jobs", 2, "--results")
    cli(*command, "whole")
    process = start(*command, "resumed", prelude=STUCK)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert ending(process) == (130, ["error: Interrupted. The same command resumes."])
    cli(*command, "resumed")
    assert outcome("resumed") == outcome("whole")


def test_jobs_hold_opencv_to_one_thread_and_can_be_left_without_a_warning(recwarn):
    with workers(2, None), closing(parallel_map(lambda _: cv2.getNumThreads(), range(99))) as jobs:
        assert next(jobs)[1] == 1
    assert not recwarn.list


# Rights


@pytest.fixture
def ordinary_user(folder_db):
    """Starts commands from a read-only copy of the packages, without a home, and not as root."""
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        root = Path(name)
        for folder in (
            *(SOURCE / package for package in ("benchmark", "databases", "methods")),
            folder_db,
        ):
            shutil.copytree(folder, root / folder.name, ignore=shutil.ignore_patterns("__py*"))
        shutil.copytree(KEPT / "results", root / "closed")
        (root / "open").mkdir()
        for path in (*root.rglob("*"), root):
            path.chmod(0o777 if path == root / "open" else 0o555)
        libraries = [path for path in sys.path if path.endswith("-packages")]
        env = {"HOME": name, "TMPDIR": f"{name}/open", "PYTHONPATH": ":".join([name, *libraries])}
        env["BENCHMARK_MIRROR"] = os.environ["BENCHMARK_MIRROR"]
        user = {} if os.getuid() else {"user": "nobody", "group": 65534, "extra_groups": []}
        options = {"cwd": root, "env": env, **user}
        # Root's own Python may lie in root's home.
        for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
            with suppress(OSError):
                if not ending(start("--version", python=python, **options))[0]:
                    break
        else:
            pytest.skip("no Python here can be started by an ordinary user")
        yield lambda *given, **more: ending(start(*given, python=python, **options, **more)), root


@on_linux
def test_an_ordinary_user_runs_a_read_only_installation(ordinary_user, folder_db, cli):
    command, root = ordinary_user
    drawing = "import benchmark.reporting.figures as f; f.Figure().savefig('open/figure.pdf')"
    run = (*COMMANDS["run"], "--db", folder_db.name, "--results")
    status, lines = command(*run, "open/results", prelude=drawing)
    assert status == 0, lines
    cli(*run, "own")
    assert sorted(outcome(root / "open/results").values(), key=str) == sorted(
        outcome("own").values(), key=str
    )
    assert command("table", "--results", "closed") == (0, [])
    for name in ("run", "train"):
        status, lines = command(*COMMANDS[name], "--db", folder_db.name, "--results", "closed")
        assert status == 1 and len(lines) == 1 and lines[0].startswith("error: closed")


# Sizes

# What is in use after the imports, and some megabytes more.
CAPPED = """
import resource, benchmark.api.arrays, benchmark.running.runner, benchmark.batch.batching
def cap(megabytes):
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + megabytes * 2**20,) * 2)
"""
EACH_COMMAND = """
import sys
from benchmark.cli.main import main
cap(250)
*commands, last = sys.argv[1:]
for command in commands:
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit:
        pass
sys.argv[1:] = last.split()
"""


def npy_header(shape, dtype="<f4"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def sparse(path, start=b"", size=5 * 10**9):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(start)
    os.truncate(path, size)


@on_linux
def test_oversized_files_are_refused_under_a_memory_cap(folder_db, kept):
    pytest.importorskip("safetensors", reason="the extra `nets` is not installed")
    zeros = gzip.compress(bytes(10**7))
    for name in ("large", "zipped"):
        shutil.copytree(folder_db, name)
        Path(name, "images/1.png").unlink()
    sparse("large/images/1.ppm", b"P6 20000 20000 255\n")
    Path("zipped/images/1.ppm.gz").write_bytes(gzip.compress(b"P6 9 9 65535\n") + zeros * 81)
    for name, header in {
        "wide": npy_header((20000, 20000)),
        "long": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    }.items():
        for image_id in ("01", "1", "10", "11"):
            sparse(f"{name}/{image_id}.npy", header)
    for name in ("big.csv", "big.json", "big.npz", RECORD / "images.csv"):
        sparse(name)
    sparse("big.safetensors", Path("compact.safetensors").read_bytes())
    with zipfile.ZipFile("stated.npz", "w") as archive:
        archive.writestr("about.npy", npy_header((10**6, 10**6)))
    for name in ("packed.npz", "packed.zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("about.npy", b"")
            archive.infolist()[0].file_size = 2 * 10**9
    run = "run --db phantom --method"
    refusals = {
        "run --db large --method nguyen": "1.ppm has over 100 megapixels",
        "run --db zipped --method nguyen": "1.ppm.gz is refused: it unpacks to over 800 MB",
        "score wide --db clinic": "has over 100 megapixels",
        "score long --db clinic": ".npy is damaged",
        "run --db big.csv --method nguyen": "big.csv has over 16 MB",
        f"{run} nguyen --params big.json": "big.json has over 64 MB",
        f"{run} soares --model big.npz": "big.npz is damaged",
        f"{run} soares --model stated.npz": "not the array that its header states",
        f"{run} soares --model packed.npz": "unpacks to over 500 MB",
        f"{run} compact --model big.safetensors": "its size is not the one",
        "data get stare --from packed.zip": "unpacks to over 1000 MB",
        "table": "images.csv has over 64 MB",
    }
    status, lines = ending(start(*refusals, prelude=CAPPED + EACH_COMMAND))
    assert status == 1 and len(lines) == len(refusals), lines
    for line, cause in zip(lines, refusals.values(), strict=True):
        assert line.startswith("error: ") and cause in line


@pytest.mark.parametrize(
    "content",
    [npy_header((10**30, 2)), npy_header((-4, -4)), npy_header((4, 4)), b"\x93NUMPY\1\0\2\0{("],
    ids=["huge", "negative", "no-data", "unclosed"],
)
def test_an_npy_header_that_cannot_be_true_is_refused(content):
    Path("a.npy").write_bytes(content)
    for read in (read_prediction, read_prediction_size):
        with pytest.raises(DataError, match=r"a\.npy"):
            read(Path("a.npy"))


# The cap comes just before the first step on the picture, so that it is this step that fails.
RUNS_OUT = """
import cv2, numpy, methods.contract
def green(image):
    cap(10)
    return {}(image)
methods.contract.green = green
"""


@on_linux
@pytest.mark.parametrize("allocate", ["numpy.copy", "cv2.pyrUp"])
def test_a_legal_picture_that_does_not_fit_gets_one_line(allocate, eye):
    for kind, pixels in {"images": eye.image, "labels": eye.reference, "fov": eye.fov}.items():
        Path("big", kind).mkdir(parents=True)
        Image.fromarray(pixels).resize((5000, 5000), 0).save(f"big/{kind}/1.bmp")
    prelude = CAPPED + RUNS_OUT.format(allocate)
    status, lines = ending(start(*COMMANDS["run"], "--db", "big", "--jobs", 1, prelude=prelude))
    assert status == 1 and len(lines) == 1 and lines[0].startswith("error: Out of memory"), lines
