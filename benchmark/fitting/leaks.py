"""The guard against scoring an image that trained or tuned the method."""

from collections.abc import Collection, Sequence

from benchmark.base.errors import BenchmarkError
from benchmark.base.fingerprints import COPY_SIMILARITY, similarities
from benchmark.execution.context import Context
from databases.sample import Database


def refuse_leaks(
    database: Database, method: str, context: Context, seen: Sequence[Collection[str]] | None = None
) -> None:
    """Refuse a test image that is a copy of an image that the method has seen.

    `seen` has the fingerprints for each fold; by default those of the fold's training images.
    """
    if seen is None:
        seen = [context.stored_fingerprints(fold.train) for fold in database.folds]
    for fold, known in zip(database.folds, seen, strict=True):
        tested = fold.test if known else ()
        found = similarities(context.stored_fingerprints(tested), known)
        for entry, similarity in zip(tested, found, strict=True):
            if similarity >= COPY_SIMILARITY:
                raise BenchmarkError(
                    f"Image {entry.id} of {database.name} is among the images that train or tune "
                    f"{method}, or is a copy of one, so it cannot be scored. Use another split, "
                    "model or setting, or remove the duplicate."
                )
