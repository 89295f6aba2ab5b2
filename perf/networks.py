"""The speed of training. It needs the extra `nets`, and its targets are for a GPU."""

import time
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

from methods.networks.framing import training_picture
from methods.networks.settings import TransUnetLandmark
from methods.supervised import Example
from perf.bench import Bench
from perf.timing import Figure, at_most, faster


def training(bench: Bench) -> Iterator[Figure]:
    """The full landmark network, as `train` runs it and in plain eager float32."""
    if not find_spec("torch"):
        yield Figure("a training step", "not measured: torch is missing")
        return
    from methods.networks.inference import best_device
    from methods.networks.trainer import Trainer

    setting, device, rng = TransUnetLandmark(), best_device(), np.random.default_rng(0)
    pictures = [
        training_picture(
            Example(setting, one.image, setting.prepare(one.image, one.fov), one.fov, one.reference, rng)
        )
        for one in bench.small
    ]
    on_gpu = device.type == "cuda"
    warm, timed = (10, 200) if on_gpu else (1, 2)

    def seconds_for(trainer: Trainer, steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            trainer.advance()
        trainer.log.sum().item()  # waits for the device
        return time.perf_counter() - started

    times = {}
    for tuned in (False, True):
        trainer = Trainer(setting, pictures, 0, device, tuned)
        start_up = seconds_for(trainer, warm)
        times[tuned] = seconds_for(trainer, timed) / timed
    work = f"{setting.name}, a training step on {'the GPU' if on_gpu else 'one core'}"
    yield faster(work, times[True], times[False], "eager float32", 3 if on_gpu else None)
    if on_gpu:
        whole = start_up + setting.steps * times[True]
        yield at_most("its start-up and all its steps at that rate", whole, 180, "s")
