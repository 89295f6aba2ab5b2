"""What the steps of one command share: its options, its cache and its workers."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from statistics import median_high
from typing import NamedTuple

from benchmark.base.console import progress, say
from benchmark.base.digests import array_digest, value_digest
from benchmark.base.fingerprints import image_fingerprint
from benchmark.base.options import Options
from benchmark.execution.parallel import parallel_map, workers
from benchmark.execution.resuming import open_run
from benchmark.settings.setting import fov_width
from benchmark.storage.cache import Cache, open_cache
from databases.sample import Entry, Sample
from methods.arrays import Floats, Mask
from methods.contract import Method
from methods.supervised import DEVICE


class Fingerprint(NamedTuple):
    pixels: str  # digest of the image
    data: str  # digest of the image, its FOV and its reference
    fov_width: int
    stored: str  # what models and settings keep, to recognise copies of the image


def sample_digests(sample: Sample) -> tuple[str, str]:
    """Return the digest of the image, and that of the image with its FOV and reference."""
    pixels = array_digest(sample.image)
    return pixels, value_digest(pixels, array_digest(sample.fov, sample.reference))


class Context:
    def __init__(self, options: Options, resources: ExitStack) -> None:
        self.options = options
        self._resources = resources
        self._started = time.monotonic()
        self.draws: dict[Hashable, list[tuple[Floats, Mask]]] = {}  # shared by the objectives
        self._fingerprints: dict[Entry, Fingerprint] = {}
        self._run_ids: dict[tuple[type[Method], str], str] = {}
        self.unchecked_runs: list[str] = []  # resumed ones, which the next cached map checks

    @cached_property
    def cache(self) -> Cache:
        """The cache, opened on first use so that a refused command leaves no file behind."""
        return self._resources.enter_context(open_cache(self.options.results))

    def run_id(self, method: type[Method], database: str) -> str:
        """Return the id to append to the keys of a method's results; empty if they are reusable."""
        if (method, database) not in self._run_ids:
            opened = open_run(method, self.options.results, database)
            run, resumed = self._resources.enter_context(opened)
            self._run_ids[method, database] = run
            self.unchecked_runs += [run] if resumed else []
        return self._run_ids[method, database]

    def with_seed(self, seed: int | None) -> Context:
        """Return a context that trains under another seed, and shares all else with this one."""
        if seed is None or seed == self.options.seed:
            return self
        other = copy(self)
        other.options, other.cache = replace(self.options, seed=seed), self.cache
        return other

    def is_overdue(self) -> bool:
        limit = self.options.max_minutes
        return limit is not None and time.monotonic() > self._started + 60 * limit

    def say(self, message: str) -> None:
        if message and not self.options.quiet:
            say(message)

    def map[Item, Result](
        self, label: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """Yield (position, result) as results arrive, and show a progress bar."""
        if not items:
            return
        task = partial(_on_device, work, self.options.device)
        with progress(label, len(items), self.options.quiet) as show:
            for done, result in enumerate(parallel_map(task, items), 1):
                yield result
                show(done)

    def fingerprints(self, entries: Iterable[Entry]) -> list[Fingerprint]:
        """Return each entry's fingerprint. An image is read for this once per command."""
        entries = list(entries)
        new = [entry for entry in dict.fromkeys(entries) if entry not in self._fingerprints]
        for position, result in self.map("reading", _load_fingerprint, new):
            self._fingerprints[new[position]] = result
        return [self._fingerprints[entry] for entry in entries]

    def stored_fingerprints(self, entries: Iterable[Entry]) -> list[str]:
        """Return what a model or setting stores as `training`, if these entries made it."""
        return [image.stored for image in self.fingerprints(entries)]

    def median_fov_width(self, entries: Sequence[Entry]) -> int:
        return median_high(image.fov_width for image in self.fingerprints(entries))


def _load_fingerprint(entry: Entry) -> Fingerprint:
    sample = entry.load()
    pixels, data = sample_digests(sample)
    return Fingerprint(pixels, data, fov_width(sample.fov), image_fingerprint(sample.image))


def _on_device[Item, Result](work: Callable[[Item], Result], device: str, item: Item) -> Result:
    with DEVICE.set(device):  # a worker does not inherit it
        return work(item)


@contextmanager
def open_context(options: Options) -> Iterator[Context]:
    with (
        workers(options.jobs, options.scheduler),
        DEVICE.set(options.device),
        ExitStack() as resources,
    ):
        yield Context(options, resources)
