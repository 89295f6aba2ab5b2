"""Real data for the tests that need it; they skip, with a reason, where it is absent."""

import os
from pathlib import Path

import pytest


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
    """No test reads the user's databases or writes records into the checkout."""
    monkeypatch.setenv("BENCHMARK_DATA", str(tmp_path / "default-data"))
    monkeypatch.chdir(tmp_path)
