"""When, with what and on what a result was made."""

import platform
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import joblib

import benchmark

_LIBRARIES = ("numpy", "numba", "cv2", "PIL", "scipy", "skimage", "torch")


def provenance() -> dict[str, Any]:
    libraries = {
        name: sys.modules[name].__version__ for name in _LIBRARIES if sys.modules.get(name)
    }
    return {
        "created": datetime.now(UTC).isoformat(timespec="microseconds"),
        "versions": {"vesselbench": benchmark.__version__, "python": platform.python_version()}
        | libraries,
        "hardware": hardware(),
    }


def hardware() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {joblib.cpu_count()} cores, {platform.system()}"
