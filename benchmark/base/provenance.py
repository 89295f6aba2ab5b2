"""The time, library versions and hardware that a record states."""

import platform
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import joblib

from benchmark._version import __version__
from methods.supervised import DEVICE

_LIBRARIES = ("numpy", "numba", "cv2", "PIL", "scipy", "skimage", "torch")


def provenance() -> dict[str, Any]:
    libraries = {
        name: sys.modules[name].__version__ for name in _LIBRARIES if sys.modules.get(name)
    }
    return {
        "created": datetime.now(UTC).isoformat(timespec="microseconds"),
        "versions": {"vesselbench": __version__, "python": platform.python_version()} | libraries,
        "hardware": hardware() + _gpu_in_use(),
    }


def hardware() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {joblib.cpu_count()} cores, {platform.system()}"


def _gpu_in_use() -> str:
    torch = sys.modules.get("torch")
    if torch and DEVICE.get() != "cpu" and torch.cuda.is_initialized():
        return f", {torch.cuda.get_device_name(None if DEVICE.get() == 'auto' else DEVICE.get())}"
    return ""
