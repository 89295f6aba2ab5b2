"""Fit a supervised method on training images, or find the model that was fitted before."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.base.digests import array_digest, value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.base.fingerprints import pixel_digest
from benchmark.execution.context import Context
from benchmark.fitting.journal import FileJournal
from benchmark.settings.setting import Setting, fov_width
from benchmark.storage.files import require_writable
from benchmark.storage.models import TrainedModel, read_own_model, write_model
from databases.sample import Entry
from methods.contract import Model
from methods.parameters import Step
from methods.supervised import Example, Supervised, TrainingError


@dataclass(frozen=True)
class Training:
    """One setting and its training images."""

    setting: Setting
    entries: Sequence[Entry]
    source: str  # the images in words, as in "stare, fold 1 of 2"
    context: Context
    later_folds: int = 0
    initial: TrainedModel | None = None  # the model that --init names

    def __len__(self) -> int:
        return len(self.entries)

    def map[Result](self, work: Callable[[Example[Any]], Result]) -> list[Result]:
        label = f"{self.setting.method.name}: training on {self.source}"
        task = partial(_on_example, work, self.setting, self.context.options.seed)
        results = dict(self.context.map(label, task, self.entries))
        found = [result for position in sorted(results) for result in results[position]]
        if not found:
            raise TrainingError("every training image is blank")
        return found

    def journal(self) -> FileJournal:
        return FileJournal(
            self.path(),
            f"{self.setting.method.name} on {self.source}",
            self.later_folds,
            self.context,
        )

    def initial_weights(self) -> Model | None:
        return self.initial.arrays if self.initial else None

    def path(self) -> Path:
        """Return the model's file, whose name is a digest of all that the model depends on."""
        method, options = self.setting.method, self.context.options
        assert issubclass(method, Supervised)
        images = [
            (image.data, self.setting.for_width(image.fov_width).values(Step.FIT))
            for image in self.context.fingerprints(self.entries)
        ]
        earlier = [*map(pixel_digest, self._earlier_images())]
        initial = [self.initial.digest] if self.initial else []
        key = value_digest(method.name, method.version, options.seed, images, earlier, *initial)
        return options.results / "models" / f"{method.name}-{key[:16]}{method.model_suffix}"

    def _earlier_images(self) -> list[str]:
        """Return the fingerprints of other images behind the setting or the initial weights."""
        own = {image.pixels for image in self.context.fingerprints(self.entries)}
        earlier = {*self.setting.training, *(self.initial.training if self.initial else ())}
        return sorted(item for item in earlier if pixel_digest(item) not in own)

    def fingerprints(self) -> tuple[str, ...]:
        """Return the fingerprints of all the images that the model rests on."""
        return *self.context.stored_fingerprints(self.entries), *self._earlier_images()

    def model(self) -> TrainedModel:
        """Return the model, and fit it first unless its file exists."""
        path = self.path()
        if not path.exists():
            require_writable(path.parent)
            fitted = self._fit()
            # Another command may have ended first and be using its model; on a GPU they differ.
            if not path.exists():
                write_model(fitted, path)
            self.journal().checkpoint_file.unlink(missing_ok=True)
        model, training = read_own_model(path), self.fingerprints()
        same_images = {*map(pixel_digest, model.training)} == {*map(pixel_digest, training)}
        if model.method != self.setting.method.name or not same_images:
            raise BenchmarkError(f"{path} is not the model that was trained there. Move it away.")
        return replace(model, training=training)  # a format 1 file has only the digests

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except TrainingError as error:
            raise BenchmarkError(
                f"Cannot train {self.setting.method.name} on {self.source}: {error}. "
                "Check the labels and the setting."
            ) from error

    def _fit(self) -> TrainedModel:
        width = self.context.median_fov_width(self.entries)
        method, seed = self.setting.for_width(width), self.context.options.seed
        assert isinstance(method, Supervised)
        with self.explaining_failure():
            arrays = method.fit(self, seed)
        parameters, version = method.values(Step.FIT), method.model_version
        source = (f"{self.initial.trained_on}; then " if self.initial else "") + self.source
        return TrainedModel(
            arrays, method.name, version, parameters, width, seed, source, self.fingerprints()
        )


def _on_example[Result](
    work: Callable[[Example[Any]], Result], setting: Setting, seed: int, entry: Entry
) -> list[Result]:
    """Return a list with the result of `work` on a training image; empty for a blank image."""
    sample = entry.load()
    method = setting.for_width(fov_width(sample.fov))
    plane = method.prepare(sample.image, sample.fov)
    rng = np.random.default_rng([seed, int(array_digest(sample.image), 16)])
    example = Example(method, sample.image, plane, sample.fov, sample.reference, rng)
    return [] if plane.blank else [work(example)]
