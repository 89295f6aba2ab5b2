"""The printing of what `figure` returns."""

from collections.abc import Callable
from pathlib import Path

from benchmark.cli.compilation import explaining_compilation


def figure(call: Callable[[], Path]) -> None:
    """benchmark figure --db drive --method mine --method azzopardi --out errors.pdf

    benchmark figure --db stare --method nguyen@tuned --image im0077 --zoom 350,300 --out a.png
    """
    with explaining_compilation():
        print(call())
