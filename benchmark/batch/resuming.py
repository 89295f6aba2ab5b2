"""A batch's share of the rule that a plug-in's outputs are reused only to resume."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmark.base.console import say
from benchmark.execution.resuming import run_id
from benchmark.running.segmenter import Segmenter


@contextmanager
def with_run_id(task: Any, out: Path) -> Iterator[Any]:
    """Yield a copy of a task, in which the segmenter has the id of this run."""
    with ExitStack() as stack:
        segmenters = {
            name: replace(value, run=stack.enter_context(run_id(value.setting.method, out, say)))
            for name, value in vars(task).items()
            if isinstance(value, Segmenter)
        }
        yield replace(task, **segmenters)
