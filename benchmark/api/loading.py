"""`load`: a database's images and folds, for training outside the benchmark."""

from dataclasses import dataclass
from os import fspath

from benchmark.base.options import Name, resolve_options
from benchmark.execution.opening import open_one_database
from databases.lazy import Sample as Sample
from databases.lazy import lazy_samples


@dataclass(frozen=True, repr=False)
class Fold:
    """The samples to train on, and those to predict. Each are in the order of their ids."""

    train: tuple[Sample, ...]
    test: tuple[Sample, ...]

    def __repr__(self) -> str:
        return f"<Fold: {len(self.train)} train, {len(self.test)} test>"


@dataclass(frozen=True)
class Dataset:
    """A database under one split."""

    name: str
    split: str
    folds: tuple[Fold, ...]
    note: str  # what is peculiar about this copy or this split


def load(db: Name, split: Name | None = None, *, data: Name | None = None) -> Dataset:
    """Open a database's folds, for training your own model. No pixels are read yet.

    Parameters
    ----------
    db : str or path
        A name from `benchmark data list`, a folder or a CSV manifest.
    split : str or path, optional
        As for `score`: a split's name or a CSV file. By default the database's standard split.
    data : path, optional
        The folder of the databases. By default BENCHMARK_DATA, or your cache.

    Returns
    -------
    Dataset
        Has `name`, `split`, `note` and `folds`. A fold's `train` and `test` are tuples of samples,
        with `id`, `subject`, `group`, `image` (H x W x 3, RGB, uint8), and `reference`, `fov` and
        `second` (H x W, bool; `second` may be None). Each use of these four reads a new array.
    """
    options = resolve_options({"split": split, "data": data, "progress": False})
    database = open_one_database(fspath(db), options)
    samples = lazy_samples(database.entries)
    folds = tuple(
        Fold(*(tuple(samples[entry.id] for entry in side) for side in (fold.train, fold.test)))
        for fold in database.folds
    )
    return Dataset(database.name, database.split, folds, database.note)
