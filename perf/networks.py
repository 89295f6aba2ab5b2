"""The speed of training. It needs the extra `nets`, and uses a GPU if there is one."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np

from methods.arrays import Floats
from methods.networks.framing import training_picture
from methods.networks.settings import Compact, Network, TransUnetLandmark, Unet
from methods.supervised import Example
from perf.bench import Bench
from perf.timing import Figure, at_most, faster


def training(bench: Bench) -> Iterator[Figure]:
    if not find_spec("torch"):
        yield Figure("a training step", "not measured: torch is missing")
        return
    from methods.networks.inference import chosen_device

    yield from _on_a_gpu(bench) if chosen_device().type == "cuda" else _on_one_core(bench)


def _on_a_gpu(bench: Bench) -> Iterator[Figure]:
    """The full landmark network, as `train` runs it and in plain eager float32."""
    import torch

    from methods.networks.trainer import Trainer

    setting, device = TransUnetLandmark(), torch.device("cuda")
    pictures, started = _pictures(setting, bench), time.perf_counter()
    tuned = Trainer(setting, pictures, 0, device)
    tuned.capture()
    start_up = time.perf_counter() - started
    ours, plain = (
        _seconds_a_step(trainer.advance, 10, 100, torch.cuda.synchronize)
        for trainer in (tuned, Trainer(setting, pictures, 0, device, tuned=False))
    )
    yield faster(f"{setting.name}, a step on the GPU", ours, plain, "eager float32", 3)
    yield at_most("its compiling and all its steps", start_up + setting.steps * ours, 180, "s")


def _on_one_core(bench: Bench) -> Iterator[Figure]:
    """Against the same step, at the same precision, with torch's own layers and allocation."""
    import torch

    from methods.networks import architectures, layers
    from methods.networks.allocator import reusing_memory
    from methods.networks.trainer import Trainer

    def step_seconds(setting: Network, steps: int) -> float:
        trainer = Trainer(setting, _pictures(setting, bench), 0, torch.device("cpu"))
        return _seconds_a_step(trainer.advance, 2, steps)

    torch.set_num_threads(1)
    settings = Unet(), TransUnetLandmark()
    with ExitStack() as stack:
        bilinear = partial(torch.nn.functional.interpolate, scale_factor=2, mode="bilinear")
        stack.enter_context(patch.object(architectures, "doubled", bilinear))
        stack.enter_context(patch.object(layers.GroupNorm, "forward", torch.nn.GroupNorm.forward))
        plain = [step_seconds(setting, 4) for setting in settings]
    with reusing_memory():
        for setting, theirs in zip(settings, plain, strict=True):
            work = f"{setting.name}, a step on one core"
            yield faster(work, step_seconds(setting, 4), theirs, "torch's own layers", 1.4)
        minutes = Compact().steps * step_seconds(Compact(), 100) / 60
    yield at_most("compact, all its steps on one core", minutes, 30, "min")


def _pictures(setting: Network, bench: Bench) -> list[Floats]:
    rng = np.random.default_rng(0)
    planes = [setting.prepare(eye.image, eye.fov) for eye in bench.small]
    return [
        training_picture(Example(setting, eye.image, plane, eye.fov, eye.reference, rng))
        for eye, plane in zip(bench.small, planes, strict=True)
    ]


def _seconds_a_step(
    advance: Callable[[], None], warm: int, timed: int, wait: Callable[[], None] = lambda: None
) -> float:
    for steps in (warm, timed):
        started = time.perf_counter()
        for _ in range(steps):
            advance()
        wait()
    return (time.perf_counter() - started) / timed
