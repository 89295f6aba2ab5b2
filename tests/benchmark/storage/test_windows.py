"""Windows' rule that an open file is neither replaced, moved nor removed, imposed by a mock."""

import errno
import ntpath
import os
import shutil
import threading
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from PIL import Image

from benchmark.execution import inputs
from benchmark.storage.files import write_file
from databases import manifest

psutil = pytest.importorskip("psutil", reason="it comes with the extra `dask`")


@pytest.fixture(autouse=True)
def refused(monkeypatch):
    """Imposes the rule, and lists the open files that were met."""
    met = []

    def guarded(change):
        def call(*paths, **keywords):
            for file in psutil.Process().open_files():
                for path in () if keywords.get("dir_fd") else paths:
                    if Path(file.path).is_relative_to(Path(path).resolve()):
                        met.append(Path(path).name)
                        raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return change(*paths, **keywords)

        return call

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(shutil, "rmtree", guarded(shutil.rmtree))
    return met


def test_a_write_outlasts_a_brief_reader(refused):
    path = Path("run.json")
    path.write_bytes(b"old")
    threading.Timer(0.3, path.open("rb").close).start()
    write_file(path, b"new")
    assert refused
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("held", ["out/widths.csv", "out/segments/a.csv"])
def test_a_table_that_is_open_in_a_spreadsheet_is_named_and_kept(cli, eye, held, monkeypatch):
    monkeypatch.setattr("benchmark.storage.files.PAUSES", (0,))
    Image.fromarray(eye.image).save("a.png")
    command = ("widths", "a.png", "--out", "out", "--method", "bankhead", "--jobs", 1)
    cli(*command)
    before = Path(held).read_bytes()
    with Path(held).open("rb"):
        printed = cli(*command, "--min-length", 15, fails=True).err
    assert f"{Path(held)}: Access is denied. If another program has it open, close it" in printed
    assert Path(held).read_bytes() == before
    assert not list(Path("out").rglob("*.part"))
    cli(*command, "--min-length", 15)
    assert Path(held).read_bytes() != before


@pytest.mark.parametrize(
    "command",
    [
        "run --method nguyen --save overlays --out pictures",
        "tune --method nguyen --set window=7",
        "train --method soares --set samples=2000 --set scales=2 --out model.npz --all-images",
    ],
)
def test_a_repeated_command_changes_no_file_that_it_holds_open(cli, folder_db, refused, command):
    for _ in range(2):
        cli(*command.split(), "--db", folder_db)
    assert not refused


class WindowsFolder(PureWindowsPath):
    def exists(self):
        return True

    is_dir = exists


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("D:/photos", ["C/photos/a", "D/photos/a"]),
        ("//server/share/photos", ["C/photos/a", "server/share/photos/a"]),
        ("c:/more", ["photos/a", "more/a"]),
    ],
)
def test_pictures_on_two_drives_get_distinct_names(other, expected, monkeypatch):
    for module in (inputs, manifest):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(inputs, "Path", PureWindowsPath)
    roots = [WindowsFolder("C:/photos"), WindowsFolder(other)]
    pictures = [root / "a.png" for root in roots]
    choices = inputs.name_choices(inputs.Inputs(roots, list(map(str, pictures)), ""))
    assert [next(names) for _, names in choices] == expected
    assert list(manifest._ids(dict(enumerate(pictures))).values()) == expected
