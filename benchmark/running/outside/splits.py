"""The split that predictions were made for, where a database has no official one."""

from dataclasses import replace

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.opening import open_one_database
from benchmark.running.outside.given import Given, place, predicted_ids
from databases.catalog import BUILTIN
from databases.sample import Database
from databases.splits import make_folds


def under_predicted_split(
    database: Database, given: Given, options: Options, is_foreign: bool
) -> Database:
    """Return a database under --split, or else under the split that tests the predicted images.

    `is_foreign` says that the method was trained elsewhere, so that any image may be scored.
    """
    description = BUILTIN.get(database.name) if database.builtin else None
    if options.split or not description or description.official_split:
        return database
    entries = database.entries
    predicted = predicted_ids(given, database)
    if is_foreign and predicted >= database.test_entries.keys():
        return database
    folds = {
        split: make_folds(ids, list(entries.values())) for split, ids in description.splits.items()
    }
    tested = {split: {entry.id for fold in folds[split] for entry in fold.test} for split in folds}
    matching = [split for split in tested if tested[split] == predicted]
    # Predictions of every image are no sign of cross-validation: some may be of training images.
    if predicted != set(entries) and ("standard" in matching or len(matching) == 1):
        if not options.quiet:
            say(f"The predictions are of the test images of --split {matching[0]}.")
        return open_one_database(database.name, replace(options, split=matching[0]))
    choices = "; ".join(
        _choice(split, len(folds[split]), tested[split], predicted) for split in folds
    )
    raise BenchmarkError(
        f"{place(given)} holds predictions of {len(predicted)} of the {len(entries)} images of "
        f"{description.title}, which has no official split. Give the --split that you trained "
        f"under, or its .csv file: {choices}."
    )


def _choice(split: str, folds: int, tested: set[str], predicted: set[str]) -> str:
    missing = sorted(tested - predicted)
    named = ", ".join(missing) if len(missing) <= 3 else f"{len(missing)} of them"
    text = f"{split} tests {len(tested)}" + f" in {folds} folds of cross-validation" * (folds > 1)
    return text + (f" (no prediction for {named})" if missing else "")
