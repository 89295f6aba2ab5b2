"""Nothing leaves the machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import benchmark

OWN_RUNTIME = """
import os
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
import onnxruntime

def darkness(image):
    return image[..., 1] < 90
"""


@pytest.mark.parametrize("method", ["compact", "own.py:darkness"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_segment_leaves_no_file_in_a_fresh_home_folder(method, jobs, folder_db, tmp_path):
    (home := tmp_path / "home").mkdir()
    Path("own.py").write_text(OWN_RUNTIME)
    # Nothing else is inherited: ONNX Runtime is also silent where it sees that CI is set.
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    env |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(home))
    env["PYTHONPATH"] = str(Path(benchmark.__file__).parents[1])
    command = ["segment", folder_db / "images", "--out", "out", "--method", method]
    subprocess.run(
        [sys.executable, "-m", "benchmark", *command, f"--jobs={jobs}"], env=env, check=True
    )
    assert len(list(Path("out/masks").iterdir())) == 4
    assert list(home.rglob("*")) == []
