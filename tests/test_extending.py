"""A new database or method is one new file and one line in a registry."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

DATABASE = """
from databases.description import Description
from databases.splits import train_on

TOY = Description(
    name="toy",
    title="TOY",
    images=4,
    size=(168, 173),
    angle=45,
    fov_width=160,
    observers=("expert",),
    terms="none stated",
    citation="none",
    address="http://127.0.0.1:9",
    archives=("toy.zip",),
    ids=("01", "1", "10", "11"),
    patterns={"image": r"images/(\\d+)", "label": r"labels/(\\d+)"},
    standard_split="the first image trains",
    splits={"standard": train_on(["01"])},
)
"""

METHOD = """
from dataclasses import dataclass
from typing import Annotated

import cv2

from methods.contract import ClassicalMethod
from methods.parameters import Growth, Parameter, Real, Step


@dataclass(frozen=True, kw_only=True)
class Darkness(ClassicalMethod):
    name = "darkness"
    version = 1
    summary = "darker than the local mean"
    citation = "none"

    sigma: Annotated[float, Parameter("", "px", Real(1, 99), growth=Growth.LENGTH)] = 9
    threshold: Annotated[float, Parameter("", "grey levels", Real(0, 99), Step.DECIDE)] = 5

    def preprocess_as_authors(self, grey, known):
        return grey.astype("float32")

    def respond(self, plane, model):
        return cv2.GaussianBlur(plane.values, (0, 0), self.sigma) - plane.values

    def decide(self, score, plane, model):
        return score > self.threshold
"""

COMMANDS = """
import contextlib, io, json, sys
from benchmark.cli.main import main
outputs = []
for command in sys.argv[1:]:
    sys.argv = ["benchmark", *command.split()]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            main()
        except SystemExit as stop:
            assert not stop.code, command
    outputs.append(output.getvalue())
print(json.dumps(outputs))
"""


def run_extended(registry, entry, source, *commands):
    """Add the file and the registry's line, run the commands, and return what each printed."""
    package, module = entry.partition(":")[0].split(".")
    added = Path("added").absolute()
    added.mkdir()
    (added / f"{module}.py").write_text(source)
    copy = Path(shutil.copy(ROOT / package / registry, added))
    copy.write_text(copy.read_text().replace("_REGISTERED = (", f'_REGISTERED = (\n"{entry}",'))
    # The folder overlays the package, in workers too, so that the checkout stays as it is.
    overlay = f"import {package}; {package}.__path__.insert(0, {str(added)!r})"
    (added / "sitecustomize.py").write_text(overlay)
    done = subprocess.run(
        [sys.executable, "-c", COMMANDS, *commands],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(added), str(ROOT)])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_new_database_serves_every_command(folder_db):
    listed, _, checked, published, _, tuned, table, audit = run_extended(
        "builtin.py",
        "databases.toy:TOY",
        DATABASE,
        "data list",
        f"data get toy --from {folder_db.name}",
        "data check toy",
        "run --db toy --method nguyen --format json",
        "tune --db toy --method nguyen --set preprocess=pad",
        "run --db toy --method nguyen --params tuned --set preprocess=pad --format json",
        "table",
        "audit --db toy --acc 1.0000 --sn 1.0000 --sp 1.0000",
    )
    assert "toy" in listed and "4 of 4 images" in checked
    for rows in (published, tuned):
        (row,) = json.loads(rows)
        assert (row["database"], row["images"]) == ("toy", 3) and row["mcc"] > 50
    assert "the first image trains" in " ".join(table.split())
    assert "toy" in audit.lower()


def test_a_new_method_serves_every_command(folder_db):
    listed, scored, table, _ = run_extended(
        "registry.py",
        "methods.darkness:Darkness",
        METHOD,
        "methods",
        f"run --db {folder_db.name} --method darkness --set threshold=4 --format json",
        "table",
        f"segment {folder_db.name}/images/01.png --method darkness --out found",
    )
    assert "darker than the local mean" in listed
    row = json.loads(scored)[0]
    assert row["method"] == "darkness" and row["mcc"] > 30
    assert "default" in table and "published" not in table
    assert list(Path("found").rglob("01*.png"))


@pytest.mark.parametrize("command", ["run", "train", "predict", "audit", "data get"])
def test_no_help_text_lists_what_a_registry_holds(command, cli):
    text = " ".join(cli(*command.split(), "--help").out.split())
    assert "hrf" not in text and "soares, sofka" not in text and "bankhead" not in text
