"""Making a record's masks again. Nothing is downloaded or trained, and no record names code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmark.analysis.comparing import per_image
from benchmark.base.digests import array_digest
from benchmark.base.errors import BenchmarkError
from benchmark.reporting.references import builtin_method
from benchmark.running.measuring import MethodTrial, SecondObserver, Trial, scored_region
from benchmark.running.outside.given import IN_MEMORY, pair
from benchmark.running.outside.trial import PredictionTrial
from benchmark.scoring.counts import count
from benchmark.settings.plugins import load_plugin, plugin_name
from benchmark.settings.setting import fixed
from benchmark.storage.models import SHIPPED, TrainedModel, read_model
from benchmark.storage.records import ImageResult, Protocol, Record
from databases.catalog import default_data_dir, is_present, open_database
from databases.sample import Database, Entry, Sample
from methods.arrays import Mask
from methods.contract import Method
from methods.supervised import Supervised

# Another processor rounds differently, which moves a few pixels across a method's threshold.
_FEW_PIXELS, _FEW_OF_ALL = 10, 2e-5
_OTHER_IMAGES = "the database's images have changed"


class UnrepeatableError(Exception):
    """A mask cannot be made again. The page shows the message, so it names no path."""


@contextmanager
def _or_else(reason: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, OSError) as error:
        raise UnrepeatableError(reason) from error


type Loader = Callable[[Entry], tuple[Sample, str]]  # to the sample and its image's digest


def load_once() -> Loader:
    """Return a loader for the rows of one image, which decodes it once for all of them."""
    loaded: dict[str, tuple[Sample, str]] = {}

    def load(entry: Entry) -> tuple[Sample, str]:
        if entry.id not in loaded:
            with _or_else("the database cannot be read"):
                sample = entry.load()
            loaded[entry.id] = sample, array_digest(sample.image)
        return loaded[entry.id]

    return load


def is_outside(record: Record) -> bool:
    """Whether `score` made the record."""
    return "predictions" in record.provenance


def best_first(records: Sequence[Record]) -> list[str]:
    """Return the ids of a protocol's images by the methods' mean MCC, which favours no method."""
    methods = [record for record in records if not record.is_observer] or records
    means = np.mean([per_image(record, "mcc") for record in methods], axis=0)
    return [methods[0].images[position].id for position in np.argsort(-means, kind="stable")]


@dataclass(frozen=True)
class Repeat:
    """What makes the mask of one image of one record again."""

    entry: Entry
    trial: Trial
    recorded: ImageResult
    region: str

    def run(self, load: Loader) -> tuple[Sample, Mask, Mask]:
        """Return the sample, its mask and the scored region, if they give the recorded counts."""
        sample, pixels = load(self.entry)
        if pixels != self.recorded.pixels:
            raise UnrepeatableError(_OTHER_IMAGES)
        region = scored_region(sample, self.region)
        is_method = isinstance(self.trial, MethodTrial)
        with _or_else("the method fails here" if is_method else "the files have changed"):
            mask = self.trial.attempt(sample, region).mask & region
        pairs = zip(count(mask, sample.reference, region), self.recorded.counts, strict=True)
        allowed = max(_FEW_PIXELS, _FEW_OF_ALL * sum(self.recorded.counts)) if is_method else 0
        if any(abs(now - then) > allowed for now, then in pairs):
            raise UnrepeatableError("the masks or labels no longer give the recorded counts")
        return sample, mask, region


class Repeater:
    def __init__(self, results: Sequence[Path], methods: Sequence[str], data: Path | None) -> None:
        """`methods` are as the user named them."""
        self._model_folders = [folder / "models" for folder in results]
        self._data = data or default_data_dir()
        # A plug-in's path may hold an @ itself.
        bare = {*methods, *(name.rpartition("@")[0] for name in methods)}
        self._plugins = {plugin_name(name): name for name in bare if plugin_name(name) != name}
        self.named = {*bare, *self._plugins}
        self._databases: dict[Protocol, Database] = {}
        self._models: dict[tuple[str, bool], Mapping[str, Path]] = {}
        self._read_model = cache(read_model)  # a fold's images share one

    def database(self, protocol: Protocol, split_file: str = "") -> Database:
        if protocol not in self._databases:
            with _or_else("the database has moved, or is incomplete"):
                if not (protocol.location or is_present(protocol.database, self._data)):
                    raise UnrepeatableError("the database is not in the data folder (--data)")
                name = protocol.location or protocol.database
                split = split_file or protocol.split
                self._databases[protocol] = open_database(name, self._data, split)
        return self._databases[protocol]

    def repeats(self, record: Record, images: Sequence[ImageResult]) -> list[Repeat]:
        database = self.database(record.protocol, record.provenance.get("split_file", ""))
        with _or_else(_OTHER_IMAGES):
            entries = [database.test_entries[image.id] for image in images]
        trials: Sequence[Trial]
        if record.is_observer:
            if len(database.observers) < 2:
                raise UnrepeatableError("the second observer's labels are gone")
            trials = [SecondObserver()] * len(images)
        elif is_outside(record):
            if record.provenance["predictions"] == IN_MEMORY:
                raise UnrepeatableError("the predictions were arrays, which are not stored")
            with _or_else("the prediction files have moved or changed"):
                files = pair(Path(record.provenance["predictions"]), database, entries, "resize")
                trials = [PredictionTrial(files, **image.parameters) for image in images]
        else:
            method, is_given = self._method(record), bool(record.contender.params.model)
            with _or_else("the recorded setting is no longer valid"):
                settings = [fixed(method(**image.parameters)) for image in images]
            trials = [
                MethodTrial(setting, self._model(method, image.model, is_given), (), Path())
                for setting, image in zip(settings, images, strict=True)
            ]
        region = record.protocol.region
        return [Repeat(entries[n], trials[n], image, region) for n, image in enumerate(images)]

    def _method(self, record: Record) -> type[Method]:
        method = builtin_method(record)
        if method is None:
            if record.method not in self._plugins:
                raise UnrepeatableError("a plug-in runs only if named as --method FILE.py:NAME")
            with _or_else("the plug-in cannot be loaded"):
                method = load_plugin(self._plugins[record.method])
        if not method.agrees_with(record.contender.version):
            raise UnrepeatableError("the method has changed since it was scored")
        return method

    def _model(
        self, method: type[Method], digest: str | None, is_given: bool
    ) -> TrainedModel | None:
        if not issubclass(method, Supervised):
            return None
        if (key := (method.name, is_given)) not in self._models:
            self._models[key] = dict(self._model_files(*key))
        absent = "is not in the results folder" + ", nor the one that ships now" * is_given
        with _or_else(f"the trained model {absent}"):
            model = self._read_model(self._models[key][digest or ""])
        if extra := method.lacks(False):
            raise UnrepeatableError(f"vesselbench's extra `{extra}` is not installed")
        return model

    def _model_files(self, method: str, with_shipped: bool) -> Iterator[tuple[str, Path]]:
        """Yield the digest and the path of each stored model of a method."""
        for folder in [SHIPPED] * with_shipped + self._model_folders:
            for path in sorted(folder.glob(f"{method}-*")):
                if path.suffixes in ([".npz"], [".safetensors"]):
                    with suppress(BenchmarkError):
                        yield read_model(path).digest, path
