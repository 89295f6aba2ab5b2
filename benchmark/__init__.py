"""The benchmark suite for retinal vessel segmentation. This module is the whole public API."""

from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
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
    from benchmark.api import (
        Scores,
        Segmentation,
        audit,
        compare,
        estimate_fov,
        evaluate,
        plugin,
        predict,
        read_image,
        read_mask,
        report,
        run,
        score,
        segment,
        segment_files,
        train,
        tune,
        widths,
    )
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `benchmark --help` does not wait for numba and OpenCV.
        if name not in __all__:
            raise AttributeError(f"module 'benchmark' has no attribute {name!r}")
        from benchmark import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
