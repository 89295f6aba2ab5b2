"""The benchmark suite for retinal vessel segmentation. This module is the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchmark._version import __version__ as __version__

__all__ = [
    "Scores",
    "Segmentation",
    "audit",
    "compare",
    "estimate_fov",
    "evaluate",
    "plugin",
    "predict",
    "read_image",
    "read_mask",
    "report",
    "run",
    "score",
    "segment",
    "segment_files",
    "train",
    "tune",
    "widths",
]

if TYPE_CHECKING:
    from benchmark.analysis.auditing.verdict import audit
    from benchmark.api.arrays import estimate_fov, evaluate, segment, widths
    from benchmark.api.commands import compare, predict, run, score, segment_files, train, tune
    from benchmark.api.page import report
    from benchmark.scoring.counts import Scores
    from databases.images import read_image, read_mask
    from methods.pipeline import Segmentation
    from methods.plugin import plugin
else:
    # Each is loaded on first use, so that nothing waits for imports that it does not need.
    _HOMES = {
        "benchmark.api.arrays": ("estimate_fov", "evaluate", "segment", "widths"),
        "benchmark.api.commands": (
            "compare",
            "predict",
            "run",
            "score",
            "segment_files",
            "train",
            "tune",
        ),
        "benchmark.analysis.auditing.verdict": ("audit",),
        "benchmark.api.page": ("report",),
        "benchmark.scoring.counts": ("Scores",),
        "databases.images": ("read_image", "read_mask"),
        "methods.pipeline": ("Segmentation",),
        "methods.plugin": ("plugin",),
    }

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'benchmark' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
