"""The split that predictions were made for, where a database has no official one."""

from dataclasses import replace
from pathlib import Path

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.opening import open_one_database
from benchmark.running.outside.pairing import find_files
from databases.catalog import BUILTIN
from databases.sample import Database
from databases.splits import make_folds


def open_predicted(name: str, folder: Path, options: Options) -> Database:
    """Open a database under --split, or else under the split that tests the predicted images."""
    database = open_one_database(name, options)
    description = BUILTIN.get(database.name) if database.builtin else None
    if options.split or not description or description.official_split:
        return database
    entries = database.entries
    predicted = set(find_files(folder, database)[0])
    folds = {
        split: make_folds(ids, list(entries.values())) for split, ids in description.splits.items()
    }
    tested = {split: {entry.id for fold in folds[split] for entry in fold.test} for split in folds}
    matching = [split for split in tested if tested[split] == predicted]
    # Predictions of every image are no sign of cross-validation: some may be of training images.
    if predicted != set(entries) and ("standard" in matching or len(matching) == 1):
        if not options.quiet:
            say(f"The predictions are of the test images of --split {matching[0]}.")
        return open_one_database(name, replace(options, split=matching[0]))
    choices = "; ".join(
        _choice(split, len(folds[split]), tested[split], predicted) for split in folds
    )
    raise BenchmarkError(
        f"{description.title} has no official split, and {folder} holds predictions of "
        f"{len(predicted)} of its {len(entries)} images. Give the --split that you trained under: "
        f"{choices}."
    )


def _choice(split: str, folds: int, tested: set[str], predicted: set[str]) -> str:
    missing = sorted(tested - predicted)
    named = ", ".join(missing) if len(missing) <= 3 else f"{len(missing)} of them"
    text = f"{split} tests {len(tested)}" + f" in {folds} folds of cross-validation" * (folds > 1)
    return text + (f" (no prediction for {named})" if missing else "")
